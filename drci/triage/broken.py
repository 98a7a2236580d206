"""Whether a failure is the trunk's: there at the commit that was tested, or there at the time."""

from dataclasses import dataclass
from datetime import timedelta

from drci.model.ci import Job
from drci.model.failure import Failure
from drci.model.report import Basis
from drci.triage.baseline import baseline, nearest
from drci.triage.case import Case
from drci.triage.episodes import Episode
from drci.triage.executions import Execution
from drci.triage.index import is_revert

CLOSE_IN_TIME = timedelta(hours=36)  # long enough to hold a run of a daily job


@dataclass(frozen=True, slots=True)
class Break:
    basis: Basis  # ON_TRUNK or OUTSIDE_CHANGE
    episode: Episode
    witness: Execution


def find_break(case: Case, job: Job, failure: Failure, tested: int) -> Break | None:
    """The episode that explains the failure. One that does not last may yet turn out to be a flake."""
    found = [_at_commit(case, job, failure, tested), _at_the_time(case, job, failure, tested)]
    return max((each for each in found if each), key=lambda each: each.episode.lasting, default=None)


def _at_commit(case: Case, job: Job, failure: Failure, tested: int) -> Break | None:
    for episode in case.index.trunk_episodes(failure):
        places = [each.position or 0 for each in episode.seen]
        if (episode.before and _place(episode.before) >= tested) or (episode.after and _place(episode.after) <= tested):
            continue
        witness = min(episode.seen, key=lambda each: (abs(_place(each) - tested), each.job.key != job.key))
        if _place(witness) != tested and not baseline(case, witness.job.key, failure, tested).known:
            continue
        if tested < places[0] and _brought_by_kin(case, episode, tested):
            continue
        if tested > places[-1] and _may_have_ended(case, failure, episode, tested):
            continue
        if not _spreads(case, job, failure, episode, tested):
            return Break(Basis.ON_TRUNK, episode, witness)
    return None


def _at_the_time(case: Case, job: Job, failure: Failure, tested: int) -> Break | None:
    """Something outside the code, such as a dependency's release, breaks every commit that runs while it lasts."""
    time, index = case.started(job), case.index
    tip = index.tip_at(time) or 0
    nearest(case, job.key, failure, range(tip, tested - 1, -1))
    nearest(case, job.key, failure, range(tip + 1, len(index.commits)))
    for episode in index.timed_episodes(failure):
        if (episode.before and episode.before.time > time) or (episode.after and episode.after.time < time):
            continue
        # A streak that ended before the tested commit excuses nothing, however recent.
        witnesses = [each for each in episode.seen if code_of(case, each) >= tested and not case.is_kin(each.sha)]
        witness = min(witnesses, key=lambda each: abs(each.time - time), default=None)
        if witness is None or abs(witness.time - time) > CLOSE_IN_TIME:
            continue
        on_trunk = trunk_episode(case, failure, episode)
        if on_trunk and _place(on_trunk.seen[0]) > tested and _brought_by_kin(case, on_trunk, tested):
            continue
        if not _spreads(case, job, failure, episode, code_of(case, witness)):
            return Break(Basis.OUTSIDE_CHANGE, episode, witness)
    return None


def trunk_episode(case: Case, failure: Failure, episode: Episode) -> Episode | None:
    """The stretch of trunk commits that an episode belongs to."""
    seen = set(episode.seen)
    return next((each for each in reversed(case.index.trunk_episodes(failure)) if not seen.isdisjoint(each.seen)), None)


def _place(execution: Execution) -> int:
    assert execution.position is not None
    return execution.position


def code_of(case: Case, execution: Execution) -> int:
    """The place of the trunk commit that an execution held; -1 if unknown."""
    if execution.position is not None:
        return execution.position
    checkout = execution.job.reading.checkout if execution.job.reading else None
    return case.index.position.get(checkout.merged_into or "", -1) if checkout else -1


def _brought_by_kin(case: Case, episode: Episode, tested: int) -> bool:
    """Whether this PR, its stack or a copy of it may be what broke the trunk, after the commit that was tested."""
    start = max(tested, _place(episode.before) if episode.before else -1) + 1
    return any(case.is_kin(commit.sha) for commit in case.index.commits[start : _place(episode.seen[0]) + 1])


def _may_have_ended(case: Case, failure: Failure, episode: Episode, tested: int) -> bool:
    """No run tells between the last sighting and the tested commit, but there are signs that the break is over."""
    if episode.after and case.changes_subject(failure):  # the fix may have come first, and the PR undone it
        return True
    commits, first, last = case.index.commits, _place(episode.seen[0]), _place(episode.seen[-1])
    culprits = commits[_place(episode.before) + 1 if episode.before else first : first + 1]
    since = (each for lane in episode.lanes for each in case.index.on_trunk(lane) if last < _place(each) <= tested)
    # Had the PR held the trunk's code unchanged, it would have stopped where the trunk now stops.
    replaced = any(other.kind is failure.kind for each in since for other in each.job.failures)
    return replaced or any(map(is_revert, commits[last + 1 : tested + 1])) or any(case.is_kin(c.sha) for c in culprits)


def _spreads(case: Case, job: Job, failure: Failure, episode: Episode, place: int) -> bool:
    """Whether the PR has the failure in jobs that pass on trunk. A test that moved to another shard has not spread."""
    if job.key in episode.lanes:
        return False
    mine, seen_at = case.lanes_showing(failure), {each: code_of(case, each) for each in episode.seen}
    places = range(min(place, max(seen_at.values())), place + 1)
    trunk = {lane: case.index.telling(lane, failure) for lane in mine - episode.lanes}
    clean = {lane for lane, telling in trunk.items() if any(at in telling for at in places)}
    left = {each.job.key for each, at in seen_at.items() if at >= place} - mine
    return job.key in clean and len(clean) > len(left)
