"""The process that runs a case. Needs the standard library alone.

It answers each line of JSON on one pipe, {"do": a method of Session, ...its arguments}, with a
line on another: {"value": ...}, or {"error": ..., "kind": ...}. Before that it may send
{"barrier": true}, which the launcher answers once every rank has.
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
from time import perf_counter, sleep
from typing import Any, Callable, Iterator

from loaderkit import workloads
from loaderkit.errors import LoaderkitError, Missing
from loaderkit.measure import loop
from loaderkit.measure.record import Block
from loaderkit.system import threads
from loaderkit.workloads.base import Batch, Share


class Session:
    def __init__(self, barrier: Callable[[], None]) -> None:
        self._barrier = barrier

    def setup(
        self,
        workload: str,
        params: dict[str, Any],
        share: dict[str, int],
        step_time: float,
        traced: int,
    ) -> None:
        self._workload = workloads.restore(workload, params)
        for requirement in self._workload.requires():
            modules = requirement.split("|")
            if not any(map(_installed, modules)):
                raise Missing(f"{workload} needs {' or '.join(modules)}, which is not installed")
        self._source = source = self._workload.setup(Share(**share))

        def simulated_step(batch: object) -> None:
            if source.step:
                source.step(batch)
            sleep(step_time)  # as a CPU does while its GPU works

        step = simulated_step if step_time else source.step
        self._consumer = loop.Consumer(step, self._barrier if share["ranks"] > 1 else None, traced)
        self._phases = loop.Phases(source.phases)
        self._batches: Iterator[Batch] = iter(())
        self._bare: Iterator[Batch] | None = None

    def forget(self) -> None:
        self._source.forget()

    def prime(self) -> None:
        """An epoch that only fills the page cache."""
        for _ in self._source.batches():
            pass

    def run(self, windows: list[float | None], restart: bool) -> dict[str, Any]:
        """Time a block for each window, with no pause in which a queue could fill.

        A window is a least number of seconds, or None for the rest of the epoch.
        """
        source = self._source
        if restart:
            source.renew()
            self._batches = (
                self._consumer.repeat(source.batches, source.one_shot)
                if source.repeats and None not in windows
                else self._consumer.consume(source.batches)
            )
        if restart and None not in windows:  # a slow start must not use up the warm-up
            self._time(0)
        blocks = [self._time(math.inf if seconds is None else seconds) for seconds in windows]
        return {"first_batch": self._consumer.first_batch, "blocks": list(map(asdict, blocks))}

    def run_bare(self, count: int) -> float:
        """Seconds for `count` batches without the timing loop, to show what it costs."""
        self._bare = self._bare or self._source.batches()
        start = perf_counter()
        for _ in itertools.islice(self._bare, count):
            pass
        return perf_counter() - start

    def waits(self) -> list[tuple[float, float]]:
        return self._consumer.waits

    def describe(self) -> dict[str, Any]:
        facts = {
            **self._source.facts(),
            "thread_pools": threads.pools(),
            "grpcio_loaded": "grpc._cython.cygrpc" in sys.modules,
        }
        return {"facts": facts, "has_step": bool(self._source.step), **self.locate()}

    def locate(self) -> dict[str, Any]:
        return {"python": platform.python_version(), "prefix": sys.prefix, "import_path": sys.path}

    def variables(self) -> dict[str, str]:
        return dict(os.environ)

    def _time(self, seconds: float) -> Block:
        # Whole epochs, so that each block pays for as many of their starts as it should.
        stride = self._consumer.epoch_batches or self._workload.stride()
        block = loop.time_block(self._batches, seconds, stride)
        if seconds and self._source.repeats and not block.items:
            raise LoaderkitError("the batches hold no items")
        waiting: dict[str, Any] = self._consumer.take()
        on_clock = block.seconds - waiting["off_clock"]
        return replace(block, seconds=on_clock, phases=self._phases.take(on_clock), **waiting)


def _installed(module: str) -> bool:
    package = module.partition(".")[0]
    return bool(find_spec(package) and find_spec(module))


def _answer(session: Session, request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": getattr(session, request.pop("do"))(**request), "pid": os.getpid()}
    except LoaderkitError as error:
        return {"error": str(error), "kind": type(error).__name__}
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in frames if not frame.filename.startswith("<")][-1]
        where = f"in {place.name}, {place.filename} line {place.lineno}"
        return {"error": f"{type(error).__name__}: {error} ({where})", "kind": "Crash"}


def main(requests_fd: int, replies_fd: int) -> None:
    faulthandler.enable()
    os.setpgid(0, 0)  # so that the launcher can pause it with its children, and not the keeper
    with open(requests_fd) as requests, open(replies_fd, "w") as replies:

        def barrier() -> None:
            print(json.dumps({"barrier": True}), file=replies, flush=True)
            requests.readline()

        session = Session(barrier)
        for line in requests:
            print(json.dumps(_answer(session, json.loads(line))), file=replies, flush=True)
    os._exit(0)  # the keeper ends the rest; some frameworks hang while shutting down


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
