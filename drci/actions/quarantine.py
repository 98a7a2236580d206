"""Begins and ends quarantines on a maintainer's command, and looks after their issues.

Every step first looks at the issues on GitHub, so it can be repeated after a lost reply or with a new database.
"""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from difflib import get_close_matches

from drci.actions import posts
from drci.actions.command_syntax import Command
from drci.github import Forbidden, NotFound, Rejected, Uncertain
from drci.history.silenced import TrackRecords
from drci.model.ci import Comment, Issue
from drci.model.quarantine import LONGEST, MARKER, USUAL_LENGTH, Quarantine, quarantine_in, without_parameters
from drci.project import Project
from drci.render import quarantine as text
from drci.secrets import without_secrets
from drci.store import names
from drci.sync.backfill import Backfill
from drci.sync.head import read_logs, sync_head
from drci.sync.pulls import issues, sync_issues

NAMES_SHOWN = 5
WARNING_TIME = timedelta(days=2)  # a quarantine's owner is warned this long before its end, or half way if it is short
CAN_RETURN, ENDS_SOON, CLOSED = "ready", "warned", "closed"  # the steps in `Quarantine.done`
_NAME_BOUNDARY = re.compile(r"::| > |[\s./#]")

log = logging.getLogger(__name__)


def begin(project: Project, comment: Comment, command: Command) -> None:
    """Opens an issue for the test, or gives a new end to the open one."""
    length = USUAL_LENGTH if command.length is None else command.length
    if not command.test:
        raise posts.Refused(text.NO_NAME)
    if not timedelta() < length <= LONGEST:
        raise posts.Refused(text.BAD_LENGTH)
    label = project.settings.triage.quarantine_label
    still_open, closed = _listed(project), _listed(project, comment.created_at.replace(hour=0, minute=0, second=0))
    test = _known_test(project, comment, command.test, [held.test for held, _ in (*still_open, *closed)])
    if any(held.test == test and held.command >= comment.id for held, _ in (*still_open, *closed)):
        sync_issues(project)
        return  # this command, or a later one, has been carried out
    new = Quarantine(test, comment.author, comment.created_at, comment.created_at + length, comment.id)
    url = f"{project.repo.url}/{'pull' if comment.on_pull else 'issues'}/{comment.number}#issuecomment-{comment.id}"
    own = f"{new.marker}\n{text.issue_text(new, without_secrets(command.note), url)}"
    if earlier := next((issue for held, issue in still_open if held.test == test), None):
        project.api.edit_issue(earlier.number, body=posts.with_own_part(earlier.body, MARKER, own))
    else:
        _open_issue(project, new, posts.with_own_part("", MARKER, own), label)
    sync_issues(project)


def end(project: Project, comment: Comment, command: Command) -> None:
    """Closes the issues of the test's quarantines that began before the command."""
    note = f"**Ended by {comment.author}.** <!-- drci-command: {comment.id} -->"
    closed = _listed(project, comment.created_at.replace(hour=0, minute=0, second=0))
    ended = [held.test for held, issue in closed if note in issue.body]
    if not (_fitting(command.test, ended) if command.test else ended):
        earlier = [(held, issue) for held, issue in _listed(project) if held.command < comment.id]
        quarantined = [held.test for held, _ in earlier]
        tests = _fitting(command.test, quarantined) or [held.test for held, _ in earlier if held.covers(command.test)]
        if not command.test:  # on a quarantine's own issue, the test goes without saying
            tests = [held.test for held, _ in earlier if held.number == comment.number]
        if not tests:
            raise posts.Refused(text.not_quarantined(command.test, _nearest(command.test, quarantined)))
        if len(set(tests)) > 1:
            raise posts.Refused(text.several_tests(command.test, tests[:NAMES_SHOWN], len(tests)))
        for held, issue in earlier:
            if held.test in tests:
                _close(project, held, issue, note)
    sync_issues(project)


def keep_current(project: Project) -> None:
    """Closes the issues of quarantines that have ended, and tells an owner what is due. With none, it asks nothing."""
    stored = issues(project)
    if all(CLOSED in held.done for held in (*stored.quarantines, *stored.ended_quarantines)):
        return
    with project.store.database.lock(f"commands {project.repo.id}"):
        try:
            listed, records = _listed(project), TrackRecords(project.store, project.default_trunk)
            for held, issue in listed:
                _look_after(project, held, issue, [other for other, _ in listed], records)
        except (Forbidden, NotFound, Rejected, Uncertain) as error:
            log.warning("a quarantine's issue waits for the next sweep: %s", error)


