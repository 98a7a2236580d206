"""The dashboard's own queries, on SQLite and on PostgreSQL."""

from dataclasses import replace

from drci.config import Settings
from drci.model.failure import Reading
from drci.model.report import Status
from drci.store import overview
from drci.web import snapshots
from tests.fake import failed, pytest_log
from tests.postgres import database_url  # noqa: F401
from tests.render.builders import finding, full_report, report, verdict
from tests.scenes import pull_with
from tests.web.sites import store_reports, sweep_into


def test_lists_and_pages(database, visit):
    store = store_reports(database, full_report())
    site = visit(database)
    assert overview.count_open(store) == {Status.BLOCKED: 1}
    assert [each["pr"] for each in site.get("/api/acme/widgets?status=blocked").json()["pulls"]] == [12]
    assert site.get("/api/acme/widgets?status=clear").json()["pulls"] == []
    assert site.get("/acme/widgets/pull/12").status_code == 200


def test_a_report_is_stored_without_its_jobs_readings(database):
    judged = verdict(1, finding())
    store = store_reports(database, report(replace(judged, job=replace(judged.job, reading=Reading(gap="cut")))))
    assert store.report(12) == report(replace(judged, job=replace(judged.job, reading=None)))


def test_the_snapshot_of_another_branch_is_dropped_once_no_page_uses_it(database, monkeypatch):
    store, held = store_reports(database, full_report()), snapshots.Snapshots(database, Settings())
    main, release = held.get(store), held.get(store, "release")
    held.catch_up()
    assert held.get(store, "release") is release
    monkeypatch.setattr(snapshots, "KEPT_UNASKED", 0)
    held.catch_up()
    assert (held.get(store) is main, held.get(store, "release") is release) == (True, False)


def test_searches(hub, repo, database, database_url, visit):  # noqa: F811
    pull, _ = pull_with(repo, failed(pytest_log({"t.py::test_a": "ValueError: 100% of 'Größe'"}, ["t.py::test_b"])))
    sweep_into(database_url, hub, repo)
    site = visit(database)

    def search(text):
        return site.get(f"/api/{repo.name}/search", params={"q": text}).json()

    assert [error["test"] for error in search("valueerror 100% 'Größe'")["errors"]] == ["t.py::test_a"]
    assert (search("test_b")["tests"], search(pull.head.sha[:9])["pulls"]) == (["t.py::test_b"], [pull.number])
