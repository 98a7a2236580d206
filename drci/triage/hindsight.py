"""Finds out whose a merged PR's failure was, from what CI showed later. docs/commands.md lists the proofs.

A proof rests on results alone, and never on `own_chance`, which it is used to check.
"""

from collections.abc import Sequence
from enum import Enum

from drci.model.ci import Job
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, clears, identity
from drci.triage.broken import find_on_trunk
from drci.triage.case import Case
from drci.triage.chain import is_revert
from drci.triage.episodes import REPEATABLE, Episode, checks_the_pull
from drci.triage.new_tests import is_added


class Proof(Enum):
    """Whether the failure was the PR's own (None: nothing tells), and what shows that."""

    BROKE = True, "trunk broke with it from this merge on"
    MENDED = True, "it failed only on this PR, until a later push mended it"
    FLAKY_NEW_TEST = True, "the PR adds the test, and it is flaky"
    UNSURE = None, "trunk showed it after the merge, but too seldom to tell a break from a flake"
    MANY_SUSPECTS = None, "trunk broke with it after this merge and others, and other code had shown it before"
    NOT_RUN = None, "the job has not run to its end on trunk since the merge"
    NO_BASELINE = None, "the job had not run to its end on trunk before the merge"
    MAYBE_MENDED = None, "trunk did not have it after the merge, but it may have been mended or reverted first"
    GONE_WITH_A_PUSH = None, "a later push did not have it, which may be a fix, a rebase or chance"
    NO_CAUSE = None, "its log names no cause to look for on trunk"
    NO_MERGE = None, "the merge is not among the trunk's commits"
    UNREAD = None, "the trunk's runs could not be read within the budget or quota"
    NO_VERDICT = None, "drci neither blamed nor excused it"
    PASSED_ON_RERUN = False, "it went away on a rerun of the same commit"
    STAYED_CLEAN = False, "trunk did not have it after the merge"
    HAD_IT = False, "trunk had it before the merge"
    FLAKED = False, "it came and went on other code before the merge"

    def __init__(self, own: bool | None, words: str) -> None:
        self.own, self.words = own, words


def proof_of(case: Case, job: Job, failure: Failure, same_push: Sequence[Job]) -> Proof:
    """Takes a case with today's history, and all the jobs that have run on the failed job's push until today."""
    reruns = (other for other in same_push if other.key == job.key and job.ended_before(other))
    if any(clears(rerun, failure) if identity(failure) else rerun.passed for rerun in reruns):
        if failure.test and is_added(case, job, failure):
            return Proof.FLAKY_NEW_TEST
        if not checks_the_pull(case.timeline, job.key, job.full_name, failure):
            return Proof.PASSED_ON_RERUN
    if (merge := case.chain.places.get(case.pull.merge_commit or "")) is None:
        return Proof.NO_MERGE
    if identity(failure) is None:
        return Proof.NO_CAUSE
    before = case.nearest(job.key, failure, range(merge - 1, -1, -1))
    after = case.nearest(job.key, failure, range(merge, len(case.chain.commits)))
    if not before.unread and before.execution and case.timeline.shows(before.execution, failure):
        return Proof.HAD_IT
    if before.unread or after.unread:
        return Proof.UNREAD
    if after.execution and case.timeline.shows(after.execution, failure):
        if before.execution is None:
            return Proof.NO_BASELINE
        if proof := _by_the_episode(case, job, failure, before.execution, after.execution, merge):
            return proof
    if proof := _without_the_pull(case, job, failure, merge):
        return proof
    if _a_later_push_passed(case, job, failure):
        is_own = _kept_failing(case, job, failure) and not _others_had_it(case, job, failure, merge)
        return Proof.MENDED if is_own else Proof.GONE_WITH_A_PUSH
    return _after_the_merge(case, job, failure, after.execution, merge) if after.execution else Proof.NOT_RUN


def _by_the_episode(
    case: Case, job: Job, failure: Failure, clean: Execution, first: Execution, merge: int
) -> Proof | None:
    """Judges an episode between the trunk's runs on the two sides of the merge. Returns None if it is no break."""
    place = case.timeline.code_of
    following = case.nearest(first.job, failure, range(place(first) + 1, len(case.chain.commits)))
    episode = next(episode for episode in case.past(failure).on_trunk if first in episode.seen)
    if place(episode.seen[0]) < merge:
        return Proof.HAD_IT
    if not episode.is_break:
        return Proof.UNREAD if following.unread else None if episode.after else Proof.UNSURE
    is_the_only_suspect = place(first) - place(clean) == 1
    return Proof.BROKE if is_the_only_suspect or not _others_had_it(case, job, failure, merge) else Proof.MANY_SUSPECTS


def _without_the_pull(case: Case, job: Job, failure: Failure, merge: int) -> Proof | None:
    """Looks for the failure on good code from before the merge: in a break that the job met, or as a flake."""
    tested = case.tested(job)
    on_trunk = find_on_trunk(case, job, failure, tested) if tested is not None else None
    if on_trunk and on_trunk.episode.is_break and _began_before(case, on_trunk.episode, merge):
        return Proof.HAD_IT
    flakes = case.past(failure).flakes
    return Proof.FLAKED if any(_lacks_the_pull(case, flake, merge) for flake in flakes) else None


def _began_before(case: Case, episode: Episode, merge: int) -> bool:
    return any(_lacks_the_pull(case, seen, merge) for seen in episode.seen)


def _after_the_merge(case: Case, job: Job, failure: Failure, first: Execution, merge: int) -> Proof:
    """Judges a failure that was merged as it stood, given the job's first result on the trunk since."""
    timeline, commits = case.timeline, case.chain.commits
    on_trunk = (seen for episode in case.past(failure).on_trunk for seen in episode.seen)
    if any(timeline.code_of(seen) >= merge for seen in on_trunk):
        return Proof.UNSURE
    # The same code gives the same build or lint error, so the code that passed was not the code that failed.
    if failure.kind in REPEATABLE or any(map(is_revert, commits[merge + 1 : timeline.code_of(first) + 1])):
        return Proof.MAYBE_MENDED
    held_it = (case.others.tested(seen, job) for seen in case.others.sightings(job, failure))
    is_on_later_pulls = any(place is not None and merge <= place < timeline.code_of(first) for place in held_it)
    return Proof.MAYBE_MENDED if is_on_later_pulls else Proof.STAYED_CLEAN


def _lacks_the_pull(case: Case, execution: Execution, merge: int) -> bool:
    """Tells whether an execution ran on code that does not hold the PR's change."""
    if case.is_own_work(execution.sha) or case.others.is_own(execution):
        return False
    place = case.timeline.code_of(execution)
    return place < merge if place >= 0 else execution.began < case.chain.commits[merge].time


def _others_had_it(case: Case, job: Job, failure: Failure, merge: int) -> bool:
    elsewhere = (*case.timeline.sightings.get(identity(failure), ()), *case.others.sightings(job, failure))
    return any(_lacks_the_pull(case, seen, merge) for seen in elsewhere)


def _a_later_push_passed(case: Case, job: Job, failure: Failure) -> bool:
    pushes = case.others.own_pushes(job, failure)
    return any(not shows and result.time > case.started(job) for result, shows in pushes)


def _kept_failing(case: Case, job: Job, failure: Failure) -> bool:
    """Tells whether the failure is of a kind that never comes by chance, or struck the PR more than once."""
    if failure.kind is Kind.INFRA:
        return False
    on_other_pushes = sum(shows for _, shows in case.others.own_pushes(job, failure))
    return failure.kind in REPEATABLE or len(case.showing[identity(failure)]) + on_other_pushes > 1
