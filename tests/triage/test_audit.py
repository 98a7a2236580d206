from dataclasses import replace
from datetime import timedelta

import pytest

from drci.history.evidence import with_history
from drci.history.outline import outline, outline_before
from drci.model.ci import Issue
from drci.model.evidence import Issues
from drci.model.failure import Kind
from drci.triage import assess
from drci.triage.audit import bands, review
from drci.triage.hindsight import Proof
from drci.triage.rewind import last_shown, rewound, runs_at
from drci.triage.timeline import Timeline
from tests.triage.story import HEAD, HOUR, MINUTE, START, Story, X, Y, failure, job, pull, run, sha

LINT = failure("style", "E501", Kind.LINT)


def merged(story, place, *failures, **more):
    """Today's evidence on a PR that ran on the commit before `place`, and became that one."""
    landed = pull(open=False, merged_at=START + place * HOUR, merge_commit=sha(place), labels=("later",))
    return story.evidence(job("test", *failures), on=place - 1, pull=landed, **more)


def as_it_stood(story, today):
    store, pull = story.last_store, today.pull
    then = outline_before(store, outline(store, "main", START), pull.merge_commit, pull.merged_at)
    return with_history(store, replace(rewound(today, HEAD, pull.merged_at), history=then))


def reviewed(marks, *failures, titles=None, later_pushes=(), reruns=()):
    """In the marks, `|` stands before the PR's merge."""
    story = Story(marks.replace("|", ""), titles)
    for place, failures_then in enumerate(later_pushes):
        head, at = f"{place + 1:040x}", START + (marks.index("|") - 0.05 + place / 100) * HOUR
        story.earlier_pushes[head] = 7
        story.reruns.append(run(head, [job("test", *failures_then, at=at, minutes=1)], at, "pull_request"))
    today = merged(story, marks.index("|"), *failures or [X])
    [found], _ = review(today, assess(as_it_stood(story, today)).report.verdicts, HEAD, reruns)
    return found


@pytest.mark.parametrize(
    ("marks", "claim", "outcome", "proof"),
    [
        ("...|XX", "blamed", "right", Proof.BROKE),
        ("...|cXX", "blamed", "right", Proof.BROKE),
        ("...|..", "blamed", "wrong", Proof.STAYED_CLEAN),
        (".X.X..|XXX", "excused", "wrong", Proof.BROKE),
        (".X.X..|..X.", "excused", "right", Proof.FLAKED),
        (".X.X..|X.", "excused", "right", Proof.FLAKED),
        ("...|--XX", "blamed", "right", Proof.BROKE),
        (".X.X..|--XXXX", "excused", "unjudged", Proof.MANY_SUSPECTS),
        (".XX|XX", "excused", "right", Proof.HAD_IT),
        ("...|X", "blamed", "unjudged", Proof.UNSURE),
        ("...|.X.", "blamed", "unjudged", Proof.UNSURE),
        ("...|c-r", "blamed", "unjudged", Proof.NOT_RUN),
        ("...|?.", "blamed", "unjudged", Proof.UNREAD),
        ("---|XX", None, "unjudged", Proof.NO_BASELINE),
        ("..?|XX", None, "unjudged", Proof.NO_VERDICT),
    ],
)
def test_what_trunk_proves(marks, claim, outcome, proof):
    found = reviewed(marks)
    assert (found.claim, found.outcome, found.proof) == (claim, outcome, proof)


def test_a_pass_after_a_revert_proves_nothing():
    assert reviewed("...|c.", titles={4: 'Revert "Change 3"'}).proof is Proof.MAYBE_MENDED


def test_a_clean_trunk_does_not_clear_a_pr_of_a_lint_error():
    assert reviewed("...|..", LINT).proof is Proof.MAYBE_MENDED


@pytest.mark.parametrize(
    ("struck", "later_pushes", "proof"),
    [
        (LINT, [()], Proof.MENDED),
        (X, [(X,), ()], Proof.MENDED),
        (X, [()], Proof.GONE_WITH_A_PUSH),
        (X, [(X,)], Proof.STAYED_CLEAN),
    ],
)
def test_what_later_pushes_prove(struck, later_pushes, proof):
    assert reviewed("...|..", struck, later_pushes=later_pushes).proof is proof


@pytest.mark.parametrize(("again", "proof"), [((), Proof.PASSED_ON_RERUN), ((X,), Proof.NOT_RUN)])
def test_what_a_rerun_proves(again, proof):
    rerun = replace(job("test", *again, at=START + 9 * HOUR), workflow="ci.yml")
    assert reviewed("...|--", reruns=[rerun]).proof is proof


