"""Short histories for triage tests.

A job's history is written as one character for each trunk commit, oldest first, an hour apart:

    .  passed        X, Y  failed with that failure     c  cancelled        -  did not run
    !  an outage     ?     failed, and not read yet     r  still running
"""

import atexit
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count
from tempfile import TemporaryDirectory

from drci.history.evidence import with_history
from drci.history.outline import outline
from drci.model.ci import Changes, Commit, Job, Pull, Repo, Run
from drci.model.evidence import Evidence
from drci.model.failure import Checkout, Failure, Kind, Reading
from drci.model.history import identity
from drci.model.subjects import Subject
from drci.render.words import plain
from drci.store import Database, RepoStore, controls
from drci.triage import assess

START = datetime(2026, 3, 2, tzinfo=UTC)
HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)
REPO = Repo(1, "octo/widgets", "https://github.com/octo/widgets", "main")
HEAD = "f" * 40
IDS = count(1000)


def failure(name, message="boom", kind=Kind.TEST, error=None):
    """Two failures share an error only where one is named."""
    test = f"tests/test_{name}.py::test_{name}" if kind in (Kind.TEST, Kind.CRASH, Kind.TIMEOUT) else None
    headline, signature = f"{test or name} - {message}", f"{name} {message}"
    return Failure(
        kind, headline, signature, test, message, f"tests/test_{name}.py", error_signature=error or signature
    )


X, Y = failure("x"), failure("y")
OUTAGE = failure("network", "503", Kind.INFRA)
SILENT = Failure(Kind.UNKNOWN, "Process completed with exit code 1.", None)


def sha(place):
    return f"{place:07x}".ljust(40, "a")


def job(name, *failures, conclusion=None, at=START, minutes=20, attempt=1, **reading):
    """A job that passed, or that failed with these failures."""
    conclusion = conclusion or ("failure" if failures else "success")
    reading.setdefault("cut_short", any(each.kind not in (Kind.TEST, Kind.LINT) for each in failures))
    number, done = next(IDS), conclusion != "running"
    return Job(
        number,
        name,
        f"{REPO.url}/job/{number}",
        conclusion if done else None,
        attempt=attempt,
        started_at=at,
        completed_at=at + minutes * MINUTE if done else None,
        reading=Reading(failures, **reading) if conclusion != "success" or len(reading) > 1 else None,
    )


def subject_of(failure):
    return Subject(test=failure.test) if failure.test else Subject(identity=identity(failure))


def run(head, jobs, at=START, event="push", workflow="ci.yml", conclusion=None):
    number, attempt = next(IDS), max((each.attempt for each in jobs), default=1)
    jobs = tuple(replace(each, workflow=workflow, workflow_name="CI", run_id=number) for each in jobs)
    newest = [each for each in jobs if each.attempt == attempt]
    if conclusion is None and not any(each.pending for each in newest):
        conclusion = "failure" if any(each.red for each in newest) else "success"
    url = f"{REPO.url}/actions/runs/{number}"
    return Run(number, workflow, "CI", url, event, head, conclusion, at, at, attempt, "main", jobs=jobs)


def pull(number=7, title="Add a widget", head=HEAD, **more):
    return Pull(number, title, "contributor", f"{REPO.url}/pull/{number}", head, "topic", "main", "", START, **more)


@cache
def _database():
    """One for all stories, each of which is a repository in it."""
    folder = TemporaryDirectory()
    database = Database(f"sqlite:///{folder.name}/stories.db")
    atexit.register(lambda: (database.close(), folder.cleanup()))
    return database


class Story:
    def __init__(self, histories, titles=None, **meanings):
        histories = {"test": histories} if isinstance(histories, str) else histories
        self.meanings = {"X": X, "Y": Y, "!": OUTAGE} | meanings
        length, titles = len(next(iter(histories.values()))), titles or {}
        self.commits = [
            Commit(sha(n), sha(n - 1) if n else None, START + n * HOUR, titles.get(n, f"Change {n} (#{100 + n})"))
            for n in range(length)
        ]
        self.runs, self.merged, self.reruns, self.open_pulls = {}, [], [], []
        self.earlier_pushes = {}  # the PR's number, by commit
        self.files = {commit.sha: (f"file{place}",) for place, commit in enumerate(self.commits)}
        for place, commit in enumerate(self.commits):
            jobs = [
                self._job(name, marks[place], commit.time) for name, marks in histories.items() if marks[place] != "-"
            ]
            self.runs[commit.sha] = (run(commit.sha, jobs, commit.time),) if jobs else ()

    def _job(self, name, mark, at):
        if mark in self.meanings:
            return job(name, self.meanings[mark], at=at)
        found = job(name, conclusion={".": "success", "c": "cancelled", "r": "running", "?": "failure"}[mark], at=at)
        return replace(found, reading=None) if mark == "?" else found

    def add_merged(self, *jobs, hour, title="Another change"):
        """A PR that was merged, with these jobs on its last commit."""
        head, at = f"{next(IDS):040x}", START + hour * HOUR
        self.merged.append(pull(next(IDS), title, head, open=False, merged_at=at + HOUR))
        self.runs[head] = (run(head, [replace(each, started_at=at) for each in jobs], at, "pull_request"),)
        return head

    def store(self):
        store = RepoStore(_database(), replace(REPO, id=next(IDS)))
        store.register()
        store.save_pulls([*self.merged, *self.open_pulls])
        controls.save_pushes(store, self.earlier_pushes)
        store.save_commits(self.commits)
        store.save_files(self.files)
        store.save_tip("main", self.commits[-1].sha)
        store.save_runs([], list(self.runs), START)
        store.import_runs([*self.reruns, *(each for runs in self.runs.values() for each in runs)])
        return store

    def evidence(self, *jobs, on=-1, hour=None, base=None, bare=False, files=(), commits=(), runs=None, **more):
        """A PR whose jobs ran on trunk commit `on`, half an hour after it unless `hour` is given."""
        tested = self.commits[on]
        at = tested.time + 30 * MINUTE if hour is None else START + hour * HOUR
        checkout = Checkout(HEAD, None if bare else tested.sha)
        shifted = [
            replace(
                each,
                started_at=each.started_at + (at - START),
                completed_at=each.completed_at and each.completed_at + (at - START),
                reading=each.reading and replace(each.reading, checkout=each.reading.checkout or checkout),
            )
            for each in jobs
        ]
        self.last_store = store = self.store()
        changes = Changes(self.commits[(on if bare else 0) if base is None else base], commits, files)
        runs = (run(HEAD, shifted, at, "pull_request"),) if runs is None else runs
        facts = {"pull": pull(), "changes": changes} | more
        history = outline(store, "main", START)
        return with_history(store, Evidence(REPO, history=history, now=at + 9 * HOUR, runs=tuple(runs), **facts))

    def stored(self, runs):
        """The PR's runs as they come back from the store, which keeps the tests that their logs name."""
        self.runs[HEAD] = tuple(runs)
        return self.store().runs([HEAD])[HEAD]

    def report(self, *jobs, **options):
        return assess(self.evidence(*jobs, **options)).report

    def verdict(self, *failures, **options):
        """On a PR whose one job, `test`, has these failures."""
        [verdict] = self.report(job("test", *failures), **options).verdicts
        return verdict

    def category(self, *failures, **options):
        return self.verdict(*failures, **options).category


def categories(report):
    return {verdict.job.name: verdict.category for verdict in report.verdicts}


def advice(verdict):
    return " ".join(plain(sentence, links=False) for sentence in verdict.decisive.advice)
