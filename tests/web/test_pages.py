import gc
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event
from weakref import WeakSet

import pytest

from drci.config import Settings
from drci.fake import example
from drci.model.report import Category
from drci.render.data import as_json
from drci.render.summary import headline
from drci.store import RepoStore, overview, records
from drci.store.database import StoreError
from drci.web import markup, snapshots
from tests.fake import PASS
from tests.render.builders import finding, full_report, report, verdict, verdicts
from tests.service.process import wait_for
from tests.web.sites import store_reports, sweep_into

RL = f"/{example.NAME}"


@pytest.fixture
def site(visit, example_database):
    return visit(example_database)


def numbered(base, number):
    return replace(base, pull=replace(base.pull, number=number))


def test_the_list_gives_each_pull_the_headline_of_its_comment(site, example_database):
    [store] = RepoStore.all(example_database)
    listed = {each["pr"]: each["headline"] for each in site.get(f"/api{RL}").json()["pulls"]}
    assert listed == {pull.number: headline(store.report(pull.number)) for pull in store.open_pulls()}


def test_the_list_counts_causes(site):
    listed = {each["pr"]: each["causes"] for each in site.get(f"/api{RL}").json()["pulls"]}
    assert listed[413] == {"new": 1, "broken_trunk": 2}
    assert "1 New Failure, 2 Unrelated Failures" in site.get(RL).text


@pytest.mark.parametrize(
    ("query", "found"),
    [("q=%23413", [413]), ("q=FEATURE+ppo", [413]), ("q=@contributor&status=clear", [415]), ("q=%00%25", [])],
)
def test_the_list_is_searched_by_number_title_and_author(site, query, found):
    assert [each["pr"] for each in site.get(f"/api{RL}?{query}").json()["pulls"]] == found


def test_the_overview_adds_up_the_examples_losses(site):
    data = site.get(f"/api{RL}/overview").json()
    assert (data["pulls_hit"], data["pulls"]) == (2, 4)
    assert data["red_hours"] == pytest.approx(130, abs=1)
    assert data["minutes"] == {"breaks": 100, "flakes": 40, "outages": 10}


def test_a_slower_benchmark_is_in_the_top_card(site):
    assert "1 GPU benchmark slower" in site.get(f"{RL}/pull/414").text.partition("</section>")[0]


def test_a_page_warns_once_syncing_has_stopped(visit, database):
    store, site = store_reports(database, report()), visit(database)
    for minutes, stale in ((10, False), (60, True)):
        records.SWEPT_AT.save(store, datetime.now(UTC) - timedelta(minutes=minutes))
        assert ("Syncing has stopped" in site.get("/acme/widgets/pull/12").text) == stale
        assert site.get("/api/acme/widgets").json()["stale"] == stale


def test_a_merged_pull_is_not_told_to_merge(visit, database):
    judged = report(*verdicts(Category.FLAKY))
    store_reports(database, judged).save_pulls([replace(judged.pull, open=False, merged_at=judged.pull.updated_at)])
    text = visit(database).get("/acme/widgets/pull/12").text
    assert "<h2>Merged</h2>" in text and "merge normally" not in text and "Next:" not in text


def test_a_pull_has_the_json_of_classify_and_more(site, example_database):
    [store] = RepoStore.all(example_database)
    data = site.get(f"/api{RL}/pull/413").json()
    classified = as_json(store.report(413))
    assert all(
        page.items() >= cause.items() for page, cause in zip(data["causes"], classified.pop("causes"), strict=True)
    )
    assert data.items() >= classified.items()
    [cause] = [each for each in data["causes"] if each["tests"] == list(example.VALUE_BREAK)]
    history = cause["trunk_history"]
    assert [place for place, mark in enumerate(history) if mark["failed"]] == list(example.VALUE_BROKEN)
    assert [place for place, mark in enumerate(history) if mark["tested"]] == [18]
    assert "must have the same shape" in cause["excerpt"]
    assert {each["workflow"] for each in data["artifacts"] if each["url"].endswith("#artifacts")} >= {
        *example.WORKFLOWS
    }


def test_the_trunk_has_its_breaks_and_the_commit_before_them(site):
    data = site.get(f"/api{RL}/trunk").json()
    shas = [commit["sha"] for commit in reversed(data["commits"])]
    assert [(each["first_bad"], each["fixed_in"]) for each in data["breaks"]] == [
        (shas[14], None),
        (shas[17], shas[20]),
    ]
    assert data["rebase_onto"] == {"sha": shas[13], "good": True}


def test_a_flake_is_charged_for_the_open_pulls_that_it_failed(site):
    [flake] = site.get(f"/api{RL}/flaky").json()["flaky"]
    assert ([flake["test"]], flake["pulls"], flake["failed_jobs"]) == (list(example.COLLECTOR_FLAKE), [415, 414], 8)


def test_a_benchmark_has_a_history(site):
    query = {"name": "bench/test_a.py::test_sum[a&b]", "device": "cpu"}
    assert query in site.get(f"/api{RL}/benchmarks").json()["benchmarks"]
    data = site.get(f"/api{RL}/benchmarks/history", params=query).json()
    assert [point["seconds"] for point in data["history"]] == pytest.approx([0.002, 0.003, 0.004])
    assert site.get(f"{RL}/benchmarks/history", params=query).text.count("<circle") == 3


