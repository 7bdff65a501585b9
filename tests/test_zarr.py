import json
import shutil
import time

import numcodecs
import numpy as np
import pytest
import zarr
from conftest import cases, codes, refusal
from hypothesis import given, settings
from hypothesis import strategies as st
from in_stack import deliveries

from loaderkit.analysis.summary import feed
from loaderkit.errors import LoaderkitError
from loaderkit.workloads.zarr.generate import write_store

SHAPE = (9, 3, 2, 50)
VALUES = np.arange(np.prod(SHAPE), dtype="f4").reshape(SHAPE)
TINY = ["fields=2", "samples=4", "epochs=2"]


def make(path, values=VALUES, **options):
    """An anemoi store whose `data` is written by zarr with these options."""
    write_store(path, SHAPE, 50, "lz4", "test")
    options = {
        "chunks": (1, *SHAPE[1:]),
        "compressor": numcodecs.Blosc(),
        "dtype": "<f4",
        **options,
    }
    data = zarr.open_array(str(path / "data"), mode="w", shape=SHAPE, zarr_format=2, **options)
    data[:] = values
    return path


def samples(path, share=(0, 1, 1), **params):
    source = deliveries.source("zarr", {"reader": "threaded", "data": path, **params}, share)
    return [sample.copy() for *_, batch in source.batches() for sample in batch]


def in_date_order(got):
    """Back from (date, ensemble, cell, variable) to the store's layout."""
    return np.concatenate(sorted(got, key=np.nanmax)).transpose(0, 3, 1, 2)


@pytest.mark.parametrize("share", [(0, 1, 1), (2, 3, 3)])
def test_both_readers_hand_over_identical_contiguous_batches(inside, tmp_path, share):
    store = make(tmp_path / "my données", chunks=(1, 3, 2, 16))
    common = {"data": str(store), "batch_size": 2}
    readers = [{"reader": "threaded"}, {"workers": 0}, {"workers": 2}]
    got = inside("current", "deliveries.zarr_epochs", [{**common, **r} for r in readers], share)
    assert got[0] == got[1] == got[2]
    cells = 50 if share[1] == 1 else 18
    assert [(b[0], b[3]) for b in got[0][0]] == [([n, 3, 2, cells, 3], True) for n in (2, 1)]


@settings(max_examples=25)
@given(
    st.tuples(
        *(st.integers(low, side + 1) for low, side in zip((1, 1, 1, 12), SHAPE, strict=True))
    ),
    st.sampled_from([None, numcodecs.Blosc("zstd", shuffle=2), numcodecs.Zlib(), numcodecs.Zstd()]),
    st.sampled_from("./"),
)
def test_the_threaded_reader_is_exact_for_any_chunking(tmp_path_factory, chunks, codec, separator):
    path = tmp_path_factory.mktemp("store")
    make(path, chunks=chunks, compressor=codec, dimension_separator=separator)
    np.testing.assert_array_equal(in_date_order(samples(path)), VALUES)


@pytest.mark.parametrize(("ranks", "group"), [(2, 2), (3, 3), (2, 1), (3, 1), (4, 2)])
def test_the_ranks_shares_cover_the_data_exactly_once(tmp_path, ranks, group):
    make(tmp_path)
    shares = [samples(tmp_path, (rank, ranks, ranks), read_group=group) for rank in range(ranks)]
    seen = np.concatenate([sample.ravel() for share in shares for sample in share])
    np.testing.assert_array_equal(np.sort(seen), VALUES.ravel())


@pytest.mark.parametrize("fill", [np.nan, -7.5])
def test_absent_chunks_take_the_fill_value(tmp_path, fill):
    make(tmp_path, fill_value=fill)
    (tmp_path / "data" / "4.0.0.0").unlink()
    expected = VALUES.copy()
    expected[4] = fill
    np.testing.assert_array_equal(in_date_order(samples(tmp_path)), expected)


