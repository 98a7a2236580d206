"""Real torchrl benchmarks, on the CPU."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from benchmarks.bench_live import SUITE, copy_torchrl, slowed

pytestmark = pytest.mark.skipif(not find_spec("torchrl"), reason="needs the bench extra: pip install -e '.[bench]'")

BREAKAGE = "\nvec_td_lambda_return_estimate = None\n"


def test_the_quick_subset_times_each_sides_own_torchrl(tmp_path, bench, entries):
    copy_torchrl(tmp_path / "base")
    copy_torchrl(tmp_path / "head", lambda source: slowed(source) + BREAKAGE)
    rows = bench(suite=SUITE, marker="quick")
    broken = rows.pop("test_return[vec_td_lambda_return_estimate]")
    assert (broken.problem, broken.note) == ("crashed", "on head: TypeError: 'NoneType' object is not callable")
    assert {(row.problem, row.pairs) for row in rows.values()} == {(None, 1)}
    assert {row.name.split("::")[0].split("/")[-1] for row in rows.values()} == {
        file.name for file in SUITE.glob("test_*.py")
    }
    assert len(entries("base")["test_loss[sac-eager-backward]"]["stats"]["data"]) == 6


def test_the_suite_refuses_cuda_without_a_gpu():
    command = [sys.executable, "-m", "pytest", str(SUITE), "--device", "cuda"]
    done = subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "torch finds no CUDA device" in done.stderr
