"""The page of all that maintainers have silenced."""

from datetime import UTC, datetime
from functools import lru_cache

from drci.config.policy import policy
from drci.history.silenced import TrackRecords, silenced
from drci.model.quarantine import Silenced, TrackRecord
from drci.render import quarantine as text
from drci.store import Database
from drci.sync.pulls import stored_issues
from drci.web.page import Page, Scope

ENTRIES = 12  # on one page


def quarantine(scope: Scope) -> Page:
    store, settings = scope.store, scope.settings
    branch = settings.history.branch or store.repo.default_branch
    snapshot = scope.snapshots.get(store)
    records = TrackRecords(store, branch, snapshot.tests, snapshot.jobs)
    entries = silenced(records, stored_issues(store), policy(settings.triage), datetime.now(UTC))
    paging = scope.paging(len(entries), ENTRIES)
    known = _known_records(store.database, store.repo.id, snapshot.revision)
    known |= {entry.silenced: entry.record() for entry in entries[paging.part] if entry.silenced not in known}
    rows = [(entry.silenced, known[entry.silenced]) for entry in entries[paging.part]]
    return Page(
        "quarantine",
        {"rows": rows, "terms": text.terms, "track_record": text.track_record, "paging": paging},
        lambda: {**paging.json, "silenced": [text.as_json(*row) for row in rows]},
    )


@lru_cache(maxsize=16)
def _known_records(database: Database, repo: int, revision: int) -> dict[Silenced, TrackRecord]:
    """The track records worked out so far for one state of a repository's history."""
    return {}
