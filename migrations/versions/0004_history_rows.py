"""History as rows: executions, failures and rosters. The store fills the first two from the stored runs and jobs."""

import json
from collections.abc import Iterator
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Text, text

revision = "0004"
down_revision = "0003"

BATCH = 500


def upgrade() -> None:
    op.rename_table("brakes", "pauses")
    op.add_column("commits", Column("files", Text))
    _upgrade_pulls()
    _upgrade_runs()
    _upgrade_readings()
    op.execute("DELETE FROM replies WHERE body LIKE '%drci-comment%'")  # drci's own comments quote logs
    _create_tables()


def _upgrade_pulls() -> None:
    op.drop_column("pulls", "flaked")  # it was made from the report, and the rows of failures now say the same
    op.add_column("pulls", Column("base_ref", Text))
    op.add_column("pulls", Column("merge_commit", Text))
    for repo, number, data, head in _rows("pulls", "number", "data, head"):
        pull, head = json.loads(data), head and json.loads(head)
        if head:
            head["finished"] = head.pop("settled", False)
        values = {"base_ref": pull["base_ref"], "merge_commit": pull["merge_commit"], "head": head and json.dumps(head)}
        _update("pulls", repo, "number", number, values)
    for repo, number, data in _rows("pulls", "number", "publication", "publication IS NOT NULL"):
        posted = json.loads(data)
        posted["check"] = {name: posted.pop(f"check_{name}") for name in ("id", "sha", "digest")}
        _update("pulls", repo, "number", number, {"publication": json.dumps(posted)})
    op.create_index("pulls_by_merge", "pulls", ["repo", "merge_commit"])
    op.create_index("pulls_by_base", "pulls", ["repo", "base_ref", "merged_at", "head_sha"])


def _upgrade_runs() -> None:
    op.add_column("runs", Column("finished", Boolean))
    for repo, run_id, data in _rows("runs", "id", "data"):
        _update("runs", repo, "id", run_id, {"finished": json.loads(data)["conclusion"] is not None})
    op.create_index("runs_by_state", "runs", ["repo", "finished"])


def _upgrade_readings() -> None:
    for repo, job_id, parser, data in _rows("jobs", "id", "parser, reading", "reading IS NOT NULL"):
        _update("jobs", repo, "id", job_id, {"reading": json.dumps(json.loads(data) | {"parser": parser})})
    op.drop_column("jobs", "parser")


def _rows(table: str, key: str, columns: str, condition: str = "TRUE") -> Iterator[Any]:
    """A batch at a time, so that a large database needs little memory."""
    query = f"SELECT repo, {key}, {columns} FROM {table} WHERE {condition} AND (repo, {key}) > (:repo, :key)"
    query += f" ORDER BY repo, {key} LIMIT {BATCH}"
    last = {"repo": -1, "key": -1}
    while batch := op.get_bind().execute(text(query), last).all():
        yield from batch
        last = {"repo": batch[-1][0], "key": batch[-1][1]}


def _update(table: str, repo: int, key: str, value: int, values: dict[str, Any]) -> None:
    changes = ", ".join(f"{name} = :{name}" for name in values)
    statement = text(f"UPDATE {table} SET {changes} WHERE repo = :repo AND {key} = :key")
    op.get_bind().execute(statement, {"repo": repo, "key": value, **values})


def _create_tables() -> None:
    op.create_table(
        "executions",
        Column("repo", BigInteger, primary_key=True),
        Column("id", BigInteger, primary_key=True),
        Column("run_id", BigInteger, nullable=False),
        Column("sha", Text, nullable=False),
        Column("workflow", Text, nullable=False),
        Column("job", Text, nullable=False),
        Column("branch", Text),
        Column("on_trunk", Boolean, nullable=False),
        Column("time", Float(53), nullable=False),
        Column("known_at", Float(53), nullable=False),
        Column("extent", Text, nullable=False),
        Column("parser", Text),
        Column("data", Text, nullable=False),
    )
    op.create_table(
        "failures",
        Column("repo", BigInteger, primary_key=True),
        Column("execution", BigInteger, primary_key=True),
        Column("place", Integer, primary_key=True),
        Column("identity", Text, nullable=False),
        Column("test", Text),
        Column("error", Text),
        Column("kind", Text, nullable=False),
        Column("retried", Boolean, nullable=False),
        Column("passed_at", Float(53)),
        Column("sha", Text, nullable=False),
        Column("workflow", Text, nullable=False),
        Column("job", Text, nullable=False),
        Column("branch", Text),
        Column("time", Float(53), nullable=False),
        Column("known_at", Float(53), nullable=False),
        Column("url", Text, nullable=False),
        Column("data", Text, nullable=False),
    )
    op.create_table(
        "job_rosters",
        Column("repo", BigInteger, primary_key=True),
        Column("workflow", Text, primary_key=True),
        Column("job", Text, primary_key=True),
        Column("roster", Text),
        Column("execution", BigInteger, nullable=False),
        Column("time", Float(53), nullable=False),
    )
    op.create_table(
        "roster_tests",
        Column("repo", BigInteger, primary_key=True),
        Column("roster", Text, primary_key=True),
        Column("test", Text, primary_key=True),
    )
    indexes = {
        "executions_by_commit": "sha workflow",
        "executions_by_job": "workflow job branch on_trunk time extent known_at",
        "executions_by_extent": "branch extent workflow time known_at",
        "failures_by_identity": "identity time",
        "failures_by_test": "test time",
        "failures_by_error": "error time",
        "failures_by_workflow": "workflow branch time",
        "failures_by_kind": "kind workflow job",
    }
    for name, columns in indexes.items():
        op.create_index(name, name.partition("_")[0], ["repo", *columns.split()])
