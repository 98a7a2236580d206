"""The controls: CI results on other code than a PR's head, which the PR's failures are compared with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from drci.model.ci import JobKey
from drci.model.history import Execution


@dataclass(frozen=True, slots=True)
class Push:
    """A commit that is, or once was, the head of a PR."""

    sha: str
    number: int
    merge_base: str | None = None  # known only if drci triaged the PR at this commit


@dataclass(frozen=True, slots=True)
class OtherPull:
    """The facts that tell whether a PR is independent of the one that is being judged."""

    number: int
    title: str
    author: str
    newcomer: bool  # its author has never had a change merged here
    gets_secrets: bool
    open_at: str | None  # its head, if it is open
    shared_files: tuple[str, ...] | None  # the files that both PRs edit; None if those of an unmerged one are unknown


@dataclass(frozen=True, slots=True)
class Tally:
    """Counts over a job's latest executions. A surprise is a failure that no execution had shown before."""

    executions: int = 0
    surprises: int = 0  # executions with a surprise that is neither an outage nor a build or lint error
    passed_later: int = 0  # executions with a surprise that went away on a rerun
    outages: int = 0


@dataclass(frozen=True, slots=True)
class JobRate:
    job: JobKey
    on_good_code: Tally = field(default_factory=Tally)
    on_pushes: Tally = field(default_factory=Tally)  # other PRs' commits that were not merged as they are
    pushes_in_window: int = 0  # all of its executions on those commits, and not only the latest
    unread: int = 0  # its failed executions on the trunk whose logs have not been read


@dataclass(frozen=True, slots=True)
class Relative:
    """A failure with the same suite or error as one of the PR's, seen on good code or gone on a rerun."""

    identity: str
    test: str | None
    suite: str | None
    error: str | None
    passed_later: bool


@dataclass(frozen=True, slots=True)
class Controls:
    # PRs' executions that share a failure with this PR, and those nearest to it in time.
    executions: tuple[Execution, ...] = ()
    pushes: Mapping[str, Push] = field(default_factory=dict)  # by commit
    pulls: Mapping[int, OtherPull] = field(default_factory=dict)
    rates: tuple[JobRate, ...] = ()
    relatives: tuple[Relative, ...] = ()  # only those that are flakes
    usual_errors: frozenset[int] = frozenset()  # fingerprints of the PR's stray errors that other code prints too