def test_a_failed_job_is_judged_just_before_it_is_replaced():
    rerun_at, end = START + HOUR, START + 3 * HOUR
    first = [job("a", X), job("b", X), job("c", X), job("d", X, minutes=200)]
    second = [job("a", at=rerun_at, attempt=2), job("b", X, at=rerun_at + MINUTE, attempt=2)]
    shown = {(name, began): last for (name, began, *_), last in last_shown([run(HEAD, first + second)], end).items()}
    before_the_rerun = rerun_at - timedelta(seconds=1)
    assert shown == {
        ("a", START): before_the_rerun,
        ("b", START): before_the_rerun,
        ("c", START): end,
        ("b", rerun_at + MINUTE): end,
    }


def test_one_own_failure_makes_the_blame_right():
    found = reviewed("...|YY", X, Y)
    assert (found.outcome, found.finding.failure) == ("right", Y)


def test_nothing_later_is_left():
    story = Story("...XX")
    earlier = story.add_merged(job("test", X), hour=0)
    story.add_merged(job("test", X), hour=2.5)
    story.runs[sha(1)] += (run(sha(1), [job("test", X, at=START + 4 * HOUR)], START + 4 * HOUR, "schedule"),)
    story.reruns.append(run("e" * 40, [job("test", X), job("test", at=START + 4 * HOUR, attempt=2)]))
    story.reruns[0] = replace(story.reruns[0], updated_at=START + 5 * HOUR)
    issues = Issues(unstable=(Issue(1, "UNSTABLE CI / test", ""),))
    then = as_it_stood(story, merged(story, 3, X, issues=issues, external=(job("scan", X, at=START + 4 * HOUR),)))
    assert [commit.sha for commit in then.history.commits] == [sha(0), sha(1), sha(2)]
    timeline = Timeline(then.history)
    assert ([each.sha for each in timeline.sightings[X.signature]], timeline.passed_later) == ([earlier], {})
    assert [each.head_sha for each in then.history.merged] == [earlier]
    assert (then.external, then.issues, then.pull) == ((), Issues(), pull())


def test_the_bands_hold_the_chances_against_what_the_trunk_showed():
    reviews = [reviewed(marks) for marks in ("...|XX", "...|..", "...|X", ".X.X..|..X.", ".XX|XX")]
    flaky, doubtful, new = bands(reviews)
    assert [(band.jobs, band.judged, band.own) for band in (flaky, doubtful, new)] == [(1, 1, 0), (0, 0, 0), (3, 2, 1)]
    assert new.expected == pytest.approx(reviews[0].verdict.own_chance * 2)


def test_commits_that_a_queue_or_a_rebase_made_before_the_merge_are_later():
    story = Story(".....")
    story.commits[3] = replace(story.commits[3], time=story.commits[2].time)
    assert [commit.sha for commit in as_it_stood(story, merged(story, 3, X)).history.commits] == [sha(0), sha(1)]


@pytest.mark.parametrize(
    ("minute", "attempt", "conclusion", "jobs"),
    [
        (10, 1, None, [("lint", None, ()), ("test", None, ())]),
        (30, 1, "failure", [("lint", "failure", (Y,)), ("test", "failure", (X,))]),
        (70, 2, None, [("lint", "failure", (Y,)), ("test", "failure", (X,)), ("test", None, ())]),
        (85, 2, "failure", [("lint", "failure", (Y,)), ("test", "failure", (X,)), ("test", "success", ())]),
    ],
)
def test_a_run_as_it_stood(minute, attempt, conclusion, jobs):
    original, copy = replace(job("lint", Y), reading=None), job("lint", Y, attempt=2)
    today = run(HEAD, [original, job("test", X), copy, job("test", at=START + HOUR, attempt=2)])
    [then] = runs_at([replace(today, updated_at=START + 2 * HOUR)], START + minute * MINUTE)
    assert (then.attempt, then.conclusion) == (attempt, conclusion)
    assert [(each.name, each.conclusion, each.failures) for each in then.executions] == jobs


def test_a_run_that_ended_later_has_no_result_until_its_jobs_are_listed():
    today = replace(run(HEAD, [job("test")]), jobs=None, updated_at=START + HOUR)
    [then] = runs_at([today], START + MINUTE)
    assert (then.conclusion, then.jobs) == (None, None)
