from drci.model.bench import BenchState, BenchVerdict
from drci.render.benchmarks import bench_tables
from drci.render.words import plain
from tests.render.builders import FIX, bench, report, row


def test_a_name_keeps_its_file_only_where_that_tells_it_apart():
    (table,) = bench_tables(report(benchmarks=(bench(row("a.py::same"), row("b.py::same"), row("b.py::own")),)))
    assert [line.name for line in table.quiet] == ["a.py::same", "b.py::same", "own"]


def test_a_failed_run_says_why_and_for_which_commit():
    failed = bench(state=BenchState.FAILED, head_sha=FIX, attempt=2, detail="The runner was lost.")
    (table,) = bench_tables(report(benchmarks=(failed,)))
    expected = "❌ Failed: c7d8e9f (an earlier commit) against e4f5a6b (attempt 2). The runner was lost."
    assert (plain(table.status, links=False), table.totals) == (expected, "")


def test_only_regressions_of_the_present_head_raise_an_alert():
    rows = row("slow", BenchVerdict.SLOWER, 0.2), row("fast", BenchVerdict.FASTER, -0.2)
    now, earlier = bench_tables(report(benchmarks=(bench(*rows), bench(*rows, head_sha=FIX))))
    assert (plain(now.alert), earlier.alert) == ("🔴 This PR makes 1 CPU benchmark slower: slow", ())
