"""The process that runs a case. Needs the standard library alone.

It answers each line of JSON on one pipe, {"do": a method of Session, ...its arguments}, with a
line on another: {"value": ...}, or {"error": ..., "kind": ...}.
"""

from __future__ import annotations

import faulthandler
import itertools
import json
import math
import os
import platform
import sys
import traceback
from dataclasses import asdict, replace
from importlib.util import find_spec
from time import perf_counter
from typing import Any, Iterator

from loaderkit import workloads
from loaderkit.errors import LoaderkitError, Missing
from loaderkit.measure import loop, threads
from loaderkit.workloads.base import Batch


class Session:
    def setup(self, workload: str, params: dict[str, Any]) -> None:
        self._workload = workloads.create(workload, params)
        for requirement in self._workload.requires():
            modules = requirement.split("|")
            if not any(find_spec(module) for module in modules):
                raise Missing(f"{workload} needs {' or '.join(modules)}, which is not installed")
        self._source = self._workload.setup()
        self._phases = loop.Phases(self._source.phases)
        self._batches: Iterator[Batch] = iter(())

    def run(self, windows: list[float | None], restart: bool) -> dict[str, Any]:
        """Time a block for each window, with no pause in which a queue could fill.

        A window is a least number of seconds, or None for the rest of the epoch.
        """
        first_batch = loop.FirstBatch()
        if restart:
            self._batches = first_batch(self._source.batches)
        stride = self._workload.stride()
        blocks = []
        if restart and None not in windows:  # a slow start must not use up the warm-up
            self._phases.take(loop.time_block(self._batches, 0, stride).seconds)
        for seconds in windows:
            block = loop.time_block(self._batches, math.inf if seconds is None else seconds, stride)
            blocks.append((block, self._phases.take(block.seconds)))
        return {
            "first_batch": first_batch.seconds,
            "blocks": [asdict(replace(block, phases=phases)) for block, phases in blocks],
        }

    def run_bare(self, count: int) -> float:
        """Seconds for `count` batches without the timing loop, to show what it costs."""
        start = perf_counter()
        for _ in itertools.islice(self._batches, count):
            pass
        return perf_counter() - start

    def describe(self) -> dict[str, Any]:
        facts = {
            **self._source.facts,
            "thread_pools": threads.pools(),
            "grpcio_loaded": "grpc._cython.cygrpc" in sys.modules,
        }
        python = platform.python_version()
        return {"facts": facts, "python": python, "prefix": sys.prefix, "import_path": sys.path}


def _answer(session: Session, request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": getattr(session, request.pop("do"))(**request)}
    except LoaderkitError as error:
        return {"error": str(error), "kind": type(error).__name__}
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"in {place.name}, {place.filename} line {place.lineno}"
        return {"error": f"{type(error).__name__}: {error} ({where})", "kind": "Crash"}


def main(requests_fd: int, replies_fd: int) -> None:
    faulthandler.enable()
    session = Session()
    with open(requests_fd) as requests, open(replies_fd, "w") as replies:
        for line in requests:
            print(json.dumps(_answer(session, json.loads(line))), file=replies, flush=True)
    os._exit(0)  # the keeper ends the rest; some frameworks hang while shutting down


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
