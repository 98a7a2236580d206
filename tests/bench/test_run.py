import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from drci.bench.compare import compare
from drci.bench.folder import read_runs
from drci.bench.options import Options
from drci.bench.run import run
from drci.model.errors import DrciError
from tests.bench.project import SUITE, recorded_pids, running, write, write_project


def test_only_undecided_benchmarks_get_more_pairs(tmp_path, bench):
    suite = """
        import lib, time

        now = 0.0
        time.perf_counter = time.thread_time = time.process_time = lambda: now

        def spend(seconds):
            global now
            now += seconds

        def test_same(benchmark):
            benchmark(spend, 0.001)

        def test_slower(benchmark):
            benchmark(spend, 0.0011 if lib.SIDE == "head" else 0.001)

        def test_noisy(benchmark):
            with open("pairs", "a") as pairs:
                earlier, _ = pairs.tell(), pairs.write(".")
            benchmark(spend, 0.002 if lib.SIDE == "head" and earlier % 2 else 0.001)
    """
    write_project(tmp_path, suite)
    rows = bench(pairs=4)
    assert [(row.verdict, row.pairs) for row in rows.values()] == [("unchanged", 3), ("slower", 3), ("inconclusive", 4)]
    assert rows["test_slower"].change == pytest.approx(0.1)
    assert compare(read_runs(tmp_path / "out/base"), read_runs(tmp_path / "out/head")).rows == tuple(rows.values())


def test_a_file_name_with_a_decomposed_accent_gets_every_pair(tmp_path, bench):
    write_project(tmp_path)
    (tmp_path / "suite/test_it.py").rename(tmp_path / "suite/test_cafe\u0301.py")
    assert bench(pairs=2)["test_work"].pairs == 2


def test_no_mishap_stops_another_benchmark(tmp_path, bench):
    suite = """
        import lib, os, pytest, signal, subprocess, sys, time

        broken = lib.SIDE == "head"

        def leave_a_daemon():
            with open("pids", "a") as pids:
                print(os.getpid(), subprocess.Popen(["sleep", "300"], start_new_session=True).pid, file=pids)

        def test_raises(benchmark):
            benchmark(lambda: 1 / (not broken))

        def test_wrong_result(benchmark):
            assert benchmark(lambda: lib.SIDE) == "head"

        def test_dies_midway(benchmark):
            leave_a_daemon()
            signals = iter([0, 0, signal.SIGKILL if broken else 0])
            benchmark.pedantic(lambda: os.kill(os.getpid(), next(signals)), rounds=3)

        def test_hangs(benchmark):
            leave_a_daemon()
            benchmark(time.sleep, 300 if broken and not sys.gettrace() else 0)

        def test_skips(benchmark):
            pytest.skip("needs a licence")

        def test_forgets(benchmark):
            pass

        @pytest.mark.parametrize("name", [lib.SIDE])
        def test_named(benchmark, name):
            benchmark(lib.work)

        def test_fine(benchmark):
            leave_a_daemon()
            benchmark(lib.work)
    """
    write_project(tmp_path, suite, head="new = work")
    files = {
        "suite/test_new.py": "from lib import new\ndef test_new(benchmark): benchmark(new)",
        "suite/test_typo.py": "import no_such_module",
    }
    write(tmp_path, files)
    rows = bench(timeout=10, pairs=2)
    assert rows["test_fine"].pairs == 2
    expected = {
        "test_raises": ("crashed", "on head: ZeroDivisionError"),
        "test_wrong_result": ("crashed", "on base: AssertionError"),
        "test_dies_midway": ("crashed", "on head: the process was ended by SIGKILL"),
        "test_hangs": ("hung", "on head: no answer in 10 s"),
        "test_skips": ("skipped", "on both sides: needs a licence"),
        "test_forgets": ("skipped", "on both sides: the test did not call"),
        "test_named[base]": ("base_only", ""),
        "test_named[head]": ("head_only", ""),
        "test_new": ("crashed", "on base: ImportError: cannot import name 'new'"),
        "suite/test_typo.py": ("crashed", "on both sides: ModuleNotFoundError"),
        "test_fine": (None, ""),
    }
    assert {name: (row.problem, row.note[: len(expected[name][1])]) for name, row in rows.items()} == expected
    pids = recorded_pids(tmp_path)
    assert len(pids) >= 16
    if sys.platform == "linux":
        assert not any(map(running, pids))


def run_by_the_clock(monkeypatch, seconds, **options):
    """Runs the project with each benchmark taking `seconds` a pair, and returns the comparison."""
    now = 0.0

    def progress(stage, done, total, name):
        nonlocal now
        now += seconds if stage.startswith("Pair") else 0

    for module in ("process", "pair", "run"):
        monkeypatch.setattr(f"drci.bench.{module}.time", SimpleNamespace(monotonic=lambda: now))
    return run(Options("base", "head", Path("suite"), Path("out"), **options), progress)


