"""One batch from each kind of collector, with a random policy."""

from functools import partial

import pytest
from torchrl.collectors import Collector, MultiAsyncCollector, MultiSyncCollector
from workloads import WORKERS, stacked_frames, transformed_pendulum

FRAMES = 4  # short calls let the two sides take many turns


@pytest.fixture
def collect(benchmark, finished, device):
    def collect(kind, make_env):
        create = partial(make_env, device)
        collector = kind(create if kind is Collector else [create] * WORKERS, frames_per_batch=FRAMES, device=device)
        try:
            assert benchmark(finished(next), iter(collector)).numel() == FRAMES
        finally:
            collector.shutdown()

    return collect


@pytest.mark.quick
@pytest.mark.parametrize("make_env", [transformed_pendulum, stacked_frames], ids=["state", "pixels"])
def test_single(collect, make_env):
    collect(Collector, make_env)


@pytest.mark.multiprocess
@pytest.mark.parametrize("make_env", [transformed_pendulum, stacked_frames], ids=["state", "pixels"])
@pytest.mark.parametrize("kind", [MultiSyncCollector, MultiAsyncCollector], ids=["sync", "async"])
def test_multi(collect, kind, make_env):
    collect(kind, make_env)
