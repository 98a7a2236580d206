"""Decides which commit is sure enough to be reverted, and when a revert is no longer wanted."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from drci.model.ci import Commit
from drci.model.history import BreakState
from drci.model.subjects import Sighting
from drci.model.trunk import Break, Trunk
from drci.triage.chain import is_revert

OLDEST = timedelta(days=1)  # by then, other changes are likely to build on a commit
LEAST_COMMITS = 3


def calls_for_revert(broken: Break, sightings: Iterable[Sighting], trunk: Trunk, now: datetime) -> bool:
    """Whether a break has one recent culprit, merged from a PR, is beyond doubt, and has no fix under way.

    It is beyond doubt once three commits had it, or one job had it twice on one commit. Several jobs on one commit do
    not count, since a short outage fails them all. A revert is never itself reverted.
    """
    culprit = broken.culprit
    if not (broken.lasts and culprit and culprit.merged) or broken.fixing_pulls:
        return False
    if now - culprit.commit.time >= OLDEST or is_revert(culprit.commit):
        return False
    within = {trunk.outline.commits[place].sha for place in broken.places}
    executions = {seen.execution: (seen.sha, seen.job) for seen in sightings if seen.sha in within and not seen.retried}
    times = Counter(executions.values())
    return len({sha for sha, _ in times}) >= LEAST_COMMITS or max(times.values(), default=0) > 1


def breaks_from(sha: str, trunk: Trunk) -> list[Break]:
    """Returns the breaks that a commit may have begun, those with the fewest other suspects first."""
    breaks = (broken for broken in trunk.breaks if any(suspect.commit.sha == sha for suspect in broken.suspects))
    return sorted(breaks, key=lambda broken: len(broken.suspects))


def fix_of(sha: str, trunk: Trunk) -> Commit | None:
    """Returns the commit that fixed all that this one may have broken. A skipped or quarantined test is no fix."""
    breaks = breaks_from(sha, trunk)
    if not breaks or any(broken.state is not BreakState.FIXED or broken.end_is_assumed for broken in breaks):
        return None
    return max((broken.ended_in for broken in breaks if broken.ended_in), key=lambda commit: commit.time, default=None)


def is_cleared(sha: str, trunk: Trunk) -> bool:
    """Whether all results since a commit have been read, and it is no suspect in any break."""
    places = {trunk.outline.commits[place].sha: place for place in trunk.places}
    return sha in places and trunk.is_read_from(places[sha]) and not breaks_from(sha, trunk)
