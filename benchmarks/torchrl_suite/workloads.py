"""Environments that need no simulator or renderer, and a way to put some cases in the quick subset."""

import pytest
import torch
from tensordict import NonTensorData, TensorDict
from torchrl.data import Bounded, Composite, NonTensor, Unbounded
from torchrl.envs import (
    CatFrames,
    CatTensors,
    Compose,
    EnvBase,
    GrayScale,
    InitTracker,
    ObservationNorm,
    PendulumEnv,
    RewardSum,
    StepCounter,
    ToTensorImage,
    TransformedEnv,
    UnsqueezeTransform,
)

WORKERS = 2


def quick(*values):
    return pytest.param(*values, marks=pytest.mark.quick)


class _Display(EnvBase):
    """Shows one new observation a step, and never ends."""

    def __init__(self, observation_spec, device):
        super().__init__(device=device)
        self.observation_spec = observation_spec.to(device)
        self.action_spec = Bounded(-1, 1, (1,), device=device)
        self.reward_spec = Unbounded((1,), device=device)

    def _reset(self, tensordict):
        return TensorDict(self._observe(), device=self.device).update(self.full_done_spec.zero())

    def _step(self, tensordict):
        return self._reset(None).set("reward", -tensordict["action"].abs())

    def _set_seed(self, seed):
        torch.manual_seed(seed)


class Screen(_Display):
    SHAPE = (84, 84, 3)

    def __init__(self, device):
        super().__init__(Composite(pixels=Bounded(0, 255, self.SHAPE, dtype=torch.uint8)), device)

    def _observe(self):
        return {"pixels": torch.randint(256, self.SHAPE, dtype=torch.uint8, device=self.device)}


class Captions(_Display):
    def __init__(self, device):
        super().__init__(Composite(position=Unbounded((4,)), caption=NonTensor(shape=(), example_data="")), device)

    def _observe(self):
        return {"position": torch.rand(4, device=self.device), "caption": NonTensorData("the pole leans left")}


def pendulum(device):
    return PendulumEnv(seed=0, device=device)


def transformed_pendulum(device):
    state = ["th", "thdot"]
    transforms = Compose(
        UnsqueezeTransform(dim=-1, in_keys=state, in_keys_inv=state),
        CatTensors(state, "observation", del_keys=False),
        ObservationNorm(loc=0.0, scale=2.0, in_keys=["observation"]),
        StepCounter(50),
        InitTracker(),
        RewardSum(),
    )
    return TransformedEnv(pendulum(device), transforms)


def stacked_frames(device):
    return TransformedEnv(Screen(device), Compose(ToTensorImage(), GrayScale(), CatFrames(4, dim=-3), StepCounter(50)))
