"""Flaky tests, ranked by the PRs and the CI minutes that they cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from drci.history.pasts import Pasts
from drci.model.failure import Failure
from drci.model.history import Execution, identity
from drci.triage.timeline import Timeline


@dataclass(frozen=True, slots=True)
class Flake:
    """A flaky test, whatever its errors, or a flaky error outside any test."""

    failure: Failure  # the most frequent
    executions: tuple[Execution, ...]  # that it struck, newest first
    pulls: tuple[int, ...]
    minutes: float  # its share of those jobs' time, which is split evenly among a job's failures

    @property
    def name(self) -> str:
        return self.failure.test or self.failure.headline

    @property
    def failed_jobs(self) -> int:
        return len(self.executions)

    @property
    def latest(self) -> Execution:
        return self.executions[0]


def rank(timeline: Timeline, pasts: Pasts, pull_numbers: Mapping[str, int]) -> list[Flake]:
    """The most PRs first, and then the most minutes. `pull_numbers` goes by head commit."""
    on_pulls: dict[str | None, list[Execution]] = defaultdict(list)
    for each in timeline.history.executions:
        if each.sha in pull_numbers and not each.on_trunk and each.time >= timeline.history.since:
            for key in set(map(identity, each.failures)):
                on_pulls[key].append(each)
    by_test: dict[str | None, list[tuple[Failure, Execution]]] = defaultdict(list)
    for failures, past in pasts:
        breaks = [episode for episode in past.in_time if episode.is_break]
        for failure in failures if past.flakes else ():
            # Once it is known as a flake, it is also charged for the PRs that it failed outside any break.
            more = (each for each in on_pulls[identity(failure)] if not any(e.covers(each.began) for e in breaks))
            by_test[failure.test or identity(failure)] += ((failure, each) for each in {*past.flakes, *more})
    flakes = (_flake(struck, pull_numbers) for struck in by_test.values())
    return sorted(flakes, key=lambda flake: (-len(flake.pulls), -flake.minutes, flake.name))


def _flake(struck: list[tuple[Failure, Execution]], pull_numbers: Mapping[str, int]) -> Flake:
    executions = sorted({each for _, each in struck}, key=lambda each: (each.began, each.id), reverse=True)
    failed = {each for failure, each in struck if identity(failure) in map(identity, each.failures)}
    pulls = {pull_numbers[each.sha] for each in failed if each.sha in pull_numbers and not each.on_trunk}
    return Flake(
        failure=Counter(failure for failure, _ in struck).most_common(1)[0][0],
        executions=tuple(executions),
        pulls=tuple(sorted(pulls, reverse=True)),
        minutes=sum(each.minutes / len(each.failures) for each in executions if each in failed),
    )
