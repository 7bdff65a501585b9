"""Epochs over .npy files: docs/npy.md."""

from ._suite import Timed, Watched


class Headline(Watched):
    workload = "npy"


class Cache(Watched):
    workload = "npy"
    param_names = ["reader", "cache"]
    params = [["numpy", "torch"], ["cold", "warm", "natural"]]


class Epochs(Timed):
    """Evicted once, as after a reboot: the first epoch is cold and the rest are warm."""

    workload = "npy"
    fixed = {"cache": "natural"}
    param_names = ["resolution", "reader"]
    params = [["sd", "fhd", "uhd"], ["numpy", "dali", "threaded"]]


class Workers(Timed):
    workload = "npy"
    fixed = {"reader": "torch"}
    param_names = ["workers"]
    params = [[0, 2]]


class Threaded(Watched):
    workload = "npy"
    fixed = {"reader": "threaded"}
    param_names = ["cache"]
    params = [["cold", "warm"]]


class Dali(Timed):
    workload = "npy"
    fixed = {"reader": "dali"}
    param_names = ["io", "cache"]
    params = [["mmap", "read", "direct"], ["cold", "warm"]]


class Prefetch(Timed):
    workload = "npy"
    fixed = {"reader": "dali"}
    param_names = ["prefetch"]
    params = [[1, 2, 4]]


class Iterator(Timed):
    workload = "npy"
    fixed = {"reader": "dali"}
    param_names = ["iterator"]
    params = [["pipeline", "torch"]]


class Resolution(Timed):
    workload = "npy"
    param_names = ["resolution", "reader"]
    params = [["sd", "hd", "fhd", "qhd", "uhd"], ["dali", "threaded"]]


class Shards(Timed):
    workload = "npy"
    fixed = {"reader": "dali"}
    param_names = ["ranks"]
    params = [[1, 2]]


class Gds(Timed):
    workload = "npy"
    fixed = {"reader": "dali", "device": "gpu", "cache": "cold"}
    param_names = ["gds_chunk_size"]
    params = [[2**power for power in range(12, 25)]]
