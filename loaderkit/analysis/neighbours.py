"""Stored results side by side: two stacks, a package's releases, a stack's commits."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

from loaderkit.analysis import stats, stored
from loaderkit.analysis.stored import Result
from loaderkit.errors import LoaderkitError, Unknown

#: Stacks named FAMILY-VERSION vary one package. `current` joins those families that lack its pin.
PACKAGES = {"dali": "nvidia-dali-cuda120", "reverb": "dm-reverb"}
FALSE_DISCOVERIES = 0.05

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Pair:
    a: Result
    b: Result
    #: B's time ÷ A's.
    ratio: stats.Estimate
    verdict: str


def grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups: dict[Key, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def version_order(name: str) -> tuple[bool, str]:
    """torch-1.6 before torch-1.13, and `current` last."""
    return name == "current", re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def releases(results: Iterable[Result], family: str) -> dict[str, str]:
    """The family's stacks by the release that they pin, in version order."""
    package = PACKAGES.get(family, family)
    pins = {r.stack: r.pins[package] for r in results if package in r.pins}
    stacks = {pins["current"]: "current"} if "current" in pins else {}
    stacks.update({pin: stack for stack, pin in pins.items() if _family(stack) == family})
    return {pin: stacks[pin] for pin in sorted(stacks, key=version_order)}


def two_stacks(results: list[Result], a: str, b: str, threshold: float) -> list[Pair]:
    """Every case that both have on one machine. The intervals hold for all cases at once."""
    stacks = sorted({result.stack for result in results}, key=version_order)
    for name in (a, b):
        if name not in stacks:
            raise LoaderkitError(f"{Unknown('stored stack', name, stacks)}; or give a TARGET")
    rates = [r for r in results if r.benchmark.endswith(stored.RATE) and r.stack in (a, b)]
    found = []
    for cell in grouped(rates, _cell).values():
        # Two stacks at one commit have most likely taken turns; at two, drift comes between them.
        commits = set.intersection(*({r.commit for r in cell if r.stack == s} for s in (a, b)))
        chosen = stored.newest([r for r in cell if r.commit in commits] or cell)
        found += _matches(*([r for r in chosen if r.stack == name] for name in (a, b)))
    found = _distinct(found)
    if not found:
        raise LoaderkitError(f"{a} and {b} have no stored case in common on any one machine")
    level = 1 - (1 - stats.LEVEL) / len(found)
    ratios = [stats.ratio(new.samples, old.samples, level) for old, new in found]
    return [
        Pair(*sides, ratio, stats.verdict(ratio, threshold))
        for sides, ratio in zip(found, ratios, strict=True)
    ]


def steps(results: list[Result], threshold: float) -> tuple[list[Pair], int]:
    """The changes between neighbouring releases or commits, and how many were examined.

    Among hundreds of comparisons some look like changes by chance, so the rate of false
    discoveries is controlled over all of them.
    """
    from scipy.stats import false_discovery_control  # slow to import, and only the site needs it

    timed = [r for r in results if r.benchmark.endswith((stored.RATE, stored.FIRST_BATCH))]
    timed = [r for r in timed if len(r.samples) > 1 and r.workload not in ("ceiling", "overhead")]
    found = _distinct([*_between_releases(timed), *_between_commits(timed)])
    if not found:
        return [], 0
    chances = false_discovery_control([stats.chance(b.samples, a.samples) for a, b in found])
    pairs = []
    for (a, b), chance in zip(found, chances, strict=True):
        ratio = stats.ratio(b.samples, a.samples)
        verdict = stats.verdict(ratio, threshold)
        if chance <= FALSE_DISCOVERIES and verdict in ("slower", "faster"):
            pairs.append(Pair(a, b, ratio, verdict))
    return pairs, len(found)


def _family(stack: str) -> str | None:
    match = re.fullmatch(r"(.+)-\d[\d.]*", stack)
    return match[1] if match else None


def _cell(result: Result) -> tuple[str, ...]:
    return result.machine, result.benchmark, *result.labels.values()


def _matches(a: list[Result], b: list[Result]) -> list[tuple[Result, Result]]:
    others = {_cell(result): result for result in b if result.samples}
    return [(r, others[_cell(r)]) for r in a if r.samples and _cell(r) in others]


def _between_releases(results: list[Result]) -> Iterator[tuple[Result, Result]]:
    for own in grouped(stored.newest(results), lambda result: result.machine).values():
        by_stack = grouped(own, lambda result: result.stack)
        for family in sorted(filter(None, set(map(_family, by_stack)))):
            for before, after in pairwise(releases(own, family).values()):
                yield from _matches(by_stack[before], by_stack[after])


def _between_commits(results: list[Result]) -> Iterator[tuple[Result, Result]]:
    for series in grouped(results, lambda result: (result.stack, *_cell(result))).values():
        yield from pairwise(sorted(series, key=lambda result: result.dates))


def _distinct(pairs: list[tuple[Result, Result]]) -> list[tuple[Result, Result]]:
    """Benchmarks that ask for the same case share its processes: it counts once."""
    distinct: dict[Any, tuple[Result, Result]] = {}
    for a, b in sorted(pairs, key=lambda pair: ".Headline." not in pair[0].benchmark):
        distinct.setdefault((a.samples[-1][0], b.samples[-1][0]), (a, b))
    return sorted(distinct.values(), key=lambda pair: _cell(pair[0])[:2])
