import pytest

from drci.model.failure import Kind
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


def entries(*failures, category=Category.NEW):
    return sections(report(verdict(1, *(finding(category, what) for what in failures))))[0].entries


MISSING = "ModuleNotFoundError: No module named 'app.wrap'"
ONE_CAUSE = {
    "parameters": [failure("t.py::test_a[1]", "assert 1 == 2"), failure("t.py::test_a[2]", "assert 'x' in ''")],
    "subtests": [failure("x.example/p.TestA/one", "got 1, want 2"), failure("x.example/p.TestA/two", "got 3, want 4")],
    "numbers": [failure("a", "OSError: port 81 is in use"), failure("b", "OSError: port 4000 is in use")],
    "root exception": [
        failure("a", MISSING),
        failure("b", """assert not ModuleNotFoundError("No module named 'app.wrap'")"""),
        failure("c", f"RuntimeError: no start Caused by: {MISSING}"),
        failure(
            "d",
            "assert 1 == 0",
            excerpt="""E   assert 1 == 0\nE    + where 1 = <R ModuleNotFoundError("No module named 'app.wrap'")>""",
        ),
    ],
    "a name": [
        failure("a", "KeyError: 'max_size'"),
        failure("b", "AttributeError: 'Box' object has no attribute 'max_size'"),
    ],
    "one linter": [
        failure(None, f"{file}:1: {rule}", kind=Kind.LINT) for file, rule in (("a.py", "F401"), ("b.py", "E501"))
    ],
}
TWO_CAUSES = {
    "assertions": [failure("a", "assert 1 == 2"), failure("b", "assert 3 == 4")],
    "keys": [failure("a", "KeyError: 'width'"), failure("b", "KeyError: 'height'")],
    "types": [failure(name, f"AttributeError: 'NoneType' object has no attribute '{name}'") for name in "ab"],
    "packages": [failure("x.example/p/one.TestA", "got 1"), failure("x.example/p/two.TestA", "got 2")],
    "a neighbour's error": [
        failure("a", MISSING),
        failure("b", "assert 1 == 0", excerpt=f"E   assert 1 == 0\n____ test_a ____\nE   {MISSING}"),
    ],
    "a test with two errors": [
        *(failure(test, "KeyError: 'width'") for test in ("t[1]", "u")),
        *(failure(test, "OSError: disk is full") for test in ("t[2]", "v")),
    ],
}


@pytest.mark.parametrize("name", ONE_CAUSE)
def test_failures_with_one_root_share_an_entry(name):
    assert [entry.failures for entry in entries(*ONE_CAUSE[name])] == [len(ONE_CAUSE[name])]


@pytest.mark.parametrize("name", TWO_CAUSES)
def test_unrelated_failures_stay_apart(name):
    assert len(entries(*TWO_CAUSES[name])) == 2


def test_a_wide_error_leads_and_takes_in_its_side_effects_but_no_other_bug():
    side_effects = [failure(f"s{n}", f"assert 'usage {n}' in ''") for n in range(40)]
    wide, other = entries(
        *side_effects, failure("k", "KeyError: 'currency'"), *(failure(f"m{n}", MISSING) for n in range(12))
    )
    assert (wide.error, len(wide.tests), wide.alike, len(wide.other_errors)) == (MISSING, 52, 12, 40)
    assert other.tests == ("k",)


@pytest.mark.parametrize(("category", "count"), [(Category.FLAKY, 1), (Category.UNCLASSIFIED, 1), (Category.NEW, 30)])
def test_a_jobs_dozens_of_errors_fold_unless_each_must_be_fixed(category, count):
    assert len(entries(*(failure(f"t{n}", f"KeyError: 'k{n}'") for n in range(30)), category=category)) == count


def test_breaks_that_end_apart_stay_apart():
    breaks = (
        finding(Category.BROKEN_TRUNK, failure(test, MISSING), fixed_in=fix) for test, fix in (("a", FIX), ("b", None))
    )
    assert len(sections(report(verdict(1, *breaks)))[0].entries) == 2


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
