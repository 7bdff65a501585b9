"""What the machine is. Nothing here names a host, a user or a path."""

from __future__ import annotations

import math
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import psutil

from loaderkit.system.cgroups import usable_cores


def describe() -> dict[str, Any]:
    cpu = _cpuinfo()
    return {
        "cpu": cpu.get("model name", platform.machine()),
        "cpu_vendor": cpu.get("vendor_id", cpu.get("CPU implementer", "unknown")),
        "cpu_family": cpu.get("cpu family", cpu.get("CPU architecture", "")),
        "cpu_model": cpu.get("model", cpu.get("CPU part", "")),
        "arch": platform.machine(),
        "usable_cores": usable_cores(),
        "ram_gib": math.ceil(psutil.virtual_memory().total / 2**30),
        "gpus": gpus(),
        # The rest of a release string is free text, and may name whoever built the kernel.
        "kernel": re.sub(r"[^\d.].*", "", platform.release()),
    }


def machine_name(hardware: dict[str, Any]) -> str:
    """Such as amd-epyc-23.49-2c-24g. Family and model tell apart CPUs that a VM names alike."""
    name = "{cpu} {cpu_family}.{cpu_model} {usable_cores:g}c {ram_gib}g".format(**hardware)
    if hardware["gpus"]:
        name += f" {len(hardware['gpus'])}x {hardware['gpus'][0]}"
    name = re.sub(r"\((r|tm)\)|\b(cpu|processor|\d+-core)\b|@ \S+", " ", name.lower())
    return "-".join(re.findall(r"[a-z0-9.]+", name))


def gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    return [] if answer.returncode else answer.stdout.strip().splitlines()


def filesystem(path: str) -> str:
    """The type of the filesystem that holds `path`."""
    real = Path(path).resolve()
    types = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next((types[str(p)] for p in (real, *real.parents) if str(p) in types), "unknown")


def _cpuinfo() -> dict[str, str]:
    first_core = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    fields = (line.partition(":") for line in first_core.splitlines())
    return {key.strip(): value.strip() for key, _, value in fields}
