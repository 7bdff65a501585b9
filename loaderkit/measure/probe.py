"""What an environment is, and which of its files a workload loads. Nothing here is timed."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from importlib.util import source_from_cache
from typing import Any

from loaderkit.measure import case
from loaderkit.measure.fingerprint import fingerprint
from loaderkit.measure.launcher import Environment, launch
from loaderkit.measure.team import Team
from loaderkit.workloads.base import Workload
from loaderkit.workloads.datasets import cache_dir

SECONDS = 0.1


@dataclass(frozen=True)
class Installation:
    python: str
    prefix: str
    import_path: list[str]
    #: As the interpreter has them once it has started, so with what a .pth file sets.
    variables: dict[str, str]

    def fingerprint(self) -> dict[str, Any]:
        return fingerprint(self.python, self.prefix, self.import_path, cache_dir())


def inspect(environment: Environment) -> Installation:
    with launch(environment, {}, case.Timing.timeout, Team()) as worker:
        return Installation(**worker.ask("locate"), variables=worker.ask("variables"))


def loaded_files(workload: Workload, environment: Environment, timing: case.Timing) -> set[str]:
    """The modules and native libraries that the worker or its children load for some batches."""
    # Every Python child inherits the variable, and names each file that it imports.
    verbose = replace(environment, variables={**environment.variables, "PYTHONVERBOSE": "1"})
    with case.set_up(workload, verbose, timing, Team()) as worker:
        worker.ask("run", "not", windows=[SECONDS], restart=True)
        imported = re.findall(r"(?:code object|loaded) from '?(/.+?)'?$", worker.log(), re.M)
        return {*map(_source, imported), *worker.monitor.mapped_files()}


def _source(path: str) -> str:
    try:
        return source_from_cache(path)
    except ValueError:
        return path
