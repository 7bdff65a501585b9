"""`loaderkit run`, for Python programs."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from loaderkit.errors import LoaderkitError
from loaderkit.experiments import targets
from loaderkit.experiments.grid import Plan, prepare
from loaderkit.experiments.grid import run as run_grid
from loaderkit.measure import case, launcher, locks
from loaderkit.measure.team import Team
from loaderkit.stacks.resolve import resolve

__all__ = ["LoaderkitError", "run"]


def run(
    target: str | Callable[..., Iterable[Any]],
    grid: Mapping[str, Any] | None = None,
    *,
    env: str | os.PathLike[str] | None = None,
    step_time: float = 0,
    files: str | os.PathLike[str] | None = None,
    cache: str | None = None,
    processes: int = 3,
    seconds: float | None = None,
    timeout: float = case.Timing.timeout,
    ceilings: bool = True,
    progress: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Time a loader, and return what `loaderkit run --json` prints.

    `target` is a workload's name, "file.py:function", or a function at the top level of a file.
    `grid` gives each parameter a value, or a list of values to try. The keywords are the
    command's options. Bad input raises LoaderkitError; a case that fails has `failed` set.
    """
    if launcher.WORKER_VARIABLE in os.environ:
        raise LoaderkitError(
            'the worker imports this file: put run() under `if __name__ == "__main__"`'
        )
    if not (processes >= 1 and timeout > 0 and step_time >= 0 and (seconds is None or seconds > 0)):
        raise LoaderkitError("processes, seconds and timeout must be positive, step_time 0 or more")
    name = target if isinstance(target, str) else _name(target)
    lists = {k: v if isinstance(v, list | range) else [v] for k, v in (grid or {}).items()}
    cases = targets.expand(name, lists, files, cache)
    with locks.machine(progress):
        environment = resolve(os.fspath(env) if env else None, progress)
        timing = case.Timing(seconds, timeout, step_time)
        plan = Plan(environment, timing, processes, Team(), 1, progress)
        return {"workload": name, **asdict(run_grid(prepare(cases, plan), plan, ceilings))}


def _name(function: Callable[..., Any]) -> str:
    module, name = inspect.getmodule(function), getattr(function, "__name__", "")
    path = getattr(module, "__file__", None)
    if not module or not path or getattr(module, name, None) is not function:
        raise LoaderkitError(
            "a fresh process imports the function, so it must be at the top level of a file, "
            "not a lambda, a closure or part of a notebook"
        )
    return f"{module.__name__ if module.__package__ else path}:{name}"
