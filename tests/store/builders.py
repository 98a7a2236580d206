from dataclasses import replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select

from drci.model.ci import Job, Pull, Repo, Run

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
BIG = 2**40  # GitHub's ids outgrow 32 bits
REPO = Repo(BIG, "octo/widgets", "https://github.example/octo/widgets", "main")


def pull(number=1, **changes):
    return replace(Pull(number, "Fix gears", "contributor", "", f"head{number}", "fix", "main", "base", NOW), **changes)


def run(number=1, **changes):
    return replace(Run(BIG + number, "ci.yml", "CI", "", "push", "abc", "failure", NOW, NOW, branch="main"), **changes)


def job(number=1, **changes):
    return replace(Job(BIG + number, f"test {number}", "", "failure", "ci.yml", "CI", BIG + 1), **changes)


def rows(database, table):
    with database.transaction() as connection:
        return connection.scalar(select(func.count()).select_from(table))
