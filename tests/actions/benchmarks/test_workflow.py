"""The shipped workflow, and the whole way from a label to the comment."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from drci.bench.folder import read_runs
from tests.actions.benchmarks.runner import FILE, STEPS, WORKFLOW, dispatched, succeed, told
from tests.bench.project import LIBRARY, SUITE, write

CHECK, _, INSTALL, TIME = (step for step in STEPS if "run" in step)
CHECKOUTS = [step["with"] for step in STEPS if "checkout" in step.get("uses", "")]
SHA = "a" * 40


def execute(step, inputs, workspace, **variables):
    """Runs one of the workflow's scripts as a runner would."""
    given = {name: inputs.get(re.search(r"inputs\.(\w+)", value)[1], "") for name, value in step.get("env", {}).items()}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-e", "-c", step["run"]],
        cwd=workspace / step.get("working-directory", ""),
        env={"PATH": path} | WORKFLOW["env"] | given | variables,
        capture_output=True,
        text=True,
    )


def test_from_a_label_through_a_real_run_to_the_comment(bot, repo, pull, drci, tmp_path):
    assert drci("poll", "--repo", repo.name).status == 0
    assert "Queued" in told(pull)

    [run] = dispatched(repo)
    sources = {repo.tip.sha: LIBRARY.format(size=1000), pull.head.sha: LIBRARY.format(size=4000)}
    for path in (checkout["path"] for checkout in CHECKOUTS):
        write(tmp_path / path, {"lib/__init__.py": sources[run.inputs.get(path, repo.tip.sha)]})
    write(
        tmp_path,
        {
            "trunk/benchmarks/test_it.py": SUITE,
            "trunk/conftest.py": "",
            "head/benchmarks/test_it.py": "raise SystemExit",
        },
    )
    ran = execute(TIME | {"run": f"{TIME['run'].strip()} --pairs 4"}, run.inputs, tmp_path)
    assert ran.returncode == 0, ran.stderr
    uploaded = (file for folder in STEPS[-1]["with"]["path"].split() for file in (tmp_path / folder).iterdir())
    succeed(run, {f"{file.parent.name}/{file.name}": file.read_bytes() for file in uploaded})

    assert drci("poll", "--repo", repo.name).status == 0
    assert "Total: 1. Improved: 0. Worsened: 1." in told(pull)
    assert re.search(r"\|`test_work`\|\*\*🔴 \d+% slower", told(pull))
    assert "a call: `work` in `lib/__init__.py` (edited)" in told(pull)
    assert len(dispatched(repo)) == 1


def test_each_side_is_built_and_only_the_named_benchmarks_are_timed(tmp_path):
    setup = """
        import pathlib, sys

        assert sys.argv[1:] == ["build_ext", "--inplace"]
        pathlib.Path("built.py").write_text("work = int")
    """
    suite = """
        import built, pytest

        @pytest.mark.parametrize("case", ["a b", "$(exit) & *", "other"])
        def test_work(benchmark, case):
            benchmark(built.work)
    """
    write(tmp_path, {"base/setup.py": setup, "head/setup.py": setup, "trunk/benchmarks/test_it.py": suite})
    names = [f"benchmarks/test_it.py::test_work[{case}]" for case in ("a b", "$(exit) & *")]
    inputs = {"device": "cpu", "threshold": "0.03", "only": "\n".join(names)}
    ran = execute(TIME | {"run": f"{TIME['run'].strip()} --pairs 1"}, inputs, tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert list(read_runs(tmp_path / "results/head")[0].timings) == names


@pytest.mark.parametrize(
    ("ticket", "timed"), [("#12, attempt 1", ["test_work"]), ("trunk, attempt 1", ["test_work", "test_other"])]
)
def test_ignored_files_are_not_imported_and_only_the_trunk_times_everything(tmp_path, ticket, timed):
    files = {
        "base/lib/__init__.py": LIBRARY.format(size=1000),
        "head/lib/__init__.py": LIBRARY.format(size=2000),
        "trunk/benchmarks/test_it.py": f"def test_other(benchmark): benchmark(int)\n{SUITE}",
        "trunk/benchmarks/test_llm.py": "import absent",
        "trunk/benchmarks/slow/test_big.py": "import absent",
    }
    write(tmp_path, files)
    inputs = {"device": "cpu", "threshold": "0.03", "ticket": ticket}
    ran = execute(TIME | {"run": f"{TIME['run'].strip()} --pairs 1"}, inputs, tmp_path, IGNORE="test_llm.py slow/*")
    assert ran.returncode == 0, ran.stderr
    [results] = read_runs(tmp_path / "results/head")
    assert [name.partition("::")[2] for name in results.timings] == timed
    assert len(results.timings) + len(results.mishaps) == 2


def test_the_requirements_are_installed_before_the_project(tmp_path):
    (tmp_path / "trunk").mkdir()
    recording = INSTALL | {"run": f'python() {{ printf "<%s>" "$@"; echo; }}\n{INSTALL["run"]}'}
    *_, suite, project = execute(recording, {}, tmp_path, REQUIREMENTS="-r a.txt gym[all]>=0.2").stdout.splitlines()
    assert suite.endswith("<-r><a.txt><gym[all]>=0.2>") and project.endswith("<install><.>")


@pytest.mark.parametrize(
    ("source", "head", "complaint"),
    [
        ("git+https://git.example/tools/drci@v1", SHA, ""),
        ("./tools/drci", SHA, ""),
        ("", SHA, "Set DRCI_SOURCE"),
        ("drci", SHA, "Set DRCI_SOURCE"),
        ("./tools/drci", "refs/pull/1/head", "full SHAs"),
    ],
)
def test_it_refuses_a_bare_package_name_and_a_moving_ref(tmp_path, source, head, complaint):
    ran = execute(CHECK, {"base": SHA, "head": head}, tmp_path, DRCI_SOURCE=source)
    assert ran.returncode == bool(complaint)
    assert complaint in ran.stdout


def test_the_code_under_test_gets_nothing_to_steal_or_poison():
    assert (WORKFLOW["permissions"], WORKFLOW["cache-mode"]) == ({"contents": "read"}, "none")
    assert not re.search(r"secrets\.|github\.token", FILE.read_text(encoding="utf-8"))
    assert [checkout["persist-credentials"] for checkout in CHECKOUTS] == [False] * 3
    assert not [step for step in STEPS if "${{" in step.get("run", "")]
