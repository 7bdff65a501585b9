import io
import os
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import cases, codes, refusal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from in_stack import deliveries

from loaderkit import workloads
from loaderkit.errors import LoaderkitError, TooLarge
from loaderkit.measure import hardware
from loaderkit.workloads import datasets
from loaderkit.workloads.base import Share
from loaderkit.workloads.npy import files, headers

TINY = ["resolution=sd", "megabytes=12", "epochs=3"]
DALI = [
    {"reader": "dali", "io": "mmap"},
    {"reader": "dali", "io": "read", "prefetch": 1},
    {"reader": "dali", "iterator": "torch"},
]
OTHERS = [{"reader": "numpy"}, {"reader": "torch"}, {"reader": "threaded"}]


def save(folder, images):
    """Returns each pair's digests."""
    folder.mkdir(exist_ok=True)
    pairs = [(image, np.array([index])) for index, image in enumerate(images)]
    for index, pair in enumerate(pairs):
        for suffix, array in zip(files.SUFFIXES, pair, strict=True):
            np.save(folder / f"{index:02} é{suffix}", array)
    return [[deliveries.digest(array) for array in pair] for pair in pairs]


def flat(epoch):
    return [sample for batch in epoch for sample in batch]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my données, 1"


@pytest.fixture
def eleven(folder):
    images = np.random.default_rng(0).random((11, 5, 7)).astype("f4")
    return save(folder, [np.asfortranarray(x) if i % 2 else x for i, x in enumerate(images)])


def test_every_reader_hands_over_the_same_batches(inside, folder, eleven):
    readers = [{**each, "data": str(folder), "shuffle": False} for each in OTHERS + DALI]
    for epochs in inside("current", "deliveries.npy_epochs", readers):
        assert epochs == [[eleven[:4], eleven[4:8], eleven[8:]]] * 2


def test_shuffled_epochs_keep_pairs_together_and_differ_in_order(inside, folder, eleven):
    readers = [{**each, "data": str(folder)} for each in OTHERS + DALI]
    got = inside("current", "deliveries.npy_epochs", readers)
    assert got[0] == got[1] == got[2]
    for first, second in got:
        assert sorted(flat(first)) == sorted(flat(second)) == sorted(eleven)
        assert first != second


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("reader", [OTHERS[2], DALI[0], DALI[2]], ids=str)
def test_shards_cover_the_data_exactly_once(inside, folder, eleven, reader, ranks):
    params = {**reader, "data": str(folder), "batch_size": 3}
    shards = inside("current", "deliveries.npy_shards", params, ranks)
    for epoch in zip(*shards, strict=True):
        assert sorted(sample for shard in epoch for sample in flat(shard)) == sorted(eleven)


def test_other_types_orders_and_shapes_read_correctly(inside, folder):
    base = np.arange(24).reshape(2, 3, 4)
    images = [base.astype(">f8"), np.asfortranarray(base.astype("<i2")), base > 5, base[:0]]
    expected = save(folder, [*images, np.float16(3), base.astype("c8"), np.array(["é", "ab"])])
    readers = [{**each, "data": str(folder), "shuffle": False} for each in OTHERS]
    for epochs in inside("current", "deliveries.npy_epochs", readers):
        assert flat(epochs[1]) == expected
    assert "DALI cannot read" in refusal("npy", "reader=dali", f"data={folder}")


@given(
    arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)),
    st.sampled_from([(1, 0), (2, 0), (3, 0)]),
    st.data(),
)
def test_a_header_is_parsed_as_numpy_does_and_any_cut_is_noticed(array, version, data):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array.T, version)
    content = buffer.getvalue()
    header = headers.parse(content, len(content))
    got = np.ndarray(header.shape, header.dtype, content, header.offset, order=header.order)
    assert deliveries.digest(got) == deliveries.digest(np.load(io.BytesIO(content)))
    cut = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(ValueError, match="truncated"):
        headers.parse(content[:cut], cut)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(pickle.dumps(list(range(9)))), "pickle"),
        (lambda path: np.save(path, np.array([{}], object)), "pickled"),
        (lambda path: path.with_name("03 é.label.npy").unlink(), "has no 03 é.label.npy"),
    ],
)
def test_a_bad_file_is_named(folder, eleven, spoil, cause):
    spoil(folder / "03 é.image.npy")
    with pytest.raises(LoaderkitError, match=f"03 é.image.npy.*{cause}"):
        workloads.create("npy", {"data": folder}).prepare(Share())


def test_an_empty_or_absent_folder_is_named(tmp_path):
    assert f"{tmp_path} has no files named" in refusal("npy", f"data={tmp_path}")
    assert f"cannot list {tmp_path / 'x'}" in refusal("npy", f"data={tmp_path / 'x'}")


