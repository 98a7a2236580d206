from datetime import timedelta

import pytest

from tests.fake import PASS, failed, pytest_log

HOUR = timedelta(hours=1)
X = failed(pytest_log({"tests/test_x.py::test_x": "KeyError: 'x'"}))
Y = failed(pytest_log({"tests/test_y.py::test_y": "ValueError: y"}))


@pytest.fixture
def land(repo):
    """Adds trunk commits three hours apart. With `proposed`, the first is a PR that was merged with that result."""
    clock = iter(range(90, 0, -3))

    def land(*outcomes, proposed=None):
        pull = None
        for outcome in outcomes:
            ago = next(clock) * HOUR
            if proposed and not pull:
                pull = repo.open_pull(f"Change {ago}", ago=ago + HOUR)
                repo.run(pull, "CI", {"test": proposed})
                commit = pull.merge(ago=ago)
            else:
                commit = repo.commit(ago=ago)
            repo.run(commit, "CI", {"test": outcome})
        return pull

    return land


@pytest.fixture
def audit(drci):
    return lambda *flags: drci("audit", "--repo", "octo/widgets", *flags)


def test_counts_mistakes_in_each_direction(audit, hub, land):
    land(PASS, X, PASS, X, PASS, PASS)
    land(X, X, X, X, X, X, PASS, proposed=X)
    land(PASS, PASS, proposed=Y)
    land(PASS, proposed=PASS)
    [found] = audit("--json").json
    assert [(job["pr"], job["category"], job["outcome"]) for job in found["jobs"]] == [
        (2, "new", "wrong"),
        (1, "flaky", "wrong"),
    ]
    assert found["excused"] == found["blamed"] == {"right": 0, "wrong": 1, "unjudged": 0}
    assert found["pulls"] == 3 and found["spent"] <= found["budget"] and hub.stats.writes == 0
    text = audit().out
    assert "Wrongly excused: 1 of 1 judged (100.0%)" in text and "#2 CI / test: new, but trunk did not have it" in text
    assert audit("--json", "--limit", 1).json[0]["jobs"] == []


def test_what_happened_after_the_merge_changes_no_verdict(audit, repo, land):
    land(PASS, PASS)
    pull = land(PASS, X, PASS, X, PASS, proposed=X)
    repo.runs_at[pull.head.sha][0].rerun({"test": PASS})
    repo.run(pull, "CI", {"test": PASS}, ago=HOUR)
    repo.issue("UNSTABLE CI / test", labels=["unstable"])
    assert [job["category"] for job in audit("--json").json[0]["jobs"]] == ["new"]


@pytest.mark.parametrize("rebased", [False, True])
def test_earlier_pushes_and_attempts_are_checked_too(audit, repo, land, rebased):
    land(PASS, PASS, PASS)
    pull = repo.open_pull("Change", ago=20 * HOUR)
    first = pull.head.sha
    repo.run(pull, "CI", {"test": X, "other": X}, ago=20 * HOUR)
    pull.push(onto=repo.commit(ago=15 * HOUR) if rebased else None, ago=10 * HOUR)
    repo.run(pull, "CI", {"test": Y, "other": PASS}, ago=10 * HOUR).rerun({"test": PASS})
    repo.run(pull.merge(ago=-HOUR), "CI", {"test": PASS, "other": PASS})
    jobs = audit("--json").json[0]["jobs"]
    assert [(job["head_sha"], job["name"], job["reason"]) for job in jobs] == [
        (pull.head.sha, "test", "it went away on a rerun of the same commit"),
        (first, "other", "it failed only on this PR, until a later push mended it"),
        (first, "test", "it failed only on this PR, until a later push mended it"),
    ]


def test_a_spent_budget_judges_nothing(audit, land, configure):
    configure("history: {budget: 1}")
    land(Y, Y)
    land(X, X, proposed=X)
    [found] = audit("--json").json
    assert found["spent"] == 1 and [job["outcome"] for job in found["jobs"]] == ["unjudged"]
    assert "NOT JUDGED" in audit().out


def test_no_merges(audit, repo):
    ran = audit()
    assert ran.status == 0 and "0 PRs merged" in ran.out
    assert ran.out.splitlines()[1:] == ["There is no verdict to check."]
