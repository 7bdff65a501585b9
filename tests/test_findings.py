"""page-cache, overcommit and read-amplification are provoked beside their workloads."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from conftest import cases, codes

from loaderkit import workloads
from loaderkit.analysis import findings
from loaderkit.measure import case, mpi
from loaderkit.measure.launcher import Environment


def test_a_healthy_run_has_no_finding():
    workload = workloads.create("overhead", {"kilobytes": 1, "megabytes": 100})
    timing = case.Timing(seconds=1, step_time=0.01)
    measurement = mpi.measure_locally(workload, Environment(sys.executable), timing, 1)
    # Other load is not this test's to control.
    quiet = replace(measurement.activity, all_cpu=measurement.activity.own_cpu)
    assert findings.find([replace(measurement, activity=quiet)]) == []
    assert findings.utilisation(measurement) > 0.9
    assert len(measurement.activity.memory_floors) == 4


def test_our_own_work_is_not_taken_for_noise():
    workload = workloads.create("overcommit", {})
    environment, timing = Environment(sys.executable), case.Timing(seconds=1)
    activity = mpi.measure_locally(workload, environment, timing, 1).activity
    assert 0.2 * activity.seconds < activity.own_cpu < activity.all_cpu + 0.2


def test_starved():
    (got,) = cases("overhead", "kilobytes=20000", "--step-time", 0.002)
    assert got["utilisation"] < 0.5
    assert "starved" in codes(got)


def test_utilisation_leaves_out_each_epochs_first_batch():
    words = ["resolution=sd", "megabytes=12", "batch_size=10", "epochs=2", "--step-time", 0.02]
    (got,) = cases("npy", *words)
    assert got["epochs"][1]["waited"] > 0
    assert got["utilisation"] > 0.9


def test_slow_start(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import time; time.sleep(1.5)")
    (got,) = cases("overcommit", "workers=1", f"worker_variables=PYTHONPATH={tmp_path}")
    assert "slow-start" in codes(got)


def test_memory_growth():
    # Each insert touches a new slot of the ring.
    (got,) = cases("reverb", "backend=numpy", "operation=insert", "--seconds", 1.2)
    assert "memory-growth" in codes(got)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one core anyway")
def test_pinned_workers():
    words = ["dataloader", "workers=2", "--env", "current"]
    (pinned,) = cases(*words, env={"OMP_PROC_BIND": "true"})
    (free,) = cases(*words)
    assert "pinned-workers" in codes(pinned)
    assert "pinned-workers" not in codes(free)


def test_noisy():
    spin = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
    try:
        (got,) = cases("overhead", "kilobytes=1", "--seconds", 0.5)
    finally:
        for other in others:
            other.kill()
            other.wait()
    assert "noisy" in codes(got)
