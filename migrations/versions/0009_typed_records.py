"""Each kind of note moves to a column or a table of its own, and each report to one row of `reports`."""

import json
from collections import Counter
from datetime import datetime
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Float, Integer, Text, text

revision = "0009"
down_revision = "0008"

OF_REPO = {  # the column of `repo_records` for each note
    "probed": "swept_at",
    "pulls": "pulls_listed",
    "queue listed": "queue_listed",
    "commands listed": "commands_listed",
    "trunk watched": "trunk_watched",
    "progress": "progress_refreshes",
    "issues": "issues",
}
OF_PULL = {"searched": "searched", "rerun asked": "rerun_request", "passed": "passed_runs"}


def upgrade() -> None:
    of_repo = "pruned_before", "idle_pulls_listed", *OF_REPO.values(), "idle_pulls"
    op.create_table("repo_records", _repo_key(), *(Column(name, Text) for name in of_repo))
    for name in OF_PULL.values():
        op.add_column("pulls", Column(name, Text))
    op.add_column("commits", Column("checks", Text))
    _create("branches", Column("name", Text), Column("tip", Text), Column("rules", Text), Column("rules_read_at", Text))
    for name, key in {
        "workflow_files": Text,
        "commands": BigInteger,
        "announcements": BigInteger,
        "issue_writes": Text,
        "failed_refreshes": BigInteger,
    }.items():
        _create(name, Column("key", key), _needed("data", Text), _needed("written_at", Float(53)))
    _create("reports", Column("number", Integer), *(_needed(name, Text) for name in ("status", "categories", "data")))

    connection = op.get_bind()
    for repo, key, data, written_at in connection.execute(text("SELECT repo, key, data, written_at FROM notes")).all():
        _move_note(repo, key, data, written_at)
    op.drop_table("notes")
    for repo, number in connection.execute(text("SELECT repo, number FROM pulls WHERE report IS NOT NULL")).all():
        _move_report(repo, number)
    for name in ("status", "outline", "causes", "report"):
        op.drop_column("pulls", name)


def _create(name: str, key: Column[Any], *columns: Column[Any]) -> None:
    op.create_table(name, _repo_key(), Column(key.name, key.type, primary_key=True), *columns)


def _repo_key() -> Column[int]:
    return Column("repo", BigInteger, primary_key=True, autoincrement=False)


def _needed(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _move_note(repo: int, key: str, data: str, written_at: float) -> None:
    """Of the notes that 0.2.0 wrote, only the time when the rules were last read is dropped: they are read again."""

    def run(statement: str, **values: object) -> None:
        op.get_bind().execute(text(statement), {"repo": repo, "data": data} | values)

    def insert(table: str, row_key: object, value: object, time: float = written_at) -> None:
        run(f"INSERT INTO {table} VALUES (:repo, :key, :data, :time)", key=row_key, data=json.dumps(value), time=time)

    kind, _, subject = key.partition(":")
    value = json.loads(data)
    if key in OF_REPO:
        run("INSERT INTO repo_records (repo) VALUES (:repo) ON CONFLICT DO NOTHING")
        run(f"UPDATE repo_records SET {OF_REPO[key]} = :data WHERE repo = :repo")
    elif kind in OF_PULL:
        run(f"UPDATE pulls SET {OF_PULL[kind]} = :data WHERE repo = :repo AND number = :key", key=int(subject))
    elif kind == "checks":
        run("UPDATE commits SET checks = :data WHERE repo = :repo AND sha = :key", key=subject)
    elif kind in ("tip", "rules"):
        run("INSERT INTO branches (repo, name) VALUES (:repo, :key) ON CONFLICT DO NOTHING", key=subject)
        run(f"UPDATE branches SET {kind} = :data WHERE repo = :repo AND name = :key", key=subject)
    elif kind == "workflow":
        insert("workflow_files", subject, value)
    elif kind == "culprit told":
        insert("issue_writes", key, written_at)
    elif key == "issues asked":
        for topic, time in value.items():
            insert("issue_writes", topic, time, datetime.fromisoformat(time).timestamp())
    elif key == "commands":
        for entry in value:
            insert("commands", entry["id"], entry)
    elif key == "news":
        for issue in value:
            insert("announcements", issue["number"], issue)
    elif key == "failed refreshes":
        for number, failed in value.items():
            insert("failed_refreshes", int(number), failed)


def _move_report(repo: int, number: int) -> None:
    connection, row = op.get_bind(), {"repo": repo, "number": number}
    data = connection.scalar(text("SELECT report FROM pulls WHERE repo = :repo AND number = :number"), row)
    report = json.loads(data)
    categories = Counter(verdict["findings"][0]["category"] for verdict in report["verdicts"])
    values = {"status": report["status"], "categories": json.dumps(categories), "data": data}
    connection.execute(text("INSERT INTO reports VALUES (:repo, :number, :status, :categories, :data)"), row | values)
