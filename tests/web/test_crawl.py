"""Follows every link of a simulated repository, and holds the pages against each other and against `classify`."""

import re
from html import unescape
from random import Random

import pytest

from tests.fake import CANCELLED, LOST, PASS, failed, pytest_log
from tests.scenes import HOUR
from tests.service.process import wait_for
from tests.web.sites import sweep_into

JOBS = ("test (3.11)", "test (3.12)", "test (3.13)")
FLAKE, BUG = {"t/test_a.py::test_slip[a&b]": "TimeoutError: no answer"}, {"t/test_b.py::test_own": "KeyError: 1"}
BREAKS = {
    range(8, 12): {"t/test_c.py::test_fixed": "ValueError: bad shape"},
    range(20, 30): {"t/test_d.py::test_lasting": "TypeError: no length"},
}
NO_INSTALL = range(15, 17), failed("ERROR: No matching distribution found for leftpad")


def outcomes(place, dice, own):
    if place in NO_INSTALL[0]:
        return dict.fromkeys(JOBS, NO_INSTALL[1])
    broken = {test: error for places, each in BREAKS.items() if place in places for test, error in each.items()}
    failures = {job: broken | own | (FLAKE if dice.random() < 0.1 else {}) for job in JOBS}
    return {job: failed(pytest_log(found)) if found else PASS for job, found in failures.items()}


@pytest.fixture
def site(hub, repo, database, database_url, visit):
    dice = Random(3)
    for place in range(30):
        age = (100 - 3 * place) * HOUR
        merged = repo.open_pull(f"Change {place}", files=[f"{place}.py"], ago=age + HOUR)
        repo.run(merged, "CI", outcomes(place - 1, dice, {}))
        repo.run(
            merged.merge(ago=age), "CI", dict.fromkeys(JOBS, CANCELLED) if place == 19 else outcomes(place, dice, {})
        )
        if place % 3 == 0:
            pull = repo.open_pull(f"Proposal {place}", ago=age - HOUR)
            lost = {JOBS[0]: LOST} if place == 3 else {}
            repo.run(pull, "CI", outcomes(place, dice, BUG if place % 4 == 0 else {}) | lost)
    sweep_into(database_url, hub, repo)
    return visit(database)


def test_no_link_is_dead(site, repo):
    waiting, seen = [site.base_url.join(f"/{repo.name}")], set()
    while waiting:
        answer = site.get(url := waiting.pop())
        assert answer.status_code == 200, url
        links = {
            url.join(unescape(href)).copy_with(fragment=None) for href in re.findall(r'href="([^"]*)"', answer.text)
        }
        assert "drci has not triaged" not in answer.text and 'href=""' not in answer.text, url
        waiting += (fresh := {link for link in links if link.host == url.host} - seen)
        seen |= fresh
    kinds = {url.path.split("/")[3] for url in seen if url.path.startswith(f"/{repo.name}/")}
    assert kinds == {
        "pull",
        "overview",
        "trunk",
        "break",
        "flaky",
        "quarantine",
        "benchmarks",
        "search",
        "test",
        "error",
        "job",
    }


def test_the_pages_agree_with_classify_and_each_other(site, repo, drci):
    def get(path, **query):
        return site.get(f"/api/{repo.name}{path}", params=query).json()

    trunk, [from_command] = get("/trunk"), drci("trunk", "--repo", repo.name, "--json").json
    assert trunk["breaks"] == from_command["breaks"] and len(trunk["breaks"]) == 3
    breaks, hit = {each["headline"]: each for each in trunk["breaks"]}, []
    for said in drci("classify", *(each["pr"] for each in get("")["pulls"]), "--repo", repo.name, "--json").json:
        page = get(f"/pull/{said['pr']}")
        assert (page["status"], page["jobs"]) == (said["status"], said["jobs"])
        assert page["rebase_onto"] in (None, from_command["rebase_onto"])
        for failure in (failure for job in said["jobs"] for failure in job["failures"]):
            if failure["category"] == "broken_trunk":
                found = breaks[failure["headline"]]
                assert failure["fixed_in"] == found["fixed_in"] and said["pr"] in found["pulls"]
            if failure["test"]:
                history = get("/test", name=failure["test"])
                assert said["pr"] in history["pulls"]
                assert (bool(history["flaky"]), bool(history["breaks"])) == (
                    failure["test"] in FLAKE,
                    failure["category"] == "broken_trunk",
                )
    for pull in repo.pulls.values():
        hit += [pull.number] * any(
            "test_slip" in (job.outcome.log or "") for job in repo.runs_at[pull.head.sha][0].jobs
        )
    assert [sorted(each["pulls"]) for each in get("/flaky")["flaky"]] == [hit]


def test_a_quiet_pull_shows_the_fix_that_the_trunk_has_since_had(site, hub, repo, database_url):
    def fixes():
        causes = site.get(f"/api/{repo.name}/pull/{max(n for n, each in repo.pulls.items() if each.open)}").json()[
            "jobs"
        ]
        return {job["fixed_in"] for job in causes}

    assert fixes() == {None}
    repo.run(fix := repo.commit(), "CI", dict.fromkeys(JOBS, PASS))
    sweep_into(database_url, hub, repo)
    assert wait_for(lambda: fixes() == {fix.sha})
