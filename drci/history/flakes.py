"""Flaky tests, ranked by the PRs and the CI minutes that they cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from drci.history.patterns import alike_failures
from drci.model.ci import Job, Pull
from drci.model.failure import Failure
from drci.triage.episodes import REPEATABLE, Episode
from drci.triage.executions import Execution
from drci.triage.index import Index


@dataclass(frozen=True, slots=True)
class Strike:
    """A job that a flake failed."""

    job: Job
    time: datetime
    pull: int | None  # None on trunk, and on a commit whose PR is unknown
    minutes: float  # the flake's share of the job's time, which is split evenly among its failures


@dataclass(frozen=True, slots=True)
class Suspect:
    """A failure that struck good code outside any break."""

    failure: Failure
    strikes: tuple[Strike, ...]
    proven: bool  # it came back after it had gone, or passed on a rerun; a single spell may be a short break


@dataclass(frozen=True, slots=True)
class Flake:
    """A flaky test, whatever its errors, or a flaky error outside any test."""

    failure: Failure  # the most frequent
    failed_jobs: int
    pulls: tuple[int, ...]
    minutes: float
    latest: Strike

    @property
    def name(self) -> str:
        return self.failure.test or self.failure.headline


def find_suspects(index: Index, open_pulls: Iterable[Pull] = ()) -> list[Suspect]:
    """The slow half of the ranking, which changes only with the history."""
    pull_at, suspects = _pulls_by_commit(index, open_pulls), []
    for failures in alike_failures(index):
        passing, rerun = _passing_sightings(index, failures[0]), _rerun_sightings(index, failures[0])
        proven = bool(rerun) or _came_back(index, failures[0], passing)
        seen = {each.job.id: each for each in (*passing, *rerun) if each.time >= index.history.since}
        strikes = tuple(_strike(each.job, each.time, pull_at.get(each.sha)) for each in seen.values())
        if strikes:
            suspects += [Suspect(failure, strikes, proven) for failure in failures]
    return suspects


def rank(suspects: Iterable[Suspect], flaked_jobs: Mapping[int, Sequence[Job]]) -> list[Flake]:
    """The most PRs first, and then the most minutes. `flaked_jobs` holds, by PR, those that triage called flaky."""
    judged: dict[str | None, list[Strike]] = defaultdict(list)
    for number, jobs in flaked_jobs.items():
        for job in jobs:
            for failure in job.failures:
                if job.started_at:
                    judged[failure.signature].append(_strike(job, job.started_at, number))
    by_test: dict[str | None, list[Suspect]] = defaultdict(list)
    for suspect in suspects:
        more = judged[suspect.failure.signature]
        if suspect.proven or more:
            key = suspect.failure.test or suspect.failure.signature
            by_test[key].append(replace(suspect, strikes=(*suspect.strikes, *more)))
    return sorted(map(_flake, by_test.values()), key=lambda flake: (-len(flake.pulls), -flake.minutes, flake.name))


def _passing_sightings(index: Index, failure: Failure) -> set[Execution]:
    """On good code and in no break. As in triage, a merged PR is trusted only about a test that never broke trunk."""
    if failure.kind in REPEATABLE:
        return set()
    on_trunk, in_time = _lasting(index.trunk_episodes(failure)), _lasting(index.timed_episodes(failure))
    broken = {each for episode in (*on_trunk, *in_time) for each in episode.seen}
    trust_merged = failure.test is not None and not on_trunk
    sightings = index.sightings.get(failure.signature, ())
    return {each for each in sightings if each.position is not None or trust_merged} - broken


def _came_back(index: Index, failure: Failure, sightings: set[Execution]) -> bool:
    """Merged PRs alone prove nothing: those that branched off during an old break all carry it."""
    spells = sum(not sightings.isdisjoint(episode.seen) for episode in index.timed_episodes(failure))
    return spells > 1 and any(each.position is not None for each in sightings)


def _rerun_sightings(index: Index, failure: Failure) -> list[Execution]:
    """Gone on a rerun, unless that was because a break from outside, such as a bad release, had ended."""
    breaks = [each for each in _lasting(index.timed_episodes(failure)) if len({seen.sha for seen in each.seen}) > 1]
    reruns = index.rerun_passes.get(failure.signature, ())
    return [each for each in reruns if not any(_during(episode, each.time) for episode in breaks)]


def _lasting(episodes: Iterable[Episode]) -> list[Episode]:
    return [episode for episode in episodes if episode.lasting]


def _during(episode: Episode, time: datetime) -> bool:
    return not ((episode.before and time < episode.before.time) or (episode.after and time > episode.after.time))


def _pulls_by_commit(index: Index, open_pulls: Iterable[Pull]) -> dict[str, int]:
    """A run on a PR's earlier commit names no PR, but bears its branch and its title."""
    pulls = (*index.history.merged, *open_pulls)
    named = {(pull.head_ref, pull.title): pull.number for pull in pulls}
    earlier = {run.head_sha: named[key] for run in index.history.reruns if (key := (run.branch, run.title)) in named}
    return earlier | {pull.head_sha: pull.number for pull in pulls}


def _strike(job: Job, time: datetime, pull: int | None) -> Strike:
    return Strike(job, time, pull, job.duration.total_seconds() / 60 / len(job.failures))


def _flake(errors: list[Suspect]) -> Flake:
    strikes = {strike.job.id: strike for suspect in errors for strike in suspect.strikes}.values()
    return Flake(
        failure=max(errors, key=lambda suspect: len(suspect.strikes)).failure,
        failed_jobs=len(strikes),
        pulls=tuple(sorted({strike.pull for strike in strikes if strike.pull}, reverse=True)),
        minutes=sum(strike.minutes for strike in strikes),
        latest=max(strikes, key=lambda strike: (strike.time, strike.job.id)),
    )
