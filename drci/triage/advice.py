"""What to do about a break on trunk, and what changed under a job."""

from dataclasses import replace

from drci.model.ci import Job, Lane
from drci.model.evidence import Need
from drci.model.report import Basis, Finding, Sentence
from drci.triage.broken import Break, trunk_episode
from drci.triage.case import Case
from drci.triage.episodes import Episode, by_commit


def with_outlook(case: Case, finding: Finding, found: Break) -> Finding:
    """Adds where the break began on trunk, and whether it has ended there."""
    first = trunk_episode(case, finding.failure, found.episode)
    if first is None:
        over = found.episode.after is not None
        advice = "It has passed elsewhere since; rerun the job." if over else "Rebasing will not help."
        return replace(finding, advice=((advice,),))
    newest = case.index.trunk_episodes(finding.failure)[-1]
    episode = newest if newest.after is None and newest.lasting else first  # it may have come back since
    lane = found.witness.job.lane if found.witness.job.lane in episode.lanes else episode.seen[-1].job.lane
    start_known = _narrow(case, lane, episode, later=False)
    _narrow(case, lane, episode, later=True)
    since = episode.seen[0].sha
    if episode.after is not None:
        return replace(finding, broken_since=since, fixed_in=episode.after.sha, advice=(_fixed(case, found, episode),))
    words = " since " if start_known and episode.before else " since at least "
    still = ("Still broken on ", case.trunk, words, *case.commit_and_pull(since), "; rebasing will not help.")
    return replace(finding, broken_since=since, advice=(still,))


def _fixed(case: Case, found: Break, episode: Episode) -> Sentence:
    assert episode.after is not None
    cure = "; rebase to get the fix." if found.basis is Basis.ON_TRUNK else "; rerun the job, or rebase."
    return "Fixed on ", case.trunk, " in ", *case.commit_and_pull(episode.after.sha), cure


def _narrow(case: Case, lane: Lane, episode: Episode, *, later: bool) -> bool:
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
    earlier = (each for each in case.index.on_trunk(job.lane) if (each.position or 0) <= last_place)
    green = max((each for each in earlier if each.job.passed), key=by_commit, default=None)
    installed = job.reading.packages if job.reading else ()
    if green is None:
        return finding
    if green.job.reading is None:
        if installed or finding.failure.guesses:  # the same log shows which of an unknown tool's lines are new
            case.ask(Need(green.sha, *job.lane, green=True), essential=False)
        return finding
    then = dict(green.job.reading.packages)
    changes = ((name, then[name], version) for name, version in installed if then.get(name, version) != version)
    return replace(finding, package_changes=tuple(sorted(changes)))
