from dataclasses import replace

import pytest

from drci.model.failure import Checkout, Kind
from drci.model.trunk import Origin
from tests.triage.story import HOUR, START, Story, X, failure, job, pull, run, sha

NUMPY = failure("x", "module 'numpy' has no attribute 'float_'")


def places(found):
    return [int(each.commit.sha[:7], 16) for each in found.suspects]


def on_pull(story, number, *, on, hour, author=None, what=X, **facts):
    head, at = f"{number:040}", START + hour * HOUR
    story.open_pulls.append(replace(pull(number, head=head), author=author or f"author{number}", **facts))
    story.runs[head] = (run(head, [job("test", what, at=at, checkout=Checkout(head, sha(on)))], at, "pull_request"),)


def installing(story, place, *failures, **packages):
    at = START + place * HOUR
    story.runs[sha(place)] = (run(sha(place), [job("test", *failures, at=at, packages=(*packages.items(),))], at),)


@pytest.mark.parametrize(
    ("marks", "origin", "suspects"),
    [
        ("..XX", Origin.ONE_COMMIT, [2]),
        (".cXX", Origin.SEVERAL_COMMITS, [1, 2]),
        (".-!XX", Origin.SEVERAL_COMMITS, [1, 2, 3]),
        (".BBXX", Origin.SEVERAL_COMMITS, [1, 2, 3]),
        (".OOXX", Origin.SEVERAL_COMMITS, [1, 2, 3]),
        (".YYXX", Origin.ONE_COMMIT, [3]),
        ("...X", Origin.SEEN_ONCE, [3]),
        ("-XX", Origin.BEFORE_HISTORY, [0, 1]),
    ],
)
def test_one_culprit_is_named_only_where_the_evidence_leaves_one(studied, marks, origin, suspects):
    story = Story(marks, B=failure("compile", kind=Kind.BUILD), O=failure("x", "another error"))
    [found] = [each for each in studied(story).breaks if X in each.failures]
    assert (found.origin, places(found), bool(found.culprit)) == (origin, suspects, origin is Origin.ONE_COMMIT)


def test_a_suspect_has_its_pull_and_that_pulls_author(studied):
    story = Story(".cXX")
    story.merged.append(pull(55, open=False, merged_at=START + HOUR, merge_commit=sha(1)))
    [found] = studied(story).breaks
    assert [(each.pull, each.author, each.merged) for each in found.suspects] == [
        (55, "contributor", True),
        (102, "", False),
    ]


def test_errors_with_other_suspects_are_other_breaks(studied):
    breaks = studied(Story({"a": "..XX", "b": ".cYY"})).breaks
    assert sorted(map(places, breaks)) == [[1, 2], [2]]


def test_a_commit_that_passed_and_later_failed_did_not_begin_the_break(studied):
    story, at = Story("...XX"), START + 2.5 * HOUR
    story.runs[sha(2)] += (run(sha(2), [job("test", X, at=at)], at, "schedule"),)
    [found] = studied(story).breaks
    assert (found.origin, found.suspects) == (Origin.OUTSIDE, ())


@pytest.mark.parametrize(
    ("authors", "origin"),
    [(["ann", "bob"], Origin.OUTSIDE), (["ann", "ann"], Origin.COMMIT_OR_OUTSIDE), (["culprit"], Origin.ONE_COMMIT)],
)
def test_other_peoples_pulls_that_fail_without_the_commit_clear_it(studied, authors, origin):
    story = Story("...XX")
    story.commits[3] = replace(story.commits[3], author="culprit")
    for number, author in enumerate(authors, 1):
        on_pull(story, number, on=2, hour=2.7, author=author)
    [found] = studied(story).breaks
    assert found.origin is origin


@pytest.mark.parametrize(
    ("what", "files", "now", "origin"),
    [
        (NUMPY, "gears.py", {"numpy": "2.0"}, Origin.OUTSIDE),
        (X, "README.md", {"numpy": "2.0"}, Origin.OUTSIDE),
        (X, "gears.py", {"numpy": "2.0"}, Origin.COMMIT_OR_OUTSIDE),
        (X, "README.md", {"numpy": "1.26"}, Origin.COMMIT_OR_OUTSIDE),
        (NUMPY, "tests/test_x.py", {"numpy": "2.0"}, Origin.COMMIT_OR_OUTSIDE),
        (NUMPY, "requirements.txt", {"numpy": "2.0"}, Origin.ONE_COMMIT),
        (NUMPY, "gears.py", {"numpy": "1.26", "widgets": "0.2"}, Origin.ONE_COMMIT),
    ],
)
def test_a_dependencys_release_is_not_laid_on_a_commit(studied, what, files, now, origin):
    story = Story("..XX", X=what)
    installing(story, 1, numpy="1.26", widgets="0.1")
    installing(story, 2, what, **now)
    story.files[sha(2)] = (files,)
    [found] = studied(story).breaks
    assert found.origin is origin


def test_no_one_is_named_before_the_last_green_log_is_read(studied):
    story = Story("..XX")
    installing(story, 2, X, numpy="2.0")
    [found] = studied(story, green_logs=False).breaks
    assert (found.culprit, [(need.sha, need.green) for need in found.unread]) == (None, [(sha(1), True)])


@pytest.mark.parametrize(("marks", "fixed_in"), [(".XXBB", None), (".XXOO", None), (".XXcc", None), (".XXBB.", sha(5))])
def test_a_test_is_fixed_only_once_it_has_run_and_passed(studied, marks, fixed_in):
    story = Story(marks, B=failure("compile", kind=Kind.BUILD), O=failure("x", "another error"))
    [found] = [each for each in studied(story).breaks if X in each.failures]
    assert (found.fixed_in and found.fixed_in.sha) == fixed_in


def test_a_break_lists_the_open_pulls_that_were_tested_on_it(studied):
    story = Story("..XX..")
    on_pull(story, 1, on=2, hour=2.5)
    on_pull(story, 2, on=3, hour=3.5)
    on_pull(story, 3, on=3, hour=3.5, open=False)
    on_pull(story, 4, on=5, hour=5.5)  # it brings the bug back
    [found] = studied(story).breaks
    assert found.pulls == (2, 1)
