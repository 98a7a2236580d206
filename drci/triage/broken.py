"""Decides whether the tested trunk has a PR's failure too, and tells the author what has become of that break."""

from dataclasses import dataclass, replace
from datetime import timedelta

from drci.model.ci import Job, JobKey
from drci.model.failure import Failure, Kind
from drci.model.history import BreakState, Execution, Need, identity
from drci.model.report import Basis, Category, Finding, Remedy, Sentence
from drci.triage.case import Case, job_link
from drci.triage.chain import is_revert
from drci.triage.chance import Edit
from drci.triage.episodes import RECURRENT, Episode, hides, places_of
from drci.triage.timeline import Nearest

CLOSE_IN_TIME = timedelta(hours=36)  # long enough to hold a run of a daily job


@dataclass(frozen=True, slots=True)
class OnTrunk:
    """An episode that covers the PR's job."""

    basis: Basis  # ON_TRUNK at the tested commit, or OUTSIDE_CHANGE at the time
    episode: Episode
    witness: Execution

    @property
    def stands_alone(self) -> bool:
        """Whether one sighting is enough: the trunk had it at the tested commit, or has not passed since."""
        return self.witness.on_trunk and (self.basis is Basis.ON_TRUNK or self.episode.after is None)


def baseline(case: Case, job: JobKey, failure: Failure, place: int) -> Nearest:
    """Finds the job's result at that commit, or else the nearest before it, or else the nearest after it."""
    timeline, sha = case.timeline, case.chain.commits[place].sha
    unlisted = any(run.sha == sha for run in timeline.green_runs_of(job[0]))  # the job may have failed there, tolerated
    if unlisted or timeline.unread(job, range(place, place + 1)):
        need = Need(sha, *job) if failure.kind is Kind.LINT else Need(sha, job[0])  # another shard may hold the test
        case.ask([need], essential=True)
        return Nearest(timeline.nearest(job, failure, range(place, -1, -1)).execution, (need,))
    before = case.nearest(job, failure, range(place, -1, -1))
    if before.execution and before.execution.sha == sha:
        return before
    after = case.nearest(job, failure, range(place + 1, len(case.chain.commits)))
    return Nearest(before.execution or after.execution, before.unread + after.unread)


def find_on_trunk(case: Case, job: Job, failure: Failure, tested: int) -> OnTrunk | None:
    """Returns the episode that covers the job, if any. One that is no break may be a flake."""
    candidates = _at_commit(case, job, failure, tested), _at_the_time(case, job, failure, tested)
    best = max(filter(None, candidates), key=lambda candidate: candidate.episode.is_break, default=None)
    if best is None:
        _verify_the_last_end(case, failure, tested)
    return best


def _verify_the_last_end(case: Case, failure: Failure, tested: int) -> None:
    """Asks for the green log that ended the last episode before the tested commit: it may not have run the test."""
    past, timeline = case.past(failure), case.timeline
    earlier = [episode for episode in past.on_trunk if timeline.code_of(episode.seen[-1]) < tested]
    if earlier and (after := earlier[-1].after) and (earlier[-1].is_break or len(past.on_trunk) <= RECURRENT):
        case.ask([*earlier[-1].unread, *timeline.to_verify(after, failure)], essential=True)


def _at_commit(case: Case, job: Job, failure: Failure, tested: int) -> OnTrunk | None:
    place = case.timeline.code_of
    for episode in case.past(failure).on_trunk:
        if tested not in places_of(case.timeline, episode):
            continue
        witness = min(episode.seen, key=lambda seen: (abs(place(seen) - tested), seen.job != job.key))
        if place(witness) != tested and baseline(case, witness.job, failure, tested).unread:
            continue
        if tested < place(episode.seen[0]) and _brought_by_own_work(case, episode, tested):
            continue
        if tested > place(episode.seen[-1]) and _may_have_ended(case, failure, episode, tested):
            continue
        if tested > place(episode.seen[-1]):
            case.ask(episode.unread, essential=True)  # a log in between may show that the break was over
        if not _spreads(case, job, failure, episode, tested):
            return OnTrunk(Basis.ON_TRUNK, episode, witness)
    return None


