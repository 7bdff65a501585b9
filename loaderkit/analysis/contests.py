"""Which case of a grid is the best setting. Cases compete only where they do the same job."""

from dataclasses import dataclass
from typing import Any

from loaderkit.analysis.summary import Summary
from loaderkit.workloads.parameters import spell

DIFFERENT_WORK = ("cache", "data", "resolution", "rollout", "fields", "operation", "resource")
GOALS = {"none": "loading", "train": "training"}


@dataclass(frozen=True)
class Fastest:
    #: Such as `training` or `with cache=cold`; empty if all cases compete.
    goal: str
    params: dict[str, Any]
    setting: str | None
    #: The cases whose intervals overlap its own.
    close: list[dict[str, Any]]


def fastest(cases: list[Summary], built_in: bool) -> list[Fastest]:
    measured = [case for case in cases if case.rate]
    contests: dict[str, list[Summary]] = {}
    for case in measured:
        contests.setdefault(_goal(case, measured) if built_in else "", []).append(case)
    winners = []
    for goal, rivals in contests.items():
        best, *others = sorted(rivals, key=lambda case: -(case.rate or 0))
        close = [c.params for c in others if c.high and best.low and c.high >= best.low]
        if others:
            winners.append(Fastest(goal, best.params, best.setting, close))
    return winners


def _goal(case: Summary, cases: list[Summary]) -> str:
    varied = [key for key in DIFFERENT_WORK if len({c.params.get(key) for c in cases}) > 1]
    conditions = [f"with {key}={spell(case.params[key])}" for key in varied]
    return " ".join(filter(None, [GOALS.get(case.params.get("consumer", "")), *conditions]))
