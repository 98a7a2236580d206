"""One failure's recent past on trunk, around the commit that a PR was tested on."""

from collections.abc import Collection
from itertools import dropwhile

from drci.history.outline import searching
from drci.model.ci import JobKey
from drci.model.failure import Failure
from drci.model.history import History
from drci.model.subjects import StripCell
from drci.store import RepoStore

LENGTH = 40
BEFORE_TESTED = 10  # commits that stay in view, however far the trunk has moved on


def strip(
    store: RepoStore, outline: History, failure: Failure, jobs: Collection[JobKey], tested: str | None
) -> list[StripCell]:
    """Returns the commits from the first result on, for those jobs and any other that has had the failure there."""
    count = len(outline.commits)
    place = next((place for place in range(count - 1, -1, -1) if outline.commits[place].sha == tested), count)
    start = max(0, min(count - LENGTH, place - BEFORE_TESTED))
    commits = outline.commits[start : start + LENGTH]
    with searching(store, outline) as search:
        failed, finished = search.results_at([commit.sha for commit in commits], failure, jobs)
    cells = [
        StripCell(
            commit,
            commit.sha in failed or (False if commit.sha in finished else None),
            failed.get(commit.sha),
            commit.sha == tested,
        )
        for commit in commits
    ]
    return list(dropwhile(lambda cell: cell.failed is None and not cell.tested, cells))
