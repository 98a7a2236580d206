"""Each side times its own code, whatever the layout."""

import subprocess
from pathlib import Path

import pytest

from drci.model.errors import DrciError
from tests.bench.project import write, write_project

SUITE = """
import multiprocessing, {package} as code

def side():
    return code.SIDE

def test_side(benchmark):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        benchmark.extra_info["sides"] = [side(), pool.apply(eval, ["__import__('{package}').SIDE"])]
    benchmark(side)
"""


def sides_seen(entries):
    return [entries(side)["test_side"]["extra_info"]["sides"] for side in ("base", "head")]


@pytest.mark.parametrize(
    ("module", "suite", "others"),
    [
        ("src/pkg/__init__.py", "perf", {"head/pytest.ini": "[pytest]\npythonpath = src"}),
        ("pkg/__init__.py", "perf", {"head/perf/__init__.py": "", "head/conftest.py": ""}),
        ("pkg/__init__.py", "pkg/perf", {"head/pkg/perf/__init__.py": ""}),
        ("pkg.py", ".", {}),
    ],
    ids=["src layout", "suite is a package", "suite inside the package", "all in one folder"],
)
def test_a_suite_in_the_head_does_not_bring_the_heads_code_along(tmp_path, bench, entries, module, suite, others):
    files = {f"{side}/{module}": f"SIDE = {side!r}" for side in ("base", "head")}
    write(tmp_path, files | others | {f"head/{suite}/test_it.py": SUITE.format(package="pkg")})
    bench(suite=Path("head", suite))
    assert sides_seen(entries) == [["base", "base"], ["head", "head"]]


def test_a_package_that_one_side_lacks_is_not_taken_from_elsewhere(tmp_path, bench, monkeypatch):
    write_project(tmp_path, SUITE.format(package="extra"))
    write(tmp_path, {"head/extra.py": "SIDE = 'head'", "site/extra.py": "SIDE = 'installed'"})
    monkeypatch.setenv("PYTHONPATH", "site")
    assert "on base: ModuleNotFoundError" in bench()["test_side"].note


def test_an_installed_copy_that_gets_in_first_is_an_error(tmp_path, bench, monkeypatch):
    write_project(tmp_path)
    sitecustomize = "import os, sys; sys.path.insert(0, os.path.dirname(__file__)); import lib"
    write(tmp_path, {"site/lib.py": "work = int", "site/sitecustomize.py": sitecustomize})
    monkeypatch.setenv("PYTHONPATH", "site")
    with pytest.raises(DrciError, match=r"the base imported lib from .*site/lib.py"):
        bench()


def test_git_refs_are_checked_out_and_cleared_away(tmp_path, bench, entries):
    def git(*arguments):
        identity = ["-c", "user.name=contributor", "-c", "user.email=contributor@example.com"]
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout

    git("init")
    for side in ("base", "head"):
        write(tmp_path, {"pkg/__init__.py": f"SIDE = {side!r}", "suite/test_it.py": SUITE.format(package="pkg")})
        git("add", ".")
        git("commit", "-m", side)
    write(tmp_path, {"pkg/__init__.py": "SIDE = 'uncommitted'"})
    assert bench(base="HEAD~1", head="HEAD")["test_side"].name == "suite/test_it.py::test_side"
    assert sides_seen(entries) == [["base", "base"], ["head", "head"]]
    assert len(git("worktree", "list").splitlines()) == 1


def test_one_folder_can_be_both_sides(tmp_path, bench):
    write_project(tmp_path)
    assert bench(base="head")["test_work"].pairs == 1
