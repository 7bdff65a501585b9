"""Finds a Python of a given version, or fetches one from conda-forge."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from loaderkit.errors import LoaderkitError
from loaderkit.workloads.datasets import cache_dir


def provide_python(version: str, progress: Callable[[str], None]) -> Path:
    found = find_python(version)
    if found:
        return found
    progress(f"no Python {version} on PATH or in pyenv: fetching it from conda-forge")
    return _fetch_python(version)


def find_python(version: str) -> Path | None:
    return next((path for path in _candidates(version) if _reports(path, version)), None)


def _candidates(version: str) -> Iterator[Path]:
    program = "python" + ".".join(version.split(".")[:2])
    yield Path(sys.executable)
    yield from (Path(folder, program) for folder in os.get_exec_path())
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from sorted(pyenv.glob(f"versions/*/bin/{program}"), reverse=True)
    if (_fetched_prefix(version) / "complete").exists():
        yield _fetched_prefix(version) / "bin" / "python"


def _reports(python: Path, version: str) -> bool:
    # Run it: an inactive pyenv shim is on PATH and yet fails.
    if not shutil.which(python):
        return False
    output = subprocess.run([python, "-V"], capture_output=True, text=True).stdout
    return f"{output.strip()}.".startswith(f"Python {version}.")


def _fetched_prefix(version: str) -> Path:
    return cache_dir() / "pythons" / version


def _fetch_python(version: str) -> Path:
    import rattler  # slow to import, and seldom needed

    prefix = _fetched_prefix(version)
    shutil.rmtree(prefix, ignore_errors=True)

    async def fetch() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"python={version}"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no base class
        raise LoaderkitError(
            f"Python {version} is not on PATH or in pyenv, and conda-forge did not supply it: "
            f"{str(error).strip()}"
        ) from None
    (prefix / "complete").touch()
    return prefix / "bin" / "python"
