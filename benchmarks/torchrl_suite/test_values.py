"""Return and advantage estimators."""

import pytest
import torch
from torchrl.objectives.value import functional
from workloads import quick

GAMMA, LAMBDA = 0.99, 0.95


def trajectories(batch, steps, device):
    shape = (batch, steps, 1)
    done = torch.rand(shape, device=device) < 0.02
    values = {name: torch.randn(shape, device=device) for name in ("next_state_value", "reward")}
    return values | {"done": done, "terminated": done.clone()}


@pytest.mark.parametrize(
    "estimator",
    [
        quick("td0_return_estimate"),
        "td1_return_estimate",
        "vec_td1_return_estimate",
        quick("td_lambda_return_estimate"),
        quick("vec_td_lambda_return_estimate"),
    ],
)
def test_return(benchmark, finished, device, estimator):
    data = trajectories(32, 100, device)
    rates = {"gamma": GAMMA} | ({"lmbda": LAMBDA} if "lambda" in estimator else {})
    assert benchmark(finished(getattr(functional, estimator)), **rates, **data).shape == data["reward"].shape


@pytest.mark.parametrize(
    ("estimator", "gamma_kind", "batch"),
    [
        ("generalized_advantage_estimate", "scalar", 1),
        quick("generalized_advantage_estimate", "scalar", 32),
        ("vec_generalized_advantage_estimate", "scalar", 1),
        quick("vec_generalized_advantage_estimate", "scalar", 32),
        ("vec_generalized_advantage_estimate", "tensor", 1),
        ("vec_generalized_advantage_estimate", "tensor", 32),
    ],
)
def test_gae(benchmark, finished, device, estimator, gamma_kind, batch):
    data = trajectories(batch, 512, device)
    value = torch.randn_like(data["reward"])
    gamma = torch.full_like(value, GAMMA) if gamma_kind == "tensor" else GAMMA
    advantage, _ = benchmark(finished(getattr(functional, estimator)), gamma, LAMBDA, value, **data)
    assert advantage.shape == value.shape
