"""Writes an anemoi store of smooth fields, in zarr format 2, which every zarr release reads."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from loaderkit.workloads.datasets import generated

CELLS = {"o96": 40_320, "n320": 542_080, "o1280": 6_599_680}
COMPRESSORS = ("lz4", "zstd", "none")


def generate(
    resolution: str, dates: int, variables: int, grid_chunks: int, compressor: str
) -> Path:
    cells = CELLS[resolution]

    def write(folder: Path) -> None:
        shape = (dates, variables, 1, cells)
        write_store(folder / "store.zarr", shape, -(-cells // grid_chunks), compressor, resolution)

    name = f"zarr-{resolution}-{dates}-{variables}-{grid_chunks}-{compressor}"
    return generated(name, dates * variables * cells * 4, write) / "store.zarr"


def write_store(
    path: Path, shape: tuple[int, ...], chunk_cells: int, compressor: str, resolution: str
) -> None:
    import numcodecs
    import numpy as np
    import zarr

    format_2: dict[str, Any] = {} if zarr.__version__.startswith("2.") else {"zarr_format": 2}
    codec = (
        None if compressor == "none" else numcodecs.Blosc(compressor, 5, numcodecs.Blosc.SHUFFLE)
    )

    def create(name: str, shape: Any, dtype: Any, **options: Any) -> Any:
        place = str(path / name)
        return zarr.open_array(place, mode="w", shape=shape, dtype=dtype, **format_2, **options)

    dates, variables, members, cells = shape
    group = zarr.open_group(str(path), mode="w", **format_2)
    names = [f"v{index}" for index in range(variables)]
    group.attrs.update(
        {"variables": names, "frequency": "6h", "resolution": resolution, "field_shape": [cells]}
    )
    chunks = (1, variables, members, chunk_cells)
    data = create("data", shape, "<f4", chunks=chunks, compressor=codec, fill_value=np.nan)

    # Rings of latitude, each read from west to east, as in a reduced Gaussian grid.
    position = np.arange(cells) / cells
    latitude, longitude = np.pi * (0.5 - position), 2 * np.pi * (position * (cells // 2) ** 0.5 % 1)
    random = np.random.RandomState(0)
    waves = np.array([np.cos(latitude * k) * np.sin(longitude * k + k) for k in range(1, 17)], "f4")
    waves[-1] = 0.02 * random.standard_normal(cells)
    for date in range(dates):
        fields = random.standard_normal((variables * members, len(waves))).astype("f4") @ waves
        # Real fields come from GRIB, which keeps about 16 bits of each value.
        np.rint(np.multiply(fields, 2048, out=fields), out=fields)
        fields *= 2.0**-9
        fields += 280
        data[date] = fields.reshape(shape[1:])

    rest = {
        "dates": np.datetime64("2020-01-01", "s") + np.arange(dates) * np.timedelta64(6, "h"),
        "latitudes": np.degrees(latitude),
        "longitudes": np.degrees(longitude),
        "mean": fields.mean(axis=1)[::members],
        "stdev": np.array([field.std() for field in fields[::members]]),
        "minimum": fields.min(axis=1)[::members],
        "maximum": fields.max(axis=1)[::members],
    }
    for name, values in rest.items():
        create(name, values.shape, values.dtype)[:] = values
