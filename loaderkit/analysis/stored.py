"""Reads results/. Needs no git history."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from asv import util
from asv.results import Results

from loaderkit.analysis import listings, records, stats
from loaderkit.measure import hardware
from loaderkit.measure.record import Measurement

RATE = ".track_time_per_item"
FIRST_BATCH = ".track_first_batch"

Content = TypeVar("Content")
_DAMAGE = (util.UserError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


@dataclass(frozen=True)
class Result:
    """One cell of one benchmark, at one commit, on one stack and machine."""

    machine: str
    stack: str
    commit: str
    #: When the commit was made, then when the benchmark ran, in milliseconds.
    dates: tuple[int, int]
    #: Python and the row's pins.
    pins: dict[str, str]
    benchmark: str
    version: str | None
    labels: dict[str, str]
    #: What the workload counts.
    unit: str
    #: In the benchmark's own unit; None if the case failed or was skipped.
    estimate: stats.Estimate | None
    skipped: str | None
    #: By process. Empty, like `measurements`, if the side file does not have this run.
    samples: list[list[float]]
    measurements: list[Measurement]
    #: All of the workload's parameters, where there are measurements.
    params: dict[str, Any]

    @property
    def workload(self) -> str:
        return self.benchmark.partition(".")[0]


def load(results_dir: Path) -> list[Result]:
    """Every result whose benchmark still does the same work. Damaged files are left out."""
    suite = results_dir / "benchmarks.json"
    declared = (_attempt(_read_suite, suite) if suite.exists() else None) or {}
    return [
        result
        for path in _result_files(results_dir)
        for result in _attempt(_read_results, path, declared) or []
        if not declared or result.version == declared.get(result.benchmark, {}).get("version")
    ]


def newest(results: list[Result]) -> list[Result]:
    """For each machine, stack and cell, the result of the latest commit."""
    by_date = sorted(results, key=lambda result: result.dates)
    return list(
        {(r.machine, r.stack, r.benchmark, *r.labels.values()): r for r in by_date}.values()
    )


def damaged_files(results_dir: Path) -> list[Path]:
    readers: list[tuple[Callable[[Path], object], list[Path]]] = [
        (_read_suite, list(results_dir.glob("benchmarks.json"))),
        (_read_machine, list(results_dir.glob("*/machine.json"))),
        (_read_side, list(results_dir.glob(f"*/*{records.SUFFIX}"))),
        (_read_results, _result_files(results_dir)),
    ]
    return sorted(p for read, paths in readers for p in paths if _attempt(read, p) is None)


def _result_files(results_dir: Path) -> list[Path]:
    return sorted(path for path in results_dir.glob("*/*.json") if path.name != "machine.json")


def _attempt(read: Callable[..., Content], path: Path, *arguments: object) -> Content | None:
    """None if the file is damaged."""
    try:
        return read(path, *arguments)
    except _DAMAGE:
        return None


def _read_suite(path: Path) -> dict[str, Any]:
    suite = util.load_json(str(path), 2)
    return {name: {**entry, "version": entry["version"]} for name, entry in suite.items()}


def _read_machine(path: Path) -> str:
    return str(util.load_json(str(path), 1)["machine"])


def _read_side(path: Path) -> dict[str, Any]:
    record = records.read(path)
    for fingerprint in record["fingerprints"].values():  # raises unless it is whole
        hardware.machine_name(fingerprint["hardware"])
        listings.from_fingerprint(fingerprint)
    for case in record["cases"].values():
        case["measurements"] = [
            Measurement.from_dict({**m, "fingerprint": record["fingerprints"][m["fingerprint"]]})
            for m in case["measurements"]
        ]
        if case["samples"]:
            stats.estimate(case["samples"])
    cases: dict[str, Any] = record["cases"]
    return cases


def _read_results(path: Path, declared: dict[str, Any] | None = None) -> list[Result]:
    stored = Results.load(str(path))
    side = _attempt(_read_side, path) or {}
    results = []
    for benchmark in sorted(stored.get_all_result_keys()):
        names = (declared or {}).get(benchmark, {}).get("param_names")
        for values, value, spread, recorded in _cells(stored, benchmark):
            labels = dict(zip(names or map(str, itertools.count(1)), values, strict=False))
            case = side.get(records.case_key(benchmark, labels), {})
            skipped = value is not None and math.isnan(value)
            if skipped and "skipped" not in case:  # the stack is not for this benchmark
                continue
            samples = case.get("samples", [])
            pooled = [sample for process in samples for sample in process]
            agree = value and pooled and math.isclose(statistics.median(pooled), value)
            if not agree or len(recorded or pooled) != len(pooled):
                samples = []  # the two files are from different runs
            estimate = None
            if value and not skipped:
                estimate = stats.estimate(samples) if samples else _from_asv(value, spread)
            results.append(
                Result(
                    machine=path.parent.name,
                    stack=str(stored.env_name),
                    commit=stored.commit_hash[:8],
                    dates=(int(stored.date), int(stored.started_at.get(benchmark) or 0)),
                    pins={"python": stored._python, **stored._requirements},
                    benchmark=benchmark,
                    version=stored.benchmark_version.get(benchmark),
                    labels={name: label.strip("'") for name, label in labels.items()},
                    unit=str(case.get("unit", "items")),
                    estimate=estimate,
                    skipped=case["skipped"] if skipped else None,
                    samples=samples,
                    measurements=case["measurements"] if samples else [],
                    params=dict(case.get("params", {})),
                )
            )
    return results


def _cells(stored: Results, benchmark: str) -> Iterator[tuple[Any, Any, Any, Any]]:
    params = stored.get_result_params(benchmark)
    values = stored.get_result_value(benchmark, params)
    spreads = stored.get_result_stats(benchmark, params)
    samples = stored.get_result_samples(benchmark, params)
    return zip(itertools.product(*params), values, spreads, samples, strict=True)


def _from_asv(value: float, spread: dict[str, float] | None) -> stats.Estimate:
    """asv's own interval is a 99% one over the samples."""
    low, high = (spread or {}).get("ci_99_a", 0), (spread or {}).get("ci_99_b", 0)
    return stats.Estimate(value, low, high) if 0 < low <= high < math.inf else stats.Estimate(value)
