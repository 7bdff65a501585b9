"""Epochs over .npy files: docs/npy.md."""

from ._suite import Timed


class Headline(Timed):
    workload = "npy"


class Cache(Timed):
    workload = "npy"
    param_names = ["reader", "cache"]
    params = [["numpy", "torch"], ["cold", "warm", "natural"]]
