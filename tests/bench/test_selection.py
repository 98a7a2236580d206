"""Real runs, which must time every benchmark that a change may affect, and leave out the others."""

from tests.bench.project import write

LIBRARY = """
    import functools, os

    def work():
        return {size}

    def prepare():
        return {size}

    def flush():
        return {size}

    @functools.cache
    def table():
        return {size}

    def steady(full=False):
        return 1

    def add(full=False):
        return flush() if full else 0

    def kernel():
        return {size}

    def compiled(function):
        return function if os.environ.get("TORCH_COMPILE_DISABLE") else int

    class Parent:
        def get(self):
            return 0

    class Child(Parent):
        {override}
"""
SUITE = """
    import lib, multiprocessing, pytest, subprocess, sys
    from concurrent.futures import ThreadPoolExecutor

    work, prepare, kernel = lib.work, lib.prepare, lib.kernel
    job, set_up, fused = work, prepare, lib.compiled(kernel)

    @pytest.fixture(scope="module")
    def prepared():
        return set_up()

    def test_unaffected(benchmark): benchmark(lib.steady)
    def test_other_process(benchmark): benchmark.pedantic(subprocess.run, args=(["true"],))
    def test_spawned_process(benchmark):
        process = multiprocessing.get_context("spawn").Process(target=int)
        benchmark.pedantic(lambda: (process.start(), process.join()))
    def test_rare_call(benchmark): benchmark(lib.add)
    def test_direct(benchmark): benchmark(job)
    def test_in_setup(benchmark): benchmark(lib.steady, set_up())
    def test_shared_fixture(benchmark, prepared): benchmark(lib.steady)
    def test_shared_fixture_again(benchmark, prepared): benchmark(lib.steady)
    def test_cached(benchmark): benchmark(lib.table)
    def test_cached_again(benchmark): benchmark(lib.table)
    def test_thread(benchmark):
        with ThreadPoolExecutor() as pool:
            benchmark(lambda: pool.submit(job).result())
    def test_compiled(benchmark): benchmark(fused)
    def test_removed_override(benchmark): benchmark(lib.Child().get)
    def test_method_of_that_name(benchmark): benchmark({}.get, 1)
"""
TWO = """
    import lib

    def test_steady(benchmark): benchmark(lib.steady)
    def test_work(benchmark): benchmark(lib.work)
"""
SMALL = "from lib.sizes import SIZE\ndef steady(): return 1\ndef work(): return SIZE"


def left_out(rows):
    assert {row.problem for row in rows.values()} <= {None, "left_out"}
    return [name for name, row in rows.items() if row.problem]


def write_sides(tmp_path, base, head):
    for side, own in (("base", base), ("head", head)):
        write(tmp_path / side, {"lib/__init__.py": SMALL, "lib/sizes.py": "SIZE = 1"} | own)
    write(tmp_path, {"suite/test_it.py": TWO})


def test_only_what_cannot_reach_an_edited_function_is_left_out(tmp_path, bench):
    files = {
        "base/lib/__init__.py": LIBRARY.format(size=1, override="def get(self): return 1"),
        "head/lib/__init__.py": LIBRARY.format(size=2, override="pass"),
        "head/tests/test_new.py": "print('never imported')",
        "suite/test_it.py": SUITE,
    }
    write(tmp_path, files)
    rows = bench()
    assert left_out(rows) == ["test_unaffected", "test_method_of_that_name"]
    assert list(rows)[-6:-2] == ["test_other_process", "test_spawned_process", "test_rare_call", "test_cached_again"]


def test_a_constant_may_affect_every_benchmark(tmp_path, bench):
    write_sides(tmp_path, {}, {"lib/sizes.py": "SIZE = 2"})
    assert left_out(bench()) == []


def test_so_may_a_function_that_runs_at_import(tmp_path, bench):
    write_sides(tmp_path, *({"lib/sizes.py": f"def size(): return {size}\nSIZE = size()"} for size in (1, 2)))
    assert left_out(bench()) == []


def test_a_benchmark_that_is_asked_for_by_name_is_timed(tmp_path, bench):
    write_sides(tmp_path, {}, {"lib/__init__.py": f"{SMALL} + 1"})
    assert bench(only=("suite/test_it.py::test_steady",))["test_steady"].pairs == 1


def test_sides_with_the_same_code_are_timed_whole(tmp_path, bench):
    write_sides(tmp_path, {}, {"lib/sizes.py": "SIZE = 1  # one"})
    assert left_out(bench()) == []
