import pytest
from conftest import cases

from loaderkit.measure import hardware

LIBRARIES = {"current": "stable-baselines3", "sb2-tf1": "stable-baselines", "sbx": "sbx"}


@pytest.mark.parametrize("name", LIBRARIES)
def test_every_library_does_the_same_work(inside, name):
    assert inside(name, "agents.work") == {
        "library": LIBRARIES[name],
        "actor": [[1, 256], [1, 256], [3, 256], [256, 256]],
        "critics": [[1, 256], [1, 256], [4, 256], [4, 256], [256, 256], [256, 256]],
        "environment_steps": 20,
        "gradient_steps": 20,
        "batches": [256] * 20,
        "buffer": 1_000_000,
    }


def test_a_step_is_split_and_the_threads_are_as_asked():
    words = ["split=true", "threads=2", "interop_threads=1", "mkl_debug_cpu_type=true"]
    (case,) = cases("sac", *words, "--env", "current")
    assert set(case["phases"]) == {
        *("environment", "sampling", "forward", "backward", "optimizer", "other")
    }
    assert min(case["phases"].values()) > 0
    pools = {pool["library"]: pool["threads"] for pool in case["facts"]["thread_pools"]}
    assert (pools["torch"], pools["torch interop"]) == (2, 1)
    assert case["facts"]["thread_variables"]["MKL_DEBUG_CPU_TYPE"] == "5"


def test_tensorflow_1_is_timed_under_python_3_7():
    (case,) = cases("sac", "--env", "sb2-tf1")
    assert case["rate"] > 0
    assert case["facts"]["library"] == "stable-baselines"


@pytest.mark.skipif(bool(hardware.gpus()), reason="this machine has a GPU")
def test_cuda_without_a_gpu_is_skipped_rather_than_run_on_the_cpu():
    (case,) = cases("sac", "device=cuda", "--env", "current")
    assert (case["rate"], case["skipped"]) == (None, "torch finds no GPU")
