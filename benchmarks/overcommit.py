"""Workers × threads: docs/overcommit.md."""

from ._suite import Timed, Watched


class Headline(Watched):
    workload = "overcommit"


class Grid(Timed):
    workload = "overcommit"
    param_names = ["consumer", "pool", "workers", "threads"]
    params = [["none", "train"], ["process", "torch", "returnn"], [1, 2], [1, 2]]


class Torch(Timed):
    workload = "overcommit"
    fixed = {"library": "torch", "pool": "torch"}
    param_names = ["threads"]
    params = [[1, 2]]
