"""What every benchmark shares: the device, a fixed seed, and waiting for the GPU."""

import os

import pytest
import torch


def pytest_addoption(parser):
    default = os.environ.get("DRCI_BENCH_DEVICE", "cpu")
    parser.addoption("--device", choices=("cpu", "cuda"), default=default, help="where the benchmarks run")


def pytest_configure(config):
    if config.getoption("device") == "cuda" and not torch.cuda.is_available():
        raise pytest.UsageError("--device cuda was asked for, but torch finds no CUDA device")


@pytest.fixture
def device(request):
    return torch.device("cuda:0" if request.config.getoption("device") == "cuda" else "cpu")


@pytest.fixture(autouse=True)
def _same_data_on_both_sides():
    torch.manual_seed(0)


@pytest.fixture
def finished(device):
    """Makes a function wait for its kernels. drci waits after each slice, but plain pytest would not."""

    def wrap(function):
        def synchronized(*args, **kwargs):
            result = function(*args, **kwargs)
            torch.cuda.synchronize(device)
            return result

        return synchronized if device.type == "cuda" else function

    return wrap
