"""What drci concludes. The comment, the terminal, the JSON, the check run and the web page all show one Report."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from drci.model.bench import BenchSection
from drci.model.ci import Commit, Issue, Job, Pull, Repo, Run, Unseen
from drci.model.failure import Failure, Place
from drci.model.history import Depth


class Category(StrEnum):
    """The categories, in order of precedence: a job whose failures have several takes the first."""

    NEW = "new"
    UNCLASSIFIED = "unclassified"
    CANCELLED = "cancelled"
    BROKEN_TRUNK = "broken_trunk"
    FLAKY = "flaky"
    UNSTABLE = "unstable"

    @property
    def excused(self) -> bool:
        return self in (Category.BROKEN_TRUNK, Category.FLAKY, Category.UNSTABLE)


class Basis(StrEnum):
    """Why a failure got its category. Unlike the sentence that explains it, this holds no counts that drift."""

    NEVER_SEEN = "never_seen"
    CAME_BACK = "came_back"  # trunk had it, but not at the tested commit
    TOO_OFTEN = "too_often"  # known elsewhere, but it hits this PR far more
    UNCONFIRMED = "unconfirmed"  # the chance that the PR caused it is too high to excuse and too low to blame
    NO_CONTROL = "no_control"  # the trunk may have it too, since no recent run there got past it
    NO_SECRETS = "no_secrets"  # the job ran without secrets, and has not been seen to pass so
    ONE_OFF = "one_off"  # never seen, but like the failures that good code often has once
    NEW_FLAKE = "new_flake"  # a test that the PR adds, and that does not fail every time
    NEVER_EXCUSED = "never_excused"
    ON_TRUNK = "on_trunk"
    OUTSIDE_CHANGE = "outside_change"  # trunk began to fail at about the same time
    ON_OTHER_PULLS = "on_other_pulls"  # every independent PR has had it since some time or commit
    AHEAD_IN_QUEUE = "ahead_in_queue"  # it came from a PR that was ahead in the merge queue
    COMES_AND_GOES = "comes_and_goes"
    INFRASTRUCTURE = "infrastructure"
    DECLARED = "marked"  # a maintainer said so, in a setting, a label or an issue; stored reports hold this value
    ALLOWED = "allowed"  # the repository lets the job fail
    ECHO = "echo"
    CANCELLED = "cancelled"
    MISSING_DATA = "missing_data"


class Remedy(StrEnum):
    """What gets a PR past a break that has ended on the trunk."""

    RERUN = "rerun"  # the cause lay outside the code
    REBASE = "rebase"


class Status(StrEnum):
    CLEAR = "clear"
    BLOCKED = "blocked"
    PENDING = "pending"


@dataclass(frozen=True, slots=True)
class Span:
    """A piece of a sentence that is a link, or code, or both. Strangers' text always goes in one, as code."""

    text: str
    url: str | None = None
    code: bool = True


Sentence = tuple[str | Span, ...]
"""drci's own words, as plain strings, around the spans."""


@dataclass(frozen=True, slots=True)
class Finding:
    """The judgement of one failure in one job."""

    failure: Failure
    category: Category
    basis: Basis
    reason: Sentence  # why, in one plain sentence
    advice: tuple[Sentence, ...] = ()  # what to do next
    tested: str | None = None  # the trunk commit that the job ran on
    broken_since: str | None = None
    fixed_in: str | None = None
    silenced_in: str | None = None  # the trunk commit from which the broken test is skipped or deleted
    remedy: Remedy | None = None  # None while the break lasts, and for any other failure
    fixing_pulls: tuple[int, ...] = ()  # the open PRs that fix the break
    touches_file: bool | None = None  # whether the PR changes `failure.file`; None where there is no file
    siblings_passed: int = 0  # jobs of the same matrix that ran to their end without this failure
    siblings_failed: int = 0  # jobs of the same matrix that have this failure too
    package_changes: tuple[tuple[str, str, str], ...] = ()  # name, version in the last green run, version now
    # The chance that the PR caused it; None where data is missing or a maintainer decided.
    own_chance: float | None = None
    flake_chance: float = 0  # the chance that it is a flake, so that a rerun may pass
    times_passed: int = 0  # the PR's jobs and attempts that ran it without this failure
    other_pulls: tuple[Span, ...] = ()  # links to open PRs that have it too
    evidence: tuple[Sentence, ...] = ()  # the counts and links behind the reason, which drift as history grows
    changed_line: Place | None = None  # the line of the PR's diff in which the error or its traceback lies

    @property
    def break_lasts(self) -> bool:
        """Whether it is the trunk's failure, and the trunk still has it."""
        return self.category is Category.BROKEN_TRUNK and not (self.remedy or self.fixed_in)


