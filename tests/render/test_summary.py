import pytest

from drci.model.bench import BenchVerdict
from drci.model.report import Category, Status
from drci.render.summary import headline, notices
from drci.render.words import plain
from tests.render.builders import bench, failure, finding, report, row, run, verdict, verdicts

NEW, UNCLASSIFIED, CANCELLED, BROKEN_TRUNK, FLAKY, UNSTABLE = Category
FAIL_FAST = verdict(9, finding(CANCELLED), echo_of=1, blocking=False)
UNTESTED = "Not Fully Tested (1 Unrelated Failure)"

HEADLINES = {
    "✅ No Failures": report(),
    "⏳ No CI Has Run": report(passed=0, status=Status.PENDING),
    "❌ 1 New Failure": report(*verdicts(*[NEW] * 9)),
    "❌ 2 New Failures": report(verdict(1, finding(), finding(what=failure("test_io", "KeyError: 'a'")))),
    "⚠️ Not This PR's Failures, but a Required Check Must Pass (1 Unrelated Failure)": report(
        verdict(1, finding(FLAKY), required=True)
    ),
    "⚠️ Merge Conflict": report(conflicts=True),
    "⚠️ 1 Slower Benchmark": report(benchmarks=(bench(row("test_a", BenchVerdict.SLOWER, 0.2)),)),
    "⏳ Latest Push Not Triaged Yet": report(superseded=True),
    "❌ 1 New Failure, 2 Unrelated Failures": report(*verdicts(NEW, FLAKY, BROKEN_TRUNK), untested=("a",)),
    "✅ You can merge normally! (3 Unrelated Failures)": report(*verdicts(FLAKY, BROKEN_TRUNK, UNSTABLE)),
    "✅ You can merge normally! (1 Unrelated Failure)": report(*verdicts(FLAKY), FAIL_FAST),
    "❌ 1 Unclassified Failure, 1 Cancelled Job": report(*verdicts(UNCLASSIFIED, CANCELLED)),
    "⏳ No Failures, 2 Pending Jobs": report(pending=("a", "b")),
    "⏳ 1 Pending Job, 1 Unrelated Failure": report(*verdicts(FLAKY), pending=("a",)),
    "⏳ 1 Workflow Awaiting Approval": report(passed=0, awaiting_approval=(run(),)),
    "❌ 1 Workflow Not Started": report(not_started=(run(),)),
    f"⏳ {UNTESTED}": report(*verdicts(FLAKY), untested=("a",), status=Status.PENDING),
    f"❌ {UNTESTED}": report(*verdicts(FLAKY), untested=("a",), status=Status.BLOCKED),
    "❌ Blocked (1 Unrelated Failure)": report(*verdicts(FLAKY), status=Status.BLOCKED),
    "⏳ Waiting for CI": report(status=Status.PENDING),
}


@pytest.mark.parametrize("expected", HEADLINES)
def test_headline(expected):
    assert headline(HEADLINES[expected]) == expected


def test_notices_say_what_they_leave_out():
    found = notices(report(pending=tuple("cab"), warnings=("One.", "Two.", "Three.")), 2)
    assert [*map(plain, found)] == ["⏳ Still to finish: a, b and 1 more", "⚠️ One.", "⚠️ Two.", "⚠️ And 1 more warning."]


def test_what_a_pr_does_to_failing_tests_is_said_first():
    changed = report(fixes=(failure("test_a"),), silences=(failure("test_b"),), silences_own=(failure("test_c"),))
    assert [*map(plain, notices(changed, 5))] == [
        "⚠️ This PR skips (or deletes) a failing test on main: test_b",
        "⚠️ This PR skips (or deletes) a failing test of an earlier push: test_c",
        "🎉 This PR fixes main: test_a",
    ]
    assert headline(changed) == "✅ No Failures"
