"""Turns a target and its NAME=VALUE words into cases."""

import itertools
import json
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from loaderkit import workloads
from loaderkit.errors import LoaderkitError, Unknown
from loaderkit.workloads.base import Workload
from loaderkit.workloads.own import Own

MOST_CASES = 1000
CONSTANTS = {"true": True, "false": False, "none": None}


def parse(target: str, assignments: Sequence[str]) -> dict[str, list[Any]]:
    """The values of each NAME=V1,V2. A workload parses its own; a function gets Python's."""
    is_own = ":" in target
    grid: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        key = (key if is_own else key.lower()).strip().replace("-", "_")
        if not equals:
            raise LoaderkitError(f"{assignment!r} is not of the form NAME=VALUE")
        if key in grid:
            raise LoaderkitError(f"{key} is given twice; write {key}=A,B for a grid")
        is_one_path = (is_own or key == "data") and os.path.exists(os.path.expanduser(text))
        words = [text] if is_one_path else text.split(",")
        grid[key] = list(map(_value, words)) if is_own else words
    return grid


def expand(
    target: str,
    grid: Mapping[str, Sequence[Any]],
    files: os.PathLike[str] | str | None = None,
    cache: str | None = None,
) -> list[Workload]:
    """Every combination, each checked."""
    count = math.prod(map(len, grid.values()))
    if not 0 < count <= MOST_CASES:
        raise LoaderkitError(f"the grid has {count:,} cases; the limit is 1 to {MOST_CASES:,}")
    if ":" not in target and target not in workloads.WORKLOADS:
        raise Unknown("workload", target, [*workloads.WORKLOADS, "or your file.py:function"])
    if ":" not in target and (files or cache):
        raise LoaderkitError("--files and --cache are for a function; a workload has data, cache")
    if cache and not files:
        raise LoaderkitError("--cache needs --files, to know what to evict")

    def case(values: Sequence[Any]) -> Workload:
        params = dict(zip(grid, values, strict=True))
        if ":" not in target:
            return workloads.create(target, params)
        try:
            arguments = json.dumps(params, default=os.fspath)
        except TypeError:
            raise LoaderkitError(f"arguments must be paths or fit in JSON: {params}") from None
        folder = os.fspath(files) if files else None
        return Own(target, arguments, os.getcwd(), folder, (cache or Own.cache).lower())

    return list(dict.fromkeys(map(case, itertools.product(*grid.values()))))


def one_case(target: str, assignments: Sequence[str]) -> Workload:
    first, *others = expand(target, parse(target, assignments))
    if others:
        raise LoaderkitError("this command takes one value for each parameter, not a grid")
    return first


def _value(text: str) -> Any:
    """A number only if it is spelled as one: 007 and 1_a are names."""
    if text.lower() in CONSTANTS:
        return CONSTANTS[text.lower()]
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number or isinstance(value, str) else text
