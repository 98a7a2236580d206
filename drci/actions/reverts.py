"""Opens a pull request that reverts a culprit, and closes it if it is no longer needed. It never merges one.

A hidden marker in each such PR is the only record, so a lost reply or a new database makes no second one.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from drci.actions import posts
from drci.github import Forbidden, NotFound, Rejected, Uncertain
from drci.history.outline import outline_of
from drci.history.trunk import trunk_of
from drci.model.ci import Comment, Pull
from drci.model.history import identity
from drci.model.subjects import Subject
from drci.model.trunk import Trunk
from drci.project import Project
from drci.render import revert as text
from drci.store import records, sightings
from drci.triage.reverts import OLDEST, breaks_from, calls_for_revert, fix_of, is_cleared

DAY = timedelta(days=1)
LAG = timedelta(minutes=10)  # a PR that was asked for this long ago, and is in no listing, was never made
MOST_FAILURES = 5  # of one break, whose sightings are counted
CLOSED = "<!-- drci-closed -->"  # drci has closed the PR, so if it is open, a person wants it open
_MARKER = re.compile(
    r"^<!-- drci-revert: sha=(\w+) time=(\d{1,11}) command=(\d{1,18}) breaks=(\d{1,9}) -->", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Revert:
    """A PR that drci has opened."""

    pull: Pull
    sha: str  # the commit that it reverts
    opened_at: datetime
    command: int  # the id of the comment that asked for it, or 0
    breaks: int  # how many breaks it was meant to end; one that was asked for may have another purpose


def has_open_revert(project: Project) -> bool:
    return bool(_reverts_among(project, project.store.open_pulls()))


def keep_current(project: Project, trunk: Trunk, *, dry_run: bool) -> tuple[list[str], bool]:
    """Returns a line for each write, made or due, and whether nothing is left for a later sweep."""
    with _lock(project):
        writes, is_done = list(_close_unneeded(project, trunk, dry_run=dry_run)), True
        for number in _sure_culprits(project, trunk) if project.settings.revert.enabled else ():
            culprit, recent = project.api.pull(number), _recent_pulls(project)
            sha, reverts = culprit.merge_commit or "", _reverts_among(project, recent)
            if any(revert.sha == sha for revert in reverts) or _standing_revert_of(project, culprit, recent):
                continue
            if _is_over_the_cap(project, reverts) or _is_under_way(project, sha):
                is_done = False
            elif not posts.has_comment(project, number, _refusal_marker(sha)):
                try:
                    writes.append(f"revert of #{number}" if dry_run else _open_or_report(project, culprit, trunk))
                except Uncertain:
                    is_done = False
    return writes, is_done


def open_on_command(project: Project, culprit: Pull, comment: Comment) -> None:
    """For `/drci revert`. The PR need not be a known culprit, and `revert.enabled` need not be set."""
    if culprit.merge_commit is None:
        raise posts.Refused(text.NOT_MERGED)
    with _lock(project):
        recent = _recent_pulls(project)
        reverts = _reverts_among(project, recent)
        if any(revert.command == comment.id for revert in reverts):
            return
        if posts.has_comment(project, comment.number, posts.reply_marker(comment.id)):
            raise posts.Refused  # it was refused before, and must not be carried out now that the cause is gone
        if other := _standing_revert_of(project, culprit, recent):
            raise posts.Refused(text.already_open(other))
        if _is_over_the_cap(project, reverts):
            raise posts.Refused(text.over_the_cap(project.settings.revert.per_day))
        if _is_under_way(project, culprit.merge_commit):
            raise Uncertain(f"GitHub has not confirmed the revert of #{culprit.number}. A later sweep looks again.")
        triage = project.settings.triage
        trunk = trunk_of(project.store, outline_of(project, culprit.base_ref), (*triage.ignore, *triage.unstable))
        try:
            _open(project, culprit, trunk, comment)
        except Rejected as error:
            raise posts.Refused(text.refused((), str(error))) from None
        except Forbidden as error:
            raise posts.Refused(text.not_allowed(str(error))) from None


def _sure_culprits(project: Project, trunk: Trunk) -> list[int]:
    """The numbers of their PRs, the oldest break's first."""
    numbers = []
    for broken in reversed(trunk.lasting):
        if broken.culprit and broken.culprit.pull and project.now() - broken.culprit.commit.time < OLDEST:
            subjects = (Subject(identity=identity(failure)) for failure in broken.failures[:MOST_FAILURES])
            seen = (
                seen for subject in subjects for seen in sightings.of_subject(project.store, subject) if seen.branch
            )
            if calls_for_revert(broken, seen, trunk, project.now()):
                numbers.append(broken.culprit.pull)
    return list(dict.fromkeys(numbers))


