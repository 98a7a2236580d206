"""One PR's evidence, with the facts that every rule asks for."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from drci.model.ci import Job, JobKey
from drci.model.current import current_runs
from drci.model.evidence import Evidence
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, Need, clears, got_past, identity
from drci.model.queue import entry_of
from drci.model.report import Sentence, Span
from drci.triage.chain import pull_in_title
from drci.triage.copies import is_copy
from drci.triage.echoes import without_twins
from drci.triage.edits import Edits
from drci.triage.episodes import Past, past_in
from drci.triage.matrix import Matrix
from drci.triage.others import Others
from drci.triage.rates import JobRates
from drci.triage.timeline import Nearest, Timeline


class Case:
    """Indexes one PR's evidence for the rules, and collects the history that they ask for."""

    def __init__(self, evidence: Evidence) -> None:
        history = evidence.history
        self.evidence, self.timeline = evidence, Timeline(history)
        self.chain, self.pull, self.trunk = self.timeline.chain, evidence.pull, Span(history.branch)
        self.runs = {run.id: run for run in without_twins(current_runs(evidence.runs))}
        self.attempts: dict[JobKey, list[Job]] = defaultdict(list)  # each of the PR's jobs' finished attempts
        self.showing: dict[str | None, list[Job]] = defaultdict(list)  # the attempts with each failure's identity
        every = [job for run in self.runs.values() for job in run.executions]
        for job in (job for job in every if job.passed or job.red):
            self.attempts[job.key].append(job)
            for key in set(map(identity, job.failures)):
                self.showing[key].append(job)
        self.times_failed = Counter((job.key, key) for key, jobs in self.showing.items() for job in jobs)
        self.matrix = Matrix(job.key for job in every)
        self.own_commits = own_commits(evidence)
        self.needs: dict[Need, bool] = {}  # in the order asked; True where a verdict rests on it, not just advice
        self._pulls = {sha: pull for pull in history.merged for sha in (pull.head_sha, pull.merge_commit)}
        self.rosters: dict[JobKey, frozenset[str] | None] = {}  # the rosters looked up so far
        self._pasts: dict[str | None, Past] = {}
        self._clear: dict[tuple[str | None, str | None], Counter[JobKey]] = {}
        self._got_past: dict[Kind, list[Job]] = {}
        self.may_run: dict[tuple[str | None, str | None], list[JobKey]] = {}  # see `rosters.jobs_that_ran`

    @cached_property
    def edits(self) -> Edits:
        return Edits(self.evidence.changes.files if self.evidence.changes else ())

    @cached_property
    def others(self) -> Others:
        return Others(self.evidence, self.timeline, self.own_commits)

    @cached_property
    def rates(self) -> JobRates:
        return JobRates(self.evidence.controls.rates, self.attempts)

    def ask(self, needs: Iterable[Need], *, essential: bool) -> None:
        for need in needs:
            self.needs[need] = essential or self.needs.get(need, False)

    def past(self, failure: Failure) -> Past:
        if (key := identity(failure)) not in self._pasts:
            self._pasts[key] = past_in(self.timeline, failure)
        return self._pasts[key]

    def clear_of(self, failure: Failure) -> Counter[JobKey]:
        """Counts, for each of the PR's jobs, the attempts that got past the failure and did not have it."""
        if (key := (identity(failure), failure.test)) not in self._clear:
            if failure.kind not in self._got_past:
                attempts = (job for tried in self.attempts.values() for job in tried)
                self._got_past[failure.kind] = [job for job in attempts if got_past(job, failure.kind)]
            # Only a job that had this failure, or that skipped tests, needs a closer look.
            hit = {job.id for job in self.showing[identity(failure)]}
            unhit = (job for job in self._got_past[failure.kind] if job.id not in hit)
            clear = (job for job in unhit if not (job.reading and job.reading.skipped_tests) or clears(job, failure))
            self._clear[key] = Counter(job.key for job in clear)
        return self._clear[key]

    def nearest(self, job: JobKey, failure: Failure, places: range) -> Nearest:
        """Finds the job's nearest result among those trunk commits, and asks for the unread ones on the way."""
        nearest = self.timeline.nearest(job, failure, places)
        self.ask(nearest.unread, essential=True)
        return nearest

    def started(self, job: Job) -> datetime:
        return job.started_at or self.runs[job.run_id].created_at

    def tested(self, job: Job) -> int | None:
        return self.chain.tested(self.evidence, self.runs[job.run_id], job)

    def to_a_pull(self, advice: str) -> str:
        """Returns advice that suits only a PR, or nothing if a commit is judged by itself."""
        return advice if self.pull.number else ""

    def is_required(self, job: Job) -> bool:
        """A required workflow requires each of its jobs, unless the run passed though the job failed."""
        rules, run = self.evidence.rules, self.runs.get(job.run_id)
        holds_back_its_workflow = run is not None and run.conclusion != "success"
        return job.name in rules.required or (holds_back_its_workflow and job.workflow.endswith(rules.workflows))

    def is_own_work(self, sha: str) -> bool:
        """Tells whether a trunk commit or a merged head is this PR itself, a part of its stack, or a copy of it."""
        place, pull = self.chain.places.get(sha), self._pulls.get(sha)
        if sha in self.own_commits or (pull is not None and pull.head_sha in self.own_commits):
            return True
        other = self.chain.commits[place] if place is not None else pull
        return other is not None and is_copy(self.pull, other.title, other.author, pull.author if pull else None)

    def touches(self, failure: Failure) -> bool | None:
        """Tells whether the PR changes the failure's file, which a log may spell from another folder."""
        if failure.file is None or self.evidence.changes is None:
            return None
        return self.edits.include(failure.file)

    def commit_link(self, sha: str) -> Span:
        return Span(sha[:7], self.evidence.repo.commit_url(sha))

    def pull_link(self, number: int | str) -> Span:
        return Span(f"#{number}", f"{self.evidence.repo.url}/pull/{number}")

    def commit_and_pull(self, sha: str) -> Sentence:
        """Links a trunk commit and its PR, as in "def5678 (#123)"."""
        pull = self._pulls.get(sha)
        number = pull.number if pull else pull_in_title(self.chain.commits[self.chain.places[sha]])
        return (self.commit_link(sha), " (", self.pull_link(number), ")") if number else (self.commit_link(sha),)

    def how_to_rerun(self, job: Job, why: str = "") -> Sentence:
        if job.run_id in self.runs and entry_of(self.runs[job.run_id]):
            return (f"Queue this PR again{why}.",)
        command = Span(f"gh run rerun --job {job.id} --repo {self.evidence.repo.url.partition('://')[2]}")
        return "Rerun ", Span(job.name, job.url), f"{why}: ", command


def own_commits(evidence: Evidence) -> set[str]:
    commits = evidence.changes.commits if evidence.changes else ()
    return {sha for sha in (evidence.pull.head_sha, evidence.pull.merge_commit, *commits) if sha}


def job_link(execution: Execution, text: str) -> Span:
    return Span(text, execution.url, code=False)
