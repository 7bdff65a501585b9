import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import LOADERS, cases, loaderkit

from loaderkit import workloads
from loaderkit.analysis import neighbours, reference, sequential, stored
from loaderkit.experiments import targets
from loaderkit.measure import case, turns
from loaderkit.measure.launcher import Environment, Worker
from loaderkit.measure.record import Block


def simulate(random, truth, spread):
    pairs = []
    while len(pairs) < 60 and not sequential.is_settled(pairs, 0.03):
        typical = truth * np.exp(random.normal(0, spread))
        pairs.append(sequential.Pair(typical, typical * np.exp(random.normal(0, spread))))
    return sequential.judge(pairs, 0.03).verdict


@pytest.mark.parametrize("spread", [0.005, 0.05, 0.3])
def test_stopping_early_does_not_inflate_false_alarms(spread):
    random = np.random.default_rng(0)
    verdicts = [simulate(random, 1, spread) for _ in range(1000)]
    assert verdicts.count("slower") + verdicts.count("faster") < 20


@pytest.mark.parametrize(("truth", "verdict"), [(1.05, "slower"), (0.95, "faster"), (1, "same")])
def test_a_true_difference_is_found(truth, verdict):
    random = np.random.default_rng(0)
    assert [simulate(random, truth, 0.01) for _ in range(200)].count(verdict) >= 195


def test_a_stall_now_and_then_is_not_lost_in_the_median():
    even = [Block(1, 1, 1, 0)] * 20
    stalling = sequential.pair(even, [*even[1:], Block(11, 1, 1, 0)])
    assert sequential.judge([stalling] * 3, 0.03).ratio == pytest.approx(1.5)


def test_the_sides_take_turns_in_mirrored_order(monkeypatch):
    order, ask = [], Worker.ask

    def noting(worker, do, *words, **options):
        if do == "run" and not options["restart"]:
            order.append(worker.variables["SIDE"])
        return ask(worker, do, *words, **options)

    monkeypatch.setattr(Worker, "ask", noting)
    sides = tuple(Environment(sys.executable, {"SIDE": name}) for name in "AB")
    a, b = turns.take_turns(workloads.create("overhead", {}), None, sides, case.Timing(), first=1)
    assert "".join(order) == "BAAB" * (len(a) // 2)
    assert len(a) == len(b) > 0


@pytest.mark.parametrize("producer", ["thread", "process", "detached"])
def test_a_waiting_side_prefetches_nothing_for_free(producer):
    sides = tuple(Environment(sys.executable, {"PRODUCER": each}) for each in ("none", producer))
    workload = targets.one_case(f"{LOADERS}:prefetching", [])
    _, b = turns.take_turns(workload, None, sides, case.Timing(1), first=0)
    # A batch costs 2 ms of one thread's CPU time, so no machine can honestly beat that.
    assert sum(block.seconds for block in b) / sum(block.items for block in b) > 0.0018


def test_a_slower_b_exits_1_and_the_budget_makes_it_inconclusive(environment):
    a, b = environment("a"), environment("b", variables={"DELAY": "4"})
    words = [f"{LOADERS}:using", "packages=steady"]
    done = loaderkit("compare", a, b, *words, "--json")
    (only,) = json.loads(done.stdout)["cases"]
    assert (done.returncode, only["verdict"]) == (1, "slower")
    assert 1 < only["low"] <= only["ratio"] <= only["high"]
    done = loaderkit("compare", a, b, *words, "--budget", "0", "--markdown")
    assert done.returncode == 0
    assert "| inconclusive | 1 |" in done.stdout


def test_epochs_over_files_are_compared_with_the_cache_as_asked():
    words = ["npy", "resolution=sd", "megabytes=12", "cache=warm,cold", "--budget", "0", "--json"]
    warm, cold = json.loads(loaderkit("compare", sys.executable, sys.executable, *words).stdout)[
        "cases"
    ]
    assert warm["pairs"] == 1
    assert cold["pairs"] == 1 or "could not evict" in cold["skipped"]


def test_a_side_that_cannot_run_is_named():
    done = loaderkit("compare", "current", sys.executable, "dataloader")
    assert (done.returncode, "in B: dataloader needs torch" in done.stderr) == (2, True)


def test_two_stacks_are_compared_from_the_stored_results():
    done = loaderkit("compare", "torch-2.0", "torch-1.13", "--json")
    found = {c["benchmark"]: c for c in json.loads(done.stdout)["cases"]}
    assert (done.returncode, found["sac.Headline.track_time_per_item"]["verdict"]) == (1, "slower")
    done = loaderkit("compare", "grpcio-1.54", "grpcio-1.51", "--markdown")
    assert (done.returncode, "| reverb.Headline |" in done.stdout) == (0, True)
    for other, message in [("sbx", "no stored case in common"), ("nope", "choose from")]:
        done = loaderkit("compare", "zarr-3", other)
        assert (done.returncode, message in done.stderr) == (2, True)


def test_two_stacks_are_compared_at_a_commit_that_they_share(results):
    pairs = neighbours.two_stacks(results, "torch-2.13", "current", 0.03)
    assert all(pair.a.commit == pair.b.commit for pair in pairs)


def test_machines_are_never_compared_with_each_other(results):
    moved = [replace(r, machine="other") if r.stack == "torch-2.0" else r for r in results]
    with pytest.raises(Exception, match="no stored case in common"):
        neighbours.two_stacks(moved, "torch-2.0", "torch-1.13", 0.03)
    assert all(pair.a.machine == pair.b.machine for pair in neighbours.steps(moved, 0.03)[0])


def test_the_nearest_reference_is_by_case_then_release_and_knows_its_hardware(results):
    newest = stored.newest(results)
    own = next(
        r for r in newest if (r.stack, r.benchmark) == ("torch-1.8", "sac.Headline" + stored.RATE)
    )
    found = reference.nearest(workloads.create("sac", {}), own.measurements, newest)
    assert (found.verdict, found.stack, found.ratio.value) == ("normal", "torch-1.8", 1)
    assert (found.ceiling, 0 < found.share_of_ceiling < 1) == ("matmul", True)

    hardware = {**own.measurements[0].fingerprint["hardware"], "usable_cores": 96}
    elsewhere = [
        replace(m, fingerprint={**m.fingerprint, "hardware": hardware}) for m in own.measurements
    ]
    found = reference.nearest(workloads.create("sac", {"threads": 4}), elsewhere, newest)
    assert (found.verdict, found.differs) == ("ballpark", {"threads": 2})

    slow = [
        replace(m, blocks=[replace(b, seconds=9 * b.seconds) for b in m.blocks])
        for m in own.measurements
    ]
    assert reference.nearest(workloads.create("sac", {}), slow, newest).verdict == "slower"


def test_a_run_gets_a_reference_or_is_told_that_there_is_none():
    near, far = cases("npy", "resolution=sd", "megabytes=12", "reader=threaded", "cache=warm,cold")
    assert near["reference"]["differs"] == {"megabytes": 500}
    assert far["skipped"] or far["reference"]["verdict"] == "none"
