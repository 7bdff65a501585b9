"""Reads the lists of packages that people paste into bug reports, and our own fingerprints."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from loaderkit.errors import LoaderkitError

#: conda's names for packages that pip knows by another.
PIP_NAMES = {"pytorch": "torch", "pytables": "tables", "msgpack-python": "msgpack"}
#: Without its header, a table needs this many rows to be told from prose such as "Ubuntu 22.04".
LEAST_BARE_ROWS = 3
LONGEST_LINE = 2000

NAME, VERSION, BUILD = r"(\w[\w.-]*)", r"(v?\d[\w.+!-]*)", r"([\w.+]+)"


@dataclass(frozen=True)
class Package:
    """None where the listing does not say."""

    version: str | None = None
    #: pip or conda.
    source: str | None = None
    build: str | None = None
    channel: str | None = None


@dataclass
class Listing:
    packages: dict[str, Package] = field(default_factory=dict)
    #: Whether it would show a package that is not a Python distribution, such as mkl.
    shows_native: bool = False
    #: Whether it leaves out packages that are installed.
    partial: bool = False

    def add(self, name: str, package: Package) -> None:
        name = canonicalize_name(name)
        name = PIP_NAMES.get(name, name)
        old = self.packages.get(name, Package())
        if old.version and package.version:
            releases = {version.partition("+")[0] for version in (old.version, package.version)}
            if len(releases) > 1 and not self.partial:
                raise LoaderkitError(
                    f"it has {name} as both {old.version} and {package.version}; give one "
                    "environment's listing in each file"
                )
            if len(releases) > 1:  # collect_env gives pip's first, and that one is imported
                return
        fields = zip(vars(old).values(), vars(package).values(), strict=True)
        self.packages[name] = Package(*(first or second for first, second in fields))


def parse(text: str) -> Listing:
    try:
        listing = _from_json(json.loads(text))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        listing = _from_lines(text)
    if not set(listing.packages) - {"python"}:
        raise LoaderkitError(
            "it is not the output of pip freeze, pip list, conda or micromamba list, a conda "
            "export or torch's collect_env, nor a loaderkit fingerprint"
        )
    return listing


def from_fingerprint(fingerprint: dict[str, Any]) -> Listing:
    # Partial while it is filled: what pip installed over conda's package is what is imported.
    listing = Listing({"python": Package(fingerprint["python"])}, shows_native=True, partial=True)
    for name, entry in sorted(fingerprint["packages"].items(), key=lambda p: "build" in p[1]):
        source = {"conda": "conda", "unknown": None}.get(entry["source"], "pip")
        listing.add(name, Package(entry["version"], source, entry.get("build")))
    listing.partial = False
    return listing


def _from_json(data: Any) -> Listing:
    if isinstance(data, list):  # pip list --format=json, conda list --json
        listing = Listing(shows_native=any("build_string" in row for row in data))
        for row in data:
            conda = row.get("build_string"), row.get("channel")
            package = _from_conda(row["version"], *conda) if conda[0] else Package(row["version"])
            listing.add(row["name"], package)
        return listing
    found = data["fingerprints"].values() if "fingerprints" in data else [data["fingerprint"]]
    listing, *others = map(from_fingerprint, found)
    if any(other != listing for other in others):
        raise LoaderkitError("its measurements were made with different sets of packages")
    return listing


def _from_lines(text: str) -> Listing:
    lines = [re.sub(r"^[\s>]+", "", line[:LONGEST_LINE]).rstrip() for line in text.splitlines()]
    lines = [line for line in lines if line]
    tagged = [re.fullmatch(r"\[(?:pip3?|conda)\]\s+(.*)", line, re.I) for line in lines]
    if any(tagged):
        entries = list(_collect_env(lines, [match[1] for match in tagged if match]))
    else:
        entries = [*_requirements(lines), *_tables(lines)]
    listing = Listing(partial=any(tagged))
    for name, package in entries:
        listing.add(name, package)
        listing.shows_native |= bool(package.source)
    return listing


def _collect_env(lines: list[str], tagged: list[str]) -> Iterator[tuple[str, Package]]:
    for line in lines:
        if match := re.match(rf"(pytorch|python) version: {VERSION}", line, re.I):
            yield match[1], Package(match[2])
    yield from _requirements(tagged)
    yield from filter(None, map(_row, tagged))


def _requirements(lines: list[str]) -> Iterator[tuple[str, Package]]:
    """pip freeze, and conda's exports: YAML, --export and --explicit."""
    section = ""
    for line in lines:
        if match := re.match(r"(?:- +)?(\w+):( |$)", line):
            section = match[1].lower()
        item = re.sub(r"^[-*] +(\S+::)?|\s+(#.*|\\)$|\s*;.*", "", line).strip("'\"")
        in_conda, in_pip = section == "dependencies", section == "pip"
        if match := re.fullmatch(rf"{NAME}==?{VERSION}={BUILD}", item):
            yield match[1], _from_conda(match[2], match[3])
        elif in_conda and (match := re.fullmatch(rf"{NAME}(?:==?{VERSION})?", item)):
            yield match[1], Package(match[2], "conda")
        elif match := re.fullmatch(rf"{NAME}(?:\[.*\])? *===? *{VERSION}", item):
            yield match[1], Package(match[2], "pip" if in_pip else None)
        elif match := re.fullmatch(rf"{NAME} @ \w[\w+]*:\S+", item):
            wheel = re.search(rf"/\w+-{VERSION.replace('!-', '!')}-[^/]*\.whl", unquote(item))
            yield match[1], Package(wheel[1] if wheel else None)
        elif match := re.match(rf"-e .*[#&]egg={NAME}", item):
            yield match[1], Package()
        elif match := re.fullmatch(rf"# Editable .*\({NAME}=={VERSION}\)", line):
            yield match[1], Package(match[2])
        elif match := re.fullmatch(r"\w+://\S+/([^/]+)\.(?:conda|tar\.bz2)(#\S+)?", item):
            name, *rest = match[1].rsplit("-", 2)
            if len(rest) == 2:
                yield name, _from_conda(*rest)


def _tables(lines: list[str]) -> Iterator[tuple[str, Package]]:
    """pip list, conda list and micromamba list."""
    headed = False
    for are_rows, group in groupby(lines, lambda line: bool(_row(line))):
        run = list(group)
        if not are_rows:
            headed = any(re.match(r"#? *(package|name)\s+version\b", text, re.I) for text in run)
        elif headed or len(run) >= LEAST_BARE_ROWS:
            yield from filter(None, map(_row, run))


def _row(line: str) -> tuple[str, Package] | None:
    if match := re.fullmatch(rf"{NAME}\s+{VERSION}(\s+(/|~|[A-Za-z]:\\).*)?", line):
        return match[1], Package(match[2])
    match = re.fullmatch(rf"{NAME}\s+([\w.+!-]+)\s+{BUILD}(?:\s+(\S+))?", line)
    if (
        match
        and re.search(r"\d", match[2])
        and re.search(r"[\d_]|^(mkl|main|gnu|\w*blas)$", match[3])
    ):
        return match[1], _from_conda(match[2], match[3], match[4])
    return None


def _from_conda(version: str, build: str, channel: str | None = None) -> Package:
    if build.lower() == "pypi_0":
        return Package(version, "pip")
    # A channel that is an address may hold a token or a home folder.
    is_plain = channel and re.fullmatch(r"[\w.-]+", channel)
    return Package(
        version, "conda", build.lower(), channel.lower() if channel and is_plain else None
    )
