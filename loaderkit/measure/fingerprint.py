"""What is installed in an environment, read from outside it."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from loaderkit.measure import hardware

if sys.version_info >= (3, 8):
    from importlib.metadata import distributions
else:
    from importlib_metadata import distributions  # asv-runner installs it


def fingerprint(python: str, prefix: str, import_path: list[str], data: Path) -> dict[str, Any]:
    return {
        "python": python,
        "hardware": hardware.describe(),
        "filesystem": hardware.filesystem(str(data)),
        "packages": {**_conda_packages(prefix), **installed_packages(import_path)},
    }


def installed_packages(import_path: list[str]) -> dict[str, dict[str, str]]:
    """Version and source by name. The source is a kind, never an address."""
    packages: dict[str, dict[str, str]] = {}
    # Importing setuptools puts its private copies on the path; they are not installed packages.
    for distribution in distributions(path=[p for p in import_path if not p.endswith("_vendor")]):
        metadata = distribution.metadata
        if not metadata or "Name" not in metadata:  # left behind by an interrupted install
            continue
        source = (distribution.read_text("INSTALLER") or "unknown").strip()
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin and source != "conda":
            kinds = {"vcs_info": "repository", "dir_info": "folder", "archive_info": "file"}
            source += "".join(f" from a {kinds[key]}" for key in origin if key in kinds)
        name = re.sub(r"[-_.]+", "-", metadata["Name"]).lower()
        packages.setdefault(name, {"version": metadata["Version"], "source": source})
    return dict(sorted(packages.items()))


def _conda_packages(prefix: str) -> dict[str, dict[str, str]]:
    """Native libraries such as MKL appear only here."""
    records = (path.stem.rsplit("-", 2) for path in Path(prefix).glob("conda-meta/*-*-*.json"))
    return {
        name: {"version": version, "source": "conda", "build": build}
        for name, version, build in sorted(records)
    }
