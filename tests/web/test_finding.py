"""The search, the front page, the overview's periods, and what a page says first about a test, an error or a job."""

import re
from dataclasses import replace

import pytest

from drci.fake import example
from tests.fake import PASS, failed, pytest_log
from tests.scenes import HOUR, OWN, trunk
from tests.web.sites import sweep_into

RL = f"/{example.NAME}"
[FLAKE], [CLIP] = example.COLLECTOR_FLAKE, example.PPO_BUG


@pytest.fixture
def site(visit, example_database):
    return visit(example_database)


def search(site, text):
    return site.get(f"/api{RL}/search", params={"q": text}).json()


def first_words(answer):
    return re.search(r'<section class="card verdict (\w+)">\s*<h2>(.*?)</h2>', answer.text).groups()


@pytest.mark.parametrize(
    "line",
    [
        "async shutdown",
        f"FAILED {FLAKE} - TimeoutError: worker 3 did not stop wi...",
        f"2026-01-02T03:04:05.0000000Z {FLAKE} FAILED [ 41%]",
        "____________ test_async_shutdown ____________",
    ],
)
def test_a_test_is_found_by_its_name_or_a_pasted_line(site, line):
    assert search(site, line)["tests"] == [FLAKE]


@pytest.mark.parametrize(
    "line", ["'clip_value'", "missing required argument", "E       TypeError: forward() missing 2 required argument:"]
)
def test_a_failure_is_found_by_its_error(site, line):
    assert [(error["test"], error["count"]) for error in search(site, line)["errors"]] == [(CLIP, 4)]


def test_a_test_that_always_passes_is_found_and_has_a_page(site):
    [test] = search(site, "test_bounds[3]")["tests"]
    assert first_words(site.get(f"{RL}/test", params={"name": test})) == ("clear", "No failure is known")


def test_a_sha_leads_to_its_pull_or_to_its_row_of_the_trunk(site, monkeypatch):
    monkeypatch.setattr("drci.web.pages.COMMITS", range(5, 6))
    assert search(site, site.get(f"/api{RL}/pull/413").json()["head_sha"][:8])["pulls"] == [413]
    sha = site.get(f"/api{RL}/trunk?page=3").json()["commits"][2]["sha"]
    assert search(site, f"https://github.example{RL}/commit/{sha}")["commits"] == [sha]
    assert f'id="at-{sha}"' in site.get(f"{RL}/trunk?commit={sha}").text


def test_the_keys_of_stored_documents_are_not_found(site):
    assert search(site, "signature")["errors"] == []


def test_the_front_page_has_red_trunks_and_the_costliest_flakes(site):
    data = site.get("/api").json()
    assert (data["repos"][0]["breaks"], [flake["name"] for flake in data["flaky"]]) == (1, [FLAKE])
    assert "main is red" in site.get("/").text


def test_a_period_and_the_one_before_it_add_up_to_the_history(site):
    data = site.get(f"/api{RL}/overview?days=8").json()
    assert data["period"]["known_days"] == 8 and data["previous"]["red_hours"] == 0
    for cause, total in data["minutes"].items():
        assert data["period"]["minutes"][cause] + data["previous"]["minutes"][cause] == pytest.approx(total)
    assert site.get(f"{RL}/overview?days=0").status_code == 400


@pytest.fixture
def swept(hub, repo, database, database_url, visit):
    return lambda: sweep_into(database_url, hub, repo) or visit(database)


def test_an_overview_with_no_pulls_gives_no_share_of_them(repo, swept):
    trunk(repo, PASS, PASS)
    text = swept().get(f"/{repo.name}/overview").text
    assert "No PR is known to have run CI" in text and "0 of 0" not in text


def test_an_outage_is_called_infrastructure(site):
    [outage] = search(site, "could not resolve host")["errors"]
    assert first_words(site.get(f"{RL}/error?id={outage['id']}")) == ("pending", "Flaky: infrastructure")


def test_a_gate_that_is_always_red_is_not_green(repo, swept):
    for age in range(8, 4, -1):
        run = repo.run(repo.commit(ago=age * HOUR), "CI", {"test": OWN})
        run.start({"all-green": replace(failed(""), minutes=0.1)}, run.job("test").completed_at)
    answer = swept().get(f"/{repo.name}/job", params={"workflow": ".github/workflows/ci.yml", "name": "all-green"})
    assert first_words(answer) == ("blocked", "❌ Failed as a result of other jobs")


def test_a_cut_list_links_to_the_whole(repo, swept):
    errors = {f"t.py::test_{n}": f"KeyError: 'k{n}'" for n in range(50)}
    trunk(repo, PASS, *[failed(pytest_log(errors))] * 3)
    site = swept()
    for path, rest in (("trunk", 44), ("job?workflow=.github/workflows/ci.yml&name=test", 35), ("search?q=test_", 30)):
        page = site.get(f"/{repo.name}/{path}")
        address = re.search(rf'<a href="([^"]*)">and {rest} more</a>', page.text)[1].replace("&amp;", "&")
        whole = site.get(page.url.join(address)).text
        assert all(test in whole for test in errors) and f"and {rest} more" not in whole
