"""Everything that triage may look at."""

from dataclasses import dataclass, field
from datetime import date, datetime

from drci.model.ci import Changes, Issue, Job, Pull, Repo, Rules, Run, Unseen
from drci.model.controls import Controls
from drci.model.history import History
from drci.model.quarantine import Quarantine
from drci.model.queue import QueueRuns
from drci.model.triggers import Trigger


@dataclass(frozen=True, slots=True)
class FlakyRule:
    """Failures that a maintainer has declared flaky."""

    name: str  # text that the job's "workflow / job" name must contain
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
    """Issues that carry the configured labels, which only maintainers can set."""

    unstable: tuple[Issue, ...] = ()
    disabled: tuple[Issue, ...] = ()
    sevs: tuple[Issue, ...] = ()
    enabled_again: tuple[Issue, ...] = ()  # issues that disabled a test and were closed in the window
    quarantines: tuple[Quarantine, ...] = ()
    ended_quarantines: tuple[Quarantine, ...] = ()  # expired quarantines whose issues are still open


@dataclass(frozen=True, slots=True)
class Evidence:
    repo: Repo
    pull: Pull
    history: History
    now: datetime
    changes: Changes | None = None  # None where GitHub could not compare the head with the trunk
    runs: tuple[Run, ...] = ()  # the workflow runs of the PR's head
    external: tuple[Job, ...] = ()  # other apps' check runs, and commit statuses
    issues: Issues = field(default_factory=Issues)
    policy: Policy = field(default_factory=Policy)
    warnings: tuple[str, ...] = ()
    unseen: Unseen | None = None
    rules: Rules = field(default_factory=Rules)  # what the PR's base branch requires
    # The workflows that should start for the PR; set only if none has, and their files were read.
    expected: tuple[Trigger, ...] | None = None
    conflicts: bool = False  # the PR has a merge conflict with its base
    queue: QueueRuns | None = None  # the head's latest time in a merge queue
    controls: Controls = field(default_factory=Controls)
