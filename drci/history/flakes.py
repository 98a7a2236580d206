"""Flaky tests, ranked by the PRs and the CI minutes that they cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from drci.history.pasts import Pasts
from drci.model.ci import JobKey, Pull
from drci.model.failure import Failure
from drci.model.history import Execution, identity
from drci.triage.timeline import Timeline


@dataclass(frozen=True, slots=True)
class Flake:
    """A flaky test, whatever its errors, or a flaky error outside any test."""

    errors: tuple[tuple[Failure, int], ...]  # each with the number of times that it struck, the most frequent first
    executions: tuple[Execution, ...]  # that it struck, newest first
    retries: int  # those among them in which it passed on a retry within the job
    first: Execution
    pulls: tuple[int, ...]  # that it failed, at any of their commits; newest first
    minutes: float  # its share of the failed jobs' time, which is split evenly among a job's failures
    good_runs: int  # its jobs' complete executions on good code
    good_runs_struck: int

    @property
    def failure(self) -> Failure:
        return self.errors[0][0]

    @property
    def name(self) -> str:
        return self.failure.test or self.failure.headline

    @property
    def failed_jobs(self) -> int:
        return len(self.executions) - self.retries

    @property
    def latest(self) -> Execution:
        return self.executions[0]

    @property
    def jobs(self) -> dict[JobKey, Execution]:
        """Each job that it struck, with the latest execution in which it did."""
        return {each.job: each for each in reversed(self.executions)}

    @property
    def rate(self) -> float | None:
        """On good code. None where it was seen only on open PRs."""
        return self.good_runs_struck / self.good_runs if self.good_runs_struck else None


def rank(
    timeline: Timeline,
    pasts: Pasts,
    on_pulls: Mapping[str | None, Sequence[Execution]],
    pulls: Mapping[str, Pull],
    since: datetime | None,
) -> list[Flake]:
    """The most PRs first, and then the most minutes. `on_pulls` goes by a failure's identity, and `pulls` by commit."""
    by_test: dict[str | None, list[tuple[Failure, Execution]]] = defaultdict(list)
    for failures, past in pasts:
        breaks = [episode for episode in past.in_time if episode.is_break]
        for failure in failures if past.flakes else ():
            # Once it is known as a flake, it is also charged for the PRs that it failed outside any break.
            seen = on_pulls.get(identity(failure), ())
            more = (each for each in seen if not any(episode.covers(each.began) for episode in breaks))
            by_test[failure.test or identity(failure)] += ((failure, each) for each in {*past.flakes, *more})
    flakes = filter(None, (_flake(timeline, struck, pulls, since) for struck in by_test.values()))
    return sorted(flakes, key=lambda flake: (-len(flake.pulls), -flake.minutes, flake.name))


def _flake(
    timeline: Timeline, ever: list[tuple[Failure, Execution]], pulls: Mapping[str, Pull], since: datetime | None
) -> Flake | None:
    """Its rate and its first sighting are the whole window's, and its cost is counted from `since`."""
    if not (struck := [(failure, each) for failure, each in ever if since is None or each.time >= since]):
        return None
    executions = sorted({each for _, each in struck}, key=lambda each: (each.began, each.id), reverse=True)
    in_window = {each for _, each in ever}
    failed = {each for failure, each in struck if identity(failure) in map(identity, each.failures)}
    numbers = {pulls[each.sha].number for each in failed if each.sha in pulls and not each.on_trunk}
    on_good_code = sum(each.branch is not None for each in in_window)
    return Flake(
        errors=tuple(Counter(failure for failure, _ in struck).most_common()),
        executions=tuple(executions),
        first=min(in_window, key=lambda each: (each.began, each.id)),
        retries=len(executions) - len(failed),
        pulls=tuple(sorted(numbers, reverse=True)),
        minutes=sum(each.minutes / len(each.failures) for each in executions if each in failed),
        good_runs=max(on_good_code, sum(map(timeline.executions_of, {each.job for each in in_window}))),
        good_runs_struck=on_good_code,
    )
