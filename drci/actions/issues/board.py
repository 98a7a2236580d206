"""Where the issues are kept: on GitHub, or, where only a chat is to hear of them, in the database."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from drci.actions.issues import chat
from drci.actions.issues.drafts import Draft
from drci.actions.issues.marker import Marker, Topic, marker_in
from drci.github import Forbidden, NotFound, Rejected, Uncertain
from drci.model.ci import OwnIssue
from drci.project import Project
from drci.store import records

DAY = timedelta(days=1)
LAG = timedelta(minutes=10)  # an issue that was asked for this long ago, and is in no listing, was never made


@dataclass(frozen=True, slots=True)
class Tracked:
    issue: OwnIssue
    marker: Marker

    @property
    def open(self) -> bool:
        return self.issue.closed_at is None


class Board:
    def __init__(self, project: Project, *, on_github: bool, dry_run: bool) -> None:
        self._project, self._on_github, self._dry_run = project, on_github, dry_run
        self._issues = project.api.own_issues() if on_github else list(records.ANNOUNCEMENT.all(project.store).values())
        self.is_behind = False  # something waits for a later sweep
        self.writes: list[str] = []  # a line for each that was made, or in a dry run, that is due

    def about(self, topic: Topic) -> Iterator[Tracked]:
        """Oldest first."""
        marked = ((issue, marker_in(issue.body)) for issue in self._issues)
        return (Tracked(issue, marker) for issue, marker in list(marked) if marker and marker.topic is topic)

    def has_room(self, topic: Topic) -> bool:
        today = sum(self._project.now() - each.issue.created_at < DAY for each in self.about(topic))
        self.is_behind |= today >= self._project.settings.issues.per_day > 0
        return today < self._project.settings.issues.per_day

    def open(self, draft: Draft, url: str) -> Tracked | None:
        """`url` stands for the issue where there is none on GitHub. None if it is not yet known to be there."""
        if self._dry_run or not self._on_github:
            issue = OwnIssue(
                1 + max((each.number for each in self._issues), default=0), url, draft.body, self._project.now()
            )
        elif (made := self._create(draft)) is None:
            self.is_behind = True
            return None
        else:
            issue = made
        self._keep(issue)
        if self._on_github:
            self.writes.append(f"new issue: {draft.title}")
        self._tell("Opened" if self._on_github else "New", draft.title, issue)
        return Tracked(issue, draft.marker)

    def update(self, tracked: Tracked, draft: Draft) -> None:
        if tracked.marker.version != draft.marker.version:
            self._edit("edited", replace(tracked.issue, body=draft.body), body=draft.body)

    def reopen(self, tracked: Tracked, draft: Draft) -> None:
        self._edit("reopened", replace(tracked.issue, body=draft.body, closed_at=None), body=draft.body, state="open")
        self._tell("Back again", draft.title, tracked.issue)

    def close(self, tracked: Tracked, why: str, draft: Draft | None = None) -> None:
        """`why` is in drci's own words."""
        body = f"{draft.body if draft else tracked.issue.body}\n\n**{why}**"
        self._edit(
            "closed",
            replace(tracked.issue, body=body, closed_at=self._project.now()),
            body=body,
            state="closed",
            state_reason="completed",
        )
        self._tell(why.removesuffix("."), draft.title if draft else f"issue {tracked.issue.number}", tracked.issue)

    def close_duplicate(self, tracked: Tracked) -> None:
        """Two processes with a database each can open one at the same moment."""
        self._edit(
            "closed as a duplicate",
            replace(tracked.issue, closed_at=self._project.now(), dismissed=True),
            state="closed",
            state_reason="not_planned",
        )

    def tell_the_culprit(self, tracked: Tracked, pull: int, sha: str, text: str) -> None:
        """Once for a commit, however many breaks it began."""
        api, store, key = self._project.api, self._project.store, f"culprit told:{tracked.issue.number}"
        marker, line = f"<!-- drci-break: {sha} -->", f"comment on #{pull}, which began a break"
        if not self._on_github or line in self.writes or records.ISSUE_WRITE.get(store, key):
            return
        ours = (each for each in api.comments(pull) if api.is_own(each.author))
        try:
            if not any(each.body.startswith(marker) for each in ours):
                with suppress(Forbidden, NotFound):  # it may be locked
                    if not self._dry_run:
                        api.create_comment(pull, f"{marker}\n{text}")
                    self.writes.append(line)
            if not self._dry_run:
                records.ISSUE_WRITE.save(store, self._project.now(), key)
        except Uncertain:
            self.is_behind = True

    def _create(self, draft: Draft) -> OwnIssue | None:
        """The attempt is noted first, since GitHub's listing may lag behind an issue whose reply was lost."""
        project, key = self._project, f"{draft.marker.topic} {draft.marker.keys[0]}"
        if (asked_at := records.ISSUE_WRITE.get(project.store, key)) and project.now() - asked_at < LAG:
            return None
        records.ISSUE_WRITE.save(project.store, project.now(), key)
        try:
            return project.api.create_issue(draft.title, draft.body, project.settings.issues.labels)
        except Uncertain:
            return None
        except (Forbidden, NotFound, Rejected):
            records.ISSUE_WRITE.forget(project.store, [key])
            raise

    def _edit(self, what: str, issue: OwnIssue, **changes: str) -> None:
        if self._on_github:
            if not self._dry_run:
                self._project.api.edit_issue(issue.number, **changes)
            self.writes.append(f"issue #{issue.number} {what}")
        self._keep(issue)

    def _keep(self, issue: OwnIssue) -> None:
        self._issues = sorted(
            (issue, *(each for each in self._issues if each.number != issue.number)), key=lambda each: each.number
        )
        if not (self._on_github or self._dry_run):
            records.ANNOUNCEMENT.save(self._project.store, issue, issue.number)

    def _tell(self, news: str, title: str, issue: OwnIssue) -> None:
        if webhook := self._project.settings.issues.webhook_url:
            self.writes.append(f"message to the webhook: {news}: {title}")
            if not self._dry_run:
                chat.tell(webhook, f"{self._project.repo.name}: {news}", title, issue.url)
