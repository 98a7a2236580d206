"""Each loss on one batch: eager and compiled, with and without the backward pass."""

import pytest
import torch
from tensordict import TensorDict
from tensordict.nn import InteractionType, NormalParamExtractor, TensorDictModule
from torch import nn
from torchrl import objectives
from torchrl.data import Bounded
from torchrl.modules import MLP, Actor, ProbabilisticActor, QValueActor, TanhNormal, ValueOperator
from torchrl.objectives.deprecated import REDQLoss_deprecated

BATCH, OBSERVATIONS, ACTIONS = 128, 16, 4


def network(inputs, outputs):
    return MLP(inputs, outputs, num_cells=[64, 64])


def action_spec():
    return Bounded(-1, 1, (ACTIONS,))


def actor():
    return Actor(nn.Sequential(network(OBSERVATIONS, ACTIONS), nn.Tanh()), spec=action_spec())


def stochastic_actor():
    head = nn.Sequential(network(OBSERVATIONS, 2 * ACTIONS), NormalParamExtractor())
    return ProbabilisticActor(
        TensorDictModule(head, ["observation"], ["loc", "scale"]),
        in_keys=["loc", "scale"],
        spec=action_spec(),
        distribution_class=TanhNormal,
        distribution_kwargs={"safe_tanh": False},
        default_interaction_type=InteractionType.RANDOM,
        return_log_prob=True,
    )


def q_value():
    return ValueOperator(network(OBSERVATIONS + ACTIONS, 1), in_keys=["observation", "action"])


def state_value():
    return ValueOperator(network(OBSERVATIONS, 1), in_keys=["observation"])


LOSSES = {
    "dqn": lambda: objectives.DQNLoss(
        QValueActor(network(OBSERVATIONS, ACTIONS), action_space="one_hot"), action_space="one_hot"
    ),
    "ddpg": lambda: objectives.DDPGLoss(actor(), q_value()),
    "sac": lambda: objectives.SACLoss(stochastic_actor(), q_value(), action_spec=action_spec()),
    "redq": lambda: objectives.REDQLoss(stochastic_actor(), q_value(), action_spec=action_spec()),
    "redq_deprecated": lambda: REDQLoss_deprecated(stochastic_actor(), q_value(), action_spec=action_spec()),
    "td3": lambda: objectives.TD3Loss(actor(), q_value(), action_spec=action_spec()),
    "cql": lambda: objectives.CQLLoss(stochastic_actor(), q_value(), action_spec=action_spec()),
    "a2c": lambda: objectives.A2CLoss(stochastic_actor(), state_value()),
    "ppo": lambda: objectives.ClipPPOLoss(stochastic_actor(), state_value()),
    "reinforce": lambda: objectives.ReinforceLoss(stochastic_actor(), state_value()),
    "iql": lambda: objectives.IQLLoss(stochastic_actor(), q_value(), state_value()),
}


def transitions(discrete):
    done = torch.rand(BATCH, 1) < 0.05
    choices = nn.functional.one_hot(torch.randint(ACTIONS, (BATCH,)), ACTIONS)
    following = {"observation": torch.randn(BATCH, OBSERVATIONS), "reward": torch.randn(BATCH, 1)}
    fields = {
        "observation": torch.randn(BATCH, OBSERVATIONS),
        "action": choices if discrete else torch.rand(BATCH, ACTIONS) - 0.5,
        "action_log_prob": -torch.rand(BATCH),
        "advantage": torch.randn(BATCH, 1),
        "value_target": torch.randn(BATCH, 1),
        "next": following | {"done": done, "terminated": done.clone()},
    }
    return TensorDict(fields, [BATCH])


def cases():
    for name in LOSSES:
        yield name, "eager", "forward"
        yield pytest.param(name, "eager", "backward", marks=pytest.mark.quick)
        for mode in ("compiled", "reduce-overhead"):
            for direction in ("forward", "backward"):
                yield pytest.param(name, mode, direction, marks=pytest.mark.compiled)


@pytest.mark.parametrize(("name", "mode", "direction"), list(cases()))
def test_loss(benchmark, finished, device, name, mode, direction):
    if mode == "reduce-overhead" and device.type == "cpu":
        pytest.skip("this mode only adds CUDA graphs")
    loss, batch = LOSSES[name]().to(device), transitions(discrete=name == "dqn").to(device)
    if any(key.startswith("target_") for key, _ in loss.named_children()):
        objectives.SoftUpdate(loss, eps=0.99)  # a loss whose targets have no updater warns at each call

    def total(batch):
        return sum(value for key, value in loss(batch).items() if key.startswith("loss"))

    def step():
        value = forward(batch.copy())
        if direction == "backward":
            value.backward()
            loss.zero_grad()
        return value.detach()

    forward = total
    if mode != "eager":
        total(batch.copy())  # builds the parts that a loss makes on first use, which would force a second compilation
        torch.compiler.reset()
        forward = torch.compile(total, mode=None if mode == "compiled" else mode)
        step()
    assert benchmark(finished(step)).isfinite()
