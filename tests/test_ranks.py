import json
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import QUICK, cases, codes, loaderkit, refusal
from test_faults import running, survivors, workers
from test_npy import save
from test_zarr import make

MPIEXEC = [str(Path(sys.executable).with_name("mpiexec")), "-n"]
ZARR = ["zarr", "reader=threaded", "fields=2", "samples=4", "epochs=2"]


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_of_a_read_group_deliver_each_byte_once(ranks):
    (case,) = cases(*ZARR, "--ranks", ranks)
    epoch = case["epochs"][1]
    assert epoch["bytes_per_second"] * epoch["seconds"] == pytest.approx(4 * 3 * 2 * 40_320 * 4)
    assert case["rate"] * epoch["seconds"] == pytest.approx(4)
    assert len(case["ranks"]) == ranks
    assert all(rank["in_barrier"] > 0 for rank in case["ranks"])
    assert case["facts"]["decoded_per_byte_used"] == ranks
    assert "read-amplification" in codes(case)


def test_chunks_that_match_the_shares_are_not_amplified():
    (case,) = cases(*ZARR, "grid_chunks=2", "--ranks", 2)
    assert "read-amplification" not in codes(case)


@pytest.mark.parametrize("ranks", [2, 3])
def test_uneven_shards_finish_under_mpirun_with_one_report(tmp_path, ranks):
    save(tmp_path, np.zeros((7, 10)))
    words = ["npy", f"data={tmp_path}", "batch_size=1", "epochs=2", *QUICK, "--json"]
    done = loaderkit("run", *words, "--ceilings", prefix=[*MPIEXEC, str(ranks)])
    assert done.returncode == 0, done.stderr
    (case,) = json.loads(done.stdout)["cases"]
    assert case["rate"] * case["epochs"][1]["seconds"] == pytest.approx(7)
    assert len(case["ranks"]) == ranks


def test_the_rank_with_the_largest_files_is_the_slowest(tmp_path):
    save(tmp_path, [np.zeros(1)] * 4 + [np.zeros(8_000_000)] * 4)
    (case,) = cases("npy", f"data={tmp_path}", "shuffle=false", "batch_size=1", "--ranks", 2)
    assert case["slowest_rank"] == 1


@pytest.mark.parametrize("under_mpirun", [False, True])
def test_one_ranks_error_ends_the_job_and_is_shown(tmp_path, under_mpirun):
    (make(tmp_path, chunks=(1, 3, 2, 25)) / "data" / "4.0.0.1").write_bytes(b"short")
    words = ["zarr", "reader=threaded", f"data={tmp_path}", "--ranks", 2]
    message = refusal(*words, prefix=[*MPIEXEC, "2"] if under_mpirun else [])
    assert message.count("rank 1: cannot decode") == 1


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("victim", ["worker", "launcher"])
def test_one_ranks_death_ends_the_job(ranks, victim):
    with running(*ZARR, "--ranks", ranks, "--step-time", 2, count=ranks) as (job, family):
        worker = workers(job)[-1]
        (worker if victim == "worker" else worker.parent().parent()).kill()
        output = job.communicate(timeout=120)[0]
    assert job.returncode == 2
    assert ("killed by SIGKILL" if victim == "worker" else "a rank died") in output
    assert not survivors(family)


def test_ranks_are_refused_where_they_make_no_sense():
    assert "sac cannot be divided" in refusal("sac", "--ranks", 2)
    assert "does not divide 3 ranks" in refusal(*ZARR, "read_group=2", "--ranks", 3)
    assert "MPI sees 1" in refusal(*ZARR, env={"SLURM_STEP_NUM_TASKS": "2"})
