"""Batches from an anemoi store: docs/zarr.md."""

from ._suite import Timed, Watched

READERS = ["anemoi", "threaded"]


class Headline(Watched):
    workload = "zarr"


class Readers(Watched):
    workload = "zarr"
    param_names = ["reader", "cache"]
    params = [READERS, ["cold", "warm"]]


class Workers(Timed):
    workload = "zarr"
    param_names = ["workers"]
    params = [[0, 1, 2]]


class Rollout(Timed):
    workload = "zarr"
    fixed = {"samples": 6}
    param_names = ["rollout", "reader"]
    params = [[1, 4], READERS]


class Resolution(Timed):
    """Two samples an epoch, and one batch ahead: an n320 sample is 657 MB."""

    workload = "zarr"
    fixed = {"samples": 2, "prefetch": 1}
    param_names = ["resolution", "reader"]
    params = [["n320", "o1280"], READERS]


class Compressor(Timed):
    workload = "zarr"
    param_names = ["compressor", "reader"]
    params = [["lz4", "zstd", "none"], READERS]


class Ranks(Timed):
    """Two ranks split each sample. With one chunk a date, both decode all of it."""

    workload = "zarr"
    fixed = {"ranks": 2, "workers": 1}
    param_names = ["grid_chunks", "reader"]
    params = [[1, 4], READERS]


class Step(Timed):
    """The loader beside a training step of 50 ms."""

    workload = "zarr"
    fixed = {"step_time": 0.05}
    param_names = ["reader"]
    params = [READERS]
