"""The overhead of torch's DataLoader: docs/dataloader.md."""

from ._suite import Timed, Watched


class Headline(Watched):
    workload = "dataloader"


class Steady(Timed):
    workload = "dataloader"
    param_names = ["workers", "batch_size"]
    params = [[0, 2], [1, 64]]


class Epochs(Watched):
    """Epochs so short that starting the workers dominates."""

    workload = "dataloader"
    fixed = {"workers": 2, "epoch_size": 1024}
    param_names = ["persistent"]
    params = [[False, True]]


class Spawn(Watched):
    """The first batch includes starting the workers."""

    workload = "dataloader"
    fixed = {"workers": 2, "start_method": "spawn"}
