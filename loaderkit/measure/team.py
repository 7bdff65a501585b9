"""The ranks that measure a case together. This one is alone; mpi.py has the real thing."""

from __future__ import annotations

import contextlib
from typing import Iterator, TypeVar

from loaderkit.workloads.base import Share

Value = TypeVar("Value")


class Team:
    share = Share()

    def barrier(self) -> None:
        """Wait until every rank has a batch, or has finished its epoch."""

    def finish(self) -> None:
        """Wait until every rank has finished, letting the others through their barriers."""

    def gather(self, value: Value) -> list[Value]:
        """Every rank gets every rank's value."""
        return [value]

    def add_up_here(self, value: float) -> float:
        """The sum over the ranks on this machine."""
        return value

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """An error on any rank inside this block is raised on all of them."""
        yield
