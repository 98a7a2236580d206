"""One PR's evidence, with the facts that every rule asks for."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from functools import lru_cache

from drci.model.ci import Job, JobKey
from drci.model.current import current_runs
from drci.model.evidence import Evidence, Need
from drci.model.failure import Failure
from drci.model.report import Sentence, Span
from drci.triage.executions import Execution, executions, passed_on_rerun
from drci.triage.index import index_of

CLOCK_SLACK = timedelta(minutes=10)
MERGE_EVENTS = ("pull_request",)  # GitHub tests these merged into the base branch, unless the workflow says otherwise
_REUSE = re.compile(r"\b(?:revert|re-?land|re-?apply|cherry-?pick|backport)\b", re.IGNORECASE)
_TITLE_NOISE = re.compile(rf"\(#\d+\)|{_REUSE.pattern}|\W", re.IGNORECASE)
_TEST_AFFIX = re.compile(r"^test_|_(?:test|spec)s?$|(?:Test|Spec)s?$")


class Case:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.index = evidence, index_of(evidence.history)
        self.pull, self.trunk = evidence.pull, Span(evidence.history.branch)
        self.runs = {run.id: run for run in current_runs(evidence.runs)}
        self.own = [execution for run in self.runs.values() for execution in executions(run)]
        self.rerun_passes: dict[str | None, list[Execution]] = defaultdict(list)
        for run in self.runs.values():
            for failure, execution in passed_on_rerun(run):
                self.rerun_passes[failure.signature].append(execution)
        commits = evidence.changes.commits if evidence.changes else ()
        self._own_commits = {self.pull.head_sha, self.pull.merge_commit, *commits}
        self.needs: dict[Need, bool] = {}  # in the order asked; True where a verdict rests on it, not just advice

    def ask(self, need: Need, *, essential: bool) -> None:
        self.needs[need] = essential or self.needs.get(need, False)

    def started(self, job: Job) -> datetime:
        return job.started_at or self.runs[job.run_id].created_at

    def lanes_showing(self, failure: Failure) -> set[JobKey]:
        return {execution.job.key for execution in self.own if execution.shows(failure)}

    def tested(self, job: Job) -> int | None:
        """The place of the trunk commit whose code the job ran, or None if that is unknown or out of reach."""
        changes, run = self.evidence.changes, self.runs[job.run_id]
        merge_base = self.index.position.get(changes.merge_base.sha) if changes else None
        stacked = self.pull.base_ref != self.evidence.history.branch
        if run.event not in MERGE_EVENTS or stacked:
            return merge_base
        readings = (each.reading for each in (job, *(run.jobs or ())))
        checkouts = (reading.checkout for reading in readings if reading and reading.checkout)
        checkout = next((each for each in checkouts if self.pull.head_sha.startswith(each.head)), None)
        if checkout is None:
            return self.index.tip_at(run.created_at)
        if checkout.merged_into is None:
            return merge_base
        # The PR can write its own log, so the commit that it names must be one that GitHub could have used.
        place = self.index.position.get(checkout.merged_into)
        if place is None or self.index.commits[place].time > run.created_at + CLOCK_SLACK:
            return None
        return place if merge_base is None or place >= merge_base else None

    def is_kin(self, sha: str) -> bool:
        """Whether a trunk commit or a merged PR's head is this PR itself, a part of its stack, or a copy of it."""
        place, pull = self.index.position.get(sha), self.index.merged.get(sha) or self.index.brought_by.get(sha)
        if sha in self._own_commits or (pull is not None and pull.head_sha in self._own_commits):
            return True
        other = self.index.commits[place] if place is not None else pull
        if other is None or not _gist(other.title) or _gist(other.title) != _gist(self.pull.title):
            return False
        # Strangers write "Update README.md" too, so a like title counts with the same author or a word of reuse.
        return self.pull.author in (other.author, pull and pull.author) or bool(
            _REUSE.search(other.title + " " + self.pull.title)
        )

    def touches(self, failure: Failure) -> bool | None:
        """Whether the PR changes the failure's file, which a log may spell from another folder."""
        if failure.file is None or self.evidence.changes is None:
            return None
        file = f"/{failure.file.removeprefix('./')}"
        return any(file.endswith(f"/{path}") or f"/{path}".endswith(file) for path in self.evidence.changes.files)

    def changes_subject(self, failure: Failure) -> bool:
        """Whether the PR changes the test's file, or a source file of its name: gears.py for test_gears.py."""
        files = self.evidence.changes.files if self.evidence.changes else ()
        subject = _subject(failure.file or "")
        return bool(failure.test and subject) and subject in map(_subject, files)

    def commit_link(self, sha: str) -> Span:
        return Span(sha[:7], self.evidence.repo.commit_url(sha))

    def commit_and_pull(self, sha: str) -> Sentence:
        """Such as "def5678 (#123)"."""
        pull, place = self.index.brought_by.get(sha), self.index.position[sha]
        in_title = re.search(r"\(#(\d{1,9})\)$|^Merge pull request #(\d{1,9})", self.index.commits[place].title)
        number = pull.number if pull else in_title and (in_title[1] or in_title[2])
        if not number:
            return (self.commit_link(sha),)
        return self.commit_link(sha), " (", Span(f"#{number}", f"{self.evidence.repo.url}/pull/{number}"), ")"


@lru_cache(maxsize=4096)
def _gist(title: str) -> str:
    """What a change's title shares with those of its revert, its reland and its backport."""
    return _TITLE_NOISE.sub("", title).lower()


def _subject(path: str) -> str:
    return _TEST_AFFIX.sub("", path.rpartition("/")[2].partition(".")[0]).lower()


def job_link(execution: Execution, text: str) -> Span:
    return Span(text, execution.job.url, code=False)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
