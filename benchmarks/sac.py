"""Training steps of SAC on Pendulum: docs/sac.md."""

from __future__ import annotations

from typing import Any

from ._suite import Cases, Timed, Watched, metric


class Headline(Watched):
    workload = "sac"


class Threads(Timed):
    workload = "sac"
    param_names = ["threads"]
    params = [[1, 2, "default"]]


class Interop(Timed):
    workload = "sac"
    fixed = {"threads": "default"}
    param_names = ["interop_threads"]
    params = [[1, "default"]]


class Mkl(Timed):
    workload = "sac"
    param_names = ["mkl_debug_cpu_type"]
    params = [[False, True]]


class Device(Timed):
    workload = "sac"
    param_names = ["device"]
    params = [["cpu", "cuda"]]


class Split(Cases):
    workload = "sac"
    param_names = ["phase"]
    params = [["environment", "sampling", "forward", "backward", "optimizer", "other"]]

    def case(self, **labels: Any) -> dict[str, Any]:
        return {"split": True}

    @metric("seconds")
    def track_phase(self, phase: str) -> dict[str, Any]:
        return self.samples("track_phase", f"phase:{phase}", (phase,))
