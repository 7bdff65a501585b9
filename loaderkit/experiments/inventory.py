"""The packages on one side of a comparison: a live environment, or a saved listing."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import charset_normalizer

from loaderkit.analysis import listings
from loaderkit.errors import LoaderkitError
from loaderkit.measure import probe
from loaderkit.stacks.resolve import resolve

LARGEST_LISTING = 20 * 10**6


def inventory(side: str, progress: Callable[[str], None]) -> listings.Listing:
    path = Path(side).expanduser()
    is_python = re.fullmatch(r"(python|pypy)[\d.]*t?", path.name) and os.access(path, os.X_OK)
    if not path.exists() or path.is_dir() or is_python:
        return listings.from_fingerprint(probe.inspect(resolve(side, progress)).fingerprint())
    with path.open("rb") as file:
        content = file.read(LARGEST_LISTING + 1)
    try:
        if len(content) > LARGEST_LISTING:
            raise LoaderkitError(f"it is larger than {LARGEST_LISTING // 10**6} MB")
        return listings.parse(str(charset_normalizer.from_bytes(content).best() or ""))
    except LoaderkitError as error:
        raise LoaderkitError(f"cannot read {path.name} as a listing: {error}") from None
