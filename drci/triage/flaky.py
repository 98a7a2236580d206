"""Whether a failure comes and goes on good code, at a rate that explains how often it hit this PR."""

from dataclasses import dataclass
from math import exp, lgamma, log

from drci.model.failure import Failure, Kind
from drci.triage.broken import code_of
from drci.triage.case import Case
from drci.triage.episodes import REPEATABLE, Episode
from drci.triage.executions import Execution

TOO_UNLIKELY = 0.001  # that a flake which hit the PR once hits it this often
TOO_UNLIKELY_EVERY_TIME = 0.1  # the same where it never missed, which is just what a real break looks like


@dataclass(frozen=True, slots=True)
class Flake:
    seen: tuple[Execution, ...]  # on good code, or gone on a rerun; newest first
    chances: int  # executions of the same jobs on good code
    reruns: int  # how many of `seen` were gone on a rerun
    hits: int  # this PR's executions that have it
    tries: int  # and all those that could have had it

    @property
    def explains(self) -> bool:
        rate = (len(self.seen) + 1) / (self.chances + 2)
        odds = _at_least(self.hits, self.tries, rate) / _at_least(1, self.tries, rate)
        return odds >= (TOO_UNLIKELY_EVERY_TIME if self.hits == self.tries else TOO_UNLIKELY)


def find_flake(case: Case, failure: Failure, besides: Episode | None) -> Flake | None:
    """`besides` is the episode at the tested commit, which cannot be its own proof of coming and going."""
    index, signature = case.index, failure.signature
    others = [each for each in index.rerun_passes.get(signature, ()) if not case.is_kin(each.sha)]
    # A PR that edits the test may be what made it flaky, so then its own reruns prove nothing.
    own = [] if case.touches(failure) else case.rerun_passes.get(signature, [])
    reruns = {each.job.id: each for each in (*others, *own)}
    seen = {each.job.id: each for each in _passing_sightings(case, failure, besides)} | reruns
    if not reruns and len(seen) < 2 and not any(_is_enough(case, failure, each) for each in seen.values()):
        return None
    lanes = {each.job.key for each in seen.values()} | case.lanes_showing(failure)
    chances = sum(index.chances(lane, failure) for lane in lanes)
    tries = [each for each in case.own if each.job.key in lanes and each.tells(failure)]
    return Flake(
        seen=tuple(sorted(seen.values(), key=lambda each: (each.time, each.job.id), reverse=True)),
        chances=max(chances, len(seen)),
        reruns=len(reruns),
        hits=sum(each.shows(failure) for each in tries),
        tries=len(tries),
    )


def _is_enough(case: Case, failure: Failure, sighting: Execution) -> bool:
    """Whether one sighting alone can excuse. On a merged PR it may be a break that no run of the trunk met."""
    if failure.kind is Kind.UNKNOWN or case.touches(failure):
        return False
    return sighting.position is not None or code_of(case, sighting) in case.index.telling(sighting.job.key, failure)


def _passing_sightings(case: Case, failure: Failure, besides: Episode | None) -> list[Execution]:
    """Sightings on good code that were no part of a break, and after which the failure went away by itself."""
    if failure.kind in REPEATABLE:
        return []
    on_trunk, in_time = case.index.trunk_episodes(failure), case.index.timed_episodes(failure)
    breaks = [episode for episode in (*on_trunk, *in_time) if episode.lasting or episode is besides]
    unsettled = [episode for episode in in_time if episode.after is None]
    excluded = {each for episode in (*breaks, *unsettled) for each in episode.seen}
    # A merged PR may hold a break that trunk had long before, or may have been merged over a failing policy check.
    trust_merged = failure.test is not None and not any(episode.lasting for episode in on_trunk)
    return [
        each
        for each in case.index.sightings.get(failure.signature, ())
        if each not in excluded and each.time >= case.evidence.history.since
        if (each.position is not None or (trust_merged and _trunk_is_read(case, each))) and not case.is_kin(each.sha)
    ]


def _trunk_is_read(case: Case, sighting: Execution) -> bool:
    """Where the trunk under a merged PR is unread, what the PR shows may be the trunk's break."""
    tested = code_of(case, sighting)
    place = tested if tested >= 0 else case.index.tip_at(sighting.time)
    return place is not None and case.index.lacks(place, sighting.job.key) is None


def _at_least(hits: int, tries: int, rate: float) -> float:
    """The binomial distribution's upper tail."""
    return sum(
        exp(lgamma(tries + 1) - lgamma(k + 1) - lgamma(tries - k + 1) + k * log(rate) + (tries - k) * log(1 - rate))
        for k in range(hits, tries + 1)
    )
