"""bisect and blame, on small packages whose speed is planted."""

import json
import signal
import subprocess

import pytest
from conftest import CACHE, LOADERKIT, LOADERS, loaderkit, wheel
from hypothesis import given
from hypothesis import strategies as st

from loaderkit.analysis import halving

#: Far above the noise of sleeping, so that a busy machine gives the same verdicts.
COARSE = ["--threshold", "40%"]


@given(
    st.integers(1, 40).flatmap(
        lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1), min_size=1, max_size=3))
    )
)
def test_halving_finds_exactly_the_set_that_is_needed(problem):
    count, needed = problem[0], set(map(str, problem[1]))
    assert halving.smallest(list(map(str, range(count))), needed.issubset, frozenset) == needed


def test_a_package_that_only_drags_the_cause_along_is_not_accused():
    def close(names):
        return frozenset(names) | ({"cause"} if "app" in names else set())

    assert halving.smallest(["app", "cause"], {"cause"}.issubset, close) == {"cause"}


def snapshot(*folders):
    return {path: path.lstat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


def scratch_folders():
    return list(CACHE.glob("*.scratch"))


@pytest.fixture
def index(tmp_path):
    folder = tmp_path / "index"
    wheel(folder, "walked", "1.0", 1)
    wheel(folder, "walked", "1.1", 8, requires=["helper"])
    wheel(folder, "helper", "1.0", 0)
    wheel(folder, "walked", "1.2", 1).write_bytes(b"not a wheel")
    wheel(folder, "walked", "1.3", "1 / 0")
    wheel(folder, "walked", "1.4", 10**7)
    wheel(folder, "walked", "1.5", 1)
    wheel(folder, "walked", "1.10", 1)
    wheel(folder, "walked", "2.0", 50)
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}


def test_bisect_finds_a_regression_that_was_fixed_and_passes_over_bad_releases(environment, index):
    prefix = environment("own", walked=("0.9", 30))
    before = snapshot(prefix)
    words = ["walked", "1.0", "1.10", f"{LOADERS}:using", "packages=walked", "--env", prefix]
    done = loaderkit("bisect", *words, *COARSE, "--timeout", "5", "--json", env=index)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    steps = [(step["before"], step["after"], step["ratio"] > 1) for step in found["steps"]]
    assert steps == [("1.0", "1.1", True), ("1.1", "1.5", False)]
    reasons = {each["version"]: each["reason"] for each in found["skipped"]}
    assert "does not install" in reasons.pop("1.2")
    assert "ZeroDivisionError" in reasons.pop("1.3")
    assert "timed out" in reasons.pop("1.4")
    assert (reasons, found["added"]) == ({}, {"1.1": ["helper 1.0"]})
    assert (snapshot(prefix), scratch_folders()) == (before, [])


def test_bisect_keeps_its_measurements_after_ctrl_c(environment, index, monkeypatch):
    for name, value in index.items():
        monkeypatch.setenv(name, value)
    words = ["walked", "1.0", "2.0", f"{LOADERS}:using", "packages=walked", *COARSE]
    with subprocess.Popen(
        [LOADERKIT, "bisect", *words, "--env", environment("own")],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        assert any(line.startswith("walked 1.2") for line in job.stderr)
        job.send_signal(signal.SIGINT)
        output, errors = job.communicate()
    assert (job.returncode, "Traceback" in errors, scratch_folders()) == (130, False, [])
    assert "slower than 1.0" in output
    assert "Interrupted" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["walked", "7", "8"], "the latest are"),
        (["walked", "one", "2"], "'one' is not a version"),
        (["absent", "1", "2"], "No matching distribution found for absent"),
        (["a b", "1", "2"], "is not a package's name"),
    ],
)
def test_bisect_refuses_what_it_cannot_walk(index, words, message):
    done = loaderkit("bisect", *words, "overhead", env=index)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_blame_finds_the_cause_with_what_must_move_with_it(environment):
    a = environment("a", slow=("1", 0), base=("1", 0), other=("1", 0), idle=("1", 0))
    b = environment(
        "b", slow=("2", 6, ["base>=2"]), base=("2", 0), other=("2", 0), idle=("2", 99), new=("1", 0)
    )
    before = snapshot(a, b)
    done = loaderkit(
        "blame", a, b, f"{LOADERS}:using", "packages=slow+base+other", *COARSE, "--json"
    )
    found = json.loads(done.stdout)
    (cause,) = found["causes"]
    assert (cause["packages"], cause["verdict"]) == (["base", "slow"], "slower")
    assert (found["never_loaded"], found["unexplained"]) == (["idle", "new"], None)
    assert (snapshot(a, b), scratch_folders()) == (before, [])


def test_blame_says_so_when_no_package_explains_the_gap(environment):
    a, b = (
        environment("a", other=("1", 0)),
        environment("b", other=("2", 0), variables={"DELAY": "5"}),
    )
    done = loaderkit("blame", a, b, f"{LOADERS}:using", "packages=other", *COARSE)
    assert "No package explains the gap" in done.stdout
    assert "the variable DELAY" in done.stdout
    assert "Cause" not in done.stdout


def test_blame_accuses_nothing_without_a_gap(environment):
    a, b = environment("a", idle=("1", 0)), environment("b", idle=("2", 99))
    done = loaderkit("blame", a, b, f"{LOADERS}:using", "packages=steady", *COARSE, "--json")
    found = json.loads(done.stdout)
    assert (found["gap"]["verdict"], found["causes"], found["trials"]) == ("same", [], [])
    assert found["never_loaded"] == ["idle"]


def test_blame_finds_two_causes_that_add_up(environment):
    a = environment("a", one=("1", 0), two=("1", 0), other=("1", 0))
    b = environment("b", one=("2", 8), two=("2", 8), other=("2", 0))
    done = loaderkit("blame", a, b, f"{LOADERS}:using", "packages=one+two+other", *COARSE, "--json")
    found = json.loads(done.stdout)
    assert [cause["packages"] for cause in found["causes"]] == [["one"], ["two"]]
    assert found["unexplained"] is None