def test_names_match_in_any_case(site):
    assert site.get(f"/api{RL.upper()}/pull/412").json()["repo"] == example.NAME


@pytest.mark.parametrize("prefix", ["", "/api"])
@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/pull/9", 404, "no such pull request"),
        (f"/pull/{'9' * 5000}", 404, "no such pull request"),
        ("/pull/x", 404, "no such pull request"),
        ("?page=2", 404, "from 1 to 1"),
        ("/trunk?page=-1", 404, "from 1 to 1"),
        ("?status=green", 400, "clear, blocked, pending"),
        ("/test?name=%00", 404, "no such test"),
        ("/job?name=x", 404, "no such job"),
        ("/error", 404, "no such error"),
        ("/break?at=1&id=2", 404, "no such break"),
        ("/benchmarks/history?name=%00", 404, "has not been timed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_addresses_are_explained(site, prefix, path, status, words):
    answer = site.get(f"{prefix}{RL}{path}")
    assert (answer.status_code, words in answer.text) == (status, True)
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


def test_long_lists_are_paged_and_filtered(visit, database):
    blocked = report(*verdicts(Category.NEW))
    store_reports(database, *(numbered(blocked if number % 10 else report(), number) for number in range(1, 71)))
    site = visit(database)
    assert 'href="?status=blocked&amp;page=2"' in site.get("/acme/widgets?status=blocked").text
    last = site.get("/api/acme/widgets?status=blocked&page=2").json()
    assert [each["pr"] for each in last["pulls"]] == [number for number in range(14, 0, -1) if number != 10]


def test_many_causes_are_paged(visit, database):
    failures = (replace(finding().failure, signature=str(n), message=str(n), test=f"t{n}") for n in range(20))
    store_reports(database, report(verdict(1, *(finding(what=each) for each in failures))))
    site = visit(database)
    assert [site.get(f"/acme/widgets/pull/12?page={page}").text.count("<article") for page in (1, 2)] == [15, 5]


def test_a_page_shows_every_section_and_draws_the_intervals(visit, database):
    store_reports(database, full_report())
    text = visit(database).get("/acme/widgets/pull/12").text
    for words in ("New failures", "Broken trunk", "Unstable", "macOS runners are down", "+10.0% to +14.0%", "SIGSEGV"):
        assert words in text
    assert '<line x1="68.4%" x2="75.8%"' in text  # 10% to 14%, where 25% lies at 96%


def test_a_report_on_an_earlier_commit_says_so(visit, database):
    judged = report()
    store_reports(database, judged).save_pulls([replace(judged.pull, head_sha="9" * 40), numbered(judged, 13).pull])
    site = visit(database)
    assert "Latest Push Not Triaged Yet" in site.get("/acme/widgets?status=pending").text
    assert "Wait until the latest push" in site.get("/acme/widgets/pull/12").text
    assert site.get("/api/acme/widgets/pull/12").json()["status"] == "pending"
    assert "has not triaged" in site.get("/acme/widgets/pull/13").text


@pytest.mark.parametrize("path", ["", "/trunk", "/flaky", "/benchmarks", "/search"])
def test_a_repository_that_was_never_swept_has_empty_pages(visit, database, path):
    RepoStore(database, report().repo).register()
    assert ">No " in visit(database).get(f"/acme/widgets{path}").text


@pytest.mark.parametrize("path", ["", "/pull/413", "/trunk", "/flaky", "/benchmarks"])
def test_a_page_leaves_nothing_to_the_garbage_collector(site, monkeypatch, request, path):
    def render(template, values, render=markup.render):
        alive.add(value := Event())
        return render(template, {**values, "value": value})

    alive = WeakSet()
    monkeypatch.setattr(markup, "render", render)
    gc.disable()
    request.addfinalizer(gc.enable)
    assert (site.get(RL + path).status_code, len(alive)) == (200, 0)


def test_a_database_error_stays_in_the_log(site, monkeypatch, caplog):
    def fail(store):
        raise StoreError("cannot use the database db.example")

    monkeypatch.setattr(overview, "open_statuses", fail)
    answer = site.get(RL)
    assert (answer.status_code, "db.example" in answer.text, "db.example" in caplog.text) == (503, False, True)


@pytest.mark.parametrize(("quick", "at_once"), [(float("inf"), 2), (-1, 1)])
def test_a_changed_history_is_loaded_at_once_or_else_in_the_background(
    hub, repo, database, database_url, monkeypatch, quick, at_once
):
    def push():
        repo.run(repo.commit(), "CI", {"test": PASS})
        sweep_into(database_url, hub, repo)

    monkeypatch.setattr(snapshots, "QUICK", quick)
    push()
    [store], held = RepoStore.all(database), snapshots.Snapshots(database, Settings())
    assert held.get(store) is held.get(store)
    push()
    assert len(held.get(store).trunk.places) == at_once
    held.catch_up()
    assert len(held.get(store).trunk.places) == 2


def test_a_slow_history_follows_the_trunk_unasked(hub, repo, database, database_url, monkeypatch, visit):
    monkeypatch.setattr(snapshots, "QUICK", -1)
    sweep_into(database_url, hub, repo)
    trunk = partial(visit(database).get, f"/{repo.name}/trunk")
    assert trunk().status_code == 200
    repo.run(commit := repo.commit(), "CI", {"test": PASS})
    sweep_into(database_url, hub, repo)
    assert wait_for(lambda: commit.sha in trunk().text)
