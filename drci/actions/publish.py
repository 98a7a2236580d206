"""Puts a report on GitHub: one sticky comment, and optionally a check run."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from drci.config.settings import CommentSettings
from drci.github import Forbidden, NotFound, Rejected, Uncertain
from drci.model.ci import CheckOutput, Comment, Pull
from drci.model.errors import DrciError
from drci.model.records import PostedCheck, Publication
from drci.model.report import Report, Status
from drci.project import Project, digest
from drci.render.check import check_output
from drci.render.comment import comment, fingerprint, is_ours, short_comment

POST_TRIES = 3
NO_SUMMARY = "GitHub refused the list of jobs."
CONCLUSIONS = {Status.CLEAR: "success", Status.BLOCKED: "failure", Status.PENDING: None}

log = logging.getLogger(__name__)


def wants_comment(options: CommentSettings, report: Report) -> bool:
    """Whether a PR that has no comment yet is to get one."""
    skipped = {_account(author) for author in options.skip_authors}
    if _account(report.pull.author) in skipped or (report.pull.draft and not options.drafts):
        return False
    has_news = report.verdicts or report.benchmarks or report.status is Status.BLOCKED
    return options.when == "always" or bool(has_news)


def _account(login: str) -> str:
    return login.lower().removeprefix("@").removesuffix("[bot]")


def publish_comment(project: Project, report: Report, before: Publication) -> tuple[Publication, bool]:
    """Also tells whether it wrote. It trusts its record of the comment, unless that is `in_doubt`.

    A comment that is there is kept current whatever the settings say, and even if its full text cannot be had.
    """
    pull = report.pull
    if not wants_comment(project.settings.comment, report):
        if before.pull_updated_at and not before.fingerprint:
            return before, False
        if not own_comments(project, pull.number):
            return replace(before, fingerprint=None, comment_id=None, pull_updated_at=pull.updated_at), False
    try:
        body = comment(report, project.style)
    except DrciError as error:  # the user's template
        log.warning("#%d gets a short comment: %s", pull.number, error)
        body = short_comment(report)
    try:
        return _put_comment(project, pull, body, before)
    except Rejected as error:
        log.warning("#%d gets a short comment: %s", pull.number, error)
        return _put_comment(project, pull, short_comment(report), before)


def _put_comment(project: Project, pull: Pull, body: str, before: Publication) -> tuple[Publication, bool]:
    after = replace(before, fingerprint=fingerprint(body))
    if before.comment_id and after == before:
        return before, False
    if before.comment_id:
        with suppress(NotFound, Forbidden):  # it was deleted, or drci has another account now
            project.api.edit_comment(before.comment_id, body)
            return after, True
    # The list is the only truth: it shows a lost reply's comment, a rival's, and one that was deleted.
    ours, posted = own_comments(project, pull.number), []
    is_new = not ours
    for _ in range(POST_TRIES if is_new else 0):
        with suppress(Uncertain):
            posted = [project.api.create_comment(pull.number, body)]
        if ours := own_comments(project, pull.number) or posted:
            break
    if not ours:
        raise Uncertain(f"GitHub did not confirm the comment on #{pull.number}. The next sweep tries again.")
    listed_at = max(pull.updated_at, *(own.created_at for own in ours))  # posting moves the PR's time too
    comment_id, wrote = _keep_first(project, ours, body)
    return replace(after, comment_id=comment_id, pull_updated_at=listed_at), wrote or is_new


def own_comments(project: Project, number: int) -> list[Comment]:
    """drci's sticky comments on a PR. The one to keep comes first: the oldest, of the present account if it has one."""
    api = project.api
    ours = [comment for comment in api.comments(number) if is_ours(comment.body) and api.is_own(comment.author)]
    return sorted(ours, key=lambda comment: (comment.author.lower() != api.login().lower(), comment.id))


def _keep_first(project: Project, ours: list[Comment], body: str) -> tuple[int, bool]:
    """Leaves one comment, with this text. Returns its id, and whether the text had to be written."""
    api, (kept, *others) = project.api, ours
    if outdated := fingerprint(kept.body) != fingerprint(body):
        try:
            api.edit_comment(kept.id, body)
        except Forbidden:
            if kept.author.lower() == api.login().lower():
                raise
            kept, others = api.create_comment(kept.number, body), ours  # an earlier account's, which this may not edit
    for other in others:
        with suppress(Forbidden):
            api.delete_comment(other.id)
    return kept.id, outdated


def publish_check(project: Project, report: Report, before: Publication) -> Publication:
    """A conclusive check is also posted on the merge queue's commit, or a queue that requires it would wait."""
    after = replace(before, check=_put_check(project, report.part(in_queue=False), report.pull.head_sha, before.check))
    if report.queue is None or not project.settings.check_run.conclusive:
        return after
    return replace(
        after, queue_check=_put_check(project, report.part(in_queue=True), report.queue.sha, before.queue_check)
    )


def _put_check(project: Project, report: Report, sha: str, before: PostedCheck) -> PostedCheck:
    conclusion = CONCLUSIONS[report.status] if project.settings.check_run.conclusive else "neutral"
    output = check_output(report)
    try:
        return _write_check(project, sha, before, conclusion, output)
    except Rejected as error:
        log.warning("the check run of #%d gets no summary: %s", report.pull.number, error)
        return _write_check(project, sha, before, conclusion, CheckOutput(output.title, NO_SUMMARY))


def _write_check(
    project: Project, sha: str, before: PostedCheck, conclusion: str | None, output: CheckOutput
) -> PostedCheck:
    name = project.settings.check_run.name
    notes = {f"{note.path}:{note.line}": note for note in output.annotations}
    after = PostedCheck(before.id, sha, digest(name, conclusion, conclusion and output), tuple(notes), bool(conclusion))
    if (before.sha, before.digest) == (sha, after.digest):
        return replace(before, concluded=after.concluded)
    # A completed check cannot go back to running, nor lose an annotation, so either takes a new one.
    if before.id is not None and before.sha == sha and conclusion is not None and notes.keys() >= {*before.annotated}:
        unsent = tuple(note for line, note in notes.items() if line not in before.annotated)
        with suppress(NotFound):
            project.api.update_check(before.id, conclusion, replace(output, annotations=unsent))
            return after
    try:
        return replace(after, id=_create_check(project, sha, conclusion, output))
    except Forbidden as error:
        log.warning("no check run is published, which takes an App's or a workflow's token: %s", error)
        return replace(after, id=None)


def _create_check(project: Project, sha: str, conclusion: str | None, output: CheckOutput) -> int:
    """A merge may be waiting for it, so it is sent again if no reply comes. Of two checks, GitHub goes by the newer."""
    create = partial(project.api.create_check, sha, project.settings.check_run.name, conclusion, output)
    for _ in range(POST_TRIES - 1):
        with suppress(Uncertain):
            return create()
    return create()
