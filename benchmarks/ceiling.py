"""What the machine can do with no loader in the way: docs/method.md."""

from ._suite import Timed


class Headline(Timed):
    workload = "ceiling"
    param_names = ["resource"]
    params = [["copy", "storage", "matmul"]]
