"""Quarantines, which excuse one test's failures for a time, and the list of all that maintainers have silenced."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from urllib.parse import quote, unquote

from drci.model.ci import Issue
from drci.model.history import Need

USUAL_LENGTH, LONGEST = timedelta(days=14), timedelta(days=90)

_TIME = "%Y-%m-%dT%H:%M:%SZ"
MARKER = re.compile(
    r"^<!-- drci-quarantine: test=(?P<test>\S+) by=(?P<by>[\w-]+) since=(?P<since>\S+) until=(?P<until>\S+)"
    r" command=(?P<command>\d{1,18}) done=(?P<done>[a-z,]*) -->",
    re.ASCII | re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Quarantine:
    """One test's quarantine. It is kept in a labelled issue's marker, so any token can read it with no database."""

    test: str
    by: str  # the login of the maintainer who asked for it
    since: datetime
    until: datetime
    command: int  # the id of the comment that asked for it; a later command has a higher id
    done: tuple[str, ...] = ()  # the steps that drci has taken on the issue, each of which it takes only once
    number: int = 0  # the issue's number
    url: str = ""

    def covers(self, test: str) -> bool:
        """Tells whether the quarantine applies to a test. A name without parameters covers all of them."""
        return self.test in (test, without_parameters(test))

    @property
    def marker(self) -> str:
        since, until = (time.astimezone(UTC).strftime(_TIME) for time in (self.since, self.until))
        return (
            f"<!-- drci-quarantine: test={quote(self.test, safe='/:')} by={self.by} since={since} until={until}"
            f" command={self.command} done={','.join(self.done)} -->"
        )


def quarantine_in(issue: Issue) -> Quarantine | None:
    """Reads an issue's marker. An issue with none, or with one that someone has damaged, holds no quarantine."""
    if not (marker := MARKER.search(issue.body)):
        return None
    try:
        since, until = (datetime.strptime(marker[key], _TIME).replace(tzinfo=UTC) for key in ("since", "until"))
        until = min(until, since + LONGEST)
    except (ValueError, OverflowError):
        return None
    test, done = unquote(marker["test"]), tuple(filter(None, marker["done"].split(",")))
    return Quarantine(test, marker["by"], since, until, int(marker["command"]), done, issue.number, issue.url)


def without_parameters(test: str) -> str:
    return test.partition("[")[0] if test.endswith("]") else test


class SilencedBy(StrEnum):
    QUARANTINE = "quarantine"
    DISABLED_ISSUE = "disabled_issue"
    UNSTABLE_ISSUE = "unstable_issue"
    UNSTABLE_SETTING = "unstable_setting"
    FLAKY_RULE = "flaky_rule"


@dataclass(frozen=True, slots=True)
class Silenced:
    """One declaration that excuses failures now. A setting has no author, start or address."""

    kind: SilencedBy
    name: str  # the test, the job or the rule's patterns
    by: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    url: str | None = None


@dataclass(frozen=True, slots=True)
class TrackRecord:
    """How a silenced test or job has done on good code since it was silenced."""

    matches: bool = False  # the declaration fits a test, job or failure that drci has seen
    failures: int = 0
    last_failure: datetime | None = None
    passes_in_a_row: int = 0  # the runs since the last failure
    can_return: bool = False  # it has passed too often in a row for that to be luck
    runs: bool = True  # false for a test that is skipped or deleted, which neither passes nor fails
    unread: tuple[Need, ...] = ()  # the newest green logs, which would show whether the test still runs