@dataclass(frozen=True, slots=True)
class Verdict:
    """The judgement of one job that did not pass."""

    job: Job
    findings: tuple[Finding, ...]  # never empty; the one that decided the category comes first
    cut_short: bool = False
    echo_of: int | None = None  # for a gate or a job cancelled by fail-fast, the id of the job that caused it
    blocking: bool = False
    required: bool = False  # the branch requires it, so GitHub refuses the merge until it passes, excused or not
    in_queue: bool = False  # it ran on the merge queue's commit

    @property
    def decisive(self) -> Finding:
        return self.findings[0]

    @property
    def category(self) -> Category:
        return self.decisive.category

    @property
    def fixed_in(self) -> str | None:
        """The trunk commit from which the job's break is gone. A break that lasts sorts before a fixed one."""
        return self.decisive.fixed_in

    @property
    def own_chance(self) -> float | None:
        """The chance that the PR caused any of the job's failures. None if the deciding failure was not weighed."""
        if self.decisive.own_chance is None:
            return None
        return max(finding.own_chance or 0 for finding in self.findings)  # they were weighed as one event


@dataclass(frozen=True, slots=True)
class QueueResult:
    """How the PR's head fared in the merge queue."""

    sha: str  # the queue's commit
    status: Status  # the status of the queue's commit alone
    head_status: Status  # the status of the PR's head alone
    running: bool
    queued: bool | None = None  # whether the PR is still in the queue; None where GitHub did not tell
    reason: str = ""  # GitHub's word for why it left


@dataclass(frozen=True, slots=True)
class Report:
    repo: Repo
    pull: Pull
    trunk: str  # the branch that it was compared with
    merge_base: Commit | None
    status: Status
    verdicts: tuple[Verdict, ...] = ()
    passed: int = 0
    pending: tuple[str, ...] = ()  # full names of unfinished jobs, and of workflows that have no jobs yet
    awaiting_approval: tuple[Run, ...] = ()
    not_started: tuple[Run, ...] = ()  # workflows that failed or were cancelled with no job to show; they block
    untested: tuple[str, ...] = ()  # full names of excused jobs that kept tests from running anywhere
    skipped_jobs: tuple[str, ...] = ()  # names of the jobs with tests that were skipped because they need one of those
    to_get_tested: tuple[Sentence, ...] = ()  # the steps that would get those tests run
    warnings: tuple[str, ...] = ()  # what drci could not see, in its own words
    unseen: Unseen | None = None
    sevs: tuple[Issue, ...] = ()
    depth: Depth = field(default_factory=Depth)
    benchmarks: tuple[BenchSection, ...] = ()
    awaited: tuple[str, ...] = ()  # required checks that have not reported, and workflows that apply and have not begun
    broken_workflows: tuple[Run, ...] = ()  # workflows that cannot start on the trunk either; they do not block
    no_ci_applies: bool = False  # the workflows' filters rule this PR out
    queue: QueueResult | None = None
    conflicts: bool = False  # the PR has a merge conflict with its base
    superseded: bool = False  # a newer commit has been pushed to the PR, and has no report yet
    fixes: tuple[Failure, ...] = ()  # the trunk's failures that this PR mends
    silences: tuple[Failure, ...] = ()  # the trunk's failures whose tests, or steps, this PR skips or deletes
    silences_own: tuple[Failure, ...] = ()  # failures of its own earlier pushes whose tests it now skips or deletes
    new_flakes: tuple[str, ...] = ()  # ids of the tests that it adds and that flaked; their jobs block

    @property
    def no_ci(self) -> bool:
        """Whether no CI that tests the head has reported. Jobs that are allowed to fail do not count."""
        judged = any(each.decisive.basis is not Basis.ALLOWED or each.blocking for each in self.verdicts)
        started = self.pending or self.awaiting_approval or self.not_started or self.broken_workflows
        return not (judged or self.passed or started or self.queue)

    @property
    def refused_by(self) -> list[Verdict]:
        """The excused jobs for which GitHub will refuse the merge all the same."""
        return [each for each in self.verdicts if each.required and not each.blocking and not each.in_queue]

    def part(self, *, in_queue: bool) -> "Report":
        """Returns the report on the PR's head alone, or on the merge queue's commit alone."""
        if self.queue is None:
            return self
        verdicts = tuple(verdict for verdict in self.verdicts if verdict.in_queue == in_queue)
        if in_queue:
            return Report(
                self.repo, self.pull, self.trunk, self.merge_base, self.queue.status, verdicts, queue=self.queue
            )
        return replace(self, status=self.queue.head_status, verdicts=verdicts, queue=None)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
