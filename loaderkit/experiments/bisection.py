"""Which releases of a package changed the speed?

Every release is compared with the one before it. Halving would be quicker, but it cannot find a
regression that a later release fixed.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from loaderkit.errors import LoaderkitError
from loaderkit.experiments import paired
from loaderkit.measure.launcher import Environment
from loaderkit.measure.turns import SideFailed
from loaderkit.stacks.distributions import Distribution
from loaderkit.stacks.scratch import Scratch, package_name, scratch
from loaderkit.workloads.base import Workload

MOST_RELEASES = 200


@dataclass
class Walk:
    package: str
    releases: list[str] = field(default_factory=list)
    #: The comparisons that found a difference.
    steps: list[dict[str, Any]] = field(default_factory=list)
    #: `before`, `after`, and the fields of a Comparison.
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    #: `version` and `reason`.
    skipped: list[dict[str, str]] = field(default_factory=list)
    #: By release, the requirements that the environment lacked.
    added: dict[str, list[str]] = field(default_factory=dict)
    interrupted: bool = False


@dataclass(frozen=True)
class _Release:
    version: str
    environment: Environment
    cleanup: contextlib.ExitStack


def walk(
    package: str,
    ends: tuple[str, str],
    workload: Workload,
    environment: Environment,
    rules: paired.Rules,
    from_source: bool,
) -> Walk:
    found = Walk(package_name(package))
    first, last = sorted(map(_version, ends))
    try:
        with scratch(environment) as space:
            found.releases = _between(first, last, space.releases(found.package))
            _compare_neighbours(_install(space, found, from_source, rules), workload, rules, found)
    except KeyboardInterrupt:
        found.interrupted = True
    if not found.comparisons and not found.interrupted:
        reasons = "".join(f"\n  {each['version']}: {each['reason']}" for each in found.skipped)
        raise LoaderkitError(f"fewer than two releases of {package} ran:{reasons}")
    return found


def _version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise LoaderkitError(f"{text!r} is not a version") from None


def _between(first: Version, last: Version, listed: list[str]) -> list[str]:
    known = set()
    for text in listed:
        with contextlib.suppress(InvalidVersion):
            known.add(Version(Version(text).public))
    inside = [v for v in sorted(known) if first <= v <= last]
    # An end that is not listed may be yanked, and install all the same; or else is reported.
    chosen = sorted({*(v for v in inside if not v.is_prerelease), first, last})
    chosen = [next((v for v in inside if v == each), each) for each in chosen]
    if len(chosen) < 2 or not inside:
        latest = ", ".join(map(str, sorted(known)[-8:]))
        raise LoaderkitError(f"{first} to {last} holds no two releases; the latest are {latest}")
    if len(chosen) > MOST_RELEASES:
        raise LoaderkitError(f"that is {len(chosen)} releases; the limit is {MOST_RELEASES}")
    return list(map(str, chosen))


def _install(
    space: Scratch, found: Walk, from_source: bool, rules: paired.Rules
) -> Iterator[_Release]:
    for number, version in enumerate(found.releases, start=1):
        rules.progress(f"{found.package} {version} ({number} of {len(found.releases)})")
        fetched: dict[str, Distribution] = {}
        cleanup = contextlib.ExitStack()
        cleanup.callback(space.discard, fetched)
        try:
            wanted = [f"{found.package}=={version}"]
            while wanted:  # what the environment has stays as it is, whatever the release asks
                fetched.update(space.fetch(wanted[0], from_source))
                wanted = [
                    f"{need.name}{need.specifier}"
                    for each in fetched.values()
                    for need in each.requires
                    if canonicalize_name(need.name) not in {*fetched, *space.installed}
                ]
            release = _Release(version, cleanup.enter_context(space.copy(fetched)), cleanup)
        except LoaderkitError as error:
            cleanup.close()
            hint = (
                "" if from_source or "No matching" not in str(error) else "; --build tries source"
            )
            _pass_over(found, version, f"does not install: {error}{hint}", rules)
            continue
        if added := [f"{k} {v.version}" for k, v in fetched.items() if k != found.package]:
            found.added[version] = added
        yield release


def _compare_neighbours(
    releases: Iterator[_Release], workload: Workload, rules: paired.Rules, found: Walk
) -> None:
    before = next(releases, None)
    for after in releases:
        assert before
        try:
            result = paired.compare(workload, before.environment, after.environment, rules)
        except SideFailed as failure:
            before, done = (before, after) if failure.side else (after, before)
            _pass_over(found, done.version, f"does not run: {failure.error}", rules)
        else:
            entry = {"before": before.version, "after": after.version, **asdict(result)}
            found.comparisons.append(entry)
            if result.verdict in ("slower", "faster"):
                found.steps.append(entry)
            rules.progress(f"  {before.version} to {after.version}: {result.verdict}")
            before, done = after, before
        done.cleanup.close()


def _pass_over(found: Walk, version: str, reason: str, rules: paired.Rules) -> None:
    found.skipped.append({"version": version, "reason": reason})
    rules.progress(f"  {version} {reason}")
