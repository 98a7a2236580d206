"""Everything that triage may look at, and what it would still like to see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from drci.model.ci import Changes, Commit, Issue, Job, Pull, Repo, Run


@dataclass(frozen=True, eq=False)
class History:
    """How CI went on code known to be good. Compared by identity, so that one index serves many PRs."""

    branch: str
    since: datetime  # the start of the window; older commits serve only as a baseline
    commits: tuple[Commit, ...] = ()  # the trunk's first-parent chain, oldest first
    merged: tuple[Pull, ...] = ()
    runs: Mapping[str, tuple[Run, ...]] = field(default_factory=dict)  # by SHA; absent until they have been listed
    reruns: tuple[Run, ...] = ()  # runs of several attempts, on any commit


@dataclass(frozen=True, slots=True)
class FlakyRule:
    """Failures that a maintainer has declared flaky."""

    name: str  # part of "workflow / job"
    captures: tuple[str, ...]  # RE2 patterns, all of which the failure's headline must match
    expires: date | None = None


@dataclass(frozen=True, slots=True)
class Policy:
    """The settings that bear on verdicts. Jobs are given as names in which `*` stands for any text."""

    ignore: tuple[str, ...] = ()
    never_excuse: tuple[str, ...] = ()
    unstable: tuple[str, ...] = ()
    suppress: tuple[tuple[str, str], ...] = ()  # a PR's label, and the jobs that it suppresses
    flaky_rules: tuple[FlakyRule, ...] = ()
    block_untested: bool = False


@dataclass(frozen=True, slots=True)
class Issues:
    """Open issues that carry the configured labels, which only maintainers can set."""

    unstable: tuple[Issue, ...] = ()
    disabled: tuple[Issue, ...] = ()
    sevs: tuple[Issue, ...] = ()


@dataclass(frozen=True, slots=True)
class Evidence:
    repo: Repo
    pull: Pull
    history: History
    now: datetime
    changes: Changes | None = None  # None where GitHub could not compare the head with the trunk
    runs: tuple[Run, ...] = ()  # of the PR's head
    external: tuple[Job, ...] = ()  # other apps' check runs, and commit statuses
    issues: Issues = field(default_factory=Issues)
    policy: Policy = field(default_factory=Policy)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Need:
    """A piece of history that has not been read: a commit's runs, or one workflow's jobs, or one job's log."""

    sha: str
    workflow: str | None = None
    job: str | None = None
    green: bool = False  # read the job's log even though it passed
