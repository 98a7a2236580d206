"""Carries out the commands in comments, once each.

A command is entered in a ledger, gets its reaction, is carried out, and is then entered as done. One that was cut off
is taken up again, which is safe because repeating a step changes nothing. A reaction that is already there, with no
entry, shows that drci dealt with the command under another database.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from drci.actions import benchmarks, disputes, posts, quarantine, rerun, reverts
from drci.actions.command_syntax import Command, Verb, parse
from drci.github import Forbidden, GitHubError, NotFound, RateLimited, Rejected, Unauthorized
from drci.model.ci import Comment, Pull, Run
from drci.model.current import current_jobs, current_runs
from drci.model.errors import DrciError
from drci.model.records import CommandEntry
from drci.project import Project
from drci.store import records
from drci.triage.reruns import may_be_asked_for

ACCEPTED, REFUSED = "eyes", "confused"
HOUR = timedelta(hours=1)
REFRESHES_PER_PULL, REFRESHES_PER_USER, REFUSALS_PER_USER = 5, 10, 10  # in an hour
LONG_LISTING = 50  # comments; the listing keeps its URL, and so its ETag, until it has grown to this
BENCHMARK_LIFE = timedelta(days=1)  # within this, a run of the Action that can save its database reads the command
ABOUT_A_TEST = (Verb.QUARANTINE, Verb.UNQUARANTINE)  # these work on issues too
# A new database repeats these commands: either only the database holds their effect, or they look for it on GitHub.
REPEATED = (Verb.BENCHMARK, Verb.WRONG, Verb.REVERT, *ABOUT_A_TEST)
LONGEST_REPLY = 60_000  # characters, a little under GitHub's limit
OVERLAP = timedelta(seconds=5)
HELP = """\
Write one of these on a line of its own, in a new comment:

| Command | Does | Who may |
|-|-|-|
| `/drci refresh` | Brings drci's comment up to date | Anyone |
| `/drci rerun` | Reruns the failed jobs | Write permission; with reruns on, the author, for jobs not called new |
| `/drci benchmark [SHA]` | Benchmarks the head commit; a fork's needs its SHA | Write permission |
| `/drci wrong [why]` | Records that drci's verdict is wrong, with its evidence | Write permission |
| `/drci quarantine TEST [7d] [why]` | Excuses a test's failures, for 14 days unless told | Write permission |
| `/drci unquarantine TEST` | Ends that | Write permission |
| `/drci revert` | On a merged PR, opens a PR that reverts it | Write permission |
| `/drci help` | Shows this | Anyone |
"""

Step = Callable[[], object]

log = logging.getLogger(__name__)


def is_command(body: str) -> bool:
    return bool(parse(body))


def run_commands(project: Project, number: int) -> bool:
    """Carries out those in the recent comments on one PR or issue. True if the PR should then be refreshed."""
    asked, errors = _obey_each(project, project.api.comments(number))
    if errors:
        raise errors[0]
    return bool(asked)


def sweep_commands(project: Project) -> set[int]:
    """Carries out those in all recent comments. Returns the PRs that should then be refreshed."""
    asked: set[int] = set()
    since = _oldest(project).replace(hour=0, minute=0, second=0, microsecond=0)
    since = max(since, records.COMMANDS_LISTED.get(project.store) or since)
    try:
        comments = project.api.comments_since(since)
        asked, errors = _obey_each(project, comments)
        if errors:
            raise errors[0]
        if len(comments) >= LONG_LISTING:
            records.COMMANDS_LISTED.save(project.store, comments[-1].updated_at - OVERLAP)
    except (RateLimited, Unauthorized):
        raise
    except DrciError as error:
        log.warning("a command waits for the next sweep: %s", error)
    return asked


def _obey_each(project: Project, comments: Iterable[Comment]) -> tuple[set[int], list[GitHubError]]:
    """Returns the PRs on which something was granted, and the errors. One comment's error stops no other."""
    asked, errors = set(), []
    for comment in _orders(project, comments):
        try:
            if _obey(project, comment) and comment.on_pull:
                asked.add(comment.number)
        except (RateLimited, Unauthorized):
            raise
        except GitHubError as error:
            errors.append(error)
    return asked, errors


def _oldest(project: Project, verb: Verb = Verb.BENCHMARK) -> datetime:
    """The time before which such a command is too old to carry out. By default, the earliest for any command."""
    patience = 2 * max(HOUR, timedelta(minutes=project.settings.sweep.interval_minutes))
    return project.now() - (max(patience, BENCHMARK_LIFE) if verb is Verb.BENCHMARK else patience)


def _commands(project: Project, comment: Comment) -> list[Command]:
    """The comment's commands that still count. One on an issue waits until the trunk's tests have been read."""
    return [
        command
        for command in parse(comment.body)
        if comment.created_at >= _oldest(project, command.verb)
        if comment.on_pull or (command.verb in ABOUT_A_TEST and project.store.tip(project.default_trunk))
    ]


def _orders(project: Project, comments: Iterable[Comment]) -> list[Comment]:
    """The comments in which a person gave a command. An edited one does not count, since others can edit it too."""
    return [
        comment
        for comment in comments
        if comment.created_at == comment.updated_at
        and comment.author
        and not comment.author.endswith("[bot]")
        and _commands(project, comment)
    ]