def test_the_budget_ends_the_run_and_keeps_what_was_timed(tmp_path, bench, monkeypatch):
    write_project(tmp_path, SUITE + "\ndef test_late(benchmark): benchmark(lib.work)")
    comparison = run_by_the_clock(monkeypatch, 300, budget=500)
    timed, late = sorted(comparison.rows, key=lambda row: -row.pairs)
    assert (timed.pairs, late.problem, late.note) == (1, "skipped", "on both sides: the time budget ran out")
    assert "budget ran out in pair 2" in comparison.warnings[0]
    assert compare(read_runs(tmp_path / "out/base"), read_runs(tmp_path / "out/head")) == comparison


def test_a_short_budget_goes_to_enough_pairs_for_those_that_run_changed_code(tmp_path, bench, monkeypatch):
    suite = """
        import lib, pytest

        @pytest.mark.parametrize("case", range(9))
        def test_other(benchmark, case):
            benchmark(int)

        def test_work(benchmark):
            benchmark(lib.work)
    """
    write_project(tmp_path, suite, head_size=5000)
    rows = run_by_the_clock(monkeypatch, 100, budget=950, pairs=4).rows
    assert (rows[0].name, rows[0].pairs >= 3) == ("suite/test_it.py::test_work", True)
    assert (len(rows), rows[-1].note) == (10, "on both sides: the time budget ran out")


def test_a_crash_that_the_base_has_later_is_not_the_heads(tmp_path, bench):
    suite = """
        import lib

        def test_after_more_rounds(benchmark):
            rounds = iter(range(2 if lib.SIDE == "head" else 5))
            benchmark.pedantic(lambda: next(rounds, None) + 1, rounds=20)

        def test_in_a_later_pair(benchmark):
            with open("pairs", "a") as pairs:
                earlier, _ = pairs.tell(), pairs.write(".")
            assert lib.SIDE == "base" and earlier < 2
            benchmark(lib.work)
    """
    write_project(tmp_path, suite)
    assert [row.note.partition(":")[0] for row in bench(pairs=3).values()] == ["on both sides"] * 2


def test_selects_as_pytest_does(tmp_path, bench):
    suite = """
        import lib, pytest

        quick = [pytest.param(name, marks=pytest.mark.quick) for name in ("b-1", "c-1")]

        @pytest.mark.parametrize("name", ["a-1", *quick])
        def test_work(benchmark, name):
            benchmark(lib.work)
    """
    write_project(tmp_path, suite)
    assert list(bench(keyword="not c-1", marker="quick")) == ["test_work[b-1]"]


def test_each_side_is_set_up_and_no_secret_is_passed_on(tmp_path, bench, monkeypatch):
    suite = """
        import built, lib, os

        def test_work(benchmark):
            assert (built.SIDE, built.SEEN) == (lib.SIDE, "")
            assert "GITHUB_TOKEN" not in os.environ
            benchmark(lib.work)
    """
    write_project(tmp_path, suite)
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    assert bench(setup="""echo "SIDE, SEEN = '$DRCI_BENCH_SIDE', '$GITHUB_TOKEN'" > built.py""")["test_work"].pairs == 1


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ({"base": "nowhere"}, {}, "'nowhere' is neither a folder nor a commit"),
        ({"suite": Path("nowhere")}, {}, "the suite nowhere is neither"),
        ({"python": "nowhere/python"}, {}, "cannot run nowhere/python"),
        ({"packages": ("nothing",)}, {}, "neither side holds .* 'nothing'"),
        ({"setup": "echo no compiler; exit 3"}, {}, "status 3 on the base: no compiler; see out/base.log"),
        ({"keyword": "nothing"}, {}, "found no test .* check --suite, -k and -m"),
        ({"keyword": "and and"}, {}, "Wrong expression"),
        ({"only": ("test_work",)}, {}, "has no benchmark test_work; give --only a name as"),
        ({"budget": 0.001}, {}, "raise --budget"),
        ({}, {"out/head/001.json": "{}"}, "out already holds results"),
        ({}, {"out": "a file"}, "cannot run the benchmarks: .*out"),
        ({}, {"suite/conftest.py": "import absent"}, "pytest did not start on the base .*No module named 'absent'"),
        ({}, {"suite/test_it.py": "import absent"}, "found no test .*No module named 'absent'"),
        ({}, {"suite/test_it.py": "def test_it(benchmark): benchmark(int)"}, "imported nothing from the two sides"),
    ],
)
def test_errors_name_the_cause(tmp_path, bench, options, files, message):
    write_project(tmp_path)
    write(tmp_path, files)
    with pytest.raises(DrciError, match=message):
        bench(**options)
