import sys

import pytest

from drci.bench.compare import compare
from drci.bench.folder import read_runs
from drci.bench.hot_spots import hot_spots, summarize
from tests.bench.project import write, write_project


def profile(functions, callees=(), slices=({},)):
    """`functions` has each one's calls and own seconds, and `slices` what differs from that in each slice."""

    def piece(differences):
        tables = {
            "functions": [["a.py", name, *cost] for name, cost in (functions | differences).items()],
            "callees": [["a.py", caller, "a.py", callee, *cost] for caller, callee, *cost in callees],
            "kernels": [],
        }
        return {"calls": 1, "profile": tables}

    return summarize(list(map(piece, slices)))


def added(base, head, seconds, change):
    return {spot.function: pytest.approx(spot.added) for spot in hot_spots(base, head, seconds, change)}


def test_callers_of_a_slower_function_are_not_named():
    base = profile({"outer": (1, 1), "inner": (2, 2)}, [("outer", "inner", 2, 2)])
    head = profile({"outer": (1, 1), "inner": (2, 5)}, [("outer", "inner", 2, 5)])
    assert added(base, head, 6, 1) == {"inner": 3}


def test_the_function_that_makes_more_calls_is_named_but_not_those_between():
    base = profile({"top": (1, 1), "mid": (1, 0), "leaf": (1, 4)}, [("top", "mid", 1, 4), ("mid", "leaf", 1, 4)])
    head = profile({"top": (1, 1), "mid": (2, 0), "leaf": (2, 8)}, [("top", "mid", 2, 8), ("mid", "leaf", 2, 8)])
    assert added(base, head, 9, 0.8) == {"top": 4, "leaf": 4}


def test_a_call_that_replaces_another_costs_only_the_difference():
    base = profile({"top": (1, 1), "old": (1, 4)}, [("top", "old", 1, 4)])
    head = profile({"top": (1, 1), "new": (1, 6)}, [("top", "new", 1, 6)])
    assert added(base, head, 7, 0.4)["top"] == 2


def test_the_profilers_cost_and_a_disturbed_slice_are_left_out():
    base = profile({"slow": (1, 2), "same": (1, 2)})
    head = profile({"slow": (1, 6), "same": (1, 2)}, slices=({}, {"same": (1, 90)}, {}))
    assert added(base, head, 4, 1) == {"slow": 2}


def test_a_real_slowdown_is_traced_after_the_timing(tmp_path, bench):
    library = """
        from lib.parts import steady

        class Gear:
            def turn(self):
                return steady() + sum(range({}))
    """
    suite = """
        import lib, sys

        def test_turn(benchmark):
            profiled = set()
            benchmark(lambda: (profiled.add(bool(sys.getprofile())), lib.Gear().turn()))
            with open("profiled", "a") as file:
                print(any(profiled), file=file)
    """
    for side, size in (("base", 2000), ("head", 40_000)):
        parts = "def steady(): return sum(range(2000))"
        write(tmp_path / side, {"src/lib/__init__.py": library.format(size), "src/lib/parts.py": parts})
    write(tmp_path, {"head/suite/test_it.py": suite})
    row = bench(pairs=6, suite=tmp_path / "head/suite")["test_turn"]
    assert [(spot.function, spot.file, spot.edited) for spot in row.hot_spots] == [
        ("Gear.turn", "src/lib/__init__.py", True)
    ]
    assert compare(read_runs(tmp_path / "out/base"), read_runs(tmp_path / "out/head")).rows == (row,)
    if sys.version_info < (3, 12):  # later, cProfile does not show in getprofile()
        assert (tmp_path / "head/profiled").read_text().split() == ["False"] * (1 + row.pairs) + ["True"]


def test_a_cost_in_every_40th_call_is_caught_and_traced(tmp_path, bench, monkeypatch):
    library = """
        import time

        now, calls = 0.0, 0
        time.perf_counter = time.thread_time = time.process_time = lambda: now

        def add():
            global now, calls
            now, calls = now + 0.005, calls + 1
            if calls % 40 == 0:
                flush()

        def flush():
            global now
            {}
    """
    flushes = {"base": "pass", "head": "now += 0.2; time.sleep(0.05)"}
    write(tmp_path, {f"{side}/lib/__init__.py": library.format(flush) for side, flush in flushes.items()})
    write(tmp_path, {"suite/test_it.py": "import lib\ndef test_add(benchmark): benchmark(lib.add)"})
    monkeypatch.setattr("drci.bench.turns.THOROUGH_SECONDS", 2)
    row = bench(pairs=6)["test_add"]
    assert (row.verdict, row.change, row.typical_change) == (
        "slower",
        pytest.approx(1, abs=0.1),
        pytest.approx(0, abs=1e-6),
    )
    assert row.hot_spots[0].function == "flush"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="cProfile sees other threads from Python 3.12 on")
def test_a_slowdown_in_another_thread_is_traced(tmp_path, bench):
    suite = """
        import lib
        from concurrent.futures import ThreadPoolExecutor

        def test_work(benchmark):
            with ThreadPoolExecutor() as pool:
                benchmark(lambda: pool.submit(lib.work).result())
    """
    write_project(tmp_path, suite, head_size=1_000_000)
    assert "work" in [spot.function for spot in bench(pairs=12)["test_work"].hot_spots]
