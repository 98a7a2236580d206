"""The history of one test, one error or one job: its errors, the PRs that it hit, and its results by commit and job.

What is a break and what is a flake is taken from the trunk's account, so that no other view can disagree.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from drci.history.outline import searching
from drci.model.ci import JobKey
from drci.model.history import Execution, Extent, identity
from drci.model.ran import Ran, did_run
from drci.model.subjects import CommitResults, Error, JobResult, Outcome, Subject, SubjectHistory
from drci.model.trunk import Flake, Trunk
from drci.store import RepoStore, rosters, sightings


def history_of(
    store: RepoStore, trunk: Trunk, subject: Subject, since: datetime | None = None
) -> SubjectHistory | None:
    """Returns None for a subject that drci has never seen. Without `since`, it covers all that is stored."""
    stored = sightings.of_subject(store, subject)
    jobs = [job for job, _ in Counter(one.job for one in stored).most_common()]
    stored = [one for one in stored if since is None or one.time >= since]
    if subject.test:
        jobs += [job for job in sightings.jobs_that_run(store, subject.test) if job not in jobs]
    elif subject.job and not stored and sightings.any_execution(store, subject.job):
        jobs = [subject.job]
    if not jobs:
        return None
    places = {commit.sha: place for place, commit in enumerate(trunk.outline.commits)}
    by_identity, pulls, on_trunk = defaultdict(list), defaultdict(list), defaultdict(list)
    for one in stored:
        by_identity[one.identity].append(one)
        if one.branch and one.sha in places:
            on_trunk[places[one.sha]].append(one)
        elif one.pull:
            pulls[one.pull].append(one)
    failures = sightings.failures_of(store, [seen[0] for seen in by_identity.values()])
    errors = [Error(failures[seen[0]], tuple(seen)) for seen in by_identity.values() if seen[0] in failures]
    breaks = [one for one in trunk.breaks if not by_identity.keys().isdisjoint(map(identity, one.failures))]
    if subject.job:
        breaks = [one for one in breaks if any(execution.job == subject.job for execution in one.jobs)]
    flakes = [flake for flake in trunk.flakes if (subject.job in flake.jobs if subject.job else _is(flake, subject))]
    return SubjectHistory(
        subject,
        trunk,
        tuple(stored),
        tuple(sorted(errors, key=lambda error: -len(error.sightings))),
        tuple(jobs),
        {number: tuple(seen) for number, seen in pulls.items()},
        {place: tuple(seen) for place, seen in on_trunk.items()},
        tuple(breaks),
        tuple(flakes),
    )


def _is(flake: Flake, subject: Subject) -> bool:
    return flake.failure.test == subject.test if subject.test else identity(flake.failure) == subject.identity


def by_commit(store: RepoStore, history: SubjectHistory, part: slice, jobs: Sequence[JobKey]) -> list[CommitResults]:
    """Returns those jobs' results at a part of `history.places`."""
    commits, places, test = history.trunk.outline.commits, history.places, history.subject.test
    newer = dict(zip(places, (len(commits), *places), strict=False))
    executions = sightings.on_trunk_at(store, [commits[place].sha for place in places[part]], jobs)
    latest_failures = {seen.job: seen.execution for seen in reversed(history.sightings) if not seen.retried}
    with searching(store, history.trunk.outline) as rows:
        failed_in = {
            one.job: one for one in rows.executions(latest_failures.values() if not history.subject.job else ())
        }
        listed = rosters.listed_by(
            rows.connection, rows.repo, (*executions, *failed_in.values()), [test] if test else []
        )
    ran: dict[tuple[str, JobKey], list[Execution]] = defaultdict(list)
    for execution in executions:
        ran[execution.sha, execution.job].append(execution)
    results = []
    for place in places[part]:
        sha, by_job = commits[place].sha, {}
        for job in jobs:
            if of_job := ran.get((sha, job)) or ran.get((sha, (job[0], ""))):
                outcome = _outcome(history.subject, of_job[-1], did_run(of_job[-1], test, listed, failed_in.get(job)))
                by_job[job] = _failed(history, place, of_job) or JobResult(outcome, of_job[-1], ())
        results.append(CommitResults(commits[place], by_job, newer[place] - place - 1))
    return results


def _failed(history: SubjectHistory, place: int, executions: Sequence[Execution]) -> JobResult | None:
    by_id = {execution.id: execution for execution in executions}
    outcomes = {
        seen: history.outcome(seen, place) for seen in history.on_trunk.get(place, ()) if seen.execution in by_id
    }
    worst_first = sorted(outcomes, key=lambda seen: list(Outcome).index(outcomes[seen]))
    return (
        JobResult(outcomes[worst_first[0]], by_id[worst_first[0].execution], tuple(worst_first)) if outcomes else None
    )


def _outcome(subject: Subject, execution: Execution, ran: Ran) -> Outcome:
    """Says what became of the subject in an execution that has no sighting of it."""
    if not execution.name:  # a run whose jobs are not listed
        return Outcome.ASSUMED if execution.complete else Outcome.STOPPED
    if subject.job:
        return Outcome.PASSED if execution.extent is Extent.PASSED else Outcome.STOPPED
    if ran is Ran.ASSUMED:
        return Outcome.ASSUMED if subject.test else Outcome.PASSED
    outcomes = {Ran.PASSED: Outcome.PASSED, Ran.FAILED: Outcome.FAILED, Ran.UNKNOWN: Outcome.STOPPED}
    return outcomes.get(ran, Outcome.SKIPPED)
