from dataclasses import replace
from datetime import UTC, datetime

import pytest

from drci.config import Settings
from drci.history.outline import OLDER_COMMITS, outline
from drci.model.ci import Commit, OwnIssue
from drci.model.failure import Failure, Kind, Reading
from drci.model.records import CommandEntry, Dispute, FailedRefresh, Head
from drci.pipeline.judge import judge_stored
from drci.store import benchmarks, disputes, records, reruns, tables, workers
from drci.sync.retention import prune
from tests.fake import PASS
from tests.render.builders import report
from tests.scenes import OWN, cost, poll, pull_with, report_on, trunk
from tests.store.builders import DAY, MINUTE, NOW, job, pull, rows, run


def add_run(store, number, sha, time):
    store.save_runs([each := run(number, head_sha=sha, updated_at=time)], [sha], time)
    store.save_jobs(each, [job(number)])


def add_trunk(store, days, branch="main"):
    """A commit and a run for each day."""
    chain = [Commit(f"{branch}{age}", f"{branch}{age + 1}", NOW - age * DAY) for age in range(days)]
    store.save_commits(chain)
    runs = [run(100 + age, head_sha=commit.sha, updated_at=commit.time) for age, commit in enumerate(chain)]
    store.save_runs(runs, [commit.sha for commit in chain], chain[-1].time)
    store.save_tip(branch, f"{branch}0")


def test_what_is_old_goes_from_every_table(store, database):
    add_trunk(store, 2, "release")
    store.save_pulls([pull(1), pull(2, open=False, merged_at=NOW)])
    add_run(store, 1, "head2", NOW)
    failed = Failure(Kind.TEST, "test_a failed", "signature", "test_a")
    store.save_reading(job(1), Reading((failed,), tests=frozenset({"test_a", "test_b"})))
    assert all(rows(database, table) for table in (tables.failures, tables.roster_tests))
    store.save_report(replace(report(), pull=pull(1)))
    records.WORKFLOW_TRIGGERS.save(store, (), "content")
    records.COMMAND.save(store, CommandEntry(1, 1, "maintainer", NOW, (), refused=False), 1)
    records.ANNOUNCEMENT.save(store, OwnIssue(1, "url", "body", NOW, closed_at=NOW), 1)
    records.ISSUE_WRITE.save(store, NOW, "break abc")
    records.FAILED_REFRESH.save(store, FailedRefresh(NOW, "no"), 1)
    reruns.record(store, 1, [1], NOW)
    benchmarks.save_request(store, 1, "head1", "maintainer", NOW)
    benchmarks.save_times(store, "cpu", "abc", NOW, {"test_turn": 1.0})
    database.put("url", ("etag", "body"))
    workers.beat(database, "worker", NOW)
    workers.SharedPauses(database).hold("account", 1)
    workers.claim_sweeps(database, ["octo/widgets"], NOW, NOW)
    before = store.revision()
    prune(database, Settings(), max(NOW, datetime.now(UTC)) + 47 * DAY)
    left = [name for name, table in tables.metadata.tables.items() if rows(database, table)]
    assert left == [
        "repos",
        "repo_records",
        "accounts",
    ]
    assert store.revision() > before


def test_the_history_window_and_its_baseline_stay(store, database):
    add_trunk(store, 80)
    window = outline(store, "main", NOW - 21 * DAY)
    prune(database, Settings(service={"retention_days": 1}, history={"days": 21}), NOW)
    after = outline(store, "main", NOW - 21 * DAY)
    assert (after.commits, after.depth) == (window.commits, window.depth)
    assert {rows(database, table) for table in (tables.commits, tables.listings, tables.runs)} == {22 + OLDER_COMMITS}


def test_an_active_pull_keeps_its_old_runs_and_its_quiet_trunk(store, database):
    later = max(NOW, datetime.now(UTC)) + 100 * DAY
    add_trunk(store, 2, "release")
    store.save_pulls([pull(updated_at=later)])
    store.save_head(1, Head("head1", "release", "release"))
    add_run(store, 1, "head1", NOW)
    add_run(store, 2, "an earlier head", NOW)
    prune(database, Settings(), later)
    assert store.runs(["head1", "an earlier head", "release1"]).keys() == {"head1", "release1"}
    assert (store.tip("release"), rows(database, tables.jobs)) == ("release0", 1)


def test_lock_files_go_unless_they_are_held(database):
    with database.lock("free"):
        pass
    with database.lock("held"):
        prune(database, Settings(), NOW)
        left = list(database.lock_folder.glob("*"))
    assert len(left) == (2 if database.sqlite else 0)  # that one, and pruning's own


def test_pruning_costs_a_current_repository_nothing(hub, repo, start_bot):
    for age in range(OLDER_COMMITS + 1, 0, -1):
        commit = repo.commit(ago=40 * DAY + age * MINUTE)
        if age > OLDER_COMMITS:
            repo.run(commit, "CI", {"test": PASS})
    trunk(repo, PASS, OWN)
    pull_with(repo, OWN)
    poll(bot := start_bot())
    poll(bot)  # its own comment has changed the PR
    store = bot.project(repo.name).store
    revision = store.revision()
    prune(bot.database, bot.settings, hub.now())
    assert (store.revision(), cost(hub, lambda: poll(bot))) == (revision, 0)


def test_a_dispute_goes_a_year_later_and_a_lasting_break_stays_announced(store, database):
    disputes.save(store, Dispute(1, 1, "head1", "maintainer", NOW, "", "blocked", ""), "evidence")
    records.ANNOUNCEMENT.save(store, OwnIssue(1, "url", "body", NOW), 1)
    prune(database, Settings(), NOW + 365 * DAY)
    assert len(disputes.listed(store)) == 1
    prune(database, Settings(), NOW + 420 * DAY)
    assert (disputes.listed(store), list(records.ANNOUNCEMENT.all(store))) == ([], [1])


@pytest.mark.parametrize("base", ["main", "release"])
def test_a_required_check_is_awaited_through_a_hundred_days(hub, repo, start_bot, time_machine, base):
    trunk(repo, PASS)
    repo.commit(branch=base, ago=8 * 60 * MINUTE)
    repo.protection[base] = ["sign-off"]
    waiting, _ = pull_with(repo, base=base)
    bot = start_bot()
    for _ in range(20):
        waiting.comment("author", "Any news?")
        assert poll(bot).errors == {}
        prune(bot.database, bot.settings, hub.now())
        project = bot.project(repo.name)
        pull = project.store.pull(waiting.number)
        assert judge_stored(project, pull, project.store.head(pull.number)).report.awaited == ("sign-off",)
        assert project.store.report(pull.number).status == "pending"
        time_machine.shift(5 * DAY)


@pytest.mark.parametrize("is_swept", [False, True])
def test_classify_prunes_unless_sweeps_do(hub, repo, start_bot, time_machine, is_swept):
    old, _ = pull_with(repo)
    report_on(bot := start_bot(), old)
    time_machine.shift(50 * DAY)
    store = bot.project(repo.name).store
    if is_swept:
        records.SWEPT_AT.save(store, hub.now())
    report_on(bot, pull_with(repo)[0])
    assert (store.pull(old.number) is not None) == is_swept


def test_poll_prunes(repo, database, drci):
    workers.beat(database, "long gone", datetime.now(UTC) - 50 * DAY)
    assert drci("poll", "--repo", repo.name).status == 0
    assert rows(database, tables.workers) == 0