def _open_or_report(project: Project, culprit: Pull, trunk: Trunk) -> str:
    """Returns a line for the log."""
    sha = culprit.merge_commit or ""
    try:
        _open(project, culprit, trunk, None)
    except Rejected as error:
        with suppress(Forbidden, NotFound):  # the PR may be locked
            refusal = text.refused(breaks_from(sha, trunk), str(error))
            posts.comment_once(project, culprit.number, _refusal_marker(sha), refusal)
        return f"comment on #{culprit.number}, which could not be reverted"
    return f"revert of #{culprit.number}"


def _open(project: Project, culprit: Pull, trunk: Trunk, command: Comment | None) -> None:
    """The attempt is recorded first, since GitHub's listing may lag behind a PR whose reply was lost."""
    sha, now = culprit.merge_commit or "", project.now()
    breaks = [broken for broken in breaks_from(sha, trunk) if broken.lasts or broken.quarantine]
    command_id, asked_by = (command.id, command.author) if command else (0, "")
    marker = f"<!-- drci-revert: sha={sha} time={int(now.timestamp())} command={command_id} breaks={len(breaks)} -->"
    body = text.description(culprit, breaks, project.repo, asked_by=asked_by, gets_ci=not project.api.is_workflow)
    records.ISSUE_WRITE.save(project.store, now, f"revert {sha}")
    try:
        project.api.open_revert(culprit.number, text.title(culprit), f"{marker}\n{body}")
    except (Forbidden, NotFound, Rejected):
        records.ISSUE_WRITE.forget(project.store, [f"revert {sha}"])
        raise


def _close_unneeded(project: Project, trunk: Trunk, *, dry_run: bool) -> Iterator[str]:
    """Closes the reverts whose breaks are over, and yields a line for each."""
    for revert in _reverts_among(project, project.store.open_pulls()):
        if not revert.breaks:
            continue
        fix = fix_of(revert.sha, trunk)
        was_wrong = is_cleared(revert.sha, trunk)
        if (fix or was_wrong) and (pull := project.api.pull(revert.pull.number)).open and CLOSED not in pull.body:
            why = text.not_needed(fix, project.repo) if fix else text.CLEARED
            if not dry_run:
                project.api.close_pull(pull.number, f"{pull.body}\n\n{why}\n{CLOSED}")
            yield f"revert #{pull.number} closed"


def _recent_pulls(project: Project) -> list[Pull]:
    """Those that were active in the last two days, as GitHub lists them now, and the other open ones."""
    since = project.now() - 2 * DAY
    listed = takewhile(lambda pull: pull.updated_at >= since, project.api.pulls("all"))
    return list({pull.number: pull for pull in (*project.store.open_pulls(), *listed)}.values())


def _reverts_among(project: Project, pulls: Sequence[Pull]) -> list[Revert]:
    return [
        Revert(pull, marker[1], datetime.fromtimestamp(int(marker[2]), UTC), int(marker[3]), int(marker[4]))
        for pull in pulls
        if (marker := _MARKER.search(pull.body)) and project.api.is_own(pull.author)
    ]


def _standing_revert_of(project: Project, culprit: Pull, pulls: Sequence[Pull]) -> Pull | None:
    """Anyone's revert from a branch of the repository, open or merged, by what GitHub's button and git write in one."""
    says_so = re.compile(
        rf"Reverts {re.escape(project.repo.name)}#{culprit.number}\b|reverts commit {culprit.merge_commit}"
    )
    standing = (pull for pull in pulls if (pull.open and not pull.fork) or pull.merged_at)
    return next(
        (
            pull
            for pull in standing
            if pull.head_ref.startswith(f"revert-{culprit.number}-") or says_so.search(pull.body)
        ),
        None,
    )


def _is_over_the_cap(project: Project, reverts: Sequence[Revert]) -> bool:
    """Also counts the attempts that no listing shows yet."""
    today = {revert.sha for revert in reverts if project.now() - revert.opened_at < DAY}
    names = (name.split() for name in records.ISSUE_WRITE.all(project.store))
    unlisted = {words[1] for words in names if words[0] == "revert" and _is_under_way(project, words[1])}
    return len(today | unlisted) >= project.settings.revert.per_day


def _is_under_way(project: Project, sha: str) -> bool:
    asked_at = records.ISSUE_WRITE.get(project.store, f"revert {sha}")
    return asked_at is not None and project.now() - asked_at < LAG


def _refusal_marker(sha: str) -> str:
    return f"<!-- drci-revert-refused: {sha} -->"


def _lock(project: Project) -> AbstractContextManager[None]:
    return project.store.database.lock(f"reverts {project.repo.id}")
