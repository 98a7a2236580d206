import json

import pytest

from tests.actions.benchmarks.runner import install
from tests.scenes import pull_with


@pytest.fixture
def bench_bot(repo, configure, start_bot):
    """Starts drci with a CPU runner, and any other benchmark settings."""
    install(repo)

    def bench_bot(**settings):
        configure(json.dumps({"bench": {"runners": {"cpu": "linux"}} | settings}))
        return start_bot()

    return bench_bot


@pytest.fixture
def bot(bench_bot):
    return bench_bot()


@pytest.fixture
def pull(repo):
    pull, _ = pull_with(repo)
    pull.label("benchmark")
    return pull
