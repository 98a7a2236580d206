from datetime import timedelta

import pytest

from tests.fake import PASS, failed, pytest_log

PING, CLOCK, SUM = (f"tests/test_{name}.py::test_{name}" for name in ("ping", "clock", "sum"))
MEANINGS = {"P": PING, "C": CLOCK, "S": SUM}


def outcome(mark):
    return failed(pytest_log({MEANINGS[mark]: "TimeoutError: late"}), minutes=10) if mark in MEANINGS else PASS


@pytest.fixture
def merged(repo):
    """Two flakes and a break on trunk. The rarer flake also hit a PR, which was rerun and merged."""
    for age, mark in enumerate(".C.C.C.P.P.SSS."[::-1]):
        repo.run(repo.commit(ago=timedelta(hours=20 - age)), "CI", {"test": outcome(mark)})
    pull = repo.open_pull(ago=timedelta(hours=2))
    repo.run(pull, "CI", {"test": outcome("P")}).rerun({"test": PASS})
    repo.run(pull.merge(), "CI", {"test": PASS})
    return pull


def test_flakes_are_ranked_and_the_break_is_not(drci, repo, hub, merged):
    ran = drci("flaky", "--repo", repo.name, "--json")
    costs = [(each["test"], each["pulls"], each["minutes"], each["failed_jobs"]) for each in ran.json]
    assert costs == [(PING, [merged.number], 30, 3), (CLOCK, [], 30, 3)]
    assert "History seen: 16 of 16 commits on main" in ran.err
    assert (ran.status, hub.stats.writes) == (0, 0)


def test_the_limit_says_what_it_left_out(drci, repo, merged):
    out = drci("flaky", "--repo", repo.name, "--limit", 1).out
    assert PING in out and CLOCK not in out
    assert "And 1 more flaky test;" in out and "and 1 merged PR." in out


def test_a_short_budget_is_stated_and_the_next_run_reads_on(drci, repo, hub, merged, configure):
    configure("history: {budget: 3}")
    out = drci("flaky", "--repo", repo.name).out
    assert "at most 15 requests" in out and "and 1 merged PR." in out
    assert hub.stats.counted <= 15 + 2  # finding the repository and the login come first
    assert any("History seen: 16 of 16" in drci("flaky", "--repo", repo.name).out for _ in range(5))


def test_a_repository_without_flakes(drci, repo):
    assert drci("flaky", "--repo", repo.name).out.startswith("No flaky test was found.")
