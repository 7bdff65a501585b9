"""Shows that the SAC agent which is timed also learns. Run it with a stack's Python:

PYTHONPATH=. .asv/env/current/venv/bin/python scripts/learn_pendulum.py
"""

from __future__ import annotations

import sys
from statistics import mean
from typing import Any

from loaderkit.workloads.sac import Sac

STEPS = 5000
EPISODES = 10
EPISODE_STEPS = 200


def mean_return(model: Any) -> float:
    gym = sys.modules.get("gymnasium") or sys.modules["gym"]
    task = model.get_env()
    task = task.envs[0] if hasattr(task, "envs") else task
    returns = []
    for seed in range(EPISODES):
        fresh = gym.make(task.spec.id)
        if gym.__name__ == "gym":
            fresh.seed(seed)
        observation = fresh.reset() if gym.__name__ == "gym" else fresh.reset(seed=seed)[0]
        total = 0.0
        for _ in range(EPISODE_STEPS):
            observation, reward, *_ = fresh.step(model.predict(observation, deterministic=True)[0])
            total += float(reward)
        returns.append(total)
    return mean(returns)


if __name__ == "__main__":
    agent = Sac().agent()
    before = mean_return(agent.model)
    agent.model.learn(STEPS, reset_num_timesteps=False)
    after = mean_return(agent.model)
    print(f"{agent.library}: mean return {before:.0f} before, {after:.0f} after {STEPS} steps")
