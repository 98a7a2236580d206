import pytest

from drci.model.failure import Kind
from drci.model.report import Category
from drci.render.advice import details, rebase_advice, where
from drci.render.causes import sections
from drci.render.words import plain
from tests.render.builders import FIX, failure, finding, report, verdict


def said(*verdicts):
    return " ".join(plain(line, links=False) for line in details(sections(report(*verdicts))[0].entries[0], 10))


@pytest.mark.parametrize(
    ("fixes", "expected"),
    [
        ((FIX, FIX), "Rebase onto stable, once it has the fix, to avoid these failures."),
        (
            (FIX, None),
            "Rebase onto stable, once it has the fix, to avoid those that are fixed. The others will remain.",
        ),
        ((None, None), "Once main is fixed, rebase onto stable."),
    ],
)
def test_a_rebase_is_promised_only_for_what_is_fixed(fixes, expected):
    jobs = [verdict(n, finding(Category.BROKEN_TRUNK, failure(f"t{n}"), fixed_in=fix)) for n, fix in enumerate(fixes)]
    assert plain(rebase_advice(sections(report(*jobs))[0], "main", "stable")) == expected


def test_a_file_that_the_pr_leaves_alone_is_not_mentioned():
    assert said(verdict(1, finding(what=failure(file="a.py"), touches_file=False))) == "Not seen on trunk."


@pytest.mark.parametrize(
    ("names", "passed", "pending", "expected"),
    [
        (["lint"], 0, (), "lint"),
        (["test (3.11)", "test (3.12)"], 0, (), "test (3.11) and test (3.12)"),
        (["test (3.11)", "test (3.12)", "test (3.13)"], 0, (), "all 3 test jobs"),
        (["test (3.11)", "test (3.12)", "test (3.13)"], 0, ("test (3.14)",), "3 test jobs"),
        ([f"test (windows, 3.1{n})" for n in range(3)], 6, (), "3 test (windows, *) jobs"),
        (["cpu", "gpu", "docs"], 1, (), "3 jobs"),
    ],
)
def test_where_a_cause_struck(names, passed, pending, expected):
    one = finding(siblings_passed=passed, siblings_failed=len(names) - 1)
    [section] = sections(report(*(verdict(n, one, name=name) for n, name in enumerate(names)), pending=pending))
    assert plain(where(section.entries[0], link=False), links=False) == f"test_sum failed in {expected}."


@pytest.mark.parametrize(("kind", "verb"), [(Kind.BUILD, "ran"), (Kind.CRASH, "finished")])
def test_an_excused_job_says_what_it_hid(kind, verb):
    excused = finding(Category.FLAKY, failure(kind=kind))
    assert f"The job stopped before its tests {verb}" in said(verdict(1, excused, cut_short=True))
    assert said(verdict(1, excused), verdict(2, excused, cut_short=True)).endswith(f"tests {verb}: CI / test (2)")
    assert "stopped" not in said(verdict(1, excused))
