"""Builds the environment variables of the code under test. Pure."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRET|PASSWORD|CREDENTIALS?)(_|$)|_(KEY|PAT)$|^(DRCI|ACTIONS|GIT_CONFIG)_"
    r"|^GITHUB_(ENV|OUTPUT|PATH|STATE)$",  # files that steer a workflow's later steps
    re.IGNORECASE,
)
_GITHUB_TOKEN = re.compile(r"\b(gh[pousr]|github_pat)_\w{20}")

# The user's own values win over these.
_QUIET = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # glibc tunes its thresholds as a process runs, which makes twin processes differ. Huge pages steady the caches.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}

_DROPPED = (
    "PYTEST_XDIST_",  # pytest-benchmark would take the suite for an xdist worker, and turn itself off
    # A side without cached bytecode would compile its code in every pair, and so always have another memory layout.
    "PYTHONDONTWRITEBYTECODE",
)
# Compiled functions don't show in a trace, and compiling them can take minutes.
NO_COMPILING = {"TORCH_COMPILE_DISABLE": "1", "TORCHDYNAMO_DISABLE": "1", "PYTORCH_JIT": "0", "NUMBA_DISABLE_JIT": "1"}


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    items = environment.items()
    return {name: value for name, value in items if not (_SECRET_NAME.search(name) or _GITHUB_TOKEN.search(value))}


def for_worker(inherited: Mapping[str, str], roots: Sequence[Path], device: str, hash_seed: int) -> dict[str, str]:
    inherited_paths = [Path(path).absolute() for path in inherited.get("PYTHONPATH", "").split(os.pathsep) if path]
    ours = {
        "PYTHONPATH": os.pathsep.join(map(str, [*roots, *inherited_paths])),
        "PYTHONHASHSEED": str(hash_seed),
        "DRCI_BENCH_DEVICE": device,
    }
    if device == "cpu":  # suites such as torchrl's take a GPU whenever they see one
        ours["CUDA_VISIBLE_DEVICES"] = ""
    kept = {name: value for name, value in without_secrets(inherited).items() if not name.startswith(_DROPPED)}
    return _QUIET | kept | ours