def test_letter_case_and_stray_files_make_no_difference(folder, eleven):
    (folder / "03 é.image.npy").rename(folder / "03 é.IMAGE.NPY")
    (folder / "._03 é.image.npy").write_text("left by macOS")
    (folder / "notes.txt").write_text("x")
    ((epoch,),) = deliveries.npy_epochs([{"data": folder, "shuffle": False}], epochs=1)
    assert flat(epoch) == eleven


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"device": "gpu", "gds_chunk_size": "3M"}, "power of two"),
        ({"device": "gpu", "gds_chunk_size": "2048"}, "power of two"),
        ({"device": "gpu", "gds_chunk_size": "32M"}, "power of two"),
        ({"gds_chunk_size": "1M"}, "needs device=gpu"),
        ({"device": "gpu", "io": "direct"}, "applies to device=cpu"),
        ({"device": "gpu", "reader": "numpy"}, "needs reader=dali"),
    ],
)
def test_illegal_options_are_refused_before_anything_starts(params, cause):
    with pytest.raises(LoaderkitError, match=cause):
        workloads.create("npy", {"reader": "dali", **params})


@pytest.mark.skipif(bool(hardware.gpus()), reason="this machine has a GPU")
def test_the_gds_sweep_is_skipped_without_a_gpu():
    got = cases("npy", "reader=dali", "device=gpu", "gds_chunk_size=4096,64k,16M")
    assert all("NVIDIA GPU" in case["skipped"] for case in got)
    sizes = [workloads.create("npy", c["params"]).variables()["DALI_GDS_CHUNK_SIZE"] for c in got]
    assert sizes == ["4096", "65536", "16777216"]


@pytest.mark.parametrize("reader", ["threaded", "torch", "dali"])
def test_the_share_from_storage_follows_the_cache(reader):
    words = [f"reader={reader}", "cache=cold,warm,natural", "--env", "current"]
    cold, warm, natural = cases("npy", *TINY, *words)
    if cold["skipped"]:
        pytest.skip(cold["skipped"])
    shares = [[round(e["storage_share"]) for e in c["epochs"]] for c in (cold, warm, natural)]
    assert shares == [[1, 1, 1], [0, 0, 0], [1, 0, 0]]
    assert ["page-cache" in codes(case) for case in (cold, warm, natural)] == [False, True, True]


def test_direct_reads_come_from_storage_even_when_warm():
    (case,) = cases("npy", *TINY, "reader=dali", "io=direct", "--env", "current")
    assert min(epoch["storage_share"] for epoch in case["epochs"]) > 0.5


def test_a_cold_run_that_cannot_evict_is_not_called_cold():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        save(Path(memory), np.zeros((4, 100)))
        (case,) = cases("npy", "cache=cold", f"data={memory}")
    assert case["rate"] is None
    assert "could not evict" in case["skipped"]


def test_users_files_are_only_read(folder, eleven):
    def state():
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}

    before = state()
    assert len(cases("npy", f"data={folder}", "cache=cold,warm")) == 2
    assert state() == before


def test_a_set_that_cannot_fit_is_refused_with_its_size():
    assert "GB to keep the files warm" in refusal("npy", "megabytes=9000000")
    assert "needs 9,000.2 GB" in refusal("npy", "megabytes=9000000", "cache=cold")


def test_generated_data_is_seeded_and_appears_whole_or_not_at_all(tmp_path, monkeypatch):
    contents = []
    for cache in ("a", "b"):
        monkeypatch.setenv("LOADERKIT_CACHE", str(tmp_path / cache))
        contents.append([path.read_bytes() for path in sorted(files.generate("sd", 3).iterdir())])
    assert contents[0] == contents[1]

    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        datasets.generated("cut", 1, interrupted)
    with pytest.raises(TooLarge):
        datasets.generated("huge", 10**18, interrupted)
    assert sorted(os.listdir(tmp_path / "b" / "data")) == ["lock", "npy-sd-2"]


def test_set_up_grows_no_faster_than_the_number_of_files(tmp_path):
    def cpu_seconds(count):
        folder = tmp_path / str(count)
        save(folder, [np.zeros(1)])
        for index in range(count):
            for suffix in files.SUFFIXES:
                os.link(folder / f"00 é{suffix}", folder / f"n{index}{suffix}")
        start = time.process_time()
        assert len(workloads.create("npy", {"data": folder}).prepare(Share()).paths) > 2 * count
        return time.process_time() - start

    assert cpu_seconds(10_000) < 40 * cpu_seconds(1000)
