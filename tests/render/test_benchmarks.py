from drci.model.bench import BenchRow, BenchState, BenchVerdict, Comparison, Problem
from drci.render.benchmarks import bench_tables
from drci.render.comparison import as_text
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


def untimed(name, problem, note):
    return BenchRow(name, BenchVerdict.INCONCLUSIVE, problem=problem, note=note)


def test_what_fails_on_both_sides_or_was_left_out_is_summed_up_and_blames_nobody():
    rows = [untimed(f"gym.py::step[{n}]", Problem.CRASHED, "on both sides: No module named 'gym'") for n in range(90)]
    rows += [untimed("io.py::save", Problem.LEFT_OUT, "runs none of the changed code"), row("io.py::load")]
    (table,) = bench_tables(report(benchmarks=(bench(*rows),)))
    assert (table.totals, table.alert) == ("Total: 92. Improved: 0. Worsened: 0. Not timed: 91.", ())
    assert [line.name for line in table.changed + table.quiet] == ["load"]
    assert [(group.title, *map(plain, group.reasons)) for group in table.untimed] == [
        ("Failing on the base too, so not because of this change: 90", "No module named 'gym': gym.py::*"),
        ("Left out: 1", "runs none of the changed code: save"),
    ]
    assert len(as_text(Comparison(tuple(rows))).splitlines()) == 10
