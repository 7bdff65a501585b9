import contextlib
import signal
import subprocess
import sys
import time

import psutil
import pytest
from conftest import LOADERKIT, QUICK, loaderkit, refusal

from loaderkit.measure.keeper import kept


def workers(job):
    found = []
    for process in psutil.Process(job.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.cmdline()[1:3] == ["-m", "loaderkit.measure.worker"]:
                found.append(process)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def survivors(family):
    def alive():
        return [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]

    for _ in range(200):
        with contextlib.suppress(psutil.NoSuchProcess):
            if not alive():
                return []
        time.sleep(0.05)
    return alive()


@contextlib.contextmanager
def running(*words, count=1, children=0):
    """A `loaderkit run` whose workers have started, and every process below it."""
    command = [LOADERKIT, "run", *QUICK, *map(str, words)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        try:
            wait_until(lambda: len(workers(job)) >= count)
            wait_until(lambda: len(workers(job)[0].children()) >= children)
            yield job, psutil.Process(job.pid).children(recursive=True)
        finally:
            job.kill()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_to_the_launcher_leaves_no_worker(number, status):
    with running("overcommit", "--seconds", 60, children=2) as (job, family):
        job.send_signal(number)
        output = job.communicate(timeout=30)[0]
    assert job.returncode == status
    assert "Traceback" not in output
    assert not survivors(family)


def test_a_timeout_fails_the_case_and_leaves_no_worker():
    with running("overcommit", "--seconds", 60, "--timeout", 5, children=2) as (job, family):
        output = job.communicate(timeout=60)[0]
    assert job.returncode == 2
    assert "timed out after 5 s" in output
    assert not survivors(family)


def test_a_crashed_worker_fails_its_case_and_the_next_case_runs():
    with running("overcommit", "workers=2,1", "--seconds", 2, children=2) as (job, family):
        workers(job)[0].send_signal(signal.SIGSEGV)
        output = job.communicate(timeout=60)[0]
    assert job.returncode == 2
    assert "workers=2: failed: the worker was killed by SIGSEGV" in output
    assert "Fatal Python error" in output
    assert "samples/s" in output
    assert not survivors(family)


def test_a_child_in_a_session_of_its_own_does_not_escape():
    script = "import subprocess as s; print(s.Popen(['sleep', '99'], start_new_session=True).pid)"
    with kept([sys.executable, "-c", script], stdout=subprocess.PIPE) as keeper:
        pid = int(keeper.stdout.readline())
    assert not psutil.pid_exists(pid)


def test_a_second_run_waits_for_the_first():
    with running("overhead", "--seconds", 4):
        second = loaderkit("run", "overhead", *QUICK)
    assert second.returncode == 0
    assert "Waiting for another" in second.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["nope"], "unknown workload 'nope'; choose from: sac, reverb"),
        (["sac", "nope=1"], "choose from: threads, interop_threads"),
        (["npy", "reader=nope"], "choose from: numpy, torch, dali, threaded"),
        (["npy", "workers=-1"], "out of range"),
        (["npy", "workers"], "NAME=VALUE"),
        (["npy", "workers=1", "workers=2"], "given twice"),
        (["sac", "--env", "nope"], "the stacks are: current, torch-1.5"),
        (["sac"], "which is not installed; choose an environment"),
        (["sac", "--step-time", "nan"], "--step-time"),
        (
            ["npy", *(f"{k}={','.join('1' * 11)}" for k in ("workers", "threads", "prefetch"))],
            "1,331",
        ),
    ],
)
def test_bad_input_is_named(words, expected):
    assert expected in refusal(*words)
