"""The dashboard's own queries, on SQLite and on PostgreSQL."""

from dataclasses import replace
from datetime import timedelta

from drci.model.failure import Reading
from drci.model.report import Basis, Category, Status
from drci.store import overview
from tests.postgres import database_url  # noqa: F401
from tests.render.builders import TIME, failure, finding, full_report, report, verdict
from tests.web.sites import store_reports


def test_lists_and_pages(database, visit):
    store = store_reports(database, full_report())
    site = visit(database)
    assert overview.count_open(store) == {Status.BLOCKED: 1}
    assert [each["pr"] for each in site.get("/api/acme/widgets?status=blocked").json()["pulls"]] == [12]
    assert site.get("/api/acme/widgets?status=clear").json()["pulls"] == []
    assert site.get("/acme/widgets/pull/12").status_code == 200


def test_a_flake_is_not_charged_for_a_job_that_failed_anyway(database):
    flake = finding(Category.FLAKY, failure("test_ping"), basis=Basis.COMES_AND_GOES)
    outage = replace(flake, basis=Basis.INFRASTRUCTURE)
    store = store_reports(database, report(verdict(1, flake), verdict(2, finding(), flake), verdict(3, outage)))
    assert [job.id for job in overview.flaked_jobs(store, TIME)[12]] == [1]


def test_flaked_jobs_keep_their_pulls_and_names(database):
    name, judged = "two words\nand\u2028lines", verdict(1, finding(Category.FLAKY, basis=Basis.COMES_AND_GOES))
    first = report(replace(judged, job=replace(judged.job, name=name)))
    store = store_reports(database, first, replace(first, pull=replace(first.pull, number=13)))
    assert {number: job.name for number, [job] in overview.flaked_jobs(store, TIME).items()} == {12: name, 13: name}
    assert overview.flaked_jobs(store, TIME + timedelta(days=365)) == {}


def test_a_report_is_stored_without_its_jobs_readings(database):
    judged = verdict(1, finding())
    store = store_reports(database, report(replace(judged, job=replace(judged.job, reading=Reading(gap="cut")))))
    assert store.report(12) == report(replace(judged, job=replace(judged.job, reading=None)))
