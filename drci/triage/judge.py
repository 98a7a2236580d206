"""Judges the failures of one job: by a maintainer's declaration, by the tested trunk, or else by their chances."""

from collections.abc import Sequence
from dataclasses import replace

from drci.model.ci import Job
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, Extent, Need, identity
from drci.model.report import Basis, Category, Finding, Sentence
from drci.triage.ahead import with_those_ahead
from drci.triage.broken import OnTrunk, as_finding, baseline, find_on_trunk, trunk_episode
from drci.triage.case import Case, job_link
from drci.triage.declarations import declared_for_failure
from drci.triage.details import Details, compare_details
from drci.triage.episodes import RECURRENT, Episode
from drci.triage.facts import flakes_of
from drci.triage.packages import package_changes
from drci.triage.timeline import Nearest
from drci.triage.weigh import weigh

READ_MORE = ("Ask again later, or raise the history budget.",)


def judge(case: Case, job: Job, failures: Sequence[Failure]) -> list[Finding]:
    """Returns a finding for each failure. Those that nothing settles are weighed together."""
    tested, findings = case.tested(job), list[Finding]()
    unsettled: list[tuple[Failure, Episode | None, Nearest | None]] = []
    for failure in failures:
        if declared := declared_for_failure(case, job, failure):
            findings.append(declared)
        elif tested is None or failure.kind is Kind.INFRA:
            unsettled.append((failure, None, None))
        else:
            base = baseline(case, job.key, failure, tested)
            on_trunk = find_on_trunk(case, job, failure, tested) if identity(failure) else None
            if on_trunk and (finding := _as_the_trunks(case, job, failure, on_trunk)):
                findings.append(replace(finding, tested=case.chain.commits[tested].sha))
            else:
                unsettled.append((failure, on_trunk.episode if on_trunk else None, base))
    weighed = weigh(case, job, [(one, episode, base.execution if base else None) for one, episode, base in unsettled])
    findings += (_checked(case, job, one, base) for one, (*_, base) in zip(weighed, unsettled, strict=True))
    order = {id(failure): place for place, failure in enumerate(failures)}
    return sorted(findings, key=lambda finding: order[id(finding.failure)])


def _checked(case: Case, job: Job, weighed: Finding, base: Nearest | None) -> Finding:
    """Revises a finding if unread history or a PR ahead in the merge queue bears on it, and adds the tested commit."""
    if weighed.failure.kind is Kind.INFRA:
        return weighed
    missing = _unless_data_is_missing(case, job, weighed, base)
    finding = with_those_ahead(case, job, replace(missing, other_pulls=weighed.other_pulls) if missing else weighed)
    if (tested := case.tested(job)) is None:
        return finding
    if not finding.category.excused and finding.own_chance is not None:
        finding = _with_packages(case, job, finding, tested)
    return replace(finding, tested=case.chain.commits[tested].sha)


def unclassified(failure: Failure, reason: Sentence, *advice: Sentence) -> Finding:
    return Finding(failure, Category.UNCLASSIFIED, Basis.MISSING_DATA, reason, advice)


def read_again(case: Case, execution: Execution) -> None:
    """Asks for a red job's log if another version of the reader read it, which may have seen other failures."""
    if execution.extent is not Extent.PASSED and case.timeline.can_read(execution):
        case.ask([Need(execution.sha, *execution.job)], essential=True)


def _as_the_trunks(case: Case, job: Job, failure: Failure, on_trunk: OnTrunk) -> Finding | None:
    """Judges the failure as the trunk's. Returns None if the episode may be a flake, or has other details."""
    if not on_trunk.episode.is_break and (flakes_of(case, failure, on_trunk.episode) or not on_trunk.stands_alone):
        return None
    read_again(case, on_trunk.witness)
    details = compare_details(job, failure, on_trunk.episode.seen)
    if details is Details.OTHER:
        return None
    if details is Details.UNSURE:
        reason = (job_link(on_trunk.witness, "A job"), " failed alike on ", case.trunk, ", but with other details.")
        return unclassified(failure, reason, ("Compare the two logs.",))
    finding, episode = as_finding(case, job, failure, on_trunk), trunk_episode(case, failure, on_trunk.episode)
    return (
        _with_packages(case, job, finding, case.timeline.code_of(episode.before))
        if episode and episode.before
        else finding
    )


def _unless_data_is_missing(case: Case, job: Job, weighed: Finding, base: Nearest | None) -> Finding | None:
    """Returns an unclassified finding if unread or unknown history could overturn the weighed one."""
    failure, past = weighed.failure, case.past(weighed.failure)
    if weighed.category is Category.FLAKY and identity(failure):
        if weighed.basis is not Basis.COMES_AND_GOES or len(past.flakes) > RECURRENT or not past.unread:
            return None
        case.ask(past.unread, essential=True)
        reason: Sentence = ("It was seen on ", case.trunk, ", but too little is read to tell a flake from a break.")
        return unclassified(failure, reason, READ_MORE)
    if base is None:
        reason = ("The commit of ", case.trunk, " that this job ran on is unknown, or older than the history kept.")
        return unclassified(failure, reason, ("Rebase, so that there is a trunk run to compare with.",))
    if base.execution:
        read_again(case, base.execution)
    if base.unread:
        reason = ("The runs of this job on ", case.trunk, " could not be read within the request budget or quota.")
        return unclassified(failure, reason, READ_MORE)
    if identity(failure) is None and (weighed.category is Category.FLAKY or not _passes_on_trunk(case, job, base)):
        reason = ("Its log names no cause, so it cannot be compared with ", case.trunk, ".")
        return unclassified(failure, reason, ("Read the log.",))
    return None


def _passes_on_trunk(case: Case, job: Job, base: Nearest) -> bool:
    """Tells whether the nearest result is a pass, and no run nearer to the tested commit failed without a cause."""
    if base.execution is None or base.execution.extent is not Extent.PASSED:
        return False
    place = case.timeline.code_of
    first, last = sorted((place(base.execution), case.tested(job) or 0))
    nearer = (run for run in case.timeline.on_trunk(job.key) if first <= place(run) <= last)
    return not any(Kind.UNKNOWN in run.kinds and not run.failures for run in nearer)


def _with_packages(case: Case, job: Job, finding: Finding, last_place: int) -> Finding:
    """Adds the installed versions that differ from the job's last green run at or before a trunk commit."""
    timeline, installed = case.timeline, job.reading.packages if job.reading else ()
    passes = (run for run in reversed(timeline.on_trunk(job.key)) if run.extent is Extent.PASSED)
    green = next((run for run in passes if timeline.code_of(run) <= last_place), None)
    if green is None or finding.failure.kind is Kind.LINT:
        return finding
    if (reading := timeline.history.green_logs.get(green.id)) is None:
        if installed or finding.failure.guesses:  # the same log shows which of an unknown tool's lines are new
            case.ask([Need(green.sha, *job.key, green=True)], essential=False)
        return finding
    changes = package_changes(reading.packages, installed, case.evidence.repo, case.pull.head_sha)
    return replace(finding, package_changes=changes)
