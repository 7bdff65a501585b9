"""The layout of an anemoi store."""

from __future__ import annotations

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from loaderkit.errors import LoaderkitError

ARRAYS = ("data", "dates", "latitudes", "longitudes", "mean", "stdev", "minimum", "maximum")


@dataclass(frozen=True)
class Store:
    path: Path
    #: Dates, variables, ensemble members and cells.
    shape: tuple[int, ...]
    #: What is decoded at a time, and what one file holds. They differ in a sharded store.
    chunks: tuple[int, ...]
    file_shape: tuple[int, ...]
    itemsize: int
    missing_dates: frozenset[int]
    #: The `data` array's own description.
    metadata: dict[str, Any]

    def file(self, index: tuple[int, ...]) -> Path:
        parts: list[str]
        if self.metadata["zarr_format"] == 2:
            parts, separator = [], self.metadata.get("dimension_separator") or "."
        else:
            encoding = self.metadata["chunk_key_encoding"]
            parts, separator = (["c"], "/") if encoding["name"] == "default" else ([], ".")
            separator = encoding.get("configuration", {}).get("separator", separator)
        return self.path / "data" / separator.join([*parts, *map(str, index)])

    def covering(
        self, piece: tuple[int, ...], dates: range, cells: range
    ) -> Iterator[tuple[int, ...]]:
        """The indices of the chunks or files, of shape `piece`, that hold these dates and cells."""
        wanted = (dates, range(self.shape[1]), range(self.shape[2]), cells)
        return itertools.product(
            *(range(axis[0] // side, axis[-1] // side + 1) for axis, side in zip(wanted, piece))
        )


def open_store(path: Path) -> Store:
    import numpy as np
    import zarr

    def refuse(reason: str) -> LoaderkitError:
        return LoaderkitError(f"{path} is not an anemoi store: {reason}")

    if not path.is_dir():
        raise refuse("there is no such folder")
    if not (path / ".zgroup").exists() and not (path / "zarr.json").exists():
        raise refuse("it is not a zarr group")
    if not (path / ".zgroup").exists() and zarr.__version__.startswith("2."):
        raise LoaderkitError(f"{path} is in zarr format 3, which needs zarr 3: use --env zarr-3")
    try:
        group: Any = zarr.open_group(str(path), mode="r")
        absent = [name for name in ARRAYS if name not in group]
        if absent:
            raise refuse(f"it has no {', '.join(absent)}")
        if "variables" not in group.attrs and "name_to_index" not in group.attrs:
            raise refuse("it has no `variables` attribute")
        data, dates = group["data"], group["dates"][:]
        if len(data.shape) != 4 or not all(data.shape):
            raise refuse(f"`data` has shape {data.shape}, not (time, variable, ensemble, cell)")
        if len(dates) != data.shape[0]:
            raise refuse(f"it has {len(dates)} dates for {data.shape[0]} rows of data")
        missing = np.array(group.attrs.get("missing_dates", []), "datetime64[s]")
        description = path / "data" / (".zarray" if (path / ".zgroup").exists() else "zarr.json")
        return Store(
            path=path,
            shape=tuple(data.shape),
            chunks=tuple(data.chunks),
            file_shape=tuple(getattr(data, "shards", None) or data.chunks),
            itemsize=data.dtype.itemsize,
            missing_dates=frozenset(np.flatnonzero(np.isin(dates.astype("M8[s]"), missing))),
            metadata=json.loads(description.read_bytes()),
        )
    except LoaderkitError:
        raise
    except Exception as error:  # zarr's and its codecs' errors share no base class
        raise LoaderkitError(f"cannot read {path}: {type(error).__name__}: {error}") from None
