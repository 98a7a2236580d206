"""The record, which all workers share, of the PRs whose comment could not be brought up to date."""

from dataclasses import dataclass
from datetime import datetime

from drci.github import GitHubError
from drci.model.errors import describe
from drci.project import Project

NOTE = "failed refreshes"


@dataclass(frozen=True, slots=True)
class FailedRefresh:
    since: datetime  # when the first of an unbroken series failed
    error: str  # the latest
    status: int = 0  # of GitHub's reply, if that was the cause


def of(project: Project) -> dict[int, FailedRefresh]:
    return project.store.note(NOTE, dict[int, FailedRefresh]) or {}


def record(project: Project, number: int, error: Exception | None) -> None:
    """The outcome of a refresh, with None for a success."""
    if error is None and number not in of(project):
        return
    with project.store.database.lock(f"{NOTE} {project.repo.id}"):
        failed = of(project)
        earlier = failed.pop(number, None)
        if error:
            status = error.status if isinstance(error, GitHubError) else 0
            failed[number] = FailedRefresh(earlier.since if earlier else project.now(), describe(error), status)
        project.store.save_note(NOTE, failed, dict[int, FailedRefresh])
