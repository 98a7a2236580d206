"""Tests that an excused failure kept from running, and tests that a PR adds."""

from dataclasses import replace

import pytest

from drci.model.ci import Changes, Step
from drci.model.evidence import Policy
from drci.model.failure import Kind
from drci.model.report import Basis, Category, Finding, Remedy, Verdict
from drci.render.words import plain
from drci.triage import assess
from drci.triage.case import Case
from drci.triage.untested import steps as steps_to_get_tested
from tests.triage.story import MINUTE, OUTAGE, START, Story, X, Y, failure, job, run

LINT = failure("unused", kind=Kind.LINT)
ENDED = START + 20 * MINUTE


def green(name, *tests, **reading):
    """A job that passed, and whose log was read."""
    return job(name, **{"tests": frozenset(tests), "test_steps": int(bool(tests))} | reading)


def skipped(name, at=ENDED):
    return replace(job(name, conclusion="skipped", at=at, minutes=0), reading=None)


def with_steps(made, **steps):
    return replace(made, steps=tuple(Step(number, *step) for number, step in enumerate(steps.items(), 1)))


def trunk(*commits):
    """Each commit is a function that makes its jobs."""
    story = Story("-" * len(commits))
    for commit, make in zip(story.commits, commits, strict=True):
        shift = commit.time - START
        jobs = [replace(j, started_at=j.started_at + shift, completed_at=j.completed_at + shift) for j in make()]
        story.runs[commit.sha] = (run(commit.sha, jobs, commit.time),)
    return story


def status_on_a_broken_trunk(before, broken):
    return trunk(before, before, broken, broken).report(*broken()).status


@pytest.mark.parametrize(("on_green", "status"), [("success", "pending"), ("skipped", "clear")])
def test_a_linter_that_stops_its_job_before_the_tests(on_green, status):
    def before():
        return [with_steps(green("ci", X.test), lint="success", test=on_green)]

    def broken():
        return [with_steps(job("ci", LINT), lint="failure", test="skipped")]

    assert status_on_a_broken_trunk(before, broken) == status


@pytest.mark.parametrize(("test_steps", "status"), [(1, "clear"), (2, "pending")])
def test_a_step_after_the_failed_tests_counts_only_if_it_runs_more(test_steps, status):
    def before():
        return [with_steps(green("ci", X.test, Y.test, test_steps=test_steps), unit="success", more="success")]

    def broken():
        return [with_steps(job("ci", X, test_steps=1), unit="failure", more="skipped")]

    assert status_on_a_broken_trunk(before, broken) == status


@pytest.mark.parametrize(
    ("on_green", "skipped_at", "status"),
    [
        (lambda: green("later (3.11)", Y.test), ENDED, "pending"),
        (lambda: job("later"), ENDED, "pending"),
        (lambda: green("later", Y.test), START, "clear"),
        (lambda: green("later", X.test, "tests/test_z.py::test_z"), ENDED, "pending"),
        (lambda: green("later", X.test), ENDED, "clear"),
        (lambda: green("later"), ENDED, "clear"),
        (lambda: skipped("later"), ENDED, "clear"),
    ],
    ids=["tests", "unread", "by its own if", "some of its tests ran", "all ran", "no tests", "the trunk skips it too"],
)
def test_a_job_that_needs_an_excused_one(on_green, skipped_at, status):
    def before():
        return [green("plan"), green("unit", X.test), on_green()]

    def broken():
        return [green("plan"), job("unit", X), skipped("later", skipped_at)]

    assert status_on_a_broken_trunk(before, broken) == status


def test_a_job_that_needs_an_unstable_one():
    story = trunk(*[lambda: [green("unit", X.test), green("later", Y.test)]] * 2)
    report = story.report(job("unit", X), skipped("later"), policy=Policy(unstable=("unit",)))
    assert (report.status, report.untested, report.skipped_jobs) == ("pending", ("CI / unit",), ("later",))


@pytest.mark.parametrize(
    ("lost", "others", "status"),
    [
        (lambda: green("Lint and docs", X.test), [Y.test], "pending"),
        (lambda: green("test (ubuntu-latest)"), [Y.test], "clear"),
        (lambda: green("lint"), [], "pending"),  # no log shows tests, so the tool may be a quiet one
        (lambda: job("lint", gap="the log has expired", log_gone=True), [Y.test], "pending"),
    ],
)
def test_a_lost_job_matters_by_its_log_and_not_by_its_name(lost, others, status):
    story = trunk(*[lambda: [lost(), green("other", *others)]] * 3)
    assert story.report(job(lost().name, OUTAGE), job("other")).status == status


def test_a_job_that_history_shows_to_be_a_linter_does_not_matter():
    assert Story({"one": ".L...", "two": "....."}, L=LINT).report(job("one", OUTAGE), job("two")).status == "clear"


def flaked(story, **options):
    return story.evidence(job("test", Y), job("test", attempt=2, minutes=9), **options)


@pytest.mark.parametrize(
    ("on_trunk", "files", "is_new"),
    [
        ([X.test], [Y.file], True),
        ([X.test], ["src/y.py"], False),
        ([X.test, Y.test], [Y.file], False),
        ([Y.file], [Y.file], False),
        ([], [Y.file], False),
    ],
    ids=["added", "in a file that the PR leaves alone", "old", "the log names only files", "the log names nothing"],
)
def test_a_flaky_test_blocks_if_the_pr_adds_it(on_trunk, files, is_new):
    report = assess(flaked(trunk(*[lambda: [green("test", *on_trunk)]] * 3), files=tuple(files))).report
    assert (report.status, report.new_flakes) == (("blocked", (Y.test,)) if is_new else ("clear", ()))


def test_a_flaky_test_in_a_new_file_needs_no_log():
    story = Story("...")
    changes = Changes(story.commits[0], files=(Y.file,), added=(Y.file,))
    assert assess(flaked(story, changes=changes)).report.new_flakes == (Y.test,)


@pytest.mark.parametrize(
    ("remedies", "step"),
    [
        ([None], "Wait until main is fixed"),
        ([Remedy.REBASE], "Rebase onto the latest main"),
        ([Remedy.RERUN], "Rerun"),
        ([Remedy.RERUN, Remedy.REBASE], "Rebase onto the latest main"),
        ([Remedy.REBASE, None], "Wait until main is fixed"),
    ],
)
def test_only_a_break_that_lasts_is_waited_for(remedies, step):
    findings = tuple(Finding(X, Category.BROKEN_TRUNK, Basis.ON_TRUNK, (), remedy=remedy) for remedy in remedies)
    stopped = Verdict(job("ci", X), findings, cut_short=True)
    [said] = steps_to_get_tested(Case(Story("--").evidence(stopped.job)), [stopped], [stopped])
    assert plain(said, links=False).startswith(step)
