"""Which of the packages that differ between two environments carries the gap?"""

import functools
import math
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from loaderkit.analysis import halving, listings
from loaderkit.analysis.differences import differences, tier
from loaderkit.analysis.sequential import Comparison
from loaderkit.errors import LoaderkitError
from loaderkit.experiments import paired
from loaderkit.measure import probe
from loaderkit.measure.launcher import Environment
from loaderkit.measure.turns import SideFailed
from loaderkit.stacks import distributions
from loaderkit.stacks.distributions import Distribution
from loaderkit.stacks.scratch import Scratch, scratch
from loaderkit.workloads.base import Workload

#: A swap counts if it carries this share of the gap's logarithm, or else this much time.
SHARE, AMPLE = 0.25, 0.25
#: They differ between any two workers.
OWN_VARIABLES = ("TMPDIR", "PWD", "OLDPWD", "_", "LOADERKIT_BENCHMARKS", "LOADERKIT_CONSTRAINTS")


@dataclass
class Blame:
    gap: Comparison | None = None
    #: `packages`, and the fields of a Comparison: A with B's versions of them ÷ A.
    causes: list[dict[str, Any]] = field(default_factory=list)
    #: The part of the gap that no package explains, as a ratio of times; None if there is none.
    unexplained: float | None = None
    #: By package, A's version and B's.
    differing: dict[str, list[str | None]] = field(default_factory=dict)
    never_loaded: list[str] = field(default_factory=list)
    #: What differs and was not swapped: the interpreter, variables, conda's libraries.
    other_differences: list[str] = field(default_factory=list)
    #: Every swap that was tried: `packages`, and the fields of a Comparison or `failed`.
    trials: list[dict[str, Any]] = field(default_factory=list)
    interrupted: bool = False


def blame(workload: Workload, a: Environment, b: Environment, rules: paired.Rules) -> Blame:
    found = Blame()
    try:
        rules.progress("Confirming the gap")
        found.gap = paired.compare(workload, a, b, rules)
        with scratch(a) as space:
            theirs = probe.inspect(b)
            old = space.installed
            new = distributions.read(distributions.site_folders(theirs), theirs.python)
            same_abi = _minor(space.installation.python) == _minor(theirs.python)
            found.differing = {
                name: [side[name].version if name in side else None for side in (old, new)]
                for name in sorted(old.keys() | new.keys(), key=lambda name: (tier(name), name))
                if _differ(old.get(name), new.get(name), same_abi)
            }
            found.other_differences = _other_differences(space.installation, theirs, {*old, *new})

            rules.progress("Finding what the workload loads")
            files = set().union(*(probe.loaded_files(workload, e, rules.timing) for e in (a, b)))
            files = set(map(os.path.realpath, files))
            found.never_loaded = [
                name
                for name in found.differing
                if not any(_may_be_among(side[name], files) for side in (old, new) if name in side)
            ]
            if found.gap.ratio and found.gap.verdict in ("slower", "faster"):
                incoming = _incoming(space, new, same_abi, found)
                with space.copy({}) as control:
                    search = _Search(workload, rules, space, control, b, incoming, found)
                    search.run(found.gap.ratio, found.gap.verdict)
    except KeyboardInterrupt as stop:
        found.interrupted = True
        if isinstance(stop, paired.Interrupted):
            found.gap = found.gap or stop.so_far
    return found


