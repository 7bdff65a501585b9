"""Starts a worker in a chosen environment, and talks to it."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from time import monotonic
from typing import IO, Any, Iterator

import loaderkit
from loaderkit.errors import LoaderkitError, from_kind
from loaderkit.measure.keeper import kept
from loaderkit.measure.monitor import Monitor
from loaderkit.measure.team import Team
from loaderkit.system import threads

LOG_TAIL_BYTES = 3000
#: Set in every worker, and so in a user's file while it is imported there.
WORKER_VARIABLE = "LOADERKIT_WORKER"


@dataclass(frozen=True)
class Environment:
    interpreter: str
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Worker:
    #: Everything that the worker was started with.
    variables: dict[str, str]
    monitor: Monitor
    timeout: float
    _team: Team
    _keeper: subprocess.Popen[bytes]
    _requests: IO[bytes]
    _replies: IO[bytes]
    _log: IO[bytes]
    _pid: int | None = None
    _strays: list[int] = field(default_factory=list)

    def ask(self, do: str, watch: str = "lightly", **arguments: object) -> Any:
        """Call a method of the worker's Session. `watch` is lightly, closely or not.

        The worker and its children are stopped between calls, so that none reads ahead for free.
        """
        deadline = monotonic() + self.timeout
        self._signal(signal.SIGCONT)
        reply = self._exchange({"do": do, **arguments}, watch, deadline)
        while "barrier" in reply:
            self._team.barrier()
            reply = self._exchange({}, watch, deadline)
        if reply.get("kind") == "Crash":
            raise LoaderkitError(f"the worker failed: {reply['error']}{self._output()}")
        if "error" in reply:
            raise from_kind(reply["kind"], reply["error"])
        self._pid = reply["pid"]
        self._signal(signal.SIGSTOP)
        self._team.finish()
        return reply["value"]

    def pause_strays_too(self) -> None:
        """From now on, also stop the children that have left the worker's process group."""
        groups = set()
        for pid in self.monitor.pids():
            with contextlib.suppress(ProcessLookupError):
                groups.add(os.getpgid(pid))
        self._strays = list(groups - {self._pid, self._keeper.pid})
        self._signal(signal.SIGSTOP)

    def log(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        return os.pread(self._log.fileno(), size, 0).decode(errors="replace")

    def _signal(self, number: int) -> None:
        for group in [self._pid, *self._strays] if self._pid else []:
            with contextlib.suppress(ProcessLookupError):  # the missing reply says more
                os.killpg(group, number)

    def _exchange(self, request: dict[str, Any], watch: str, deadline: float) -> Any:
        with contextlib.suppress(BrokenPipeError):
            self._requests.write(json.dumps(request).encode() + b"\n")
        while True:
            left = deadline - monotonic()
            if left <= 0:
                raise LoaderkitError(
                    f"the worker timed out after {self.timeout:g} s{self._output()}"
                )
            pause = {"lightly": self.monitor.seconds_until_due(), "closely": 0.002}.get(watch, left)
            if select.select([self._replies], [], [], min(pause, left))[0]:
                break
            if watch != "not":
                self.monitor.sample(everything=watch == "closely")
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            raise LoaderkitError(f"the worker {_ending(self._keeper.wait())}{self._output()}")
        return json.loads(line)

    def _output(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), LOG_TAIL_BYTES, max(0, size - LOG_TAIL_BYTES))
        text = tail.decode(errors="replace").strip()
        return f"; its last output:\n{text}" if text else ""


@contextlib.contextmanager
def launch(
    environment: Environment, case_variables: dict[str, str | None], timeout: float, team: Team
) -> Iterator[Worker]:
    """A fresh worker. It and all that it starts end with this block, or with this process."""
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="loaderkit-")))
        _lend_modules(scratch)
        wanted = {
            **os.environ,
            **environment.variables,
            **case_variables,
            "PYTHONDONTWRITEBYTECODE": "1",  # the environment is only read
            "PYTHONSAFEPATH": None,  # it would hide the scratch folder
            "TMPDIR": str(scratch),
            WORKER_VARIABLE: "1",
        }
        variables = {name: value for name, value in wanted.items() if value is not None}
        log = stack.enter_context(tempfile.TemporaryFile())
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        writer = stack.enter_context(open(requests, "wb", buffering=0))
        reader = stack.enter_context(open(replies, "rb"))
        their_ends = (their_requests, their_replies)
        command = [environment.interpreter, "-m", "loaderkit.measure.worker", *map(str, their_ends)]
        try:
            keeper = stack.enter_context(
                kept(
                    command, cwd=scratch, env=variables, pass_fds=their_ends, stdout=log, stderr=log
                )
            )
        finally:
            for descriptor in their_ends:
                os.close(descriptor)
        yield Worker(variables, Monitor(keeper.pid), timeout, team, keeper, writer, reader, log)


def _lend_modules(scratch: Path) -> None:
    """Make this package importable from `scratch`, and none of the packages beside it."""
    (scratch / "loaderkit").symlink_to(Path(loaderkit.__file__).resolve().parent)
    spec = find_spec("threadpoolctl")
    if spec and spec.origin:
        module = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        (scratch / threads.SPARE_FOLDER).mkdir()
        (scratch / threads.SPARE_FOLDER / module.name).symlink_to(module)


def _ending(status: int) -> str:
    names = {128 + number: number.name for number in signal.Signals}
    if status not in names:
        return f"exited with status {status}"
    hint = ", as the kernel does when memory runs out" if names[status] == "SIGKILL" else ""
    return f"was killed by {names[status]}{hint}"
