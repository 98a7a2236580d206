"""What a PR's report is made from. A published report is stale only when one of these inputs has changed.

They are taken from the store alone. To make reports depend on something more, add a line to `inputs_of`.
"""

import logging
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

from drci.actions import benchmarks
from drci.actions.rerun import LAG
from drci.history.open_failures import lasting_breaks
from drci.history.outline import outline_of
from drci.model.ci import Pull
from drci.model.history import identity
from drci.model.records import Head
from drci.model.report import Basis, Finding
from drci.pipeline.judge import Judged
from drci.project import Project, digest
from drci.store import account, changes, pull_commits, reruns
from drci.sync.branches import rules_for
from drci.sync.head import is_read
from drci.sync.pulls import issues

SURE_FLAKE = 0.99  # from this chance of a flake on, further sightings are no reason to judge a PR again

log = logging.getLogger(__name__)


def inputs_of(project: Project, pull: Pull, head: Head) -> dict[str, str]:
    """Returns a digest of each input, by its name."""
    store, commits = project.store, [head.sha, *(entry.sha for entry in head.queue)]
    inputs = {
        "pull": replace(pull, updated_at=datetime.fromtimestamp(0, UTC)),  # every comment moves that time
        "head": replace(head, finished=False, checked_at=None, quiet_since=None, progress=(), runs_digest=""),
        "jobs": changes.of_jobs(store, commits),
        "settings": project.settings_digest,
        "rules": rules_for(project, pull),
        "trunk": store.trunk_revision(),
        "breaks": _breaks(project, head, commits),
        **{_sightings_of(key): counts for key, counts in changes.of_sightings(store, commits)},
        "reruns": project.settings.rerun.enabled and reruns.asked(store, pull.number, project.now() - LAG),
        "benchmarks": benchmarks.sections(store, project.settings, pull),
        "day": project.now().date(),  # for what drifts slowly: each job's rates, and the start of the history window
    }
    return {name: digest(value) for name, value in inputs.items()} | _shared(project, head.trunk, store.revision())


def used_by(judged: Judged, inputs: dict[str, str]) -> dict[str, str]:
    """Leaves out the inputs that cannot bear on this report.

    Where nothing has failed, only the trunk's lasting breaks matter. Other PRs' sightings do not matter for a
    failure that the tested commit has too, or for one that is a flake beyond doubt.
    """
    report, runs = judged.report, judged.evidence.runs
    has_failed = any(job.red for run in runs for job in run.executions) or report.verdicts
    is_compared = has_failed or report.not_started or report.broken_workflows or report.untested or report.queue
    findings = [finding for verdict in report.verdicts if verdict.echo_of is None for finding in verdict.findings]
    in_doubt = _sightings_for(finding for finding in findings if _rests_on_sightings(finding))
    unused = (_sightings_for(findings) - in_doubt) | (set() if is_compared else {"trunk"})
    return {name: value for name, value in inputs.items() if name not in unused}


def _rests_on_sightings(finding: Finding) -> bool:
    is_sure_flake = finding.basis is Basis.COMES_AND_GOES and finding.flake_chance >= SURE_FLAKE
    return not is_sure_flake and finding.basis is not Basis.ON_TRUNK


def _sightings_for(findings: Iterable[Finding]) -> set[str]:
    keys = (key for finding in findings for key in (identity(finding.failure), finding.failure.test))
    return {_sightings_of(key) for key in keys if key}


def _sightings_of(key: str) -> str:
    """Names the input that counts the sightings of a failure's identity, or of a test."""
    return f"sightings {digest(key)[:12]}"


@lru_cache(maxsize=8)
def _shared(project: Project, trunk: str, revision: int) -> dict[str, str]:
    """Digests the inputs that all of a trunk's PRs share. `revision` makes the cache miss when the store changes."""
    breaks = lasting_breaks(project.store, outline_of(project, trunk))
    identities = {identity(known.failure) for known in breaks}
    return {"issues": digest(issues(project)), "lasting breaks": digest(identities)}


def _breaks(project: Project, head: Head, commits: list[str]) -> list[tuple[str, str, list[int]]]:
    """Says how the breaks that the PR has met stand, and which PRs fix them."""
    breaks = account.breaks_at(project.store, head.trunk, commits)
    fixing = pull_commits.fixing_pulls(project.store, head.trunk) if breaks else {}
    return [(key, breaks[key], fixing.get(key, [])) for key in sorted(breaks)]


def is_stale(project: Project, pull: Pull) -> bool:
    """Tells whether the PR has to be judged again. A benchmark that is under way is advanced by each refresh."""
    head = project.store.head(pull.number)
    if head is None or not is_read(project, pull, head) or benchmarks.is_busy(project, pull):
        return True
    if not (recorded := project.store.publication(pull.number).made_from):
        log.debug("#%d has no complete report", pull.number)
        return True
    if changed := [name for name, now in inputs_of(project, pull, head).items() if recorded.get(name, now) != now]:
        log.debug("#%d is stale, by its %s", pull.number, ", ".join(changed))
    return bool(changed)