def test_missing_dates_are_left_out(tmp_path):
    zarr.open_group(str(make(tmp_path))).attrs["missing_dates"] = ["2020-01-01T06:00:00"]
    np.testing.assert_array_equal(in_date_order(samples(tmp_path)), VALUES[2:8])


def test_a_batch_stays_valid_until_the_next_is_asked_for(tmp_path):
    params = {"reader": "threaded", "data": make(tmp_path), "rollout": 0, "prefetch": 1}
    for *_, batch in deliveries.source("zarr", params).batches():
        copy = batch.copy()
        time.sleep(0.02)  # long enough for the threads to fill every other buffer
        np.testing.assert_array_equal(batch, copy)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dtype": ">f4"}, "little-endian float32"),
        ({"dtype": "<f8"}, "little-endian float32"),
        ({"order": "F"}, "Fortran order"),
        ({"filters": [numcodecs.Delta("<f4")]}, "filters"),
    ],
)
def test_a_store_that_it_cannot_read_exactly_is_refused(tmp_path, options, cause):
    with pytest.raises(LoaderkitError, match=cause):
        samples(make(tmp_path, **options))


@pytest.mark.parametrize("codec", [numcodecs.Blosc(), numcodecs.Zlib(), None], ids=str)
@pytest.mark.parametrize("keep", [0, 10, -4])
def test_a_truncated_chunk_is_named_and_never_misread(tmp_path, codec, keep):
    chunk = make(tmp_path, compressor=codec) / "data" / "4.0.0.0"
    chunk.write_bytes(chunk.read_bytes()[:keep])
    with pytest.raises(LoaderkitError, match=r"cannot decode .*4\.0\.0\.0"):
        samples(tmp_path)


def test_a_store_that_is_not_anemois_is_named(tmp_path):
    assert f"{tmp_path} is not an anemoi store" in refusal("zarr", f"data={tmp_path}")
    shutil.rmtree(make(tmp_path) / "stdev")
    assert "it has no stdev" in refusal("zarr", f"data={tmp_path}")
    (make(tmp_path) / ".zattrs").write_text(json.dumps({}))
    assert "no `variables` attribute" in refusal("zarr", f"data={tmp_path}")


def test_a_case_that_cannot_fit_is_refused_with_the_sizes():
    assert "a date is 2.67 GB" in refusal("zarr", "resolution=o1280", "rollout=250")


@pytest.mark.parametrize("reader", ["anemoi", "threaded"])
def test_bytes_decoded_are_those_that_the_codec_really_decodes(inside, tmp_path, reader):
    params = {"data": str(make(tmp_path / "s", chunks=(2, 3, 2, 20))), "reader": reader}
    function = "deliveries.zarr_decoded_per_byte_used"
    reported, counted = inside("current", function, {**params, "workers": 0})
    assert reported == pytest.approx(counted)
    assert reported > 2


def test_the_formulas_give_the_reported_figures():
    """github.com/cathalobrien/anemoi-dataloader-microbenchmark: 8 batches in 137.72 s."""
    got = feed(8 * 3 * 101 * 6_599_680 * 4 / 137.72, 137.72 / 8, ranks=2, loaders=2)
    mebibytes = [round(got[key] / 2**20, 1) for key in ("per_worker", "per_process", "global")]
    assert mebibytes == [110.8, 221.6, 443.1]
    assert round(got["steps_per_second"], 3) == 0.058
    assert round(got["estimated_first_batch"], 2) == 34.43


def test_anemoi_is_timed_plotted_and_leaves_the_home_folder_alone(tmp_path):
    home, plots = tmp_path / "home", tmp_path / "plots"
    home.mkdir()
    (case,) = cases("zarr", *TINY, "--env", "current", "--plot", plots, env={"HOME": str(home)})
    assert case["feed"]["global"] == pytest.approx(case["rate"] * 3 * 2 * 40_320 * 4)
    assert "read-amplification" not in codes(case)
    assert sorted(path.name for path in plots.iterdir()) == [
        "zarr-1-memory.png",
        "zarr-1-waits.png",
    ]
    assert not (home / ".config" / "anemoi").exists()