def _look_after(
    project: Project, held: Quarantine, issue: Issue, every: Sequence[Quarantine], records: TrackRecords
) -> None:
    if CLOSED in held.done:  # a person has reopened it
        return
    if project.now() >= held.until:
        _close(project, held, issue, "**The quarantine has ended.**")
    elif any(
        other.test == held.test and (other.command, -other.number) > (held.command, -held.number) for other in every
    ):
        _close(project, held, issue, "**Another issue holds this test's quarantine.**")
    elif not {CAN_RETURN, ENDS_SOON} <= set(held.done):
        record, warning_time = records.of_quarantine(held), min(WARNING_TIME, (held.until - held.since) / 2)
        if record.can_return and record.unread and CAN_RETURN not in held.done:  # a test passed only if it ran
            Backfill(project, project.settings.history.budget).read(project.default_trunk, record.unread)
            record = records.of_quarantine(held)
        due = {CAN_RETURN: text.can_return(held, record)} if record.can_return else {}
        if project.now() >= held.until - warning_time:
            due[ENDS_SOON] = text.ends_soon(held, record)
        if steps := [step for step in due if step not in held.done]:
            for step in steps:
                posts.comment_once(project, held.number, f"<!-- drci-{step}: {held.command} -->", due[step])
            project.api.edit_issue(held.number, body=_with_steps(issue, held, steps))


def _listed(project: Project, closed_since: datetime | None = None) -> list[tuple[Quarantine, Issue]]:
    """The open quarantines with their issues, or else those whose issues were closed since then."""
    try:
        labelled = project.api.issues(project.settings.triage.quarantine_label, closed_since)
    except NotFound:  # issues are switched off
        return []
    return [(held, issue) for issue in labelled if (held := quarantine_in(issue))]


def _open_issue(project: Project, new: Quarantine, body: str, label: str) -> None:
    """GitHub drops the label, without an error, where the account may not set one."""
    try:
        issue = project.api.create_issue(text.title(new), body, [label], assignees=[new.by])
    except (Forbidden, NotFound) as error:
        log.warning("%s", error)
        raise posts.Refused(text.NO_ISSUES) from None
    if label.lower() not in map(str.lower, issue.labels):
        posts.reply(project, issue.number, new.command, text.not_labelled(label))


def _close(project: Project, held: Quarantine, issue: Issue, note: str) -> None:
    body = posts.with_last_line(_with_steps(issue, held, [CLOSED]), note)
    project.api.edit_issue(held.number, body=body, state="closed", state_reason="completed")


def _with_steps(issue: Issue, held: Quarantine, steps: Iterable[str]) -> str:
    """The issue's text, with these steps added to its marker."""
    marker = replace(held, done=tuple(dict.fromkeys((*held.done, *steps)))).marker
    return MARKER.sub(lambda _: marker, issue.body, count=1)


def _known_test(project: Project, comment: Comment, name: str, quarantined: Collection[str]) -> str:
    """The full name of the one test that the command can mean. The PR's own logs are read if no other names it."""
    tests = _fitting(name, [*quarantined, *names.tests(project.store, name)])
    if not tests and comment.on_pull:
        with suppress(Forbidden):
            project.store.save_pulls([pull := project.api.pull(comment.number)])
            read_logs(project, pull, sync_head(project, pull))
        tests = _fitting(name, names.tests(project.store, name))
    if not tests:
        raise posts.Refused(text.no_such_test(name, _nearest(name, names.tests(project.store))))
    if len(tests) > 1:
        raise posts.Refused(text.several_tests(name, tests[:NAMES_SHOWN], len(tests)))
    return tests[0]


def _fitting(name: str, tests: Iterable[str]) -> list[str]:
    """The tests whose name is `name` or ends with it, with or without their parameters."""
    candidates = dict.fromkeys(form for test in tests for form in (test, without_parameters(test)))
    ending = re.compile(f"(?:{_NAME_BOUNDARY.pattern}){re.escape(name)}$")
    return [name] if name in candidates else [test for test in candidates if name and ending.search(test)]


def _nearest(name: str, tests: Iterable[str]) -> list[str]:
    """Compares `name` with as many of each test's last parts as it has itself."""
    parts, by_ending = len(_NAME_BOUNDARY.split(name)), dict[str, list[str]]()
    for test in dict.fromkeys(map(without_parameters, tests)):
        by_ending.setdefault(" ".join(_NAME_BOUNDARY.split(test)[-parts:]), []).append(test)
    endings = get_close_matches(" ".join(_NAME_BOUNDARY.split(name)), by_ending, NAMES_SHOWN)
    return [test for ending in endings for test in by_ending[ending]][:NAMES_SHOWN]
