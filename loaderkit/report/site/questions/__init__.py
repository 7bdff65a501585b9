"""The question that each workload answers, and the charts that it needs."""

from collections.abc import Callable
from typing import NamedTuple

from loaderkit.report.site.panels import Findings
from loaderkit.report.site.questions import dataloader, npy, overcommit, reverb, sac, zarr
from loaderkit.report.site.shelf import Shelf


class Question(NamedTuple):
    text: str
    #: Checks it on the reader's own machine.
    command: str
    find: Callable[[Shelf], Findings]


QUESTIONS = {
    "sac": Question(
        "Is SAC twice as slow in stable-baselines3, and which torch is to blame?",
        "loaderkit run sac mkl_debug_cpu_type=false,true --env YOUR_ENV",
        sac.find,
    ),
    "reverb": Question(
        "Is 70k samples/s normal for Reverb, and did grpcio slow it down?",
        "loaderkit run reverb layout=columns,packed --env YOUR_ENV",
        reverb.find,
    ),
    "dataloader": Question(
        "Did torch's DataLoader get slower?",
        "loaderkit compare OLD_ENV NEW_ENV dataloader batch_size=1,64",
        dataloader.find,
    ),
    "npy": Question(
        "Why is epoch 2 faster? Is it only the page cache?",
        "loaderkit run npy cache=cold,warm",
        npy.find,
    ),
    "zarr": Question(
        "Will this zarr loader starve my GPUs?",
        "loaderkit run zarr --step-time 0.05 --env YOUR_ENV",
        zarr.find,
    ),
    "overcommit": Question(
        "How many workers and threads? Does OMP_NUM_THREADS hurt?",
        "loaderkit run overcommit workers=1,2,4 threads=1,2,inherit",
        overcommit.find,
    ),
}
