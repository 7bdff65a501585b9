"""The Python packages in an environment, file by file, and which of them must move together."""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from loaderkit.measure.probe import Installation


@dataclass(frozen=True)
class Distribution:
    version: str
    #: The site-packages that holds it.
    site: Path
    #: Relative to `site`, with their hashes where known. Empty if its installer kept no list.
    files: dict[str, str]
    requires: list[Requirement]

    @property
    def is_native(self) -> bool:
        return any(name.endswith(".so") for name in self.files)

    def content(self) -> dict[str, str]:
        """The same for two installations of one wheel."""
        own = (".pyc", "INSTALLER", "REQUESTED", "RECORD", "direct_url.json", "uv_cache.json")
        return {name: digest for name, digest in self.files.items() if not name.endswith(own)}


Distributions = Mapping[str, Distribution]


def site_folders(installation: Installation) -> list[Path]:
    paths = map(Path, dict.fromkeys(installation.import_path))
    return [p for p in paths if p.name in ("site-packages", "dist-packages") and p.is_dir()]


def read(sites: Iterable[Path], python: str) -> dict[str, Distribution]:
    """By name; the first site wins, as it does for an import."""
    found: dict[str, Distribution] = {}
    for site in sites:
        for each in metadata.distributions(path=[str(site)]):
            if each.read_text("METADATA") or each.read_text("PKG-INFO"):
                rows = csv.reader((each.read_text("RECORD") or "").splitlines())
                files = {os.path.normpath(row[0]): row[1] for row in rows if len(row) > 1}
                inside = {k: v for k, v in files.items() if not k.startswith(("../", "/"))}
                requires = list(_applicable(each.requires or [], python))
                distribution = Distribution(each.version, site, inside, requires)
                found.setdefault(canonicalize_name(each.name or ""), distribution)
    return found


def together(
    names: Iterable[str], old: Distributions, new: Distributions, movable: set[str]
) -> frozenset[str]:
    """`names`, and what else has to go from `old` to `new` for all requirements to hold."""
    moved = set(names)
    while True:
        mixed = {k: v for k, v in old.items() if k not in moved}
        mixed.update({name: new[name] for name in moved if name in new})
        more = set()
        for name, distribution in mixed.items():
            for requirement in distribution.requires:
                needed = canonicalize_name(requirement.name)
                crosses = (name in moved) != (needed in moved)
                if crosses and not _holds(requirement, mixed.get(needed)):
                    more |= {name, needed} & movable
        if more <= moved:
            return frozenset(moved)
        moved |= more


def _applicable(requirements: list[str], python: str) -> Iterator[Requirement]:
    short = ".".join(python.split(".")[:2])
    there = {"python_full_version": python, "python_version": short, "extra": ""}
    for text in requirements:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:  # old packages have them, and run
            continue
        if not requirement.marker or requirement.marker.evaluate(there):
            yield requirement


def _holds(requirement: Requirement, installed: Distribution | None) -> bool:
    try:
        return bool(installed and requirement.specifier.contains(installed.version, True))
    except InvalidVersion:
        return True
