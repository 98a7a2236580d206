"""Flaky tests, ranked by the PRs and the CI minutes that they cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from drci.model.ci import JobKey, Pull
from drci.model.failure import Failure
from drci.model.history import identity
from drci.model.trunk import FailureSummary, Flake, FlakeHit

Hits = list[tuple[Failure, FlakeHit]]


def flake_hits(summaries: Iterable[FailureSummary], pulls: Mapping[str, Pull], since: datetime) -> Hits:
    """Returns the hits since then of each failure that is proven to have flaked since then. `pulls` goes by commit."""
    hits: Hits = []
    for summary in summaries:
        recent = [hit for hit in summary.flakes if hit.execution.time >= since]
        if any(hit.proven for hit in recent):
            hits += (
                (summary.failure, hit) for hit in recent if hit.proven or hit.execution.on_trunk or _pull_of(hit, pulls)
            )
    return hits


def rank(hits: Hits, pulls: Mapping[str, Pull], good_runs: Mapping[JobKey, int], since: datetime | None) -> list[Flake]:
    """Sorts by the most PRs, and then the most minutes. `good_runs` counts each job's executions on good code."""
    by_test: dict[str | None, Hits] = defaultdict(list)
    for failure, hit in hits:
        by_test[failure.test or identity(failure)].append((failure, hit))
    flakes = filter(None, (_flake(of_test, pulls, good_runs, since) for of_test in by_test.values()))
    return sorted(flakes, key=lambda flake: (-len(flake.pulls), -flake.minutes, flake.name))


def _flake(
    ever: Sequence[tuple[Failure, FlakeHit]],
    pulls: Mapping[str, Pull],
    good_runs: Mapping[JobKey, int],
    since: datetime | None,
) -> Flake | None:
    """Its rate and its first sighting are the whole window's, and its cost is counted from `since`."""
    if not (struck := [(failure, hit) for failure, hit in ever if since is None or hit.execution.time >= since]):
        return None
    executions = {hit.execution.id: hit.execution for _, hit in struck}
    in_window = {hit.execution.id: hit.execution for _, hit in ever}.values()
    failed = {hit.execution.id: hit for _, hit in struck if hit.failed}.values()
    on_good_code, jobs = sum(one.branch is not None for one in in_window), {one.job for one in in_window}
    by_error = {identity(failure): failure for failure, _ in struck}
    errors = Counter(identity(failure) for failure, _ in struck).most_common()
    return Flake(
        errors=tuple((by_error[key], times) for key, times in errors),
        executions=tuple(sorted(executions.values(), key=lambda one: (one.began, one.id), reverse=True)),
        first=min(in_window, key=lambda one: (one.began, one.id)),
        retries=len(executions) - len(failed),
        pulls=tuple(sorted({number for hit in failed if (number := _pull_of(hit, pulls))}, reverse=True)),
        minutes=sum(hit.minutes for hit in failed),
        good_runs=max(on_good_code, sum(good_runs.get(job, 0) + good_runs.get((job[0], ""), 0) for job in jobs)),
        good_runs_struck=on_good_code,
    )


def _pull_of(hit: FlakeHit, pulls: Mapping[str, Pull]) -> int | None:
    """A run at a merge commit is some trunk's, and no PR's."""
    pull = pulls.get(hit.execution.sha)
    return pull.number if pull and not hit.execution.on_trunk and pull.merge_commit != hit.execution.sha else None
