"""Scratch copies of an environment, with some of its packages replaced.

A copy is a virtualenv of links to the original's files, so it takes seconds and no space. pip never
runs in one, since it would write through the links: it unpacks into folders of their own.
"""

import contextlib
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from loaderkit.errors import LoaderkitError
from loaderkit.measure import probe
from loaderkit.measure.launcher import Environment
from loaderkit.stacks import build, distributions
from loaderkit.stacks.distributions import Distribution
from loaderkit.workloads.datasets import cache_dir

#: Or the original's standard library would gain compiled files.
READ_ONLY = {"PYTHONDONTWRITEBYTECODE": "1"}


class Scratch:
    def __init__(self, original: Environment, folder: Path) -> None:
        self._original, self._folder = original, folder
        self.installation = probe.inspect(original)
        self._sites = distributions.site_folders(self.installation)
        self.installed = distributions.read(self._sites, self.installation.python)

    def releases(self, package: str) -> list[str]:
        """Those that pip's indexes have, as the user has configured them."""
        lines = self._pip("index", "versions", "--pre", "--ignore-requires-python", package)
        listed = [line for line in lines if line.startswith("Available versions:")]
        return "".join(listed).partition(":")[2].replace(",", " ").split()

    def fetch(self, requirement: str, from_source: bool = False) -> dict[str, Distribution]:
        """One distribution by name, without those that it requires."""
        target = Path(tempfile.mkdtemp(dir=self._folder))
        wheels = [] if from_source else ["--only-binary", ":all:"]
        self._pip("install", "--no-user", "--no-deps", *wheels, "--target", target, requirement)
        return distributions.read([target], self.installation.python)

    def discard(self, fetched: Mapping[str, Distribution]) -> None:
        for distribution in fetched.values():
            if distribution.site.parent == self._folder:
                shutil.rmtree(distribution.site, ignore_errors=True)

    @contextlib.contextmanager
    def copy(self, changes: Mapping[str, Distribution | None]) -> Iterator[Environment]:
        """None removes a package."""
        outgoing = {name: self.installed[name] for name in changes if name in self.installed}
        if unlisted := [name for name, each in outgoing.items() if not each.files]:
            raise LoaderkitError(f"{unlisted[0]} was installed without a list of its files")
        with tempfile.TemporaryDirectory(dir=self._folder) as prefix:
            venv = [self._original.interpreter, "-B", "-m", "venv", "--without-pip", prefix]
            build.run(venv, _quietly)
            site = next(Path(prefix).glob("lib/python*/site-packages"))
            links = self._files_without(list(outgoing.values()))
            for each in filter(None, changes.values()):
                links.update({name: f"{each.site}/{name}" for name in each.files})
            for folder in {os.path.dirname(name) for name in links}:
                os.makedirs(site / folder, exist_ok=True)
            for name, original in links.items():
                os.symlink(original, f"{site}/{name}")
            yield Environment(f"{prefix}/bin/python", self._original.variables)

    def _files_without(self, outgoing: list[Distribution]) -> dict[str, str]:
        gone = {_stem(name) for each in outgoing for name in each.files}
        # Whatever else lies in a package's own folders would make it look installed still.
        metadata = {name.partition("/")[0] for name in gone if ".dist-info/" in name}
        return {
            name: path
            for name, path in self._files.items()
            if _stem(name) not in gone and name.partition("/")[0] not in metadata
        }

    @cached_property
    def _files(self) -> dict[str, str]:
        files: dict[str, str] = {}
        for site in self._sites:
            found = {}
            for parent, _, names in os.walk(site, followlinks=True):
                folder = os.path.relpath(parent, site) + "/"
                if f"{folder.partition('/')[0]}/__init__.py" not in files:  # else it is shadowed
                    found.update({folder.removeprefix("./") + n: f"{parent}/{n}" for n in names})
            files = {**found, **files}
        return files

    @cached_property
    def _installer(self) -> Path:
        """A pip that fits the original's Python, which need have none of its own."""
        prefix = self._folder / "installer"
        command = [*build.VIRTUALENV, "--python", self._original.interpreter, prefix]
        build.run(command, _quietly, **READ_ONLY)
        return prefix / "bin" / "python"

    def _pip(self, *words: object) -> list[str]:
        command = [self._installer, "-B", "-m", "pip", "--no-input", "--no-cache-dir", *words]
        try:
            return build.run(command, _quietly, TMPDIR=str(self._folder), **READ_ONLY)
        except LoaderkitError as error:
            lines = str(error).strip().splitlines() or ["no output"]
            errors = [line for line in lines if line.lower().startswith("error")]
            reason = next((e for e in errors if "No matching" in e), (errors or lines)[-1])
            raise LoaderkitError(f"pip: {reason.removeprefix('ERROR: ')}") from None


@contextlib.contextmanager
def scratch(original: Environment) -> Iterator[Scratch]:
    """Hold the machine's lock: this also clears what a killed run left."""
    folder = cache_dir() / f"{platform.node()}.scratch"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield Scratch(original, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def package_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", text):
        raise LoaderkitError(f"{text!r} is not a package's name")
    return canonicalize_name(text)


def _stem(name: str) -> str:
    """The same for a module and for its compiled forms."""
    return re.sub(r"__pycache__/([^/.]+)\.[^/]*pyc$", r"\1.py", name) if ".pyc" in name else name


def _quietly(_: str) -> None:
    pass
