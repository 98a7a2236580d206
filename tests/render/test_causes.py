import pytest

from drci.model.report import Category
from drci.render.causes import FAILURE_LIMIT, abridged, sections
from tests.render.builders import FIX, failure, finding, report, verdict


def ids(verdicts):
    return sorted(each.job.id for each in verdicts)


def test_one_cause_in_eleven_jobs_is_one_entry():
    jobs = [verdict(n, finding(what=failure(message=f"port {n} in use", signature="port"))) for n in range(11)]
    (section,) = sections(report(*jobs))
    (entry,) = section.entries
    assert section.jobs == len(entry.verdicts) == 11


def test_failures_without_a_signature_group_by_headline():
    jobs = [verdict(n, finding(what=failure(None, text, signature=None))) for n, text in enumerate("abb")]
    assert [ids(entry.verdicts) for entry in sections(report(*jobs))[0].entries] == [[1, 2], [0]]


def test_tests_share_an_entry_only_with_one_message_in_the_same_jobs():
    a, b, c, d = (finding(what=failure(test, message)) for test, message in ("ax", "bx", "cx", "dy"))
    (section,) = sections(report(verdict(1, a, b, c, d), verdict(2, a, b)))
    found = [(entry.finding.failure.test, entry.other_tests) for entry in section.entries]
    assert found == [("a", ("b",)), ("c", ()), ("d", ())]


def test_one_job_with_many_failures_does_not_crowd_out_another():
    many = verdict(1, *(finding(what=failure(f"t{n}", f"m{n}")) for n in range(9)))
    assert ids(sections(report(many, verdict(2)))[0].entries[1].verdicts) == [2]


def test_echoes_fold_under_the_start_of_their_chain():
    sibling = verdict(2, finding(Category.CANCELLED), echo_of=1, blocking=False)
    (section,) = sections(report(verdict(1), sibling, verdict(3, echo_of=2)))
    assert ids(section.entries[0].echoes) == [2, 3]
    assert section.jobs == 2


def test_an_echo_that_blocks_is_not_hidden_under_an_excuse():
    found = sections(report(verdict(1, finding(Category.FLAKY)), verdict(2, finding(Category.CANCELLED), echo_of=1)))
    assert [section.category for section in found] == [Category.CANCELLED, Category.FLAKY]


def test_echoes_that_lead_nowhere_are_still_shown():
    (section,) = sections(report(verdict(1, echo_of=2), verdict(2, echo_of=1), verdict(3, echo_of=404)))
    assert ids(section.entries[0].verdicts) == [1, 2, 3]


def test_a_break_that_lasts_in_any_job_speaks_for_the_entry():
    jobs = verdict(1, finding(Category.BROKEN_TRUNK, fixed_in=FIX)), verdict(2, finding(Category.BROKEN_TRUNK))
    assert sections(report(*jobs))[0].entries[0].finding.fixed_in is None


@pytest.mark.parametrize(
    ("sizes", "kept"),
    [
        ([FAILURE_LIMIT - 1, 1], [FAILURE_LIMIT - 1, 1]),
        ([FAILURE_LIMIT, 3], [FAILURE_LIMIT - 3, 3]),
        ([1000] * 500, [20] * 500),
        ([2] * (FAILURE_LIMIT + 1), [1] * (FAILURE_LIMIT + 1)),
    ],
)
def test_only_the_longest_lists_of_failures_are_abridged(sizes, kept):
    one = finding()
    short = abridged(report(*(verdict(job_id, *[one] * size) for job_id, size in enumerate(sizes))))
    assert [len(each.findings) for each in short.verdicts] == kept
    assert len(short.warnings) == (sizes != kept)
