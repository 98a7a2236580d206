"""Which PR each pushed commit belongs to, and the suite of each failed test."""

import json
from collections import defaultdict

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text, text

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    pushes = op.create_table(
        "pushes",
        Column("repo", BigInteger, primary_key=True, autoincrement=False),
        Column("sha", Text, primary_key=True),
        Column("number", Integer, nullable=False),
        Column("merge_base", Text),
    )
    op.create_index("pushes_by_pull", "pushes", ["repo", "number"])
    op.bulk_insert(pushes, _known_pushes())
    op.add_column("failures", Column("suite", Text))
    op.create_index("failures_by_suite", "failures", ["repo", "suite", "time"])
    op.drop_index("failures_by_workflow", "failures")
    op.add_column("repo_records", Column("pushes_listed", Text))


def _known_pushes() -> list[dict[str, object]]:
    """Returns each PR's head with its merge base, and each earlier commit whose run's branch is only one PR's."""
    connection = op.get_bind()
    numbers, merge_bases, by_branch = {}, {}, defaultdict(list)
    for repo, data, stored_head in connection.execute(text("SELECT repo, data, head FROM pulls ORDER BY number")):
        pull, head = json.loads(data), json.loads(stored_head or "{}")
        numbers[repo, pull["head_sha"]] = pull["number"]
        by_branch[repo, pull["head_ref"], pull.get("fork", False)].append(pull["number"])
        if head.get("changes"):
            merge_bases[repo, head["sha"]] = head["changes"]["merge_base"]["sha"]
    for repo, data in connection.execute(text("SELECT repo, data FROM runs")):
        run = json.loads(data)
        owners = by_branch[repo, run["branch"], run.get("from_fork", False)]
        if run["event"].startswith("pull_request") and len(owners) == 1:
            numbers.setdefault((repo, run["head_sha"]), owners[0])
    return [
        {"repo": repo, "sha": sha, "number": number, "merge_base": merge_bases.get((repo, sha))}
        for (repo, sha), number in numbers.items()
    ]
