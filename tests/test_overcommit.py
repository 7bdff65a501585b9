import os

import pytest
from conftest import QUICK, cases, codes, loaderkit

from loaderkit.system.cgroups import usable_cores

several_cores = pytest.mark.skipif(usable_cores() < 2, reason="pools are capped at the core count")


def blas_threads(case):
    pools = [pool for worker in case["facts"]["workers"] for pool in worker["pools"]]
    return [pool["threads"] for pool in pools if pool["library"] == "openblas"]


def test_every_pool_and_library_delivers_the_same_features(inside):
    errors, shape, spread = inside("current", "deliveries.audio_errors")
    assert shape == [6, 1097, 80]
    assert len(errors) == 3
    assert max(errors.values()) < 0.01 * spread


def test_the_training_step_really_learns(inside):
    losses = inside("current", "deliveries.training_losses")
    assert losses[-1] < 0.9 * losses[0]


@several_cores
@pytest.mark.parametrize("pool", ["process", "torch", "returnn"])
def test_the_threads_reported_are_those_in_the_workers(pool):
    words = [f"pool={pool}", "threads=1,inherit", "--env", "current"]
    limited, inherited = cases("overcommit", *words, env={"OMP_NUM_THREADS": "2"})
    assert (blas_threads(limited), blas_threads(inherited)) == ([1, 1], [2, 2])
    assert limited["scheduling"]["runnable_threads"] > 0.5


@several_cores
def test_variables_reach_the_workers_alone():
    words = ["threads=inherit", "worker_variables=OPENBLAS_NUM_THREADS=1 A=b"]
    (case,) = cases("overcommit", *words, env={"OMP_NUM_THREADS": "2"})
    assert blas_threads(case) == [1, 1]
    assert [pool["threads"] for pool in case["facts"]["thread_pools"]] == [2]


@several_cores
def test_overcommit_is_found_when_the_threads_outnumber_the_cores():
    pin = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
    (crowded,) = cases("overcommit", "workers=4", "threads=2", "--seconds", "1", prefix=pin)
    (fitting,) = cases("overcommit", "workers=2", "threads=1", prefix=pin)
    assert "overcommit" in codes(crowded)
    assert "overcommit" not in codes(fitting)


def test_both_optima_are_named_with_their_setting():
    words = ["workers=1,2", "consumer=none,train", "--env", "current"]
    out = loaderkit("run", "overcommit", *words, *QUICK).stdout
    assert "Fastest loading: workers=" in out
    assert "Fastest training: workers=" in out
    assert out.count("spawned with OMP_NUM_THREADS=1") == 2
