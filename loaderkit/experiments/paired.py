"""Is B slower than A? Fresh pairs of processes take turns until the interval settles it."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from loaderkit.analysis import sequential
from loaderkit.analysis.sequential import Comparison
from loaderkit.measure import case, turns
from loaderkit.measure.launcher import Environment
from loaderkit.workloads.base import Share, Workload


@dataclass(frozen=True)
class Rules:
    threshold: float
    #: Seconds for one comparison. A pair that has started is finished.
    budget: float
    timing: case.Timing
    progress: Callable[[str], None]


class Interrupted(KeyboardInterrupt):
    def __init__(self, so_far: Comparison) -> None:
        self.so_far = so_far


def compare(workload: Workload, a: Environment, b: Environment, rules: Rules) -> Comparison:
    """Raises turns.SideFailed if either cannot run the case."""
    files = case.prepare(workload, Share())
    deadline = monotonic() + rules.budget
    pairs: list[sequential.Pair] = []
    try:
        while not pairs or monotonic() < deadline:
            sides = turns.take_turns(workload, files, (a, b), rules.timing, len(pairs) % 2)
            pairs.append(sequential.pair(*sides))
            rules.progress(f"  pair {len(pairs)}: {pairs[-1].overall:.3g}")
            if sequential.is_settled(pairs, rules.threshold):
                break
    except KeyboardInterrupt:
        raise Interrupted(sequential.judge(pairs, rules.threshold)) from None
    return sequential.judge(pairs, rules.threshold)