def _obey(project: Project, comment: Comment) -> bool:
    """Carries out one comment's commands. Returns whether any was newly granted."""
    project.checkpoint()
    with project.store.database.lock(f"commands {project.repo.id}"):
        earlier = records.COMMAND.get(project.store, comment.id)
        if earlier and earlier.done:
            return False
        others = [entry for entry in records.COMMAND.all(project.store).values() if entry.id != comment.id]
        last_hour = [entry for entry in others if entry.time > comment.created_at - HOUR]
        plans = {command: _plan(project, comment, command, last_hour) for command in _commands(project, comment)}
        granted = tuple(command.verb for command, steps in plans.items() if steps is not None)
        entry = earlier or CommandEntry(
            comment.id, comment.number, comment.author, comment.created_at, granted, len(granted) < len(plans)
        )
        records.COMMAND.save(project.store, entry, comment.id)
        ours = bool(entry.granted) and (_react(project, comment, ACCEPTED) or earlier is not None)
        due = [verb for verb in entry.granted if ours or verb in REPEATED]
        steps = [step for command, planned in plans.items() if command.verb in due for step in planned or ()]
        failed = not _take(project, comment, steps)
        refusals = sum(other.refused and other.author == comment.author for other in last_hour)
        if (entry.refused or failed) and refusals < REFUSALS_PER_USER:  # reactions draw on the comments' write limit
            _react(project, comment, REFUSED)
        records.COMMAND.save(project.store, replace(entry, done=True), comment.id)
        return ours


def _plan(project: Project, comment: Comment, command: Command, last_hour: Sequence[CommandEntry]) -> list[Step] | None:
    """The steps that carry out a command, or None if it is refused."""
    if command.verb is Verb.REFRESH:
        return [] if _is_within_limits(Verb.REFRESH, REFRESHES_PER_PULL, comment, last_hour) else None
    if command.verb is Verb.HELP:
        return [partial(_help, project, comment)] if _is_within_limits(Verb.HELP, 1, comment, last_hour) else None
    if not _may_write(project, comment.author):
        return _authors_rerun(project, comment, last_hour) if command.verb is Verb.RERUN else None
    if command.verb in ABOUT_A_TEST:
        step = quarantine.begin if command.verb is Verb.QUARANTINE else quarantine.end
        return [partial(step, project, comment, command)] if project.settings.triage.quarantine_label else None
    pull = project.api.pull(comment.number)
    if command.verb is Verb.WRONG:
        return [partial(disputes.record, project, pull, comment, command.note)]
    if command.verb is Verb.REVERT:
        return [partial(reverts.open_on_command, project, pull, comment)]
    if not pull.open:
        return None
    if command.verb is Verb.RERUN:
        return [partial(project.api.rerun_failed, run.id) for run in _failed_runs(project, pull, comment)] or None
    if not project.settings.bench.enabled or not command.names(pull.head_sha, fork=pull.fork):
        return None
    return [partial(benchmarks.request, project, pull, pull.head_sha, comment.author, comment.created_at)]


def _may_write(project: Project, login: str) -> bool:
    try:
        return project.api.can_write(login)
    except Forbidden as error:
        log.warning("a command is refused, as GitHub does not tell what its author may do: %s", error)
        return False


def _is_within_limits(verb: Verb, per_pull: int, comment: Comment, last_hour: Sequence[CommandEntry]) -> bool:
    earlier = [entry for entry in last_hour if verb in entry.granted]
    return (
        sum(entry.number == comment.number for entry in earlier) < per_pull
        and sum(entry.author == comment.author for entry in earlier) < REFRESHES_PER_USER
    )


def _authors_rerun(project: Project, comment: Comment, last_hour: Sequence[CommandEntry]) -> list[Step] | None:
    """Plans a rerun for a PR's author who may not write. It is left to the automatic reruns, and keeps their limits."""
    if not project.settings.rerun.enabled or not _is_within_limits(Verb.RERUN, REFRESHES_PER_PULL, comment, last_hour):
        return None
    pull, report = project.api.pull(comment.number), project.store.report(comment.number)
    if not pull.open or pull.author != comment.author:
        return None
    is_current = report and report.pull.head_sha == pull.head_sha and not report.pending
    if report and is_current and not any(may_be_asked_for(verdict, comment.created_at) for verdict in report.verdicts):
        return None
    return [partial(rerun.request, project, pull, comment.created_at)]


def _help(project: Project, comment: Comment) -> None:
    posts.comment_once(project, comment.number, f"<!-- drci-help: {comment.id} -->", HELP)


def _failed_runs(project: Project, pull: Pull, comment: Comment) -> list[Run]:
    """The finished runs with a red job that began before the comment, so never the rerun that it asked for."""
    ended = [run for run in current_runs(project.api.runs_at(pull.head_sha)) if run.conclusion not in (None, "success")]
    listed = [replace(run, jobs=tuple(project.api.jobs(run))) for run in ended]
    return [
        run
        for run in listed
        if any(job.red and (job.started_at or run.created_at) <= comment.created_at for job in current_jobs(run))
    ]


def _take(project: Project, comment: Comment, steps: Sequence[Step]) -> bool:
    """Returns False if any step was refused. Where drci itself refuses one, it replies with the reason."""
    refused, reasons = False, list[str]()
    for step in steps:
        try:
            step()
        except posts.Refused as reason:
            reasons.append(str(reason))
        except (Forbidden, NotFound, Rejected) as error:
            log.warning("a command was not carried out: %s", error)
            refused = True
    if reasons:
        with suppress(Forbidden, NotFound):  # the thread may be locked
            posts.reply(project, comment.number, comment.id, "\n\n".join(reasons)[:LONGEST_REPLY])
    return not (refused or reasons)


def _react(project: Project, comment: Comment, content: str) -> bool:
    """Adds a reaction, and returns whether it is new. Where drci may not react, only the ledger keeps a record."""
    try:
        return project.api.react(comment.id, content)
    except NotFound:  # the comment was deleted
        return False
    except Forbidden as error:
        log.warning("a command gets no reaction: %s", error)
        return True
