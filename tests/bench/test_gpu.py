"""The CUDA path, against stand-ins for torch and nvidia-smi."""

import json
import os

import pytest

from drci.bench import gpu
from drci.bench.compare import compare
from drci.bench.folder import read_runs
from drci.model.bench import HotSpot
from drci.model.errors import DrciError
from tests.bench.project import write, write_project

# Its kernels only queue up. Synchronising a device moves the wall clock on by the seconds of those queued there.
TORCH = """
    import functools, os, time
    from collections import Counter
    from types import SimpleNamespace

    queued, waited, launched, synchronised = Counter(), Counter(), [], set()

    @functools.cache  # as CUDA reads the variable once
    def visible():
        return os.environ.get("CUDA_VISIBLE_DEVICES", "0,1,2").replace(",", " ").split()

    def launch(device=0, kernel="gemm", seconds=1):
        queued[device] += seconds
        launched.append((kernel, seconds))

    class cuda:
        is_available = lambda: bool(visible())
        device_count = lambda: len(visible())
        current_device = lambda: 0
        memory_reserved = lambda device: 512 * (device in queued)
        get_device_properties = lambda device: SimpleNamespace(name="Pretend GPU", uuid=f"id{visible()[device]}")

        def synchronize(device):
            synchronised.add(device)
            if queued[device]:
                waited[device], queued[device] = waited[device] + queued[device], 0

    class profiler:
        ProfilerActivity = SimpleNamespace(CUDA="cuda")

        class profile:
            def __init__(self, activities):
                assert activities == ["cuda"]

            def __enter__(self):
                launched.clear()

            def __exit__(self, *error):
                assert not queued.total()
                self.kernels = [("cudaLaunchKernel", 0), *launched]

            def key_averages(self):
                return [SimpleNamespace(key=k, count=1, self_device_time_total=s * 1e6) for k, s in self.kernels]

    real_clock = time.perf_counter
    time.perf_counter = functools.wraps(real_clock)(lambda: real_clock() + waited.total())
"""
NVIDIA_SMI = """\
    #!/bin/sh
    case $1 in
      --query-gpu=driver_version) printf '570.1\\n570.1\\n';;
      --query-compute-apps=gpu_uuid,process_name) printf 'GPU-id0, idle.py\\nGPU-id2, train.py\\n';;
    esac
"""


@pytest.fixture(autouse=True)
def stand_ins(tmp_path, monkeypatch):
    write(tmp_path, {"site/torch.py": TORCH, "bin/nvidia-smi": NVIDIA_SMI})
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PYTHONPATH", "site")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_every_device_in_use_is_synchronised_and_no_other(tmp_path, bench, entries):
    suite = """
        import lib, os, torch

        def test_kernel(benchmark):
            assert os.environ["DRCI_BENCH_DEVICE"] == "cuda"
            benchmark(torch.launch)
            assert torch.waited[0] >= 5 + 6

        def test_setup_is_not_timed(benchmark):
            benchmark.pedantic(torch.launch, setup=torch.launch, rounds=3)

        def test_first_use_of_another_device(benchmark):
            benchmark.pedantic(torch.launch, args=(2,))

        def test_two_devices(benchmark):
            benchmark(lambda: (torch.launch(0), torch.launch(2)))
            assert torch.synchronised == {0, 2}
    """
    write_project(tmp_path, suite)
    assert [row.note for row in bench(device="cuda").values() if row.problem] == []
    assert [round(entry["stats"]["median"]) for entry in entries("head").values()] == [1, 1, 1, 2]


def test_the_suite_chooses_its_device_and_others_on_it_are_named(tmp_path, bench):
    suite = """
        import lib, os, torch

        def test_kernel(benchmark):
            os.environ["CUDA_VISIBLE_DEVICES"] = "2"
            benchmark(torch.launch)
    """
    write_project(tmp_path, suite)
    bench(device="cuda")
    machine = json.loads((tmp_path / "out/head/001.json").read_text())["machine_info"]
    assert (machine["gpu"], machine["gpu_driver"]) == ("Pretend GPU", "570.1")
    warnings = compare(read_runs(tmp_path / "out/base"), read_runs(tmp_path / "out/head")).warnings
    assert warnings == ("Another process was using the GPU, which disturbs the timing: train.py.",)


def test_a_slower_kernel_is_the_hot_spot(tmp_path, bench):
    suite = """
        import lib, torch

        def test_kernel(benchmark):
            benchmark(lambda: (torch.launch(), torch.launch(0, "softmax", 3 if lib.SIDE == "head" else 1)))
    """
    write_project(tmp_path, suite)
    assert bench(device="cuda", pairs=3)["test_kernel"].hot_spots == (HotSpot("softmax", "", pytest.approx(2)),)


@pytest.mark.parametrize("body", ["benchmark(lib.work)", "pytest.skip('no GPU')"])
def test_cuda_that_is_absent_is_an_error(tmp_path, bench, monkeypatch, body):
    write_project(tmp_path, f"import lib, pytest\ndef test_it(benchmark): {body}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(DrciError, match="no CUDA device"):
        bench(device="cuda")
    assert not list(tmp_path.glob("out/*/*.json"))


def test_without_nvidia_smi_nothing_is_claimed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "site"))
    [warning] = gpu.warnings(gpu.processes(), ["id0"])
    assert (gpu.driver(), "it is not known whether" in warning) == ("", True)
