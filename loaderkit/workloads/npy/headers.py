"""What a .npy file says of itself. Files mostly share a header, so each is parsed once."""

from __future__ import annotations

import functools
import io
import operator
import os
import stat
from pathlib import Path
from typing import Any, NamedTuple

from loaderkit.errors import LoaderkitError

#: numpy refuses a header of more than 10,000 characters.
LONGEST = 2**14


class Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: Any
    order: Any
    offset: int
    nbytes: int


def read(path: Path) -> Header:
    """Names a file that np.load would refuse."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is not a regular file")
        with open(path, "rb", buffering=0) as file:
            return parse(file.read(LONGEST), status.st_size)
    except OSError as error:
        raise LoaderkitError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise LoaderkitError(f"{path} is not a usable .npy file: {error}") from None


def parse(start: Any, size: int) -> Header:
    """`start` holds the first bytes of a file of `size` bytes."""
    lead = bytes(start[:12])
    if size >= 12 and lead[:8] not in (b"\x93NUMPY\1\0", b"\x93NUMPY\2\0", b"\x93NUMPY\3\0"):
        raise ValueError("it is a pickle" if lead[0] == 0x80 else "it does not start like one")
    text_start = 10 if lead[6:7] == b"\1" else 12
    offset = text_start + int.from_bytes(lead[8:text_start], "little")
    if size < max(12, offset):
        raise ValueError("it is truncated")
    header = _parse(bytes(start[text_start:offset]), lead[6], offset)
    if size < offset + header.nbytes:
        raise ValueError(f"it is truncated: {size:,} of {offset + header.nbytes:,} bytes")
    return header


@functools.lru_cache(maxsize=4096)
def _parse(text: bytes, version: int, offset: int) -> Header:
    from numpy.lib.format import read_array_header_2_0

    try:
        if version == 3:  # the same but for UTF-8; numpy has no public reader for it
            text = text.decode().encode("ascii", "backslashreplace")
        shape, fortran, dtype = read_array_header_2_0(
            io.BytesIO(len(text).to_bytes(4, "little") + text)
        )
    except Exception:  # numpy's parser lets the tokenizer's errors through
        raise ValueError("its header is damaged") from None
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects")
    if min(shape, default=0) < 0:
        raise ValueError("its header is damaged")
    nbytes = functools.reduce(operator.mul, shape, dtype.itemsize)
    return Header(shape, dtype, "F" if fortran else "C", offset, nbytes)
