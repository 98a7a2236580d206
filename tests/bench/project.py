"""Small projects and suites on disk, for `bench run` to time."""

import os
from textwrap import dedent

LIBRARY = """
def work():
    return sum(range({size}))
"""
SUITE = """
import lib

def test_work(benchmark):
    benchmark(lib.work)
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))


def write_project(folder, suite=SUITE, base="", head="", head_size=1000):
    """Two sides, each with a package `lib`, and a suite beside them."""
    files = {
        "base/lib/__init__.py": LIBRARY.format(size=1000) + "SIDE = 'base'\n" + dedent(base),
        "head/lib/__init__.py": LIBRARY.format(size=head_size) + "SIDE = 'head'\n" + dedent(head),
        "suite/test_it.py": suite,
    }
    write(folder, files)


def running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def recorded_pids(folder):
    return [int(pid) for file in folder.glob("*/pids") for pid in file.read_text().split()]
