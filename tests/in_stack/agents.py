"""What each library's SAC really builds and does, read from the library's own objects."""

from loaderkit import workloads
from loaderkit.workloads.sac import STEPS_IN_A_BATCH


def work():
    agent = workloads.create("sac", {}).agent()
    model, sizes = agent.model, []
    sample = model.replay_buffer.sample

    def recording(batch_size, *arguments, **options):
        sizes.append(batch_size)
        return sample(batch_size, *arguments, **options)

    model.replay_buffer.sample = recording
    read = {"stable-baselines3": _torch, "stable-baselines": _tensorflow, "sbx": _jax}
    (_, _, before), steps_before = read[agent.library](model), model.num_timesteps
    for _ in range(2):
        model.learn(STEPS_IN_A_BATCH, reset_num_timesteps=False)
    actor, critic, after = read[agent.library](model)
    return {
        "library": agent.library,
        "actor": sorted(map(sorted, actor)),
        "critics": sorted(map(sorted, critic)),
        "environment_steps": model.num_timesteps - steps_before,
        "gradient_steps": after - before,
        "batches": sizes,
        "buffer": model.buffer_size,
    }


def _torch(model):
    def matrices(module):
        return [list(weight.shape) for weight in module.parameters() if weight.dim() == 2]

    state = model.critic.optimizer.state.values()
    steps = max((int(each["step"]) for each in state), default=0)
    return matrices(model.actor), matrices(model.critic), steps


def _tensorflow(model):
    import math

    def matrices(scope):
        kernels = [v for v in model.params if scope in v.name and "kernel" in v.name]
        return [kernel.shape.as_list() for kernel in kernels]

    # Adam keeps 0.9 to the power of its next step.
    power = model.sess.run(model.graph.get_tensor_by_name("loss/beta1_power:0"))
    return matrices("/pi/"), matrices("/qf"), round(math.log(power, 0.9))


def _jax(model):
    import jax

    actor = [list(a.shape) for a in jax.tree.leaves(model.policy.actor_state.params) if a.ndim == 2]
    stacked = [a for a in jax.tree.leaves(model.policy.qf_state.params) if a.ndim == 3]
    critics = [list(each.shape) for array in stacked for each in array]
    return actor, critics, int(model.policy.qf_state.step)
