"""Asks NVIDIA's driver about the GPUs."""

import csv
import subprocess
from collections.abc import Collection

from drci.bench.results import one_line

TIMEOUT_SECONDS = 30


def driver() -> str:
    """Returns the driver's version, or "" if it does not say."""
    return next((row[0] for row in _ask("--query-gpu=driver_version") or ()), "")


def processes() -> list[list[str]] | None:
    """Returns the GPU and the name of each process that is using one, or None if the driver does not say.

    Ask while no worker is alive. In a container the driver gives the host's process ids, so ours can't be told apart.
    """
    return _ask("--query-compute-apps=gpu_uuid,process_name")


def warnings(running: list[list[str]] | None, used: Collection[str]) -> list[str]:
    """Warns of the processes that are running on the GPUs with the UUIDs `used`."""
    if running is None:
        return ["nvidia-smi gave no answer, so it is not known whether another process was using the GPU."]
    names = sorted({one_line(row[-1]) for row in running if row[0].removeprefix("GPU-") in used})
    return [f"Another process was using the GPU, which disturbs the timing: {name}." for name in names]


def _ask(query: str) -> list[list[str]] | None:
    command = ["nvidia-smi", query, "--format=csv,noheader"]
    try:
        answer = subprocess.check_output(command, text=True, errors="replace", timeout=TIMEOUT_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return None
    return [row for row in csv.reader(answer.splitlines(), skipinitialspace=True) if row]
