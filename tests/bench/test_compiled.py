import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from drci.bench import compiled
from drci.bench.folder import read_runs
from drci.bench.sides import Side
from tests.bench.project import SUITE, write, write_project


@pytest.mark.parametrize(
    ("head_build", "head_source", "warned"), [("one", "new", True), ("two", "new", False), ("one", "old", False)]
)
def test_one_build_for_differing_sources_is_pointed_out(tmp_path, head_build, head_source, warned):
    write(tmp_path / "base", {"lib/_fast.so": "one", "csrc/fast.cpp": "old"})
    write(tmp_path / "head", {"lib/_fast.so": head_build, "csrc/fast.cpp": head_source})
    sides = [Side(name, tmp_path / name, tmp_path / "log") for name in ("base", "head")]
    warnings = compiled.warnings(sides, [{"lib._fast": str(side.folder / "lib/_fast.so")} for side in sides])
    assert ["same build of lib._fast, although csrc/fast.cpp differs" in each for each in warnings] == [True] * warned


def test_a_side_that_loads_the_installed_copys_module_is_named(tmp_path, bench, monkeypatch):
    module = Path(find_spec("markupsafe._speedups").origin)
    write_project(tmp_path, SUITE, base="import _speedups", head="import _speedups")
    installed = {"lib-1.dist-info/METADATA": "Name: lib", "lib-1.dist-info/RECORD": f"{module.name},,"}
    write(tmp_path / "site", installed)
    for folder in ("site", "base"):
        shutil.copy(module, tmp_path / folder)
    monkeypatch.setenv("PYTHONPATH", "site")
    bench(packages=("lib",))
    [warning] = read_runs(tmp_path / "out/head")[0].warnings
    assert warning.startswith(f"The head's compiled module _speedups came from {tmp_path}/site/_speedups.")
