"""When a paired comparison may stop, and what it then says.

Looking at an interval after every pair would find a difference sooner or later. So there are few
looks, planned beforehand, and each uses an interval so wide that together they keep their promise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

from loaderkit.analysis import stats
from loaderkit.measure.record import Block

#: After this many pairs; one more look is taken when the time is up.
LOOKS = (3, 5, 7, 10, 14, 20, 30, 45)
#: Nine looks at two intervals, each wrong once in 1,000 times, are wrong under once in 50.
LEVEL = 0.999
THRESHOLD = 0.03


class Pair(NamedTuple):
    """B's time ÷ A's in one pair of processes."""

    #: The median over neighbouring turns, which a burst of other work hardly moves.
    typical: float
    #: From the totals, which also see a stall that comes only now and then.
    overall: float


@dataclass(frozen=True)
class Comparison:
    #: B's time ÷ A's; None if nothing was measured.
    ratio: float | None
    low: float | None
    high: float | None
    verdict: str
    pairs: int


def pair(a: Sequence[Block], b: Sequence[Block]) -> Pair:
    def overall(blocks: Sequence[Block]) -> float:
        return sum(block.seconds for block in blocks) / sum(block.items for block in blocks)

    logs = (math.log(y.seconds_per_item / x.seconds_per_item) for x, y in zip(a, b, strict=True))
    return Pair(math.exp(median(logs)), overall(b) / overall(a))


def judge(pairs: Sequence[Pair], threshold: float) -> Comparison:
    if not pairs:
        return Comparison(None, None, None, "inconclusive", 0)
    stalls = abs(fmean(math.log(each.overall / each.typical) for each in pairs))
    use_totals = stalls > math.log1p(threshold)
    got = stats.geometric_mean([p.overall if use_totals else p.typical for p in pairs], LEVEL)
    return Comparison(got.value, got.low, got.high, stats.verdict(got, threshold), len(pairs))


def is_settled(pairs: Sequence[Pair], threshold: float) -> bool:
    so_far = judge(pairs, threshold)
    # Three pairs can be sure of a large difference while hardly knowing its size.
    is_vague = len(pairs) == LOOKS[0] and (so_far.high or 0) > 1.5 * (so_far.low or 0)
    return len(pairs) in LOOKS and so_far.verdict != "inconclusive" and not is_vague
