import json
import subprocess
import sys
from dataclasses import dataclass

import loaders
import numpy as np
import pytest
from conftest import CACHE, LOADERS, QUICK, ROOT, cases, codes, loaderkit, refusal
from hypothesis import given
from hypothesis import strategies as st

from loaderkit import api
from loaderkit.experiments import targets
from loaderkit.measure import loop
from loaderkit.workloads.own.counting import counter


@dataclass
class Pair:
    image: object
    label: object


def zeros(*shape):
    return np.zeros(shape, np.uint8)


@pytest.mark.parametrize(
    ("batch", "batch_size", "expected"),
    [
        (zeros(32, 5), None, (32, 160)),
        ((zeros(32, 5), zeros(32)), None, (32, 192)),
        ([zeros(32, 5), zeros(32)], None, (32, 192)),
        ([zeros(32, 5), zeros(32, 5)], 32, (32, 320)),
        ([zeros(32, 5)], None, (32, 160)),
        ([zeros(3, 5), zeros(3)], 32, (3, 18)),
        ([zeros(3, 5), zeros(3, 5)], 32, (3, 30)),
        ([zeros(4, 5), ("a", "b", "c", "d")], 4, (4, 24)),
        ([zeros(7, 5)] * 3, None, (3, 105)),
        ([zeros(7), zeros(9)], None, (2, 16)),
        ([(zeros(7, 5), 1)] * 3, None, (3, 129)),
        ([{"x": zeros(32, 5), "y": zeros(32)}], None, (32, 192)),
        ({"epoch": 1, "x": {"inner": zeros(32, 5)}}, None, (32, 168)),
        ({"text": ["ab", "c"]}, None, (2, 3)),
        (Pair(zeros(32, 5), zeros(32)), None, (32, 192)),
        ([1, 2, 3], None, (3, 24)),
        ((1, 2, 3), None, (3, 24)),
        (b"abc", None, (1, 3)),
        (np.float32(1), None, (1, 4)),
        (None, None, (1, 0)),
    ],
)
def test_items_and_bytes_are_counted_from_the_batch(batch, batch_size, expected):
    assert counter(batch, batch_size)(batch) == expected


@pytest.mark.parametrize(
    ("stack", "words", "counted"),
    [
        ("current", ["with_torch", "workers=2", "start=spawn"], {"items": 4, "bytes": 160}),
        ("current", ["with_dali"], {"items": 3, "bytes": 60}),
        ("reverb-0.14", ["with_tensorflow"], {"items": 6, "bytes": 120}),
        ("sb2-tf1", ["paced"], {"items": 8, "bytes": 800}),
    ],
)
def test_real_loaders_are_timed_in_their_own_environments(stack, words, counted):
    (only,) = cases(f"{LOADERS}:{words[0]}", *words[1:], "--env", stack)
    assert only["facts"]["counted"] == counted
    assert only["bytes_per_second"] == pytest.approx(
        only["rate"] * counted["bytes"] / counted["items"]
    )


def test_a_grid_names_the_best_setting():
    done = loaderkit("run", f"{LOADERS}:paced", "milliseconds=40,1", *QUICK)
    assert "Fastest: milliseconds=1" in done.stdout
    assert "Counted 8 items and 800 B" in done.stdout


def test_the_count_can_be_overridden_and_a_module_is_found_in_the_working_folder(monkeypatch):
    monkeypatch.chdir(ROOT / "tests")
    assert cases("loaders:tokens")[0]["facts"]["counted"] == {"items": 3, "bytes": 1000}


@pytest.mark.parametrize(("one_shot", "on_clock", "off_clock"), [(True, 6, 303), (False, 206, 0)])
def test_only_a_real_epochs_start_is_on_the_clock(monkeypatch, one_shot, on_clock, off_clock):
    now = [0]
    monkeypatch.setattr(loop, "perf_counter", lambda: now[0])

    def epoch():
        for seconds in (101, 1, 1):
            now[0] += seconds
            yield 1, 0, None

    consumer = loop.Consumer(None, None, traced=0)
    block = loop.time_block(consumer.repeat(epoch, one_shot), 0, stride=6)
    taken = consumer.take()
    assert (block.seconds - taken["off_clock"], taken["off_clock"]) == (on_clock, off_clock)
    assert taken["waited_first"] + taken["waited"] == on_clock


