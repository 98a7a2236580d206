"""Checks the verdicts on a merged PR's pushes against what CI showed later, and counts how the chances held."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from drci.model.ci import Job, Pull
from drci.model.evidence import Evidence
from drci.model.history import Need
from drci.model.report import Category, Finding, Verdict
from drci.triage.case import Case
from drci.triage.hindsight import Proof, proof_of


class Outcome(StrEnum):
    WRONG = "wrong"
    UNJUDGED = "unjudged"
    RIGHT = "right"


@dataclass(frozen=True, slots=True)
class Review:
    """One job's verdict, in hindsight."""

    pull: Pull
    head_sha: str  # the push that the job ran on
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


def review(
    today: Evidence, verdicts: Sequence[Verdict], head_sha: str, same_push: Sequence[Job]
) -> tuple[list[Review], list[Need]]:
    """Checks the verdicts on one push, less echoes. Returns the reviews, and the history that is still unread.

    `today` has the runs as they were judged, with today's history. `same_push` has the push's jobs until today.
    """
    case = Case(today)

    def reviewed(verdict: Verdict) -> Review:
        if not verdict.category.excused and verdict.category is not Category.NEW and verdict.own_chance is None:
            return Review(case.pull, head_sha, verdict, verdict.decisive, Proof.NO_VERDICT)
        proofs = ((finding, proof_of(case, verdict.job, finding.failure, same_push)) for finding in verdict.findings)
        # One failure of its own makes the job the PR's; it is innocent only if every failure is.
        return Review(case.pull, head_sha, verdict, *min(proofs, key=lambda one: (True, None, False).index(one[1].own)))

    return [reviewed(verdict) for verdict in verdicts if verdict.echo_of is None], list(case.needs)


@dataclass(frozen=True, slots=True)
class Band:
    """The predicted and the actual number of PRs' own failures, among the jobs of one category."""

    category: Category
    jobs: int
    judged: int  # the jobs for which later results showed whose failure it was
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
