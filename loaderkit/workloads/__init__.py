"""What is timed. Runs inside the stacks, so it keeps to Python 3.7."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from loaderkit.errors import Unknown
from loaderkit.workloads.base import Workload
from loaderkit.workloads.ceiling import Ceiling
from loaderkit.workloads.dataloader import DataLoader
from loaderkit.workloads.npy import Npy
from loaderkit.workloads.overcommit import Overcommit
from loaderkit.workloads.overhead import Overhead
from loaderkit.workloads.own import Own
from loaderkit.workloads.reverb import Reverb
from loaderkit.workloads.sac import Sac
from loaderkit.workloads.zarr import Zarr

WORKLOADS: dict[str, type[Workload]] = {
    workload.name: workload
    for workload in (Sac, Reverb, DataLoader, Npy, Zarr, Overcommit, Ceiling, Overhead)
}


def create(name: str, params: dict[str, Any]) -> Workload:
    """One case. Values may be text, as typed on a command line."""
    if name not in WORKLOADS:
        raise Unknown("workload", name, WORKLOADS)
    valid = [field.name for field in fields(WORKLOADS[name])]
    for key in params:
        if key not in valid:
            raise Unknown(f"{name} parameter", key, valid)
    return WORKLOADS[name](**params)


def restore(name: str, values: dict[str, Any]) -> Workload:
    """A case that has crossed from another process as its name and fields."""
    return Own(**values) if name == Own.name else create(name, values)
