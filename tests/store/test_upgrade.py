"""What releases 0.1.0 and 0.2.0 stored opens whole, on SQLite and on PostgreSQL, though every log has since expired."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import MetaData, create_engine, select

from drci import config
from drci.model.ci import OwnIssue, Rules
from drci.model.records import CommandEntry, CommitChecks, FailedRefresh
from drci.store import overview, pull_commits, records, schema
from tests import fake
from tests.scenes import categories, poll, report_on
from tests.store import format_1, format_2

FIXTURES = Path(__file__).parent / "fixtures"
SAVED_1, SAVED_2 = (json.loads((FIXTURES / f"format-{number}.json").read_bytes()) for number in (1, 2))


def tables(connection):
    found = MetaData()
    found.reflect(connection)
    return found.tables


@pytest.fixture
def engine(database_url):
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    yield engine
    engine.dispose()


def restore(engine, repo, saved, built_pulls):
    """Puts the saved rows into the database and the saved comments on GitHub, and lets every log expire."""
    with engine.begin() as connection:
        schema.upgrade(connection, "the old database", saved["revision"])
        old_tables = tables(connection)
        for name, rows in saved["tables"].items():
            connection.execute(old_tables[name].insert(), rows)
    for pull, body in zip(built_pulls, saved["comments"], strict=True):
        pull.comment(repo.world.login, body)
    for job in repo.jobs.values():
        job.outcome = replace(job.outcome, expired=True)
    return built_pulls


@pytest.fixture
def pulls(repo, engine):
    return restore(engine, repo, SAVED_1, format_1.build(fake, repo))


@pytest.fixture
def pulls_2(repo, engine):
    pulls = restore(engine, repo, SAVED_2, format_2.build(fake, repo))
    for issue in SAVED_2["issues"]:
        repo.issue(issue["title"], issue["body"], author=repo.world.login)
    return pulls


def test_stored_failures_still_excuse_and_block(pulls, start_bot):
    reports = [report_on(start_bot(), pull) for pull in pulls]
    assert [report.verdicts[0].category for report in reports] == ["flaky", "broken_trunk", "unclassified"]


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


def test_a_form_of_secret_that_format_2_did_not_know_is_hidden_everywhere(repo, engine, start_bot):
    leaky = json.dumps(SAVED_2).replace("the key does not fit", "DB_PASS=swordfish")
    for test in ("test_slip", "test_spin"):  # these two ids become one
        leaky = leaky.replace(next(filter(lambda id: test in id, format_2.TESTS)), f"t.py::a[DB_PASS=swordfish_{test}]")
    pulls = restore(engine, repo, json.loads(leaky), format_2.build(fake, repo))
    bot = start_bot()
    with engine.connect() as connection:
        for name, table in tables(connection).items():
            assert "swordfish" not in str([*map(tuple, connection.execute(select(table)))]), name
    if engine.dialect.name == "sqlite":
        assert b"swordfish" not in Path(engine.url.database).read_bytes()
    poll(bot)
    assert not any("swordfish" in pull.comments[0].body for pull in pulls)
    assert [categories(report_on(bot, pull))[0] for pull in pulls] == ["flaky", "broken_trunk", "new", "broken_trunk"]


def test_the_old_example_config_loads():
    settings = config.load(FIXTURES / "config-1.yaml")
    assert (settings.history.days, settings.sweep.thrifty, settings.triage.block_untested) == (21, False, True)


def test_format_2_still_excuses_and_blocks(pulls_2, start_bot):
    assert [categories(report_on(start_bot(), pull)) for pull in pulls_2] == [
        ["flaky"],
        ["broken_trunk"],
        ["new", "new", "new"],
        ["broken_trunk", "flaky", "unclassified"],
    ]


def test_format_2_matches_a_new_log(pulls_2, repo, start_bot):
    pull = repo.open_pull(ago=format_2.HOUR)
    failures = fake.failed(fake.pytest_log(format_2.FLAKE | format_2.BREAK))
    repo.run(pull, "CI", {"test (3.11)": failures, "test (3.12)": fake.PASS, "test (3.13)": fake.PASS})
    [verdict] = report_on(start_bot(), pull).verdicts
    assert {finding.category for finding in verdict.findings} == {"flaky", "broken_trunk"}


def test_format_2_keeps_its_breaks_and_flakes(pulls_2, repo, drci):
    shas = {commit.title: commit.sha for commit in repo.commits.values()}
    lasting, fixed = drci("trunk", "--repo", repo.name, "--json").json[0]["breaks"]
    assert (lasting["suspects"], lasting["fixed_in"], lasting["pulls"]) == ([shas["Change 12"]], None, [4, 2])
    assert (fixed["suspects"], fixed["fixed_in"]) == ([shas["Change 3"]], shas["Change 5"])
    [flake] = drci("flaky", "--repo", repo.name, "--json").json
    assert (flake["test"], flake["pulls"], flake["failed_jobs"]) == (*format_2.FLAKE, [4, 1], 5)


def test_format_2_keeps_its_reports_comments_and_issue(pulls_2, repo, start_bot, monkeypatch):
    monkeypatch.setenv("DRCI_ISSUES__BREAKS", "true")
    bot = start_bot()
    reports = [bot.project(repo.name).store.report(pull.number) for pull in pulls_2]
    assert [report.status for report in reports] == ["clear", "clear", "blocked", "blocked"]
    assert categories(reports[3]) == ["broken_trunk", "flaky", "new"]
    poll(bot)
    assert [len(pull.comments) for pull in pulls_2] == [1, 1, 1, 1]
    assert [issue.closed_at for number, issue in repo.issues.items() if number not in repo.pulls] == [None]


def test_format_2_keeps_the_merge_base_of_a_head_and_the_pr_of_an_earlier_push(repo, engine, start_bot):
    pull, runs = SAVED_2["tables"]["pulls"][0], SAVED_2["tables"]["runs"]
    head, earlier = pull["head_sha"], "e" * 40
    run = next(run for run in runs if run["head_sha"] == head)
    data = json.dumps(json.loads(run["data"]) | {"id": 1, "head_sha": earlier})
    with_earlier = SAVED_2["tables"] | {"runs": [*runs, run | {"id": 1, "head_sha": earlier, "data": data}]}
    restore(engine, repo, SAVED_2 | {"tables": with_earlier}, format_2.build(fake, repo))
    store = start_bot().project(repo.name).store
    assert pull_commits.pulls_by_commit(store, datetime.now(UTC), [earlier])[earlier].number == pull["number"]
    merge_base = json.loads(pull["head"])["changes"]["merge_base"]["sha"]
    assert pull_commits.merge_bases(store, [head, earlier]) == {head: merge_base}


def test_format_2_keeps_a_dispute_with_its_evidence(pulls_2, repo, drci):
    [dispute] = drci("audit", "--repo", repo.name, "--json", "--save-evidence", "saved").json[0]["disputes"]
    assert (dispute["author"], dispute["note"], dispute["status"]) == ("maintainer", "This is a flake", "blocked")
    [file] = Path("saved").iterdir()
    [report] = drci("classify", "--from-evidence", file, "--json").json
    assert [job["category"] for job in report["jobs"]] == ["new", "new", "new"]


def test_each_kind_of_note_of_format_2_is_kept(pulls_2, repo, engine, start_bot):
    then, time = datetime(2026, 6, 9, tzinfo=UTC), "2026-06-09T00:00:00Z"
    sha = SAVED_2["tables"]["commits"][0]["sha"]
    entry = {"id": 7, "number": 1, "author": "a", "time": time, "granted": ["rerun"], "refused": False, "done": True}
    issue = {"number": 3, "url": "u", "body": "b", "created_at": time}
    failed = {"since": time, "error": "no"}
    notes = {  # the note's value, and the record, key and value that it becomes
        "probed": (time, records.SWEPT_AT, None, then),
        "pulls": ([time, time], records.PULLS_LISTED, None, (then, then)),
        "queue listed": ([time, time], records.QUEUE_LISTED, None, (then, then)),
        "commands listed": (time, records.COMMANDS_LISTED, None, then),
        "trunk watched": ("abc", records.TRUNK_WATCHED, None, "abc"),
        "progress": ([time], records.PROGRESS_REFRESHES, None, (then,)),
        "tip:release": ("abc", records.TIP, "release", "abc"),
        "rules:release": ({"required": ["gate"]}, records.RULES, "release", Rules(("gate",))),
        "searched:1": ("abc", records.SEARCHED, 1, "abc"),
        "rerun asked:1": (["abc", time], records.RERUN_REQUEST, 1, ("abc", then)),
        "passed:1": ([5], records.PASSED_RUNS, 1, (5,)),
        f"checks:{sha}": ({"found": [], "read_at": time}, records.COMMIT_CHECKS, sha, CommitChecks((), then)),
        "workflow:abc": ([], records.WORKFLOW_TRIGGERS, "abc", ()),
        "commands": ([entry], records.COMMAND, 7, CommandEntry(7, 1, "a", then, ("rerun",), False, True)),
        "news": ([issue], records.ANNOUNCEMENT, 3, OwnIssue(3, "u", "b", then)),
        "issues asked": ({"break abc": time}, records.ISSUE_WRITE, "break abc", then),
        "culprit told:3": (True, records.ISSUE_WRITE, "culprit told:3", then),
        "failed refreshes": (
            {"1": failed},
            records.FAILED_REFRESH,
            1,
            FailedRefresh(then, "no"),
        ),
    }
    with engine.begin() as connection:
        old = tables(connection)["notes"]
        connection.execute(old.delete().where(old.c.key.in_(notes)))
        for key, (value, *_) in notes.items():
            row = {"repo": repo.id, "key": key, "data": json.dumps(value), "written_at": then.timestamp()}
            connection.execute(old.insert(), row)
    store = start_bot().project(repo.name).store
    for _, record, key, value in notes.values():
        assert record.get(store, key) == value
    assert overview.count_verdicts(store) == {"flaky": 2, "broken_trunk": 2, "new": 4}
