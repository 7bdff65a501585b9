"""Generates and finds pairs of image and label files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Tuple

from loaderkit.errors import LoaderkitError
from loaderkit.workloads.datasets import generated

#: Height and width.
RESOLUTIONS = {
    "sd": (480, 640),
    "hd": (720, 1280),
    "fhd": (1080, 1920),
    "qhd": (1440, 2560),
    "uhd": (2160, 3840),
}
SUFFIXES = (".image.npy", ".label.npy")
MAX_FILES = 2_000_000

Pair = Tuple[Path, Path]


def generated_size(resolution: str, megabytes: int) -> tuple[int, int]:
    """The number of pairs, and the bytes in each."""
    height, width = RESOLUTIONS[resolution]
    return max(1, round(megabytes * 10**6 / (height * width * 4))), height * width * 4


def generate(resolution: str, megabytes: int) -> Path:
    """Random bytes, which no filesystem can compress: an RGB image and a one-channel mask."""
    height, width = RESOLUTIONS[resolution]
    count, pair_bytes = generated_size(resolution, megabytes)

    def write(folder: Path) -> None:
        import numpy as np

        random = np.random.RandomState(0)  # unlike Generator, the same in every numpy
        for index in range(count):
            for suffix, channels in zip(SUFFIXES, (3, 1)):
                pixels = np.frombuffer(random.bytes(height * width * channels), np.uint8)
                np.save(folder / f"{index:07}{suffix}", pixels.reshape(height, width, channels))

    return generated(f"npy-{resolution}-{count}", count * pair_bytes, write)


def find_pairs(folder: Path) -> list[Pair]:
    """In `folder` itself, by name. Suffixes match in any letter case; hidden files are ignored."""
    found: dict[str, dict[str, Path]] = {}
    try:
        for count, entry in enumerate(os.scandir(folder)):
            if count == MAX_FILES:
                raise LoaderkitError(f"{folder} has more than {MAX_FILES:,} files; give a part")
            stem, suffix = entry.name[: -len(SUFFIXES[0])], entry.name[-len(SUFFIXES[0]) :].lower()
            if suffix in SUFFIXES and not entry.name.startswith("."):
                path = folder / entry.name
                other = found.setdefault(stem, {}).setdefault(suffix, path)
                if other != path:
                    raise LoaderkitError(f"{path} and {other.name} differ only in letter case")
    except OSError as error:
        raise LoaderkitError(f"cannot list {folder}: {error.strerror}") from None
    if not found:
        raise LoaderkitError(f"{folder} has no files named NAME.image.npy and NAME.label.npy")
    for stem, halves in found.items():
        for suffix in set(SUFFIXES) - set(halves):
            raise LoaderkitError(f"{next(iter(halves.values()))} has no {stem}{suffix} beside it")
    return [(found[stem][SUFFIXES[0]], found[stem][SUFFIXES[1]]) for stem in sorted(found)]
