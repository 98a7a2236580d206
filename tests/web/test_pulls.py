"""The list of PRs, and the addresses that people paste or mistype."""

from dataclasses import replace
from datetime import timedelta

import pytest

from drci.model.report import Category
from tests.render.builders import HEAD, URL, finding, report, verdict
from tests.web.sites import store_reports, sweep_into


@pytest.fixture
def site(visit, database):
    refused = report(verdict(1, finding(Category.FLAKY), required=True))
    other = replace(refused.pull, number=13, title="Add products", head_sha="9" * 40, head_ref="products")
    store_reports(database, report(verdict(1)), replace(refused, pull=other))
    return visit(database)


@pytest.mark.parametrize(
    "words", ["sums", "#12", "acme/widgets#12", f"{URL}/pull/12", f"{URL}/pull/12/files#diff-1", HEAD[:7]]
)
def test_a_search_finds_the_pull_and_the_counts_follow_it(site, words):
    data = site.get("/api/acme/widgets", params={"q": words}).json()
    assert [pull["pr"] for pull in data["pulls"]] == [12]
    assert data["counts"] == {"blocked": 1, "pending": 0, "clear": 0}


def test_another_repositorys_address_finds_nothing(site):
    assert site.get("/api/acme/widgets", params={"q": "https://github.com/acme/gears/pull/12"}).json()["pulls"] == []


def test_a_pull_that_github_will_refuse_has_no_tick(site):
    text = site.get("/acme/widgets?q=13").text
    assert "merge refused" in text and "✓" not in text and "✅" not in text
    assert site.get("/api/acme/widgets?q=13").json()["pulls"][0]["merge_refused_by"] == ["test (1)"]


def test_a_pull_that_has_been_idle_for_months_is_listed_and_says_what_to_do(hub, repo, database, database_url, visit):
    repo.commit(ago=timedelta(days=90))
    idle = repo.open_pull("An old idea", ago=timedelta(days=80))
    sweep_into(database_url, hub, repo)
    site = visit(database)
    assert "An old idea" in site.get(f"/{repo.name}").text and "An old idea" in site.get(f"/{repo.name}?q=idea").text
    assert "/drci refresh" in site.get(f"/{repo.name}/pull/{idle.number}").text


@pytest.mark.parametrize("path", ["/nothing", "/acme/gears", "/acme/widgets/pul/12", "/acme/widgets/pull/99"])
def test_a_wrong_address_has_a_way_back(site, path):
    answer = site.get(path)
    assert answer.status_code == 404 and "All repositories" in answer.text
    assert ("The pull requests of acme/widgets" in answer.text) == path.startswith("/acme/widgets")
    assert path == "/nothing" or "error" in site.get(f"/api{path}").json()


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("/acme/widgets/", "/acme/widgets"),
        ("/acme/widgets/pull/12/files", "/acme/widgets/pull/12"),
        ("/api/acme/widgets/flaky/", "/api/acme/widgets/flaky"),
    ],
)
def test_a_nearly_right_address_leads_to_the_page(site, path, meant):
    answer = site.get(path)
    assert (answer.status_code, answer.url.path) == (200, meant)


def test_the_page_for_authors_is_served_and_linked(site):
    assert 'href="../../../help"' in site.get("/acme/widgets/pull/12").text
    assert "<td>❌ New Failure</td>" in site.get("/help").text
