"""Rollouts, and the step from one transition to the next."""

from functools import partial
from itertools import product

import pytest
import torch
from tensordict import TensorDict
from torchrl.envs import ParallelEnv, SerialEnv, step_mdp
from workloads import WORKERS, Captions, pendulum, quick, transformed_pendulum

STEPS = 4  # short calls let the two sides take many turns
PARALLEL = pytest.param(ParallelEnv, marks=pytest.mark.multiprocess)


@pytest.fixture
def roll_out(benchmark, finished):
    def roll_out(env, **options):
        try:
            assert benchmark(finished(env.rollout), STEPS, **options).shape[-1] == STEPS
        finally:
            env.close()

    return roll_out


@pytest.mark.quick
def test_simple(roll_out, device):
    roll_out(pendulum(device))


@pytest.mark.quick
def test_transformed(roll_out, device):
    roll_out(transformed_pendulum(device))


@pytest.mark.parametrize("kind", [quick(SerialEnv), PARALLEL])
def test_batched(roll_out, device, kind):
    roll_out(kind(WORKERS, partial(pendulum, device)))


@pytest.mark.parametrize("break_when_any_done", [True, False])
def test_non_tensor(roll_out, device, break_when_any_done):
    roll_out(Captions(device), break_when_any_done=break_when_any_done)


@pytest.mark.parametrize("break_when_any_done", [True, False])
@pytest.mark.parametrize("use_buffers", [True, False], ids=["buffers", "no_buffers"])
@pytest.mark.parametrize("kind", [SerialEnv, PARALLEL])
def test_non_tensor_batched(roll_out, device, kind, use_buffers, break_when_any_done):
    env = kind(WORKERS, partial(Captions, device), use_buffers=use_buffers)
    roll_out(env, break_when_any_done=break_when_any_done)


@pytest.mark.parametrize(
    ("nested", "keep_other", "exclude_reward", "exclude_done", "exclude_action"),
    [quick(*flags) if len(set(flags)) == 1 else flags for flags in product([True, False], repeat=5)],
)
def test_step_mdp(benchmark, finished, device, nested, keep_other, exclude_reward, exclude_done, exclude_action):
    group = ("agents",) if nested else ()
    action, reward, done, observation = ((*group, name) for name in ("action", "reward", "done", "observation"))
    state = {observation: torch.zeros(8), done: torch.zeros(1, dtype=torch.bool)}
    following = TensorDict(state | {reward: torch.ones(1)})
    transition = TensorDict(state | {action: torch.zeros(2), "other": torch.zeros(3), "next": following}).to(device)
    result = benchmark(
        finished(step_mdp),
        transition,
        keep_other=keep_other,
        exclude_reward=exclude_reward,
        exclude_done=exclude_done,
        exclude_action=exclude_action,
        action_keys=action,
        reward_keys=reward,
        done_keys=done,
    )
    assert ("other" in result) == keep_other
