"""Syncs what a PR's base branch asks of it, and finds its trunk."""

import logging
from datetime import timedelta

from drci.github import Forbidden, NotFound, Unreachable
from drci.model.ci import Pull, Rules, Run
from drci.project import Project
from drci.store import records

RULES_LAST = timedelta(minutes=30)
STACK_LIMIT = 20
COMMITS_OF_A_TRUNK = 3  # a branch with this many merged PRs, or pushes with CI of their own, is no part of a stack

log = logging.getLogger(__name__)


def sync_rules(project: Project, branch: str) -> Rules:
    """Reads and stores a branch's rules. Where GitHub does not show them just now, the stored ones stay."""
    key, stored = f"rules:{branch}", records.RULES.get(project.store, branch)
    if stored and project.is_synced(key, project.now() - RULES_LAST):
        return stored
    try:
        rules = project.api.rules(branch)
    except (Forbidden, NotFound, Unreachable) as error:
        if isinstance(error, Unreachable) and not error.status:
            raise
        log.info("the rules of a branch could not be read: %s", error)
        rules = stored or Rules(known=False)
    if rules != stored:
        records.RULES.save(project.store, rules, branch)
    project.synced_at[key] = project.now()
    return rules


def sync_rules_if_due(project: Project, branch: str) -> None:
    """Goes by the stored time of the last reading, since each sweep may be a new process."""
    last = records.RULES_READ_AT.get(project.store, branch)
    if last is None or project.now() - last >= RULES_LAST:
        sync_rules(project, branch)
        records.RULES_READ_AT.save(project.store, project.now(), branch)


def rules_for(project: Project, pull: Pull) -> Rules:
    """Returns the stored rules that a PR is held to. Today's rules say nothing about a closed PR, so it has none."""
    return (records.RULES.get(project.store, pull.target) or Rules(known=False)) if pull.open else Rules()


def trunk_of(project: Project, pull: Pull, runs: list[Run]) -> str:
    """Returns the branch to compare a PR with: its base or, for a stacked PR, the branch under the whole stack."""
    if branch := project.settings.history.branch or pull.stack_base:
        return branch
    branch = pull.base_ref
    for _ in range(STACK_LIMIT):
        below = None if branch == project.default_trunk else project.api.pull_from(branch)
        if below is None or _is_long_lived(project, branch, runs):
            break
        branch = below.base_ref
    return branch


def _is_long_lived(project: Project, branch: str, runs: list[Run]) -> bool:
    """Tells whether a branch is a trunk though a PR from it is open, as `develop` is during a release."""
    rules = sync_rules(project, branch)
    is_protected = rules.required or rules.workflows or rules.queue
    if is_protected or project.store.count_merged_into(branch) >= COMMITS_OF_A_TRUNK:
        return True
    pushes = project.api.recent_runs(branch=branch, event="push")
    tested = {run.head_sha for run in pushes if not run.from_fork and run.conclusion != "startup_failure"}
    return len(tested) >= COMMITS_OF_A_TRUNK and not any(run.event == "push" for run in runs)
