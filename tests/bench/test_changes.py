import subprocess

import pytest

from drci.bench.changes import find_changes
from drci.bench.sides import Side
from tests.bench.project import write

FILES = ("lib/__init__.py", "lib/arm.xml", "csrc/tree.cpp", "setup.py", "README.md", "docs/plot.png", ".github/ci.yml")


def changes(tmp_path):
    base, head = (Side(name, tmp_path / name, tmp_path / "log") for name in ("base", "head"))
    return find_changes(base, head, tmp_path / "head/lib/out")


@pytest.mark.parametrize(
    ("name", "matters"),
    [
        *((name, True) for name in ("lib/arm.xml", "lib/new.bin", "csrc/tree.cpp", "setup.py")),
        *((name, False) for name in ("README.md", "docs/plot.png", ".github/ci.yml", "stray.log", "lib/out/base.log")),
    ],
)
def test_data_compiled_code_and_the_build_may_affect_any_benchmark(tmp_path, name, matters):
    write(tmp_path, {f"{side}/{file}": "" for side in ("base", "head") for file in FILES} | {f"head/{name}": "new"})
    assert (changes(tmp_path).other_files, changes(tmp_path).edits) == (matters, {})


def test_in_a_checkout_uncommitted_files_count_and_ignored_ones_do_not(tmp_path):
    files = {"head/.gitignore": "*.so", "head/lib/_c.so": "built", "head/lib/café.py": "def new(): return 1"}
    write(tmp_path, {"base/lib/__init__.py": "", "head/lib/__init__.py": ""} | files)
    subprocess.run(["git", "init", "-q", tmp_path / "head"], check=True)
    result = changes(tmp_path)
    assert ([head for _, head in result.edits], result.other_files) == ([str(tmp_path / "head/lib/café.py")], False)
