"""What release 0.1.0 stored opens whole, on SQLite and on PostgreSQL, though every log has since expired."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import MetaData, create_engine, select

from drci import config
from drci.store import schema
from tests import fake
from tests.scenes import poll, report_on
from tests.store import format_1

FIXTURES = Path(__file__).parent / "fixtures"
SAVED = json.loads((FIXTURES / "format-1.json").read_bytes())


def tables(connection):
    found = MetaData()
    found.reflect(connection)
    return found.tables


@pytest.fixture
def engine(database_url):
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        schema.upgrade(connection, "the old database", SAVED["revision"])
        for name, rows in SAVED["tables"].items():
            connection.execute(tables(connection)[name].insert(), rows)
    yield engine
    engine.dispose()


@pytest.fixture
def pulls(repo, engine):
    pulls = format_1.build(fake, repo)
    for pull, body in zip(pulls, SAVED["comments"], strict=True):
        pull.comment(repo.world.login, body)
    for job in repo.jobs.values():
        job.outcome = replace(job.outcome, expired=True)
    return pulls


def test_stored_failures_still_excuse_and_accuse(pulls, start_bot):
    reports = [report_on(start_bot(), pull) for pull in pulls]
    assert [report.verdicts[0].category for report in reports] == ["flaky", "broken_trunk", "new"]


def test_a_new_log_matches_the_stored_failures(pulls, repo, start_bot):
    pull = repo.open_pull(ago=format_1.HOUR)
    failures = fake.failed(fake.pytest_log(format_1.FLAKE | format_1.BREAK))
    repo.run(pull, "CI", {"test (3.11)": failures, "test (3.12)": fake.PASS})
    [verdict] = report_on(start_bot(), pull).verdicts
    assert {finding.category for finding in verdict.findings} == {"flaky", "broken_trunk"}


def test_stored_reports_open_and_comments_are_kept(pulls, repo, start_bot):
    bot = start_bot()
    assert [bot.project(repo.name).store.report(pull.number).status for pull in pulls] == ["clear", "clear", "blocked"]
    poll(bot)
    assert [len(pull.comments) for pull in pulls] == [1, 1, 1]
    assert format_1.SECRET not in pulls[2].comments[0].body


def test_a_secret_that_was_stored_is_hidden(pulls, engine, start_bot):
    def holds_it():
        with engine.connect() as connection:
            return any(
                format_1.SECRET in str([*map(tuple, connection.execute(select(each)))])
                for each in tables(connection).values()
            )

    assert holds_it()
    start_bot()
    assert not holds_it()


def test_the_old_example_config_loads():
    settings = config.load(FIXTURES / "config-1.yaml")
    assert (settings.history.days, settings.sweep.thrifty, settings.triage.block_untested) == (21, False, True)
