"""Checks the verdicts on a merged PR against what the trunk did next."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum

from drci.model.ci import JobKey, Pull
from drci.model.evidence import Evidence
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, Need, identity
from drci.model.report import Category, Finding, Verdict
from drci.triage.case import Case
from drci.triage.chain import is_revert


class Outcome(StrEnum):
    WRONG = "wrong"
    UNJUDGED = "unjudged"
    RIGHT = "right"


class Proof(Enum):
    """What the trunk showed: whether the failure was the PR's own (None: it cannot tell), and how."""

    BROKE = True, "trunk broke with it from this merge on"
    UNSURE = None, "trunk showed it after the merge, but too seldom to tell a break from a flake"
    NOT_RUN = None, "the job has not run to its end on trunk since the merge"
    NO_BASELINE = None, "the job had not run to its end on trunk before the merge"
    REVERTED = None, "a revert came before the job next ran on trunk"
    NO_CAUSE = None, "its log names no cause to look for on trunk"
    NO_MERGE = None, "the merge is not among the trunk's commits"
    UNREAD = None, "the trunk's runs could not be read within the budget or quota"
    NO_VERDICT = None, "drci neither blamed nor excused it"
    STAYED_CLEAN = False, "trunk did not have it after the merge"
    HAD_IT = False, "trunk had it before the merge"
    FLAKED = False, "it came and went, before the merge as after it"

    def __init__(self, own: bool | None, words: str) -> None:
        self.own, self.words = own, words


@dataclass(frozen=True, slots=True)
class Review:
    """One job's verdict, in hindsight."""

    pull: Pull
    verdict: Verdict
    finding: Finding  # the finding that the proof is about
    proof: Proof

    @property
    def claim(self) -> str | None:
        category = self.verdict.category
        return "excused" if category.excused else "blamed" if category is Category.NEW else None

    @property
    def reason(self) -> str:
        return (self.proof if self.claim else Proof.NO_VERDICT).words

    @property
    def outcome(self) -> Outcome:
        if self.proof.own is None or self.claim is None:
            return Outcome.UNJUDGED
        return Outcome.RIGHT if self.proof.own == (self.claim == "blamed") else Outcome.WRONG


def review(today: Evidence, verdicts: Sequence[Verdict]) -> tuple[list[Review], list[Need]]:
    """Checks each verdict, and returns the reviews with the history that is still unread. Echoes are left out."""
    case = Case(today)
    return [_review(case, verdict) for verdict in verdicts if verdict.echo_of is None], list(case.needs)


def _review(case: Case, verdict: Verdict) -> Review:
    if not verdict.category.excused and verdict.category is not Category.NEW and verdict.own_chance is None:
        return Review(case.pull, verdict, verdict.decisive, Proof.NO_VERDICT)
    reviews = (
        Review(case.pull, verdict, finding, _proof(case, verdict.job.key, finding.failure))
        for finding in verdict.findings
    )
    # One failure of its own makes the job the PR's; it is innocent only if every failure is.
    return min(reviews, key=lambda each: (True, None, False).index(each.proof.own))


def _proof(case: Case, job: JobKey, failure: Failure) -> Proof:
    timeline, commits = case.timeline, case.chain.commits
    if (merge := case.chain.places.get(case.pull.merge_commit or "")) is None:
        return Proof.NO_MERGE
    if identity(failure) is None:
        return Proof.NO_CAUSE
    before = case.nearest(job, failure, range(merge - 1, -1, -1))
    after = case.nearest(job, failure, range(merge, len(commits)))
    if not before.unread and before.execution and timeline.shows(before.execution, failure):
        return Proof.HAD_IT
    if before.unread or after.unread:
        return Proof.UNREAD
    if after.execution is None:
        return Proof.NOT_RUN
    if timeline.shows(after.execution, failure):
        return _shown(case, failure, after.execution, merge) if before.execution else Proof.NO_BASELINE
    if any(map(is_revert, commits[merge + 1 : timeline.code_of(after.execution) + 1])):
        return Proof.REVERTED
    came_later = any(timeline.code_of(each.seen[-1]) >= merge for each in case.past(failure).on_trunk)
    return Proof.UNSURE if came_later and not _known_before(case, failure, merge) else Proof.STAYED_CLEAN


def _shown(case: Case, failure: Failure, first: Execution, merge: int) -> Proof:
    """Tells what the trunk proves, given that the job had the failure just after the merge and not just before."""
    place = case.timeline.code_of
    following = case.nearest(first.job, failure, range(place(first) + 1, len(case.chain.commits)))
    episode = next(each for each in case.past(failure).on_trunk if first in each.seen)
    if place(episode.seen[0]) < merge:
        return Proof.HAD_IT
    if episode.is_break:
        return Proof.BROKE
    if following.unread:
        return Proof.UNREAD
    return Proof.FLAKED if episode.after and _known_before(case, failure, merge) else Proof.UNSURE


def _known_before(case: Case, failure: Failure, merge: int) -> bool:
    """Tells whether the failure is an outage, or had flaked on other code before the merge."""
    merged_at, flakes = case.chain.commits[merge].time, case.past(failure).flakes
    earlier = (each for each in flakes if each.began < merged_at and not case.is_own_work(each.sha))
    return failure.kind is Kind.INFRA or any(earlier)


@dataclass(frozen=True, slots=True)
class Band:
    """The predicted and the actual number of PRs' own failures, among the jobs of one category."""

    category: Category
    jobs: int
    judged: int  # the jobs for which the trunk showed whose failure it was
    expected: float  # how many of those should be the PRs' own, by their chances
    own: int  # how many of those were the PRs' own


def bands(reviews: Sequence[Review]) -> list[Band]:
    found = []
    for category in (Category.FLAKY, Category.UNCLASSIFIED, Category.NEW):
        weighed = [e for e in reviews if e.verdict.category is category and e.verdict.own_chance is not None]
        judged = [each for each in weighed if each.proof.own is not None]
        expected, own = sum(e.verdict.own_chance or 0 for e in judged), sum(bool(e.proof.own) for e in judged)
        found.append(Band(category, len(weighed), len(judged), expected, own))
    return found
