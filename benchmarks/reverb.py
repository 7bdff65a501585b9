"""Sampling from a Reverb table, and inserting into it: docs/reverb.md."""

from ._suite import Timed, Watched


class Headline(Watched):
    workload = "reverb"


class Grid(Timed):
    workload = "reverb"
    param_names = ["batch_size", "prefetch"]
    params = [[256, 2048, 16384], [0, 1, 4]]


class Server(Timed):
    workload = "reverb"
    param_names = ["server"]
    params = [["inprocess", "subprocess"]]


class Layout(Timed):
    workload = "reverb"
    param_names = ["layout", "parallel_calls"]
    params = [["columns", "packed"], [2, 12]]


class Insert(Timed):
    workload = "reverb"
    fixed = {"operation": "insert"}
    param_names = ["layout"]
    params = [["columns", "packed"]]


class Ceiling(Timed):
    workload = "reverb"
    fixed = {"backend": "numpy"}
    param_names = ["operation"]
    params = [["sample", "insert"]]
