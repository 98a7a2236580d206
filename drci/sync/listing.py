"""Pages back through all of a repository's runs of one event, and remembers how far it has come."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from drci.github import PAGE_SIZE
from drci.history.outline import window_start
from drci.model.ci import Run
from drci.project import Project
from drci.store.records import Record

ALWAYS = datetime.fromtimestamp(0, UTC)

Period = tuple[datetime, datetime]


def list_runs_by_event(
    project: Project, event: str, record: Record[Period], keep: Callable[[Sequence[Run]], None], pages: int
) -> None:
    """Hands `keep` the newest page, and then up to that many pages of the window that earlier calls did not reach."""
    listed = before = record.get(project.store)
    page = project.api.recent_runs(event=event)
    start, end = project.now(), max((run.created_at for run in page), default=ALWAYS)
    for pages_left in reversed(range(pages)):
        keep(page)
        reached = min(run.created_at for run in page) if len(page) == PAGE_SIZE else ALWAYS
        if listed and reached <= listed[1]:
            reached, listed = min(reached, listed[0]), None
        moved, start = reached < start, reached
        if start <= window_start(project) or not moved or not pages_left:
            break
        page = project.api.recent_runs(event=event, created=f"<={start:%Y-%m-%dT%H:%M:%SZ}")
    if (start, end) != before:
        record.save(project.store, (start, end))
