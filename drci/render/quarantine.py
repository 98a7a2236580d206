"""The text of a quarantine's issue, the replies to its commands, and the list of all that is silenced."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from drci.model.quarantine import LONGEST, USUAL_LENGTH, Quarantine, Silenced, SilencedBy, TrackRecord
from drci.model.report import counted
from drci.render import markdown
from drci.render.data import Json
from drci.render.words import one_line

TITLE_LIMIT = 200
KINDS = {
    SilencedBy.QUARANTINE: "Quarantined",
    SilencedBy.DISABLED_ISSUE: "Disabled by an issue",
    SilencedBy.UNSTABLE_ISSUE: "Unstable by an issue",
    SilencedBy.UNSTABLE_SETTING: "Unstable in the settings",
    SilencedBy.FLAKY_RULE: "Flaky rule",
}
BAD_LENGTH = f"A quarantine lasts from an hour to {LONGEST.days} days. Give a length such as `12h`, `7d` or `2w`."
NO_NAME = "Name the test: `/drci quarantine TEST [7d] [why]`. Put a name that has spaces in backticks."
NO_ISSUES = "A quarantine is kept in an issue, and drci could not open one. Switch issues on, and let drci write them."


def title(held: Quarantine) -> str:
    return one_line(f"Quarantined test: {held.test}", TITLE_LIMIT)


def issue_text(held: Quarantine, why: str, command_url: str) -> str:
    reason = f" The reason given: {markdown.code(why)}" if why else ""
    return (
        f"{markdown.code(held.test)} is quarantined until {_moment(held.until)}, "
        f"as @{held.by} {markdown.link('asked', command_url)}.{reason}\n\n"
        "The test still runs. Its failures block no pull request, except one that edits the test's file.\n\n"
        "<sub>Close this issue to end the quarantine now. drci comments here when the test has stopped failing "
        "and before the quarantine ends.</sub>"
    )


def no_such_test(name: str, nearest: Sequence[str]) -> str:
    return f"drci has seen no test called {markdown.code(name)}." + _choices(" The nearest are:", nearest)


def not_quarantined(name: str, nearest: Sequence[str]) -> str:
    return f"No test called {markdown.code(name)} is quarantined." + _choices(" The nearest that are:", nearest)


def several_tests(name: str, shown: Sequence[str], total: int) -> str:
    return f"{total:,} tests fit {markdown.code(name)}." + _choices(" Give more of the name, as in:", shown)


def not_labelled(label: str) -> str:
    return f"drci's account may not set labels. This takes effect once this issue is labelled {markdown.code(label)}."


def can_return(held: Quarantine, record: TrackRecord) -> str:
    return (
        f"@{held.by} The test has passed {record.passes_in_a_row:,} times in a row, which is too many to be luck. "
        "Close this issue to let it back in."
    )


def ends_soon(held: Quarantine, record: TrackRecord) -> str:
    name = markdown.code(held.test) if " " in held.test else held.test
    return (
        f"@{held.by} This quarantine ends on {_moment(held.until)}. {track_record(record)} To extend it, write "
        f"{markdown.code(f'/drci quarantine {name} {USUAL_LENGTH.days}d')}."
    )


def track_record(record: TrackRecord) -> str:
    if not record.matches:
        return "It matches nothing in the history that drci has read."
    if not record.runs:
        return "No job runs it any more."
    passes = counted(record.passes_in_a_row, "run")
    if record.last_failure is None:
        return (
            f"It has not failed in {passes} on good code." if record.passes_in_a_row else "Good code has yet to run it."
        )
    failures = f"It has failed {counted(record.failures, 'time')} on good code, last on {record.last_failure:%Y-%m-%d}"
    return f"{failures}, and passed the {passes} since." if record.passes_in_a_row else f"{failures}."


def terms(silenced: Silenced) -> str:
    """Such as "Quarantined, by octocat, since 2026-06-10, until 2026-06-24 12:00 UTC"."""
    parts = (
        KINDS[silenced.kind],
        silenced.by and f"by {silenced.by}",
        silenced.since and f"since {silenced.since:%Y-%m-%d}",
        f"until {_moment(silenced.until)}" if silenced.until else "with no end",
    )
    return ", ".join(part for part in parts if part)


def as_lines(silenced: Silenced, record: TrackRecord) -> Iterator[str]:
    yield f"{'•' if record.matches else '⚠️'} {one_line(silenced.name)}"
    yield "    " + one_line(f"{terms(silenced)}. {silenced.url or ''}", 1000)
    yield f"    {track_record(record)}{' It can be let back in.' * record.can_return}"


def as_json(silenced: Silenced, record: TrackRecord) -> Json:
    return {
        "test": silenced.name,
        "kind": silenced.kind.value,
        "by": silenced.by,
        "since": silenced.since and silenced.since.isoformat(),
        "until": silenced.until and silenced.until.isoformat(),
        "url": silenced.url,
        "matches": record.matches,
        "runs": record.matches and record.runs,
        "failures": record.failures,
        "last_failure": record.last_failure and record.last_failure.isoformat(),
        "passes_in_a_row": record.passes_in_a_row,
        "can_return": record.can_return,
    }


def _choices(lead: str, tests: Sequence[str]) -> str:
    return lead + "\n\n" + "\n".join(f"- {markdown.code(test)}" for test in tests) if tests else ""


def _moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
