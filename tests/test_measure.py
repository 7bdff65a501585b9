import getpass
import itertools
import json
import socket
import subprocess
import tracemalloc
from dataclasses import asdict, fields

import pytest
from conftest import QUICK, ROOT, loaderkit

from loaderkit import workloads
from loaderkit.experiments import grid, targets
from loaderkit.measure import case, hardware, loop, monitor
from loaderkit.measure.team import Team
from loaderkit.stacks.interpreters import provide_python
from loaderkit.system.cgroups import Cgroups
from loaderkit.workloads.parameters import spell


def test_the_loop_counts_everything_and_ends_on_a_stride():
    whole = loop.time_block(iter([(2, 10, None)] * 5))
    assert (whole.batches, whole.items, whole.nbytes) == (5, 10, 50)
    assert loop.time_block(itertools.repeat((1, 0, None)), 0, stride=7).batches == 7


def test_the_loops_memory_does_not_grow_with_the_batches():
    consumer = loop.Consumer(None, None, traced=10)
    tracemalloc.start()
    block = loop.time_block(consumer.consume(lambda: ((1, 1, [0]) for _ in range(200_000))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (block.batches, len(consumer.waits)) == (200_000, 10)
    assert peak < 20_000


def test_the_monitors_series_stay_bounded_and_cover_the_whole_run():
    series = monitor.Series()
    for moment in range(100_000):
        series.offer(moment, 0)
    assert len(series.points) <= monitor.MOST_POINTS
    assert [moment for moment, _ in series.points] == list(range(0, 100_000, 256))


def test_waiting_the_barrier_and_the_step_are_told_apart(monkeypatch):
    now = [0]
    monkeypatch.setattr(loop, "perf_counter", lambda: now[0])

    def spend(seconds):
        now[0] += seconds

    consumer = loop.Consumer(lambda _: spend(100), lambda: spend(10), traced=9)
    block = loop.time_block(consumer.consume(lambda: ((1, 0, spend(s)) for s in (5, 1, 2))))
    assert (block.seconds, consumer.first_batch) == (338, 5)
    assert consumer.take() == {"waited_first": 15, "waited": 23, "in_barrier": 30, "off_clock": 0}
    assert consumer.waits == [(5, 10), (1, 10), (2, 10)]


def test_a_grid_takes_turns_in_alternating_order(monkeypatch):
    order = []
    plan = grid.Plan(grid.Environment(grid.sys.executable), case.Timing(0.02), 3, Team(), 1, print)
    cells = grid.prepare(targets.expand("overhead", {"kilobytes": [1, 2]}), plan)
    measure = case.measure
    monkeypatch.setattr(case, "measure", lambda w, *rest: order.append(w) or measure(w, *rest))
    first, second = grid.run(cells, plan, with_ceilings=False).cases
    assert [workload.kilobytes for workload in order] == [1, 2, 2, 1, 1, 2]
    assert first.low <= first.rate <= first.high
    assert second.relative.value == pytest.approx(second.rate / first.rate)


def test_ceilings_and_a_fingerprint_come_with_a_run():
    words = ["npy", "resolution=sd", "megabytes=12", *QUICK, "--ceilings", "--json"]
    done = loaderkit("run", *words, env={"OMP_NUM_THREADS": "1", "LD_PRELOAD": ""})
    got = json.loads(done.stdout)
    assert {"copy", "matmul"} <= set(got["ceilings"])
    assert "storage" in got["ceilings"] or "No storage ceiling" in done.stderr
    (only,) = got["cases"]
    share = only["bytes_per_second"] / got["ceilings"]["copy"]["value"]
    assert (only["ceiling"], only["share_of_ceiling"]) == ("copy", pytest.approx(share))
    assert got["fingerprint"]["packages"]["asv"] == {"version": "0.6.6", "source": "pip"}
    assert got["fingerprint"]["hardware"] == hardware.describe()
    assert {pool["threads"] for pool in only["facts"]["thread_pools"]} == {1}
    for private in (str(ROOT), f'"{socket.gethostname()}"', f"/{getpass.getuser()}/", "://"):
        assert private not in done.stdout


def test_the_worker_runs_in_a_bare_python_3_7_and_changes_nothing_there(tmp_path):
    python = provide_python("3.7", print)
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    before = set(tmp_path.rglob("*"))
    done = loaderkit("run", "overhead", *QUICK, "--json", "--env", tmp_path / "venv")
    got = json.loads(done.stdout)
    assert got["fingerprint"]["python"].startswith("3.7.")
    assert got["cases"][0]["rate"] > 0
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", workloads.WORKLOADS)
def test_every_workload_keeps_the_contract(name):
    workload = workloads.create(name, {})
    assert workload.__doc__.endswith("?")
    typed = {key: spell(value).upper() for key, value in asdict(workload).items()}
    assert workloads.create(name, typed) == workload
    assert (ROOT / "benchmarks" / f"{name}.py").exists()
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [field.name for field in fields(workload) if f"`{field.name}`" not in manual] == []


def test_list_names_workloads_parameters_and_stacks():
    listing = json.loads(loaderkit("list", "--json").stdout)
    assert [each["name"] for each in listing["workloads"]] == list(workloads.WORKLOADS)
    text = loaderkit("list").stdout
    assert all(word in text for word in ("gds_chunk_size", "torch-1.5", "reverb-0.14"))


@pytest.mark.parametrize(
    ("memberships", "contents"),
    [
        (
            "0::/job/step\n",
            {
                "job/cpu.max": "150000 100000",
                "job/step/cpu.max": "max 100000",
                "job/cpu.stat": "usage_usec 9\nthrottled_usec 2500000\n",
                "job/memory.max": "1000",
                "job/step/memory.max": "max",
            },
        ),
        (
            "4:memory:/job\n1:cpu,cpuacct:/job\n",
            {
                "cpu/job/cpu.cfs_quota_us": "150000",
                "cpu/job/cpu.cfs_period_us": "100000",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "cpu/job/cpu.stat": "nr_throttled 3\nthrottled_time 2500000000\n",
                "memory/job/memory.limit_in_bytes": "1000",
            },
        ),
    ],
)
def test_cgroup_limits_are_read_under_v2_and_v1(tmp_path, memberships, contents):
    for name, text in {"memberships": memberships, **contents}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    groups = Cgroups(tmp_path / "memberships", tmp_path)
    assert groups.core_quotas() == [1.5]
    assert groups.memory_limits() == [1000]
    assert groups.throttled_seconds() == 2.5


def test_a_machine_is_named_for_its_hardware():
    facts = {
        "cpu": "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz",
        "cpu_family": "6",
        "cpu_model": "85",
        "usable_cores": 40,
        "ram_gib": 188,
        "gpus": ["NVIDIA A100"] * 2,
    }
    assert hardware.machine_name(facts) == "intel-xeon-gold-6230-6.85-40c-188g-2x-nvidia-a100"