@dataclass
class _Search:
    workload: Workload
    rules: paired.Rules
    space: Scratch
    #: A copy of A with nothing swapped, so that being a copy cannot pass for a package's effect.
    control: Environment
    b: Environment
    incoming: dict[str, Distribution | None]
    found: Blame

    def run(self, gap: float, direction: str) -> None:
        notable = min(AMPLE, math.expm1(abs(math.log(gap)) * SHARE))
        coarse = replace(self.rules, threshold=max(self.rules.threshold, notable))

        @functools.cache
        def carries(names: halving.Names) -> bool:
            result = self._try(names, coarse)
            return bool(result and result.verdict == direction)

        accused: set[str] = set()
        rest: float | None = gap
        # A package that is never imported can still matter, by being there; it is tried last.
        loaded = [name for name in self.incoming if name not in self.found.never_loaded]
        for suspects in (loaded, list(self.incoming)):
            while rest:
                suspects = [name for name in suspects if not self._close([name]) & accused]
                if not suspects or not carries(self._close(suspects)):
                    break
                cause = halving.smallest(suspects, carries, self._close)
                # Measured afresh: it was chosen for having come out large.
                result = self._try(cause, self.rules)
                if not result or result.verdict != direction:
                    break
                self.found.causes.append({"packages": sorted(cause), **asdict(result)})
                accused |= cause
                self.rules.progress("Comparing that with B, for what is left of the gap")
                with self._swapped(accused) as swapped:
                    left = paired.compare(self.workload, swapped, self.b, coarse)
                rest = left.ratio if left.verdict == direction else None
        self.found.unexplained = rest

    def _close(self, names: Iterable[str]) -> halving.Names:
        new = {name: each for name, each in self.incoming.items() if each}
        return distributions.together(names, self.space.installed, new, set(self.incoming))

    def _swapped(self, names: Iterable[str]) -> AbstractContextManager[Environment]:
        return self.space.copy({name: self.incoming[name] for name in names})

    def _try(self, names: halving.Names, rules: paired.Rules) -> Comparison | None:
        rules.progress(f"Swapping {', '.join(sorted(names))}")
        try:
            with self._swapped(names) as swapped:
                result = paired.compare(self.workload, self.control, swapped, rules)
        except SideFailed as failure:
            if not failure.side:
                raise LoaderkitError(f"a copy of A does not run: {failure.error}") from None
            rules.progress(f"  does not run: {failure.error}")
            self.found.trials.append({"packages": sorted(names), "failed": str(failure.error)})
            return None
        rules.progress(f"  {result.verdict}")
        self.found.trials.append({"packages": sorted(names), **asdict(result)})
        return result


def _incoming(
    space: Scratch, new: distributions.Distributions, same_abi: bool, found: Blame
) -> dict[str, Distribution | None]:
    """B's side of each package that can be swapped; the others join the other differences."""
    incoming: dict[str, Distribution | None] = {}
    for name in found.differing:
        ours, theirs = space.installed.get(name), new.get(name)
        try:
            if any(each and not each.files for each in (ours, theirs)):
                raise LoaderkitError("it was installed without a list of its files")
            if theirs and theirs.is_native and not same_abi:
                if name in found.never_loaded:
                    continue
                theirs = space.fetch(f"{name}=={theirs.version}")[name]
            incoming[name] = theirs
        except LoaderkitError as error:
            found.other_differences.append(f"{name}, which could not be swapped: {error}")
    return incoming


def _minor(python: str) -> list[str]:
    return python.split(".")[:2]


def _differ(old: Distribution | None, new: Distribution | None, same_abi: bool) -> bool:
    if not old or not new or old.version != new.version:
        return True
    return old.content() != new.content() and (same_abi or not old.is_native)


def _may_be_among(distribution: Distribution, files: set[str]) -> bool:
    site, names = os.path.realpath(distribution.site), distribution.files
    # An editable install lists none of its code.
    if not names or any("__editable__" in name or name.endswith(".pth") for name in names):
        return True
    code = (f"{site}/{name}" for name in names if name.endswith(".py") or ".so" in name)
    return any(path in files or os.path.realpath(path) in files for path in code)


def _other_differences(a: probe.Installation, b: probe.Installation, python: set[str]) -> list[str]:
    others = []
    for each in differences(*(listings.from_fingerprint(side.fingerprint()) for side in (a, b))):
        if each.name not in python:
            kind = "the interpreter" if each.name == "python" else "the library"
            sides = (each.a, each.a_origin), (each.b, each.b_origin)
            old, new = (" ".join(filter(None, side)) or "none" for side in sides)
            others.append(f"{kind} {each.name}: {old} in A, {new} in B")
    # Names alone: a value may be a secret.
    names = sorted({name for name, _ in a.variables.items() ^ b.variables.items()})
    return others + [f"the variable {name}" for name in names if name not in OWN_VARIABLES]
