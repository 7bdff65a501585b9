"""Every stored number, as CSV and JSON."""

import csv
import io
import json
from datetime import UTC, datetime
from typing import Any

from loaderkit.analysis import stored
from loaderkit.analysis.stored import Result
from loaderkit.report.figures import assignments

UNITS = {"track_peak_pss": "bytes", "track_slowdown": "ratio"}
COLUMNS = (
    *("machine", "stack", "commit", "committed", "benchmark", "labels"),
    *("unit", "value", "low", "high", "processes", "status", "reason"),
)


def as_json(results: list[Result]) -> str:
    """One result a line, so that git can diff it."""
    return "[\n" + ",\n".join(json.dumps(_record(result)) for result in results) + "\n]\n"


def as_csv(results: list[Result]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for result in results:
        record = {**_record(result), "labels": assignments(result.labels)}
        writer.writerow(_inert(record[column]) for column in COLUMNS)
    return output.getvalue()


def _record(result: Result) -> dict[str, Any]:
    is_rate = result.benchmark.endswith(stored.RATE)
    estimate = result.estimate.inverse() if result.estimate and is_rate else result.estimate
    figures = {key: _short(getattr(estimate, key, None)) for key in ("value", "low", "high")}
    metric = result.benchmark.rpartition(".")[2]
    return {
        "machine": result.machine,
        "stack": result.stack,
        "commit": result.commit,
        "committed": datetime.fromtimestamp(result.dates[0] // 1000, UTC).isoformat(),
        "benchmark": result.benchmark,
        "labels": result.labels,
        "unit": f"{result.unit}/s" if is_rate else UNITS.get(metric, "seconds"),
        **figures,
        "processes": len(result.samples),
        "status": "measured" if estimate else "skipped" if result.skipped else "failed",
        "reason": result.skipped,
        "samples": [[_short(1 / s if is_rate else s) for s in each] for each in result.samples],
    }


def _short(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.5g}")


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
