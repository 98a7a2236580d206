import json
import math
from pathlib import Path

import pytest

from drci.bench import turns
from drci.bench.options import Options
from drci.bench.run import run


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs the project in `tmp_path` with few turns, and returns its rows by short name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(turns, "ENOUGH", ((6, 0, math.inf),))
    monkeypatch.setattr(turns, "THOROUGH_SECONDS", 0)

    def bench(**options):
        defaults = {"base": "base", "head": "head", "suite": Path("suite"), "out": Path("out"), "pairs": 1}
        return {row.name.split("::")[-1]: row for row in run(Options(**defaults | options)).rows}

    return bench


@pytest.fixture
def entries(tmp_path):
    """Reads a side's first file, by short name."""

    def entries(side):
        return {
            entry["name"]: entry for entry in json.loads((tmp_path / f"out/{side}/001.json").read_text())["benchmarks"]
        }

    return entries
