"""A loader of the user's own: a function that returns any iterable of batches."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator

from loaderkit.errors import LoaderkitError, Missing
from loaderkit.workloads.base import Batch, Files, Share, Source, Workload
from loaderkit.workloads.own.counting import counter

EPOCHS = 5
MOST_FILES = 2_000_000
CACHES = ("cold", "warm", "natural")
ALREADY_LOADED = (
    "the function returned a {}, so its loading was over before the timing began and is all in "
    "the start-up; yield the batches instead"
)


@dataclass(frozen=True)
class Own(Workload):
    name = "own"
    unit = "items"

    #: A module's name or a file's path, a colon, and a function's name.
    target: str
    #: Its keyword arguments, as JSON.
    arguments: str
    #: Where the user is; their paths are relative to it.
    folder: str
    #: What an epoch reads, if the page cache is to be controlled.
    files: str | None = None
    cache: str = "natural"

    def __post_init__(self) -> None:
        place, _, function = self.target.rpartition(":")
        if not place or not function.isidentifier():
            raise LoaderkitError(f"{self.target!r} is not of the form file.py:function")
        if _is_file(place) and not Path(self.folder, place).is_file():
            raise LoaderkitError(f"there is no file {place}")
        if self.cache not in CACHES:
            raise LoaderkitError(f"unknown cache {self.cache!r}; choose from: {', '.join(CACHES)}")

    def params(self) -> dict[str, Any]:
        return dict(json.loads(self.arguments))

    def variables(self) -> dict[str, str | None]:
        entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        path = os.pathsep.join(os.path.join(self.folder, entry) for entry in entries)
        return {"PYTHONPATH": path} if path else {}

    def prepare(self, share: Share) -> Files | None:
        if self.files is None:
            return None
        root = Path(self.folder, self.files)
        paths = [root] if root.is_file() else []
        for parent, _, names in os.walk(root):
            paths += filter(Path.is_file, (Path(parent, name) for name in names))
            if len(paths) > MOST_FILES:
                raise LoaderkitError(f"{self.files} has more than {MOST_FILES:,} files")
        if not any(path.stat().st_size for path in paths):
            raise LoaderkitError(f"there are no files to read in {self.files}")
        return Files(paths, EPOCHS, self.cache)

    def setup(self, share: Share) -> Source:
        os.chdir(self.folder)
        function = _find(self.target)
        try:
            inspect.signature(function).bind(**self.params())
        except TypeError as error:
            raise LoaderkitError(f"{self.target}{inspect.signature(function)}: {error}") from None
        loader = _Loader(self.target, function, self.params())
        return Source(
            loader.epoch, loader.facts, renew=loader.renew, repeats=True, one_shot=loader.one_shot
        )


class _Loader:
    def __init__(self, name: str, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
        self._name, self._function, self._arguments = name, function, arguments
        self._iterable = self._call()
        self._used = False
        self._count = getattr(function, "count", None)
        self._counted: dict[str, int] = {}
        # DALI's iterators are their own iterators too, but can be reset.
        is_iterator = hasattr(self._iterable, "__next__")
        self._reset = getattr(self._iterable, "reset", None) if is_iterator else None
        self.one_shot = is_iterator and not self._reset

    def renew(self) -> None:
        if self._used and self.one_shot:
            self._iterable = self._call()
        elif self._used and self._reset:
            self._reset()
        self._used = False

    def epoch(self) -> Iterator[Batch]:
        self.renew()
        self._used = True
        batches = iter(self._iterable)
        for batch in batches:
            self._count = self._count or counter(batch, getattr(self._iterable, "batch_size", None))
            yield (*self._checked(self._count(batch)), batch)
            break
        else:
            again = " when it was started again" if self._counted else ""
            raise LoaderkitError(f"{self._name} gave no batches{again}")
        count = self._count
        while True:  # `for` would call __iter__ again, which rewinds some iterators
            try:
                batch = next(batches)
            except StopIteration:
                return
            items, nbytes = count(batch)
            yield int(items), int(nbytes), batch

    def facts(self) -> dict[str, Any]:
        workers = getattr(self._iterable, "num_workers", None)
        facts: dict[str, Any] = {
            "counted": self._counted,
            "loaders": max(1, workers) if isinstance(workers, int) else 1,
        }
        if type(self._iterable) in (list, tuple):
            facts["warning"] = ALREADY_LOADED.format(type(self._iterable).__name__)
        return facts

    def _call(self) -> Any:
        iterable = self._function(**self._arguments)
        if not hasattr(iterable, "__iter__") and not hasattr(iterable, "__getitem__"):
            kind = type(iterable).__name__
            raise LoaderkitError(f"{self._name} returned {kind}, not an iterable of batches")
        return iterable

    def _checked(self, counted: Any) -> tuple[int, int]:
        try:
            items, nbytes = map(int, counted)
        except (TypeError, ValueError):
            items = nbytes = -1
        if min(items, nbytes) < 0:
            raise LoaderkitError(f"{self._name}.count must return (items, bytes), not {counted!r}")
        self._counted = self._counted or {"items": items, "bytes": nbytes}
        return items, nbytes


def _is_file(place: str) -> bool:
    return place.endswith(".py") or os.sep in place


def _find(target: str) -> Callable[..., Any]:
    """As `python file.py` or `python -m module` would find it, though not as __main__."""
    place, _, name = target.rpartition(":")
    sys.argv = [place]
    sys.path.insert(0, os.path.dirname(os.path.abspath(place)) if _is_file(place) else os.getcwd())
    sys.path.append(os.getcwd())  # a file within a package imports the package by name
    try:
        module = _import_file(place) if _is_file(place) else importlib.import_module(place)
    except ModuleNotFoundError as error:
        raise Missing(f"{target} needs {error.name}, which is not installed") from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        own = inspect.getmembers(module, inspect.isfunction)
        names = ", ".join(key for key, value in own if value.__module__ == module.__name__)
        raise LoaderkitError(f"{place} has no function {name}; it has: {names or 'none'}")
    return function


def _import_file(path: str) -> Any:
    # Under its own name, so that spawned workers can unpickle its classes.
    name = Path(path).stem if Path(path).stem not in sys.modules else "own_loader"
    spec = importlib.util.spec_from_file_location(name, os.path.abspath(path))
    if not spec or not spec.loader:
        raise LoaderkitError(f"{path} is not a Python file")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
