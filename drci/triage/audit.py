"""Holds the verdicts on a merged PR against what the trunk did next."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum

from drci.model.ci import JobKey, Pull
from drci.model.evidence import Evidence, Need
from drci.model.failure import Failure, Kind
from drci.model.report import Category, Finding, Verdict
from drci.triage.baseline import nearest
from drci.triage.case import Case
from drci.triage.executions import Execution
from drci.triage.index import is_revert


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
    finding: Finding  # the one that the proof is about
    proof: Proof

    @property
    def claim(self) -> str | None:
        category = self.verdict.category
        return "excused" if category.excused else "blamed" if category is Category.NEW else None

    @property
    def outcome(self) -> Outcome:
        if self.proof.own is None:
            return Outcome.UNJUDGED
        return Outcome.RIGHT if self.proof.own == (self.claim == "blamed") else Outcome.WRONG


def review(today: Evidence, verdicts: Sequence[Verdict]) -> tuple[list[Review], list[Need]]:
    """Also tells what must still be read. An echo has no verdict of its own, so it is not counted."""
    case = Case(today)
    return [_review(case, verdict) for verdict in verdicts if verdict.echo_of is None], list(case.needs)


def _review(case: Case, verdict: Verdict) -> Review:
    if not verdict.category.excused and verdict.category is not Category.NEW:
        return Review(case.pull, verdict, verdict.decisive, Proof.NO_VERDICT)
    reviews = (
        Review(case.pull, verdict, finding, _proof(case, verdict.job.key, finding.failure))
        for finding in verdict.findings
    )
    # One failure of its own makes the job the PR's; it is innocent only if every failure is.
    return min(reviews, key=lambda each: (True, None, False).index(each.proof.own))


def _proof(case: Case, lane: JobKey, failure: Failure) -> Proof:
    commits, merge = case.index.commits, case.index.position.get(case.pull.merge_commit or "")
    if merge is None:
        return Proof.NO_MERGE
    if failure.signature is None:
        return Proof.NO_CAUSE
    before, known_before = nearest(case, lane, failure, range(merge - 1, -1, -1))
    after, known_after = nearest(case, lane, failure, range(merge, len(commits)))
    if known_before and before and before.shows(failure):
        return Proof.HAD_IT
    if not (known_before and known_after):
        return Proof.UNREAD
    if after is None:
        return Proof.NOT_RUN
    if after.shows(failure):
        return _shown(case, failure, after, merge) if before else Proof.NO_BASELINE
    if any(map(is_revert, commits[merge + 1 : _place(after) + 1])):
        return Proof.REVERTED
    came_later = any(_place(each) >= merge for each in case.index.sightings.get(failure.signature, ()))
    return Proof.UNSURE if came_later and not _known_before(case, failure, merge) else Proof.STAYED_CLEAN


def _shown(case: Case, failure: Failure, first: Execution, merge: int) -> Proof:
    """The job's first run after the merge had the failure, and its last one before did not."""
    _, known = nearest(case, first.job.key, failure, range(_place(first) + 1, len(case.index.commits)))
    episode = next(each for each in case.index.trunk_episodes(failure) if first in each.seen)
    if _place(episode.seen[0]) < merge:
        return Proof.HAD_IT
    if episode.lasting:
        return Proof.BROKE
    if not known:
        return Proof.UNREAD
    return Proof.FLAKED if episode.after and _known_before(case, failure, merge) else Proof.UNSURE


def _known_before(case: Case, failure: Failure, merge: int) -> bool:
    """Whether the failure needs no change of this PR's to happen."""
    index, merged_at = case.index, case.index.commits[merge].time
    seen = (*index.sightings.get(failure.signature, ()), *index.rerun_passes.get(failure.signature, ()))
    return failure.kind is Kind.INFRA or any(each.time < merged_at and not case.is_kin(each.sha) for each in seen)


def _place(execution: Execution) -> int:
    return -1 if execution.position is None else execution.position
