"""The same SAC agent in three libraries."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field
from typing import Any, Callable

from loaderkit.errors import Skipped

LAYERS = (256, 256)
SETTINGS: dict[str, Any] = {
    "batch_size": 256,
    "buffer_size": 1_000_000,
    # stable-baselines does not train before it has a batch; the others would.
    "learning_starts": 256,
    "train_freq": 1,
    "gradient_steps": 1,
    "learning_rate": 3e-4,
    "gamma": 0.99,
    "tau": 0.005,
    "ent_coef": "auto",
    "seed": 0,
}


@dataclass(frozen=True)
class Placement:
    """None leaves a thread count to the library."""

    device: str
    threads: int | None
    interop_threads: int | None


@dataclass(frozen=True)
class Agent:
    library: str
    model: Any
    #: Waits for work that was queued on a device.
    finish: Callable[[], object] = lambda: None
    phases: dict[str, list[tuple[Any, str]]] = field(default_factory=dict)


def with_torch(placement: Placement) -> Agent:
    import torch

    # stable-baselines3 would fall back to the CPU in silence.
    _require_device(placement, "torch", torch.cuda.is_available)
    if placement.threads:
        torch.set_num_threads(placement.threads)
    if placement.interop_threads:
        torch.set_num_interop_threads(placement.interop_threads)

    from stable_baselines3 import SAC

    network = {"net_arch": list(LAYERS), "activation_fn": torch.nn.ReLU}
    model = _without_log(
        SAC("MlpPolicy", _pendulum(), policy_kwargs=network, device=placement.device, **SETTINGS)
    )
    optimizers = [model.actor.optimizer, model.critic.optimizer, model.ent_coef_optimizer]
    phases = {
        "environment": [(model.env, "step")],
        "sampling": [(model.replay_buffer, "sample")],
        "forward": [
            (model.actor, "action_log_prob"),
            *((module, "forward") for module in (model.actor, model.critic, model.critic_target)),
        ],
        "backward": [(torch.Tensor, "backward")],
        "optimizer": [(each, method) for each in optimizers for method in ("step", "zero_grad")],
    }
    finish = torch.cuda.synchronize if placement.device == "cuda" else lambda: None
    return Agent("stable-baselines3", model, finish, phases)


def with_tensorflow(placement: Placement) -> Agent:
    import tensorflow as tf

    _require_device(placement, "TensorFlow", lambda: tf.test.is_gpu_available(cuda_only=True))

    from stable_baselines import SAC

    network = {"layers": list(LAYERS), "act_fun": tf.nn.relu}
    model = SAC(
        "MlpPolicy", _pendulum(), policy_kwargs=network, n_cpu_tf_sess=placement.threads, **SETTINGS
    )
    return Agent("stable-baselines", model)


def with_jax(placement: Placement) -> Agent:
    if placement.threads:  # XLA has no setting for this: it sizes its pools by the cores it may use
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: placement.threads])

    import jax

    _require_device(placement, "JAX", lambda: jax.default_backend() == "gpu")

    from sbx import SAC

    network = {"net_arch": list(LAYERS), "activation_fn": jax.nn.relu}
    model = _without_log(SAC("MlpPolicy", _pendulum(), policy_kwargs=network, **SETTINGS))
    return Agent("sbx", model, lambda: jax.block_until_ready(model.policy.actor_state.params))


def _require_device(placement: Placement, framework: str, has_gpu: Callable[[], bool]) -> None:
    if placement.device == "cuda" and not has_gpu():
        raise Skipped(f"{framework} finds no GPU")


def _pendulum() -> str:
    """gym 0.21 renamed the task, and gymnasium kept the new name."""
    gym = sys.modules.get("gymnasium") or sys.modules["gym"]
    registry = getattr(gym.envs.registry, "env_specs", gym.envs.registry)
    return "Pendulum-v1" if "Pendulum-v1" in registry else "Pendulum-v0"


def _without_log(model: Any) -> Any:
    """Each call of `learn` would otherwise make a log folder."""
    from stable_baselines3.common.logger import Logger

    model.set_logger(Logger(None, []))
    return model
