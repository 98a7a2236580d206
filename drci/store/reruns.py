"""The record of reruns, which their caps are counted from."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import func, select

from drci.store.repository import RepoStore
from drci.store.tables import reruns


def record(store: RepoStore, number: int, job_ids: Collection[int], now: datetime) -> None:
    store.write(reruns, [{"job_id": job_id, "number": number, "asked_at": now} for job_id in job_ids])


def forget(store: RepoStore, job_ids: Collection[int]) -> None:
    store.database.execute(reruns.delete().where(reruns.c.repo == store.repo.id, reruns.c.job_id.in_(job_ids)))


def asked(store: RepoStore, number: int, since: datetime) -> set[int]:
    """Returns the ids of the PR's jobs whose rerun has been asked for since then."""
    query = select(reruns.c.job_id).filter_by(repo=store.repo.id, number=number).where(reruns.c.asked_at > since)
    return set(store.database.values(query))


def count(store: RepoStore, since: datetime, number: int | None = None) -> int:
    query = select(func.count()).where(reruns.c.repo == store.repo.id, reruns.c.asked_at > since)
    return int(store.database.value(query if number is None else query.where(reruns.c.number == number)))
