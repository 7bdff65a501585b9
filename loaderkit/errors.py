"""The errors that are shown as a message, never as a traceback."""

from __future__ import annotations

from typing import Iterable


class LoaderkitError(Exception):
    """Bad input or a failed run."""


class Skipped(LoaderkitError):
    """The case cannot run on this machine or stack; the message says why."""


class Unknown(LoaderkitError):
    """A name that is not one of the valid ones."""

    def __init__(self, kind: str, name: object, valid: Iterable[object]) -> None:
        super().__init__(f"unknown {kind} {name!r}; choose from: {', '.join(map(str, valid))}")


class Missing(LoaderkitError):
    """The environment lacks a library that the case needs."""


class TooLarge(LoaderkitError):
    """The case would not fit in this machine's memory or on its disk."""


def from_kind(kind: str, message: str) -> LoaderkitError:
    """An error that has crossed from another process as its class name and message."""
    kinds = {each.__name__: each for each in (Skipped, Missing, TooLarge)}
    return kinds.get(kind, LoaderkitError)(message)