def _at_the_time(case: Case, job: Job, failure: Failure, tested: int) -> OnTrunk | None:
    """Finds an episode that covers the time when the job ran, on code no older than the tested commit.

    Something outside the code, such as a dependency's release, breaks every commit that runs while it lasts.
    """
    time, place = case.started(job), case.timeline.code_of
    tip = case.chain.tip_at(time) or 0
    case.nearest(job.key, failure, range(tip, tested - 1, -1))
    case.nearest(job.key, failure, range(tip + 1, len(case.chain.commits)))
    for episode in (one for one in case.past(failure).in_time if one.covers(time)):
        # A streak that ended before the tested commit excuses nothing, however recent.
        witnesses = [one for one in episode.seen if place(one) >= tested and not case.is_own_work(one.sha)]
        witness = min(witnesses, key=lambda one: abs(one.began - time), default=None)
        if witness is None or abs(witness.began - time) > CLOSE_IN_TIME:
            continue
        on_trunk = trunk_episode(case, failure, episode)
        if on_trunk and place(on_trunk.seen[0]) > tested and _brought_by_own_work(case, on_trunk, tested):
            continue
        if not _spreads(case, job, failure, episode, place(witness)):
            return OnTrunk(Basis.OUTSIDE_CHANGE, episode, witness)
    return None


def trunk_episode(case: Case, failure: Failure, episode: Episode) -> Episode | None:
    """Returns the episode on the trunk that shares a sighting with this one."""
    seen = set(episode.seen)
    return next(
        (on_trunk for on_trunk in reversed(case.past(failure).on_trunk) if not seen.isdisjoint(on_trunk.seen)), None
    )


def _brought_by_own_work(case: Case, episode: Episode, tested: int) -> bool:
    """Tells whether this PR, its stack or a copy of it may have broken the trunk after the tested commit."""
    place = case.timeline.code_of
    start = max(tested, place(episode.before) if episode.before else -1) + 1
    return any(case.is_own_work(commit.sha) for commit in case.chain.commits[start : place(episode.seen[0]) + 1])


def _may_have_ended(case: Case, failure: Failure, episode: Episode, tested: int) -> bool:
    """Looks for signs that the break was over by the tested commit, where no run since its last sighting says."""
    may_edit = case.edits.closeness(failure) in (Edit.NEAR, Edit.UNKNOWN)
    if episode.after and failure.test and may_edit:  # the fix may have come first, and the PR undone it
        return True
    commits, place = case.chain.commits, case.timeline.code_of
    first, last = place(episode.seen[0]), place(episode.seen[-1])
    culprits = commits[place(episode.before) + 1 if episode.before else first : first + 1]
    since = (seen for job in episode.jobs for seen in case.timeline.on_trunk(job) if last < place(seen) <= tested)
    # Had the PR held the trunk's code unchanged, it would have stopped where the trunk now stops.
    replaced = any(failure.kind in seen.kinds for seen in since)
    reverted = any(map(is_revert, commits[last + 1 : tested + 1]))
    return replaced or reverted or any(case.is_own_work(commit.sha) for commit in culprits)


def _spreads(case: Case, job: Job, failure: Failure, episode: Episode, place: int) -> bool:
    """Tells whether the PR has the failure in jobs that pass on the trunk, and not just in another shard."""
    jobs = episode.jobs
    if job.key in jobs:
        return False
    mine = {one.key for one in case.showing[identity(failure)]}
    seen_at = {one: case.timeline.code_of(one) for one in episode.seen}
    places = range(min(place, max(seen_at.values())), place + 1)
    clean = {key for key in mine - jobs if any(at in places for at in case.timeline.results(key, failure))}
    left = {one.job for one, at in seen_at.items() if at >= place} - mine
    return job.key in clean and len(clean) > len(left)


