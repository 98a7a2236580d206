"""Suites run unchanged, and each benchmark is timed by the right clock. The suites' own assertions are checks too."""

import math
import os
import subprocess
import sys

import pytest

from tests.bench.project import write, write_project

several_cores = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="pinning shows only on Linux with two cores"
)


def problems(rows):
    return {name: row.note for name, row in rows.items() if row.problem}


def test_the_fixture_behaves_as_pytest_benchmarks_does(tmp_path, bench, entries):
    suite = """
        import gc, itertools, lib, pytest

        @pytest.fixture(scope="module")
        def numbers():
            yield [3, 1, 2]

        @pytest.mark.parametrize("reverse", [False, True])
        def test_arguments(benchmark, numbers, reverse):
            assert benchmark(sorted, numbers, reverse=reverse) == sorted(numbers, reverse=reverse)
            assert benchmark.stats["rounds"] == 6

        def test_last_result(benchmark):
            counter = itertools.count()
            assert benchmark(next, counter) == next(counter) - 1
            benchmark.extra_info["side"] = lib.SIDE
            benchmark.extra_info["odd"] = {"nan": float("nan"), (1, 2): 3, "object": object}

        @pytest.mark.benchmark(group="quiet", disable_gc=True)
        def test_marks(benchmark):
            assert benchmark(gc.isenabled) is False
            assert gc.isenabled()

        @pytest.mark.parametrize("rounds", [1, 3, 20])
        def test_setup(benchmark, rounds):
            ended = []
            result = benchmark.pedantic(
                list.pop, setup=lambda: (([7],), {}), teardown=ended.append, rounds=rounds, warmup_rounds=2
            )
            assert (result, ended) == (7, [[]] * (rounds + 2))

        class TestClass:
            def test_iterations(self, benchmark):
                calls = []
                benchmark.pedantic(calls.append, args=(1,), rounds=2, iterations=5)
                assert len(calls) == 10

        def test_twice(benchmark):
            benchmark(lib.work)
            with pytest.raises(Exception, match="only be used once"):
                benchmark(lib.work)

        def test_no_benchmark():
            raise AssertionError
    """
    write_project(tmp_path, suite)
    rows = bench()
    assert (problems(rows), len(rows)) == ({}, 9)
    base, head = entries("base"), entries("head")
    assert [side["test_last_result"]["extra_info"]["side"] for side in (base, head)] == ["base", "head"]
    assert head["test_marks"]["group"] == "quiet"
    assert head["test_arguments[True]"]["params"] == {"reverse": True}
    for side in (base, head):
        assert [len(side[f"test_setup[{rounds}]"]["stats"]["data"]) for rounds in (1, 3, 20)] == [1, 3, 6]
    listing = [sys.executable, "-m", "pytest_benchmark", "compare", "out/head/001.json"]
    assert "test_marks" in subprocess.run(listing, capture_output=True, text=True, check=True).stdout


def test_weave(tmp_path, bench):
    pytest.importorskip("aspectlib", reason="weave needs aspectlib")
    suite = """
        import lib

        def test_weave(benchmark):
            benchmark.weave("lib.work", lazy=True)
            assert lib.work() == 499500
    """
    write_project(tmp_path, suite)
    assert bench()["test_weave"].pairs == 1


def test_the_projects_pytest_settings_do_not_get_in_the_way(tmp_path, bench):
    suite = """
        import lib

        def test_fails(benchmark):
            raise KeyError

        def test_work(benchmark):
            benchmark(lib.work)
    """
    write_project(tmp_path, suite)
    write(tmp_path, {"pytest.ini": "[pytest]\naddopts = -x -n 2 --benchmark-skip --benchmark-disable"})
    assert bench()["test_work"].pairs == 1


def test_waiting_on_either_side_is_timed_by_the_wall_clock(tmp_path, bench, entries):
    suite = """
        import lib, time

        def test_computes(benchmark):
            benchmark(lib.work)

        def test_sleeps(benchmark):
            benchmark(lambda: time.sleep(0.001) if lib.SIDE == "head" else lib.work())
    """
    write_project(tmp_path, suite)
    bench()
    for side in ("base", "head"):
        timers = {name: entry["options"]["timer"] for name, entry in entries(side).items()}
        assert timers == {"test_computes": "cpu", "test_sleeps": "wall"}


@several_cores
def test_only_work_in_one_thread_is_pinned(tmp_path, bench, entries):
    suite = """
        import lib, os, subprocess, sys, threading

        def cores(pid=0):
            return len(os.sched_getaffinity(pid))

        def test_alone(benchmark):
            assert benchmark(cores) == 1
            assert cores() > 1

        def test_starts_processes(benchmark):
            assert int(benchmark(subprocess.check_output, ["nproc"], env={"PATH": os.environ["PATH"]})) > 1

        def test_starts_threads(benchmark):
            def in_thread():
                thread = threading.Thread(target=sum, args=(range(100_000),))
                thread.start()
                thread.join()
                return cores()
            assert benchmark(in_thread) > 1

        def test_never_waits_for_its_helper(benchmark):
            helper = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            benchmark(lib.work)
            assert cores(helper.pid) > 1
    """
    write_project(tmp_path, suite)
    assert problems(bench()) == {}
    by_cpu_time = [name for name, entry in entries("head").items() if entry["options"]["timer"] == "cpu"]
    assert by_cpu_time == ["test_alone"]


def test_the_sides_take_turns_in_random_order(tmp_path, bench, monkeypatch):
    suite = """
        import lib

        def test_turns(benchmark):
            with open("../order", "ab", buffering=0) as order:
                benchmark.pedantic(order.write, args=(lib.SIDE[0].encode(),), rounds=40)
    """
    write_project(tmp_path, suite)
    monkeypatch.setattr("drci.bench.turns.ENOUGH", ((40, 0, math.inf),))
    bench()
    order = (tmp_path / "order").read_text()
    assert {order[start : start + 2] for start in range(0, 80, 2)} == {"bh", "hb"}


def test_a_rare_wait_counts_although_the_clock_is_processor_time(tmp_path, bench, entries):
    suite = """
        import lib, time

        def test_syncs(benchmark):
            naps = iter([0, 0, 0.05, 0, 0, 0])
            benchmark.pedantic(lambda: (nap := next(naps)) and time.sleep(nap), rounds=6)
    """
    write_project(tmp_path, suite)
    bench()
    entry = entries("head")["test_syncs"]
    assert (entry["options"]["timer"], entry["stats"]["max"] >= 0.05) == ("cpu", True)


def test_both_sides_draw_the_same_random_inputs_and_make_the_same_calls(tmp_path, bench, entries):
    suite = """
        import itertools, lib, random

        def test_draws(benchmark):
            counter, size = itertools.count(), random.random()
            benchmark.extra_info["seen"] = size, *benchmark(lambda: (lib.work(), next(counter), random.random())[1:])
    """
    write_project(tmp_path, suite, head_size=1500)
    bench()
    assert entries("base")["test_draws"]["extra_info"] == entries("head")["test_draws"]["extra_info"]
