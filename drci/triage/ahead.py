"""In a merge queue, a failure may have come from a PR that was ahead of this one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from drci.model.ci import Job
from drci.model.current import current_jobs
from drci.model.history import clears, identity
from drci.model.queue import QueueRuns, entry_of
from drci.model.report import Basis, Category, Finding, Span
from drci.triage.case import Case


def with_those_ahead(case: Case, job: Job, finding: Finding) -> Finding:
    """Blames the first PR ahead that failed alike. Where the nearest one has no result, a new failure is in doubt."""
    queue, failure = case.evidence.queue, finding.failure
    if queue is None or not entry_of(case.runs[job.run_id]) or finding.category.excused:
        return finding
    ahead = list(takewhile(lambda other: other.entry.sha not in case.chain.places, queue.ahead))
    if not ahead:
        return finding

    def having_it(entry: QueueRuns) -> list[Job]:
        return [other for other in _jobs(entry) if identity(failure) in set(map(identity, other.failures)) - {None}]

    if first := list(takewhile(having_it, ahead))[-1:]:
        witness = Span("failed the same way", having_it(first[0])[0].url, code=False)
        reason = (case.pull_link(first[0].entry.number), " was ahead in the queue, and ", witness, " without this PR.")
        return Finding(failure, Category.BROKEN_TRUNK, Basis.AHEAD_IN_QUEUE, reason, own_chance=0.0)
    if finding.category is not Category.NEW or any(
        other.key == job.key and clears(other, failure) for other in _jobs(ahead[0])
    ):
        return finding
    doubt = (
        "It may come from ",
        case.pull_link(ahead[0].entry.number),
        ", which was ahead in the queue and has no result for it.",
    )
    return replace(finding, category=Category.UNCLASSIFIED, basis=Basis.MISSING_DATA, reason=doubt, own_chance=None)


def _jobs(entry: QueueRuns) -> Sequence[Job]:
    return [job for run in entry.runs for job in current_jobs(run) if job.passed or job.red]
