"""The unit is a failure, not a job; and every verdict gives its evidence."""

from drci.model.failure import Kind
from drci.model.report import Span
from tests.triage.story import OUTAGE, Story, X, Y, failure, job, sha


def test_a_failure_that_trunk_lacks_is_new():
    report = Story("....").report(job("test", X))
    assert (report.verdicts[0].category, report.status) == ("new", "blocked")


def test_a_red_job_with_another_failure_is_new_and_led_by_it():
    verdict = Story("XXXX").verdict(X, Y)
    assert [(each.failure, each.category) for each in verdict.findings] == [(Y, "new"), (X, "broken_trunk")]


def test_the_same_test_with_another_error_is_new():
    assert Story("XXXX").category(failure("x", "KeyError")) == "new"


def test_broken_trunk_comes_before_flaky():
    assert Story("XXXX").category(OUTAGE, X) == "broken_trunk"


def test_every_verdict_links_its_evidence():
    for marks in ("......", "XXXXXX", ".X.X.."):
        finding = Story(marks).verdict(X).decisive
        reason = sum(finding.evidence, finding.reason)
        assert any(isinstance(part, Span) and "/job/" in (part.url or "") for part in reason)


def test_a_new_failure_tells_of_its_file_and_its_siblings():
    story = Story({"test (3.1)": "..", "test (3.2)": "..", "test (3.3)": "..", "lint": ".."})
    jobs = job("test (3.1)", X), job("test (3.2)", X), job("test (3.3)"), job("lint")
    finding = story.report(*jobs, files=("pkg/tests/test_x.py",)).verdicts[0].decisive
    assert (finding.touches_file, finding.siblings_failed, finding.siblings_passed) == (True, 1, 1)
    assert finding.tested == sha(1)


def test_a_file_of_a_similar_name_is_not_touched():
    assert Story("..").verdict(X, files=("tests/my_test_x.py",)).decisive.touches_file is False


def test_a_lint_error_that_trunk_had_twice_is_no_flake():
    lint = failure("flake8", "F401", Kind.LINT)
    assert Story(".L...L..L..L..", L=lint).category(lint) == "new"
