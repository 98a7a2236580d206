"""Where the issues are kept: on GitHub, or, where only a chat is to hear of them, in the database."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from operator import attrgetter

from drci.actions import posts
from drci.actions.issues import chat
from drci.actions.issues.drafts import Draft
from drci.actions.issues.marker import MARKER, Marker, Topic, marker_in, with_marker
from drci.github import Forbidden, NotFound, Rejected, Uncertain
from drci.model.ci import OwnIssue
from drci.project import Project
from drci.store import records

DAY = timedelta(days=1)
LAG = timedelta(minutes=10)  # an issue that was asked for this long ago, and is in no listing, was never made


@dataclass(frozen=True, slots=True)
class Tracked:
    """One of drci's issues, with what its marker says."""

    issue: OwnIssue
    marker: Marker

    @property
    def open(self) -> bool:
        return self.issue.closed_at is None


class Board:
    """drci's issues and the writes to them. Each write keeps what people have added above and below drci's text."""

    def __init__(self, project: Project, *, on_github: bool, dry_run: bool) -> None:
        self._project, self._on_github, self._dry_run = project, on_github, dry_run
        self._issues = project.api.own_issues() if on_github else list(records.ANNOUNCEMENT.all(project.store).values())
        self.is_behind = False  # true if something waits for a later sweep
        self.writes: list[str] = []  # a line for each write that was made or, in a dry run, is due
        for tracked in [tracked for topic in Topic for tracked in self.about(topic) if tracked.marker.unannounced]:
            self._announce(tracked)

    def about(self, topic: Topic) -> Iterator[Tracked]:
        """The open and closed issues of one kind, oldest first."""
        with_markers = [(issue, marker_in(issue.body)) for issue in self._issues]
        return (Tracked(issue, marker) for issue, marker in with_markers if marker and marker.topic is topic)

    def has_room(self, topic: Topic) -> bool:
        """Whether the day's cap allows another issue of that kind."""
        today = sum(self._project.now() - tracked.issue.created_at < DAY for tracked in self.about(topic))
        self.is_behind |= today >= self._project.settings.issues.per_day > 0
        return today < self._project.settings.issues.per_day

    def open(self, draft: Draft, url: str) -> Tracked | None:
        """Returns None if GitHub has not confirmed the issue. Where none is kept on GitHub, the chat is given `url`."""
        marker = replace(draft.marker, unannounced=self._project.settings.issues.webhook_url is not None)
        body = posts.with_own_part("", MARKER, replace(draft, marker=marker).body)
        issue: OwnIssue | None
        if self._on_github and not self._dry_run:
            issue = self._create(draft, body)
        else:
            number = 1 + max((other.number for other in self._issues), default=0)
            issue = OwnIssue(number, url, body, self._project.now(), title=draft.title)
        if issue is None:
            self.is_behind = True
            return None
        self._keep(issue)
        if self._on_github:
            self.writes.append(f"new issue: {draft.title}")
        return self._announce(Tracked(issue, marker)) if marker.unannounced else Tracked(issue, marker)

    def update(self, tracked: Tracked, draft: Draft) -> None:
        if tracked.marker.version != draft.marker.version:
            self._edit("edited", replace(tracked.issue, body=_rewritten(tracked, draft)))

    def reopen(self, tracked: Tracked, draft: Draft) -> None:
        self._edit("reopened", replace(tracked.issue, body=_rewritten(tracked, draft), closed_at=None), state="open")
        self._tell("Back again", draft.title, tracked.issue)

    def close(self, tracked: Tracked, why: str, draft: Draft | None = None) -> None:
        """Closes an issue, unless a person has reopened it since drci last did. `why` is in drci's own words."""
        if tracked.marker.closed:
            return
        body = _rewritten(tracked, draft) if draft else tracked.issue.body
        body = with_marker(body, replace(draft.marker if draft else tracked.marker, closed=True))
        closed = replace(tracked.issue, body=posts.with_last_line(body, f"**{why}**"), closed_at=self._project.now())
        self._edit("closed", closed, state="closed", state_reason="completed")
        title = draft.title if draft else tracked.issue.title or f"issue {tracked.issue.number}"
        self._tell(why.removesuffix("."), title, tracked.issue)

    def close_duplicate(self, tracked: Tracked) -> None:
        """Two processes with a database each can open the same issue at the same moment."""
        if not tracked.marker.closed:
            body = with_marker(tracked.issue.body, replace(tracked.marker, closed=True))
            closed = replace(tracked.issue, body=body, closed_at=self._project.now(), dismissed=True)
            self._edit("closed as a duplicate", closed, state="closed", state_reason="not_planned")

    def tell_the_culprit(self, pull: int, sha: str, text: str) -> None:
        """Comments once for a commit, however many breaks it began."""
        self._comment_once(f"culprit {pull} {sha}", pull, f"<!-- drci-break: {sha} -->", text, "which began a break")

    def clear_the_culprit(self, pull: int, sha: str, text: str) -> None:
        marker = f"<!-- drci-break-cleared: {sha} -->"
        self._comment_once(f"cleared {pull} {sha}", pull, marker, text, "which did not begin a break after all")

    def culprits_told(self) -> list[tuple[int, str]]:
        """Returns each PR that was told that it began a break, with its commit."""
        names = (name.split() for name in records.ISSUE_WRITE.all(self._project.store))
        return [(int(words[1]), words[2]) for words in names if words[0] == "culprit" and words[1].isdecimal()]

    def _comment_once(self, key: str, pull: int, marker: str, text: str, why: str) -> None:
        api, store, line = self._project.api, self._project.store, f"comment on #{pull}, {why}"
        if not self._on_github or line in self.writes or records.ISSUE_WRITE.get(store, key):
            return
        try:
            if not posts.has_comment(self._project, pull, marker):
                with suppress(Forbidden, NotFound):  # it may be locked
                    if not self._dry_run:
                        api.create_comment(pull, f"{marker}\n{text}")
                    self.writes.append(line)
            if not self._dry_run:
                records.ISSUE_WRITE.save(store, self._project.now(), key)
        except Uncertain:
            self.is_behind = True

    def _announce(self, tracked: Tracked) -> Tracked:
        """Tells the chat of a new issue. The marker is cleared afterwards, so a lost reply only delays the message."""
        self._tell("Opened" if self._on_github else "New", tracked.issue.title, tracked.issue)
        marker = replace(tracked.marker, unannounced=False)
        issue = replace(tracked.issue, body=with_marker(tracked.issue.body, marker))
        self._edit("", issue)
        return Tracked(issue, marker)

    def _create(self, draft: Draft, body: str) -> OwnIssue | None:
        """Opens the issue. The attempt is recorded first, since GitHub may be slow to list one whose reply was lost."""
        project, key = self._project, f"{draft.marker.topic} {draft.marker.keys[0]}"
        if (asked_at := records.ISSUE_WRITE.get(project.store, key)) and project.now() - asked_at < LAG:
            return None
        records.ISSUE_WRITE.save(project.store, project.now(), key)
        try:
            return project.api.create_issue(draft.title, body, project.settings.issues.labels)
        except Uncertain:
            return None
        except (Forbidden, NotFound, Rejected):
            records.ISSUE_WRITE.forget(project.store, [key])
            raise

    def _edit(self, what: str, issue: OwnIssue, **changes: str) -> None:
        """Writes the issue's text and these changes. Without `what`, the write is not worth a line in the log."""
        if self._on_github and not self._dry_run:
            self._project.api.edit_issue(issue.number, body=issue.body, **changes)
        if self._on_github and what:
            self.writes.append(f"issue #{issue.number} {what}")
        self._keep(issue)

    def _keep(self, issue: OwnIssue) -> None:
        self._issues = sorted(
            (issue, *(other for other in self._issues if other.number != issue.number)), key=attrgetter("number")
        )
        if not (self._on_github or self._dry_run):
            records.ANNOUNCEMENT.save(self._project.store, issue, issue.number)

    def _tell(self, news: str, title: str, issue: OwnIssue) -> None:
        if webhook := self._project.settings.issues.webhook_url:
            self.writes.append(f"message to the webhook: {news}: {title}")
            if not self._dry_run:
                chat.tell(webhook, f"{self._project.repo.name}: {news}", title, issue.url)


def _rewritten(tracked: Tracked, draft: Draft) -> str:
    return posts.with_own_part(tracked.issue.body, MARKER, draft.body)
