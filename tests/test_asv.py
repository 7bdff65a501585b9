"""Real asv, in a copy of the repository whose stacks and benchmarks are small."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from asv.results import Results
from conftest import ROOT
from test_faults import survivors, wait_until, workers

from loaderkit.analysis import stored

ASV = str(Path(sys.executable).with_name("asv"))
BENCHMARK = "overhead.Headline.track_time_per_item"
SUITE = """
from ._suite import Timed

class Headline(Timed):
    workload = "overhead"
    fixed = {"kilobytes": 10}

class Skips(Timed):
    workload = "overhead"
    fixed = {"of_a_later_commit": 1}
"""
KILLER = """
import json, os
def setup():
    dump = json.dump
    def half(data, file, **options):
        if os.environ.get("KILL_IN_MID_WRITE") and "result_columns" in data:
            file.write('{"commit_h'); file.flush(); os.kill(os.getpid(), 9)
        dump(data, file, **options)
    json.dump = half
"""


def row(name, six, benchmarks="overhead"):
    return {
        "environment_type": name,
        "python": "{}.{}".format(*sys.version_info),
        "req": {"six": six},
        "env_nobuild": {"LOADERKIT_BENCHMARKS": benchmarks},
    }


class Repository:
    def __init__(self, path):
        self.path = path
        self.variables = {**os.environ, "PYTHONPATH": str(path)}

    def asv(self, *words, status=0, **variables):
        done = subprocess.run(
            [ASV, *words],
            cwd=self.path,
            env={**self.variables, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        assert "Traceback" not in done.stdout
        return " ".join(done.stdout.split())

    def git(self, *words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        subprocess.run(command, cwd=self.path, check=True, capture_output=True)

    def commit(self, file, old, new):
        text = (self.path / file).read_text()
        assert old in text
        (self.path / file).write_text(text.replace(old, new))
        self.git("commit", "-am", "change")

    def result(self, stack="light"):
        (path,) = self.path.glob(f"results/*/*-{stack}.json")
        return path


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    path = tmp_path_factory.mktemp("asv") / "a repository"
    shutil.copytree(ROOT / "loaderkit", path / "loaderkit")
    shutil.copy(ROOT / ".gitignore", path)
    (path / "benchmarks").mkdir()
    for name in ("__init__.py", "_suite.py"):
        shutil.copy(ROOT / "benchmarks" / name, path / "benchmarks")
    (path / "benchmarks" / "overhead.py").write_text(SUITE)
    (path / "killer.py").write_text(KILLER)
    config = json.loads((ROOT / "asv.conf.json").read_text())
    config["plugins"].append(".killer")
    config["include"] = [
        row("broken|all", "0.0.404"),
        row("light|default|all", "1.17.0"),
        row("other", "1.16.0", benchmarks="sac"),
    ]
    (path / "asv.conf.json").write_text(json.dumps(config))
    repository = Repository(path)
    repository.git("init")
    repository.git("add", ".")
    repository.commit("loaderkit/workloads/base.py", "[float] = 1.6", "[float] = 0.2")
    repository.git("checkout", "--detach")
    repository.git("tag", "start")
    repository.output = repository.asv("run", "--record-samples")
    shutil.copytree(path / "results", path.parent / "results")
    return repository


@pytest.fixture
def repo(measured):
    """As it was after the first run."""
    measured.git("reset", "--hard", "start")
    shutil.rmtree(measured.path / "results")
    shutil.copytree(measured.path.parent / "results", measured.path / "results")
    return measured


def test_results_are_plain_asv_results_with_pins_and_samples(repo):
    results = Results.load(str(repo.result()))
    assert len(results.get_result_samples(BENCHMARK, [])[0]) == 12
    assert json.loads(repo.result().read_text())["requirements"] == {"six": "1.17.0"}
    ours, skipped = stored.load(repo.path / "results")
    assert [len(process) for process in ours.samples] == [4, 4, 4]
    assert ours.estimate.value == results.get_result_value(BENCHMARK, [])[0]
    assert ours.measurements[0].fingerprint["packages"]["six"]["version"] == "1.17.0"
    assert "unknown overhead parameter" in skipped.skipped
    assert "skipped overhead.Skips" in repo.output


def test_the_site_is_written_and_nothing_names_this_machine(repo):
    assert "batches/s" in repo.asv("publish")
    assert "<td>light</td>" in (repo.path / "html" / "overhead.html").read_text()
    assert (repo.path / "html" / "explorer" / "index.json").exists()
    for path in [*repo.path.glob("results/**/*.*"), *repo.path.glob("html/*.html")]:
        text = path.read_text() if path.is_file() else ""
        assert str(repo.path.parent) not in text
        assert f'"{socket.gethostname()}"' not in text
    assert "track_time_per_item" in repo.asv("show", "HEAD")


def test_a_broken_stack_says_why_and_the_others_still_run(repo):
    repo.result().unlink()
    output = repo.asv("run", "-E", "all", status=2)
    assert "stack broken failed to build" in output
    assert "six==0.0.404" in output
    assert repo.result().exists()


def test_a_stack_runs_only_what_it_is_for(repo):
    repo.asv("run", "-E", "other")
    assert {result.stack for result in stored.load(repo.path / "results")} == {"light"}


def test_a_stack_that_has_drifted_from_its_pins_is_rebuilt(repo):
    (record,) = repo.path.glob(".asv/env/light/venv/lib/*/site-packages/six-*/METADATA")
    record.write_text(record.read_text().replace("Version: 1.17.0", "Version: 1.1.0"))
    assert "six==1.17.0 is pinned but 1.1.0 is installed" in repo.asv("setup")
    assert "Version: 1.17.0" in record.read_text()


def test_an_unknown_stack_lists_the_valid_ones(repo):
    assert "choose from: broken, light, other, all" in repo.asv("run", "-E", "nope", status=1)


def test_continuous_fails_on_a_slowdown_and_passes_a_speed_up(repo):
    repo.commit("loaderkit/workloads/overhead.py", "kilobytes * 1000", "kilobytes * 5000")
    assert "DECREASED" in repo.asv("continuous", "HEAD~", "HEAD", "-b", "Headline", status=1)
    assert "INCREASED" in repo.asv("continuous", "HEAD", "HEAD~", "-b", "Headline")
    assert BENCHMARK in repo.asv("compare", "HEAD~", "HEAD")


@pytest.mark.parametrize(("size", "status"), [(5000, 1), (200, 0)])
def test_only_a_confirmed_regression_fails_the_scheduled_run(repo, size, status):
    repo.commit("loaderkit/workloads/overhead.py", "kilobytes * 1000", f"kilobytes * {size}")
    command = [sys.executable, ROOT / "scripts" / "confirm_regressions.py", "HEAD~"]
    done = subprocess.run(
        command, cwd=repo.path, env=repo.variables, capture_output=True, text=True
    )
    assert (done.returncode, BENCHMARK in done.stderr) == (status, bool(status)), done.stdout


def test_a_workers_own_error_is_shown(repo):
    repo.commit("loaderkit/workloads/overhead.py", "hashlib.sha512(block)", "{}['planted']")
    assert "KeyError: 'planted'" in repo.asv("run", status=2)


def test_a_kill_in_mid_write_loses_nothing(repo):
    path = repo.result()
    before = path.read_bytes()
    repo.asv("run", status=-9, KILL_IN_MID_WRITE="1")
    assert path.read_bytes() != before
    assert "Restored" in repo.asv("show", "HEAD")
    assert path.read_bytes() == before
    assert stored.load(repo.path / "results")[0].estimate.value > 0


def test_a_second_run_waits_and_a_killed_one_leaves_no_worker(repo):
    repo.commit("loaderkit/workloads/base.py", "[float] = 0.2", "[float] = 60")
    options = {"cwd": repo.path, "env": repo.variables, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([ASV, "run"], **options) as first:
        wait_until(lambda: workers(first))
        family = psutil.Process(first.pid).children(recursive=True)
        with subprocess.Popen([ASV, "run", "start^!"], **options) as second:
            waited = any("Waiting for another" in line for line in second.stdout)
            first.kill()
            second.communicate()
    assert (waited, second.returncode) == (True, 0)
    assert not survivors(family)


@pytest.mark.parametrize("suffix", [".json", ".fingerprint"])
@pytest.mark.parametrize("content", ['{"commit_h', "[]", '{"version": 2}', "\udcff"])
def test_a_damaged_file_is_named_and_kept_and_stops_nothing(repo, suffix, content):
    damaged = repo.result().with_name(f"00000000-light{suffix}")
    damaged.write_text(content, errors="surrogateescape")
    assert stored.damaged_files(repo.path / "results") == [damaged]
    if content == "[]":
        output = repo.asv("publish")
        assert damaged.name in output
        assert "batches/s" in output
        assert Path(f"{damaged}.damaged").read_text() == content
