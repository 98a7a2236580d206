"""Puts a report on GitHub: one sticky comment, and optionally a check run."""

import logging
from contextlib import suppress
from dataclasses import replace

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
    after = replace(after, comment_id=min(own.id for own in ours), pull_updated_at=listed_at)
    return after, _keep_first(project, ours, body) or is_new


def own_comments(project: Project, number: int) -> list[Comment]:
    marked = [each for each in project.api.comments(number) if is_ours(each.body)]
    return [each for each in marked if each.author.lower() == project.api.login().lower()]


def _keep_first(project: Project, ours: list[Comment], body: str) -> bool:
    first, *others = sorted(ours, key=lambda each: each.id)
    for other in others:
        project.api.delete_comment(other.id)
    outdated = fingerprint(first.body) != fingerprint(body)
    if outdated:
        project.api.edit_comment(first.id, body)
    return outdated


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
    after = PostedCheck(before.id, sha, digest(name, conclusion, conclusion and output), tuple(notes))
    if (before.sha, before.digest) == (sha, after.digest):
        return before
    # A completed check cannot go back to running, nor lose an annotation, so either takes a new one.
    if before.id is not None and before.sha == sha and conclusion is not None and notes.keys() >= {*before.annotated}:
        unsent = tuple(note for line, note in notes.items() if line not in before.annotated)
        with suppress(NotFound):
            project.api.update_check(before.id, conclusion, replace(output, annotations=unsent))
            return after
    try:
        return replace(after, id=project.api.create_check(sha, name, conclusion, output))
    except Forbidden as error:
        log.warning("no check run is published, which takes an App's or a workflow's token: %s", error)
        return replace(after, id=None)
