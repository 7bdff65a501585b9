"""The bridge from asv. Today's benchmarks call `track` on old commits: keep it compatible."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from loaderkit import workloads
from loaderkit.errors import LoaderkitError, Missing, Skipped, TooLarge, Unknown, from_kind
from loaderkit.measure import case, mpi
from loaderkit.measure.keeper import die_with_parent
from loaderkit.measure.launcher import Environment
from loaderkit.measure.record import Measurement
from loaderkit.workloads.base import Workload

#: Starts a line of output that the plugin shows; asv hides the rest.
NOTICE = "loaderkit: "
#: Names the folder where the plugin collects what asv's results have no room for.
NOTES_VARIABLE = "LOADERKIT_NOTES"


def is_for(wanted: list[str], benchmark: str) -> bool:
    """Whether `module.Class.method` is among a stack's modules and classes; none means all."""
    return not wanted or any(benchmark.startswith(f"{prefix}.") for prefix in wanted)


def track(
    benchmark: str, labels: dict[str, Any], workload: str, params: dict[str, Any], metric: str
) -> list[float] | None:
    """One fresh process's samples of `metric`, or None if the case is skipped.

    `labels` are the benchmark's asv parameters. `params` may also hold `ranks` and `step_time`.
    Benchmarks that ask for the same case share its processes, through files in the working folder.
    """
    die_with_parent()
    wanted = os.environ.get("LOADERKIT_BENCHMARKS", "").split()
    if not is_for(wanted, benchmark):
        return None
    note = {"benchmark": benchmark, "labels": {key: repr(value) for key, value in labels.items()}}
    params = dict(params)
    timing = case.Timing(step_time=params.pop("step_time", 0))
    ranks = params.pop("ranks", 1)
    try:
        try:
            chosen = workloads.create(workload, params)
        except Unknown as error:
            raise Skipped(f"this commit has an {error}") from None
        if metric == "slowdown":
            samples = case.slowdowns(chosen, Environment(sys.executable), timing)
            _leave({**note, "samples": samples})
            return samples
        measurement = _shared(chosen, timing, ranks, consumer=json.dumps(note))
    except LoaderkitError as error:
        # A stack must have what its benchmarks need; `asv run -E existing` need not.
        if not (
            isinstance(error, (Skipped, TooLarge)) or (isinstance(error, Missing) and not wanted)
        ):
            sys.exit(f"{NOTICE}{benchmark} failed: {error}")
        print(f"{NOTICE}skipped {benchmark.rpartition('.')[0]}: {error}")
        _leave({**note, "skipped": str(error)})
        return None
    if "warning" in measurement.facts:
        print(NOTICE + measurement.facts["warning"])
    samples = measurement.samples(metric)
    about = {"workload": workload, "unit": chosen.unit, "params": asdict(chosen)}
    details = {**about, "measurement": asdict(measurement)} if metric == "time" else {}
    _leave({**note, "samples": samples, **details})
    return samples


def _shared(workload: Workload, timing: case.Timing, ranks: int, consumer: str) -> Measurement:
    """The next measurement of this case that `consumer` has not had; made now if there is none."""
    path = Path(hashlib.sha256(repr((workload, timing, ranks)).encode()).hexdigest())
    memo = json.loads(path.read_text()) if path.exists() else {"runs": [], "taken": {}}
    index = memo["taken"].get(consumer, 0)
    memo["taken"][consumer] = index + 1
    if index == len(memo["runs"]) and "error" not in memo:
        try:
            run = mpi.measure_locally(workload, Environment(sys.executable), timing, ranks)
            memo["runs"].append(asdict(run))
        except LoaderkitError as error:  # it stands for every round: half a result is no result
            memo["error"] = [type(error).__name__, str(error)]
    path.write_text(json.dumps(memo))
    if "error" in memo:
        raise from_kind(*memo["error"])
    return Measurement.from_dict(memo["runs"][index])


def _leave(note: dict[str, Any]) -> None:
    folder, commit, stack = map(os.environ.get, (NOTES_VARIABLE, "ASV_COMMIT", "ASV_ENV_NAME"))
    if folder and commit and stack:
        with open(Path(folder, f"{commit[:8]}-{stack}.jsonl"), "a") as notes:
            print(json.dumps(note), file=notes)
