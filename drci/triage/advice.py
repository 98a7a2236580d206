"""What to do about a break on trunk, and what changed under a job."""

from dataclasses import replace

from drci.model.ci import Job, JobKey
from drci.model.evidence import Need
from drci.model.failure import Failure
from drci.model.report import Basis, Finding
from drci.triage.broken import Break, trunk_episode
from drci.triage.case import Case
from drci.triage.episodes import Episode, by_commit
from drci.triage.executions import Execution


def with_outlook(case: Case, finding: Finding, found: Break) -> Finding:
    """Adds where the break began on trunk, and whether it has ended there."""
    first = trunk_episode(case, finding.failure, found.episode)
    if first is None:
        over = found.episode.after is not None
        advice = "It has passed elsewhere since; rerun the job." if over else "Rebasing will not help."
        return replace(finding, advice=((advice,),))
    newest = case.index.trunk_episodes(finding.failure)[-1]
    episode = newest if newest.after is None and newest.lasting else first  # it may have come back since
    lane = found.witness.job.key if found.witness.job.key in episode.lanes else episode.seen[-1].job.key
    start_known = _narrow(case, lane, episode, later=False)
    _narrow(case, lane, episode, later=True)
    since = episode.seen[0].sha
    if fix := _fix(case, finding.failure, episode):
        cure = "; rebase to get the fix." if found.basis is Basis.ON_TRUNK else "; rerun the job, or rebase."
        fixed = ("Fixed on ", case.trunk, " in ", *case.commit_and_pull(fix.sha), cure)
        return replace(finding, broken_since=since, fixed_in=fix.sha, advice=(fixed,))
    words = " since " if start_known and episode.before else " since at least "
    still = ("Still broken on ", case.trunk, words, *case.commit_and_pull(since), "; rebasing will not help.")
    return replace(finding, broken_since=since, advice=(still,))


def _fix(case: Case, failure: Failure, episode: Episode) -> Execution | None:
    """The first execution after the episode in which its test did not fail, with this error or with another."""
    if episode.after is None or not episode.after.hides(failure):
        return episode.after
    lane, end = episode.after.job.key, episode.after.position or 0
    if need := next(
        filter(None, (case.index.lacks(at, lane) for at in range(len(case.index.commits) - 1, end, -1))), None
    ):
        case.ask(need, essential=False)
    later = (each for place, each in case.index.telling(lane, failure).items() if (place or 0) > end)
    return next((each for each in later if not each.hides(failure)), None)


def _narrow(case: Case, lane: JobKey, episode: Episode, *, later: bool) -> bool:
    """Asks for the next step of a bisection toward one end of an episode. True once that end is known."""
    commits, since = case.index.commits, case.evidence.history.since
    inside, outside = (episode.seen[-1], episode.after) if later else (episode.seen[0], episode.before)
    step = 1 if later else -1
    stop = outside.position if outside else len(commits) if later else -1
    assert inside.position is not None and stop is not None
    between = (place for place in range(inside.position + step, stop, step) if later or commits[place].time >= since)
    unread = [need for place in between if (need := case.index.lacks(place, lane))]
    if unread:
        # A lone sighting may be a flake, which only its neighbours can show.
        pick = 0 if episode.weight == 1 else len(unread) // 2 if outside else -1
        case.ask(unread[pick], essential=False)
    return not unread


def with_packages(case: Case, finding: Finding, job: Job, last_place: int) -> Finding:
    """Adds the installed versions that differ from the job's last green run at or before a trunk commit."""
    earlier = (each for each in case.index.on_trunk(job.key) if (each.position or 0) <= last_place)
    green = max((each for each in earlier if each.job.passed), key=by_commit, default=None)
    installed = job.reading.packages if job.reading else ()
    if green is None:
        return finding
    if green.job.reading is None:
        if installed or finding.failure.guesses:  # the same log shows which of an unknown tool's lines are new
            case.ask(Need(green.sha, *job.key, green=True), essential=False)
        return finding
    then = dict(green.job.reading.packages)
    changes = ((name, then[name], version) for name, version in installed if then.get(name, version) != version)
    return replace(finding, package_changes=tuple(sorted(changes)))