def test_a_generators_set_up_is_kept_apart_and_an_epochs_start_is_not():
    (again,) = cases(f"{LOADERS}:paced", "batches=5", "startup=1.05", "--seconds", "0.01")
    assert again["first_batch"] > 1
    assert again["rate_with_restarts"] < again["rate"]
    assert "slow-start" in codes(again)
    (epochs,) = cases(f"{LOADERS}:epochs", "--seconds", "0.4")
    assert epochs["rate"] < 5 / 0.05


def test_a_step_shows_starving():
    (only,) = cases(f"{LOADERS}:paced", "milliseconds=20", "--step-time", "0.002")
    assert "starved" in codes(only)


def test_the_page_cache_is_found_with_and_without_the_files(monkeypatch):
    folder = CACHE / "own"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(4):
        (folder / str(number)).write_bytes(np.random.default_rng(number).bytes(10**6))
    monkeypatch.chdir(folder.parent)
    words = [f"{LOADERS}:reading", "folder=own"]
    assert "page-cache" in codes(cases(*words)[0])
    (cold,) = cases(*words, "--files", "own", "--cache", "cold")
    if not cold["skipped"]:
        assert "page-cache" not in codes(cold)
        assert min(epoch["storage_share"] for epoch in cold["epochs"]) > 0.9


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.py:load"], "there is no file absent.py"),
        (["absent:load"], "needs absent, which is not installed"),
        ([f"{LOADERS}:absent"], "has no function absent; it has: "),
        ([f"{LOADERS}:paced", "speed=1"], "unexpected keyword argument 'speed'"),
        ([f"{LOADERS}:failing"], "KeyError: 'planted' (in failing"),
        ([f"{LOADERS}:nothing"], "returned NoneType, not an iterable"),
        ([f"{LOADERS}:empty"], "gave no batches"),
        ([f"{LOADERS}:paced", "size=0"], "hold no items"),
        ([f"{LOADERS}:paced", "--cache", "cold"], "--cache needs --files"),
        ([f"{LOADERS}:paced", "--ranks", "2"], "cannot be divided over ranks"),
        ([LOADERS], "file.py:function"),
    ],
)
def test_bad_targets_are_refused_with_the_cause(words, message):
    assert message in " ".join(refusal(*words).split())


@given(st.one_of(st.integers(), st.floats(allow_nan=False, allow_infinity=False), st.booleans()))
def test_a_typed_value_reaches_the_function_as_python_has_it(value):
    (got,) = targets.parse("a.py:f", [f"Size={value}"])["Size"]
    assert (got, type(got)) == (value, type(value))


def test_what_only_looks_like_a_number_stays_text():
    assert targets.parse("a.py:f", ['x=007,nan,"1",None']) == {"x": ["007", "nan", "1", None]}


def test_the_python_function_returns_what_the_command_prints_and_can_be_called_again():
    options = {"processes": 1, "seconds": 0.05, "ceilings": False}
    got = api.run(loaders.paced, {"milliseconds": [1, 30], "size": 2}, **options)
    assert got["fastest"][0]["params"] == {"milliseconds": 1, "size": 2}
    printed = json.loads(loaderkit("run", "overhead", "--json", *QUICK).stdout)
    assert api.run("overhead", **options).keys() == got.keys() == printed.keys()
    with pytest.raises(api.LoaderkitError, match="top level of a file"):
        api.run(lambda: [1])


def test_a_script_that_times_itself_without_a_guard_is_told_so(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from loaderkit.api import run\ndef load(): return [1]\n"
        "print(run(load, ceilings=False)['cases'][0]['failed'])"
    )
    assert "__main__" in subprocess.check_output([sys.executable, script], text=True, timeout=100)
    assert list(tmp_path.iterdir()) == [script]
