"""Over generated histories, the stored account equals one worked out afresh, and no two views of it disagree."""

from dataclasses import replace
from random import Random

import pytest

from drci.history.account import pasts_of, summaries_of
from drci.history.evidence import with_history
from drci.history.outline import outline
from drci.history.subjects import by_commit, history_of
from drci.history.trunk import rows, trunk_of
from drci.model.ci import Changes, Step
from drci.model.evidence import Evidence
from drci.model.failure import Checkout, Kind
from drci.model.history import identity
from drci.model.subjects import Outcome
from drci.model.trunk import CellResult
from drci.store import RepoStore
from drci.store.tables import dump
from drci.triage import assess
from drci.triage.case import Case
from tests.history.logged import LoggedStory
from tests.triage.story import HOUR, IDS, MINUTE, REPO, START, X, Y, failure, job, pull, run, sha, subject_of

SEEDS = range(30)
MEANINGS = {"O": failure("x", "another error"), "B": failure("compile", kind=Kind.BUILD)}
FAILURES = (X, Y, *MEANINGS.values())
KEYS = [identity(one) for one in FAILURES]


def generated(seed):
    """Jobs that break, flake, skip the test, skip its step, are left out and are renamed; with PRs and reruns."""
    dice = Random(seed)
    length = dice.randint(8, 22)

    def marks():
        stretches = (dice.choice("pppp..XXXYOBsaac-?!") * dice.choice((1, 1, 1, 2, 3)) for _ in range(length))
        return "".join(stretches)[:length]

    jobs, renamed_at = {"test (3.9)": marks(), "other": marks()}, dice.randint(3, 2 * length)
    jobs["test (3.10)"] = ("-" * renamed_at + marks())[:length]
    jobs["test (3.9)"] = jobs["test (3.9)"][:renamed_at].ljust(length, "-")
    story = LoggedStory(jobs, **MEANINGS)
    for commit in story.commits:
        story.runs[commit.sha] = tuple(_varied(one, dice) for one in story.runs[commit.sha])
    for number in range(1, 5):
        head, place = f"{number:040}", dice.randrange(length)
        at, what = START + place * HOUR + (30 + number) * MINUTE, dice.choice((X, X, Y))
        attempts = [job("other", what, at=at, checkout=Checkout(head, sha(place)))]
        attempts += [job("other", at=at + 25 * MINUTE, attempt=2)] if dice.random() < 0.2 else []
        story.runs[head] = (run(head, attempts, at, "pull_request"),)
        merged = {"open": False, "merged_at": at + HOUR} if dice.random() < 0.3 else {}
        story.open_pulls.append(replace(pull(number, f"Proposal {number}", head, **merged), author=f"author{number}"))
    return story


def _varied(one, dice):
    if one.conclusion == "success" and dice.random() < 0.3:
        return replace(one, jobs=None)

    def step(job):
        is_skipped = job.passed and job.reading is None and dice.random() < 0.3
        return Step(1, "Test", "skipped" if is_skipped else job.conclusion)

    return replace(one, jobs=tuple(replace(job, steps=(step(job),)) for job in one.jobs))


def account(store):
    history = outline(store, "main", START)
    return pasts_of(store, history, KEYS), [dump(summary) for summary in summaries_of(store, "main")]


def stored_piecemeal(story, database, dice):
    """Commits, runs, listings, files and merges arrive in any order, and the account is read in between."""
    store = RepoStore(database, replace(REPO, id=next(IDS)))
    store.register()
    tips = iter([*sorted(dice.sample(range(len(story.commits) - 1), 3)), len(story.commits) - 1])

    def push():
        store.save_commits(story.commits[: (tip := next(tips)) + 1])
        store.save_tip("main", sha(tip))

    writes = [(push,)] * 4
    writes += [(store.import_runs, [one]) for runs in story.runs.values() for one in runs]
    writes += [(store.save_runs, [], [commit], START) for commit in story.runs]
    writes += [(store.save_pulls, [one]) for one in story.open_pulls]
    files = [(store.save_files, {commit: files}) for commit, files in story.files.items()]  # only of stored commits
    for write, *values in (*dice.sample(writes, len(writes)), *dice.sample(files, len(files))):
        write(*values)
        if dice.random() < 0.25:
            summaries_of(store, "main")
    return store


@pytest.mark.parametrize("seed", SEEDS)
def test_the_stored_account_is_the_same_in_whatever_order_runs_arrive(seed):
    story = generated(seed)
    afresh = story.store()
    assert account(stored_piecemeal(story, afresh.database, Random(seed))) == account(afresh)
    looking_back = replace(outline(afresh, "main", START), until=START + 999 * HOUR)
    assert pasts_of(afresh, looking_back, KEYS) == account(afresh)[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_two_views_disagree(seed):
    story = generated(seed)
    store = story.store()
    history = outline(store, "main", START)
    trunk = trunk_of(store, history)
    grid = {row.commit.sha: row for row in rows(store, trunk, trunk.places)}
    for page in filter(None, (history_of(store, trunk, subject_of(one)) for one in FAILURES)):
        keys = {identity(error.failure) for error in page.errors}
        assert list(page.breaks) == [broken for broken in trunk.breaks if any(map(broken.has, keys))]
        assert list(page.flakes) == [flake for flake in trunk.flakes if identity(flake.failure) in keys]
        struck = {execution.id for flake in page.flakes for execution in flake.executions}
        for commit in by_commit(store, page, slice(None), page.jobs):
            row = grid[commit.commit.sha]
            for key, result in commit.jobs.items():
                assert (result.outcome is Outcome.FLAKY) == (bool(result.sightings) and result.execution.id in struck)
                if result.outcome is Outcome.BROKEN:
                    assert row.cells[key].result is CellResult.FAILED and not row.good
                if result.outcome is Outcome.PASSED and page.subject.test:
                    assert result.execution.listed
    for proposal in (one for one in story.open_pulls if one.open):
        runs, changes = store.runs([proposal.head_sha])[proposal.head_sha], Changes(story.commits[0])
        evidence = with_history(store, Evidence(REPO, proposal, history, START + 99 * HOUR, changes, runs))
        report = assess(evidence).report
        for finding in (finding for verdict in report.verdicts for finding in verdict.findings):
            if finding.broken_since:
                broken = trunk.break_at(identity(finding.failure), int(finding.broken_since[:7], 16))
                ended_in = broken.ended_in and broken.ended_in.sha
                assert (finding.fixed_in or finding.silenced_in) == ended_in
                assert finding.fixed_in == (broken.fixed_in and broken.fixed_in.sha)
            of_test = (flake for flake in trunk.flakes if flake.failure.test == finding.failure.test)
            ranked = {execution.id for flake in of_test for execution in flake.executions}
            assert ranked >= {flake.id for flake in Case(evidence).past(finding.failure).flakes}