def as_finding(case: Case, job: Job, failure: Failure, on_trunk: OnTrunk) -> Finding:
    """Returns the finding that excuses the failure. Its advice says whether the break has ended on the trunk."""
    reason, evidence = _why_it_is_the_trunks(case, job, on_trunk)
    finding = Finding(failure, Category.BROKEN_TRUNK, on_trunk.basis, reason, own_chance=0.0, evidence=(evidence,))
    if (met := trunk_episode(case, failure, on_trunk.episode)) is None:
        advice = (
            "It has passed elsewhere since; rerun the job." if on_trunk.episode.after else "Rebasing will not help."
        )
        return replace(finding, advice=((advice,),), remedy=Remedy.RERUN if on_trunk.episode.after else None)
    past, timeline = case.past(failure), case.timeline
    newest = past.on_trunk[-1]
    episode = newest if newest.is_break and newest.state is BreakState.BROKEN else met  # it may have come back since
    key = on_trunk.witness.job if on_trunk.witness.job in episode.jobs else episode.seen[-1].job
    start_known = _bisect(case, key, episode, later=False)
    _bisect(case, key, episode, later=True)
    case.ask(episode.unread, essential=False)
    if episode.after and hides(episode.after, failure):
        later = range(len(case.chain.commits) - 1, timeline.code_of(episode.after), -1)
        case.ask(timeline.unread(episode.after.job, later)[:1], essential=False)
    if not past.breaks_the_trunk(episode) and episode.after:  # the trunk had it only once, so no break is named
        fixed_in = None if hides(episode.after, failure) else episode.after.sha
        return replace(finding, fixed_in=fixed_in, advice=((case.trunk, " has not had it since; rerun, or rebase."),))
    finding, state, end = replace(finding, broken_since=episode.seen[0].sha), episode.state, episode.end
    if end is None or state is BreakState.BROKEN:
        return _while_it_lasts(case, finding, start_known=start_known and episode.before is not None)
    finding = replace(finding, remedy=Remedy.REBASE)
    where = (case.trunk, " in ", *case.commit_and_pull(end.sha))
    if state is BreakState.SILENCED:
        silenced = ("The test was skipped or deleted on ", *where, case.to_a_pull("; rebase to get that"), ".")
        return replace(finding, silenced_in=end.sha, advice=(silenced,))
    if state is BreakState.GONE:
        return replace(finding, advice=(("The test no longer runs on ", case.trunk, "."),))
    if timeline.code_of(end) <= (case.tested(job) or 0):  # the code is the same, so there is nothing to rebase onto
        passed = ("It has since passed on ", case.trunk, "; rerun the job.")
        return replace(finding, fixed_in=end.sha, advice=(passed,), remedy=Remedy.RERUN)
    cure = "; rebase to get the fix." if on_trunk.basis is Basis.ON_TRUNK else "; rerun the job, or rebase."
    return replace(finding, fixed_in=end.sha, advice=(("Fixed on ", *where, cure),))


def _why_it_is_the_trunks(case: Case, job: Job, on_trunk: OnTrunk) -> tuple[Sentence, Sentence]:
    """Returns the reason, and the evidence for it."""
    witness = on_trunk.witness
    who = job_link(witness, "This job" if witness.job == job.key else "Another job")
    if on_trunk.basis is Basis.ON_TRUNK:
        tested = "the commit that was tested" if case.pull.number else "the commit that this one builds on"
        is_exact = case.timeline.place(witness) == case.tested(job)
        which = f", {tested}." if is_exact else f", the nearest run to {tested}."
        evidence = (who, " failed the same way on ", case.trunk, " at ", case.commit_link(witness.sha), which)
        return ("It fails the same way on ", case.trunk, f", without this {case.pull.noun}."), evidence
    where = case.trunk if witness.on_trunk else "a PR that has been merged"
    reason = ("Other code began to fail the same way at that time, as after a dependency's release.",)
    return reason, (who, " failed the same way on ", where, " at about the same time.")


def _while_it_lasts(case: Case, finding: Finding, *, start_known: bool) -> Finding:
    since = case.commit_and_pull(finding.broken_since or "")
    still = ("Still broken on ", case.trunk, " since " if start_known else " since at least ", *since)
    fixing = case.evidence.history.fixing_pulls.get(identity(finding.failure) or "", ())
    if others := tuple(number for number in fixing if number != case.pull.number):
        fix = (". ", case.pull_link(others[0]), " fixes it", case.to_a_pull("; rebase once that is merged"), ".")
        return replace(finding, fixing_pulls=others, advice=((*still, *fix),))
    return replace(finding, advice=((*still, case.to_a_pull("; rebasing will not help"), "."),))


def _bisect(case: Case, job: JobKey, episode: Episode, *, later: bool) -> bool:
    """Asks for the next commit to read on the way to one end of an episode. True once that end is known."""
    timeline, commits = case.timeline, case.chain.commits
    inside, outside = (episode.seen[-1], episode.after) if later else (episode.seen[0], episode.before)
    step, window_start = 1 if later else -1, case.chain.tip_at(timeline.history.since)
    stop = timeline.code_of(outside) if outside else len(commits) if later else -1
    if not later and window_start is not None:
        stop = max(stop, window_start)
    if unread := timeline.unread(job, range(timeline.code_of(inside) + step, stop, step)):
        # A lone sighting may be a flake, which only its neighbours can show.
        case.ask([unread[0 if len(episode.seen) == 1 else len(unread) // 2 if outside else -1]], essential=False)
    return not unread
