"""How many items and bytes a batch holds. docs/own-loaders.md gives the rules."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, Callable, Sequence

NUMBERS = (int, float)
TEXT = (str, bytes, bytearray)
#: A longer list of equally long arrays is of samples, unless the loader says otherwise.
MOST_FIELDS = 8


def counter(first: Any, batch_size: object) -> Callable[[Any], tuple[int, int]]:
    """Decides once whether a list holds fields or samples, so that all batches count alike."""
    by_length = isinstance(first, list) and _holds_samples(first, batch_size)

    def count(batch: Any) -> tuple[int, int]:
        items = len(batch) if by_length else _length(batch, outermost=True)
        return 1 if items is None else items, _nbytes(batch)

    return count


def _holds_samples(batch: list[Any], batch_size: object) -> bool:
    lengths = {_length(each) for each in batch}
    if isinstance(batch_size, int):  # a DataLoader's default collation gives a list of fields
        return len(batch) == batch_size and lengths != {batch_size}
    if len(lengths) != 1 or None in lengths:
        return True
    alike = len({_shapes(each) for each in batch}) == 1
    return len(batch) > MOST_FIELDS or (alike and len(batch) > 1)


def _parts(value: Any) -> Sequence[Any] | None:
    if isinstance(value, (list, tuple)):
        return value
    if isinstance(value, Mapping):
        return list(value.values())
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return None


def _length(value: Any, outermost: bool = False) -> int | None:
    """The first axis of the first array in it; None if it is a single thing."""
    shape = getattr(value, "shape", None)
    if shape is not None and not callable(shape):
        return int(shape[0]) if len(shape) else None
    parts = _parts(value)
    if parts is None:
        return len(value) if hasattr(value, "__len__") and not isinstance(value, TEXT) else None
    of_numbers = isinstance(value, tuple) and all(isinstance(each, NUMBERS) for each in value)
    if of_numbers or (isinstance(value, list) and not outermost):
        return len(value)
    for part in parts:
        length = _length(part)
        if length is not None:
            return length
    return None


def _shapes(value: Any) -> str:
    parts = _parts(value)
    return str(getattr(value, "shape", "") if parts is None else list(map(_shapes, parts)))


def _nbytes(value: Any) -> int:
    if isinstance(value, NUMBERS):
        return 8
    if isinstance(value, TEXT):
        return len(value)
    size = getattr(value, "nbytes", None)
    if isinstance(size, int):
        return size
    parts = _parts(value)
    if parts is not None:
        if isinstance(value, list) and value and isinstance(value[0], NUMBERS):
            return 8 * len(value)  # visiting each would cost more than loading them did
        return sum(map(_nbytes, parts))
    if hasattr(value, "element_size"):  # torch before 2.1
        return int(value.element_size() * value.nelement())
    if hasattr(getattr(value, "shape", None), "num_elements"):  # TensorFlow
        return int((value.shape.num_elements() or 0) * value.dtype.size)
    return 0
