"""Soft actor-critic on Pendulum, in whichever library the stack has."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Iterator

from loaderkit.errors import Skipped
from loaderkit.system.threads import limited_to
from loaderkit.workloads.base import Batch, Share, Source, Workload
from loaderkit.workloads.parameters import parameter
from loaderkit.workloads.sac import agents

STEPS_IN_A_BATCH = 10
#: Module and builder. sbx depends on stable-baselines3, so it is looked for first.
LIBRARIES = {
    "sbx": ("sbx", agents.with_jax),
    "stable-baselines3": ("stable_baselines3", agents.with_torch),
    "stable-baselines": ("stable_baselines", agents.with_tensorflow),
}


@dataclass(frozen=True)
class Sac(Workload):
    """How fast should SAC train, and which library or torch release is slower?"""

    name = "sac"
    unit = "steps"

    threads: Any = parameter(1, "threads within an operation", ("default",), (1, 1024))
    interop_threads: Any = parameter(
        "default", "torch's threads between operations", ("default",), (1, 1024)
    )
    device: str = parameter("cpu", "where the networks are", ("cpu", "cuda"))
    mkl_debug_cpu_type: bool = parameter(False, "set MKL_DEBUG_CPU_TYPE=5")
    split: bool = parameter(False, "also time each phase of a step")
    library: str = parameter("auto", "auto takes the first installed", ("auto", *LIBRARIES))

    def requires(self) -> list[str]:
        return ["|".join(LIBRARIES[library][0] for library in self._candidates())]

    def variables(self) -> dict[str, str | None]:
        variables = {"MKL_DEBUG_CPU_TYPE": "5" if self.mkl_debug_cpu_type else None}
        if self.threads != "default":
            variables.update(limited_to(self.threads))
        if self.device == "cpu":
            variables.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
        return variables

    def agent(self) -> agents.Agent:
        """An agent that has taken its random steps, so that every further step trains."""
        library = next(name for name in self._candidates() if find_spec(LIBRARIES[name][0]))
        if library != "stable-baselines3":
            for option in ("interop_threads", "mkl_debug_cpu_type", "split"):
                if getattr(self, option) != getattr(Sac, option):
                    raise Skipped(f"{option} applies to stable-baselines3, not to {library}")
        if self.split and self.device != "cpu":
            raise Skipped("a GPU works asynchronously, so a step is split on the CPU only")
        threads, interop = (
            None if count == "default" else count for count in (self.threads, self.interop_threads)
        )
        agent = LIBRARIES[library][1](agents.Placement(self.device, threads, interop))
        agent.model.learn(agents.SETTINGS["learning_starts"])
        return agent

    def setup(self, share: Share) -> Source:
        agent = self.agent()

        def batches() -> Iterator[Batch]:
            while True:
                agent.model.learn(STEPS_IN_A_BATCH, reset_num_timesteps=False)
                agent.finish()
                yield STEPS_IN_A_BATCH, 0, agent.model

        phases = agent.phases if self.split else {}
        return Source(batches, lambda: {"library": agent.library}, phases)

    def _candidates(self) -> list[str]:
        return list(LIBRARIES) if self.library == "auto" else [self.library]
