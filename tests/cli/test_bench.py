import json
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from tests.bench.builders import result_file
from tests.bench.project import recorded_pids, running, write, write_project

DRCI = [sys.executable, "-c", "from drci.cli import main; main()", "bench"]
RUN = ["run", "base", "head", "--suite", "suite", "--out", "out"]


@pytest.fixture
def drci(tmp_path):
    return lambda *arguments: subprocess.run([*DRCI, *arguments], cwd=tmp_path, capture_output=True, text=True)


def write_runs(folder, name, times):
    write(folder, {f"{number}.json": result_file({name: seconds}).decode() for number, seconds in enumerate(times)})


@pytest.mark.parametrize(
    ("seconds", "verdict", "status"), [(1.2, "slower", 1), (0.8, "faster", 0), (1.0, "unchanged", 0)]
)
def test_compare_exits_1_only_when_slower(tmp_path, drci, seconds, verdict, status):
    write_runs(tmp_path / "base", "a", [1.0, 1.001, 0.999])
    write_runs(tmp_path / "head", "a", [seconds] * 3)
    done = drci("compare", "base", "head", "--json")
    [row] = json.loads(done.stdout)["benchmarks"]
    assert (done.returncode, row["name"], row["verdict"]) == (status, "a", verdict)
    assert row["change"] == pytest.approx(seconds - 1, abs=1e-4)


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [(None, "crashed", 1), (None, "hung", 1), ("crashed", "crashed", 2), ("crashed", None, 2), (None, "skipped", 2)],
)
def test_compare_exits_1_if_the_head_fails_and_2_with_nothing_compared(tmp_path, drci, base, head, status):
    for side, problem in (("base", base), ("head", head)):
        file = result_file({}, problems=[{"fullname": "a", "problem": problem}]) if problem else result_file({"a": 1.0})
        (tmp_path / side).write_bytes(file)
    done = drci("compare", "base", "head", "--json")
    [row] = json.loads(done.stdout)["benchmarks"]
    assert (done.returncode, row["fails_on_head"]) == (status, status == 1)
    assert ("nothing could be compared" in done.stderr) == (status == 2)


def test_compare_judges_single_files_by_history_and_threshold(tmp_path, drci):
    write_runs(tmp_path / "trunk", "a", [1.0, 1.01] * 5)
    write_runs(tmp_path / "pr", "a", [1.3])
    files = ("compare", "trunk/0.json", "pr/0.json")
    assert "1 inconclusive" in drci(*files).stdout
    assert "1 slower" in drci(*files, "--history", "trunk").stdout
    assert "1 unchanged" in drci(*files, "--history", "trunk", "--threshold", "0.5").stdout


def test_one_run_a_side_on_unlike_machines_is_inconclusive(tmp_path, drci):
    write_runs(tmp_path / "trunk", "a", [1.0, 1.01] * 5)
    for side, seconds, processor in (("base", 1.0, "EPYC"), ("head", 1.5, "Xeon")):
        (tmp_path / side).write_bytes(result_file({"a": seconds}, machine_info={"cpu": {"brand_raw": processor}}))
    done = drci("compare", "base", "head", "--history", "trunk")
    assert (done.returncode, "1 inconclusive" in done.stdout, "(timed on unlike machines)" in done.stdout) == (
        0,
        True,
        True,
    )


def test_a_change_that_no_benchmark_runs_is_no_error(tmp_path, drci):
    write_project(tmp_path)
    write(
        tmp_path, {"head/lib/__init__.py": (tmp_path / "base/lib/__init__.py").read_text() + "def unused(): return 1"}
    )
    assert drci(*RUN).returncode == 0
    done = drci("compare", "out/base", "out/head")
    assert done.returncode == 0
    assert done.stdout == "Left out: 1\n  runs none of the changed code: test_work\n\n1 in all, 1 left out\n"


def test_the_table_passes_no_control_characters(tmp_path, drci):
    write_runs(tmp_path / "base", "a\x1b[2J\r\x9b\u202eb", [0.002] * 2)
    assert drci("compare", "base", "base").stdout.splitlines() == [
        "Verdict    Change  Interval        Base  Head  Pairs  Benchmark",
        "unchanged  +0.0%   +0.0% to +0.0%  2 ms  2 ms  2      a[2J b",
        "",
        "1 in all, 1 unchanged",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "absent.json", "."], "cannot read absent.json"),
        (["compare", ".", "."], "holds no .json file"),
        (["compare", ".", ".", "--threshold", "5"], "such as 0.05"),
        ([*RUN, "--budget", "nan"], "number of seconds"),
        ([*RUN, "--device", "tpu"], "'cpu', 'cuda'"),
    ],
)
def test_bad_input_exits_2(drci, arguments, message):
    done = drci(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_run_writes_what_compare_reads(tmp_path, drci):
    write_project(tmp_path)
    done = drci(*RUN, "--pairs", "2", "-k", "work", "--package", "lib", "--python", sys.executable)
    assert (done.returncode, done.stderr) == (0, "Tracing: 1 to run\nPair 1: 1 to run\nPair 2: 1 to run\n")
    assert "suite/test_it.py::test_work" in done.stdout
    assert drci("compare", "out/base", "out/head").stdout == done.stdout


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_an_interrupted_run(tmp_path, monkeypatch, number):
    suite = """
        import lib, os, pathlib, subprocess, time

        def test_endless(benchmark):
            pathlib.Path("pids").write_text(f"{os.getpid()} {subprocess.Popen(['sleep', '300']).pid}")
            benchmark(time.sleep, 300)
    """
    write_project(tmp_path, suite)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    # A shell starts background jobs, these tests perhaps, with Ctrl-C ignored.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*DRCI, *RUN], cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
        started = wait_for(lambda: len(recorded_pids(tmp_path)) == 4)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert started
    assert wait_for(lambda: not any(map(running, recorded_pids(tmp_path))))
    assert number == signal.SIGKILL or not list(tmp_path.glob("drci-*"))
