"""Reading from and writing to replay buffers."""

from itertools import chain, repeat

import pytest
import torch
from tensordict import TensorDict
from torchrl.data import (
    LazyMemmapStorage,
    LazyTensorStorage,
    ListStorage,
    PrioritizedSampler,
    RandomSampler,
    ReplayBuffer,
    SamplerWithoutReplacement,
    SliceSampler,
    TensorDictReplayBuffer,
)
from workloads import quick

SIZE, BATCH, EPISODE = 4000, 64, 100


def prioritized():
    try:
        import torchrl._torchrl  # noqa: F401
    except ImportError as error:
        pytest.skip(f"prioritized buffers need torchrl's C++ extension, compiled for this torch: {error}")
    return PrioritizedSampler(SIZE, alpha=0.7, beta=0.5)


SAMPLERS = {
    "random": RandomSampler,
    "without_replacement": SamplerWithoutReplacement,
    "prioritized": prioritized,
    "slices": lambda: SliceSampler(num_slices=8, traj_key="episode"),
}
STORAGES = {
    "list": lambda device: ListStorage(SIZE),
    "tensor": lambda device: LazyTensorStorage(SIZE, device=device),
    "memmap": lambda device: LazyMemmapStorage(SIZE),  # on disk, whatever the device
}
KINDS = [
    quick(storage, sampler) if (storage, sampler) == ("tensor", "random") else (storage, sampler)
    for storage in STORAGES
    for sampler in ("random", "without_replacement", "prioritized")
]


def transitions(count, device):
    fields = {
        "observation": torch.randn(count, 32),
        "action": torch.randn(count, 4),
        "episode": torch.arange(count) // EPISODE,
        "next": {"observation": torch.randn(count, 32), "reward": torch.randn(count, 1)},
    }
    return TensorDict(fields, [count]).to(device)


@pytest.fixture
def buffer(device, storage, sampler):
    buffer = TensorDictReplayBuffer(storage=STORAGES[storage](device), sampler=SAMPLERS[sampler](), batch_size=BATCH)
    buffer.extend(transitions(SIZE, device))
    return buffer


@pytest.mark.parametrize(("storage", "sampler"), [*KINDS, ("tensor", "slices"), ("memmap", "slices")])
def test_sample(benchmark, finished, buffer):
    assert 0 < len(benchmark(finished(buffer.sample))) <= BATCH


@pytest.mark.parametrize(("storage", "sampler"), KINDS)
def test_iterate(benchmark, finished, buffer):
    assert 0 < len(benchmark(finished(next), chain.from_iterable(repeat(buffer)))) <= BATCH


@pytest.mark.parametrize(("storage", "sampler"), KINDS)
def test_populate(benchmark, finished, device, buffer):
    data = transitions(400, device)

    def empty():
        buffer.empty()
        return (data.copy(),), {}

    benchmark.pedantic(finished(buffer.extend), setup=empty, rounds=40, warmup_rounds=2)
    assert len(buffer) == len(data)


@pytest.mark.parametrize("mode", ["eager", pytest.param("compiled", marks=pytest.mark.compiled)])
@pytest.mark.parametrize("capacity", [10_000, 100_000, 1_000_000])
def test_extend_and_sample(benchmark, finished, device, capacity, mode):
    compiled = mode == "compiled"
    storage = LazyTensorStorage(capacity, device=device, compilable=compiled)
    buffer = ReplayBuffer(storage=storage, batch_size=BATCH, compilable=compiled)
    buffer.extend(torch.randn(capacity, 8, device=device))
    data = torch.randn(1000, 8, device=device)

    def step():
        buffer.extend(data)
        return buffer.sample()

    if compiled:
        torch.compiler.reset()
        step = torch.compile(step)
        for _ in range(3):  # it compiles again once it sees the cursor move
            step()
    assert len(benchmark(finished(step))) == BATCH
