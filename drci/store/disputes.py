"""The verdicts that were called wrong."""

from datetime import datetime

from sqlalchemy import select

from drci.model.records import Dispute
from drci.store.repository import RepoStore
from drci.store.tables import disputes, dump, load


def save(store: RepoStore, dispute: Dispute, evidence: str) -> None:
    if not store.database.value(select(disputes.c.id).filter_by(repo=store.repo.id, id=dispute.id)):
        store.write(disputes, [{"id": dispute.id, "time": dispute.time, "data": dump(dispute), "evidence": evidence}])


def listed(store: RepoStore, since: datetime | None = None) -> list[Dispute]:
    """Returns the disputes, the latest first."""
    query = select(disputes.c.data).filter_by(repo=store.repo.id).order_by(disputes.c.time.desc())
    return [
        load(Dispute, data) for data in store.database.values(query.where(disputes.c.time >= since) if since else query)
    ]


def evidence(store: RepoStore, dispute: Dispute) -> str:
    return str(store.database.value(select(disputes.c.evidence).filter_by(repo=store.repo.id, id=dispute.id)))
