"""One revert for a sure culprit, through lost replies and a lost database."""

from datetime import timedelta

import pytest

from tests.fake import CANCELLED, PASS, Fault, Outcome, failed, pytest_log
from tests.scenes import HOUR, OWN, poll, pull_with, trunk

DAY = timedelta(days=1)


def reverts(repo):
    return [pull for pull in repo.pulls.values() if "drci-revert" in pull.body]


def push(repo, *outcomes):
    for outcome in outcomes:
        repo.world.advance(HOUR)
        repo.run(repo.commit(), "CI", {"test": outcome})
    repo.world.advance(HOUR)


def merge(repo, jobs, title="Add teeth"):
    """A PR that passed, and whose commit on the trunk has these results."""
    pull, _ = pull_with(repo, title=title, ago=HOUR)
    run = repo.run(pull.merge(), "CI", jobs if isinstance(jobs, dict) else {"test": jobs})
    repo.world.advance(HOUR)
    return pull, run


@pytest.fixture
def sweep(repo, configure, start_bot, lose_database):
    """Sweeps twice, the second time with a new database."""
    configure("revert: {enabled: true}")
    trunk(repo, PASS, PASS, PASS)

    def sweep():
        problems = poll(start_bot()).problems(repo.name)
        lose_database()
        return problems + poll(start_bot()).problems(repo.name)

    return sweep


@pytest.fixture
def culprit(repo, sweep):
    pull, _ = merge(repo, OWN)
    push(repo, OWN, OWN)
    return pull


@pytest.mark.parametrize("fault", [Fault.LOST, Fault.BAD_GATEWAY])
def test_a_sure_culprit_gets_one_revert_with_the_evidence(hub, repo, culprit, sweep, start_bot, fault):
    hub.fail(fault, path="graphql")
    poll(start_bot())
    assert sweep() == []
    [revert] = reverts(repo)
    assert revert.title == 'Revert "Add teeth"' and revert.open
    assert all(words in revert.body for words in ("#1 by @contributor", "KeyError: 'teeth'", culprit.merge_commit.sha))


@pytest.mark.parametrize("doubt", ["off", "twice", "one run", "two suspects", "old", "a revert", "a fix", "a person's"])
def test_no_revert_where_there_is_doubt_or_no_need(hub, repo, sweep, configure, doubt):
    if doubt == "two suspects":
        push(repo, CANCELLED)
    jobs = {"test": OWN} | dict.fromkeys("abc" if doubt == "one run" else "", OWN)
    pull, _ = merge(repo, jobs, 'Revert "Drop teeth"' if doubt == "a revert" else "Add teeth")
    push(repo, *[OWN] * {"twice": 1, "one run": 0}.get(doubt, 2))
    if doubt == "off":
        configure("{}")
    elif doubt == "old":
        hub.advance(DAY)
    elif doubt == "a fix":
        passed = Outcome("success", "tests/test_gears.py::test_turn PASSED [100%]\n===== 1 passed in 1.0s =====")
        pull_with(repo, passed, ago=HOUR / 2)
    elif doubt == "a person's":
        repo.open_pull("Back it out", body=f"This reverts commit {pull.merge_commit.sha}.")
    assert (sweep(), reverts(repo)) == ([], [])


def test_a_rerun_confirms_a_break(repo, sweep):
    _, run = merge(repo, OWN)
    run.rerun({"test": OWN})
    sweep()
    assert len(reverts(repo)) == 1


def test_a_dry_run_only_says_so(hub, repo, culprit, drci, time_machine):
    time_machine.shift(4 * HOUR)
    assert "(dry run): revert of #1" in drci("poll", "--repo", repo.name, "--dry-run").err
    assert reverts(repo) == []


def test_it_is_closed_if_the_trunk_mends_first_and_then_left_to_people(hub, repo, culprit, sweep):
    sweep()
    push(repo, PASS)
    hub.fail(Fault.LOST, method="PATCH", path="pulls")
    sweep()
    [revert] = reverts(repo)
    assert not revert.open and revert.merge_commit is None and f"fixed in [`{repo.tip.sha[:7]}`]" in revert.body
    revert.reopen()
    sweep()
    assert revert.open


def test_it_is_closed_if_the_culprit_is_cleared(repo, culprit, sweep):
    sweep()
    repo.runs_at[culprit.merge_commit.parent.sha][0].rerun({"test": OWN})
    repo.world.advance(HOUR)
    sweep()
    assert [(revert.open, "no longer suspected" in revert.body) for revert in reverts(repo)] == [(False, True)]


def test_one_that_a_person_closed_is_not_opened_again(repo, culprit, sweep):
    sweep()
    reverts(repo)[0].close()
    push(repo, OWN)
    sweep()
    assert len(reverts(repo)) == 1


def test_a_quarantined_break_is_silenced_and_not_reverted(hub, repo, culprit, sweep, drci, time_machine):
    time_machine.shift(4 * HOUR)
    hub.advance(-4 * HOUR)
    pull_with(repo, OWN, ago=HOUR / 2)[0].comment("maintainer", "/drci quarantine test_turn")
    sweep()
    ran = drci("trunk", "--repo", repo.name, "--json")
    assert ([broken["state"] for broken in ran.json[0]["breaks"]], ran.status, reverts(repo)) == (["silenced"], 0, [])
    assert "quarantined" in drci("trunk", "--repo", repo.name).out


def test_at_most_two_a_day(repo, sweep):
    failures = {}
    for name in "abc":
        failures[f"t.py::test_{name}"] = f"KeyError: '{name}'"
        merge(
            repo,
            broken := failed(pytest_log(failures, passed=[f"t.py::test_{later}" for later in "abc" if later > name])),
            f"Add {name}",
        )
    push(repo, broken, broken)
    sweep()
    assert [revert.title for revert in reverts(repo)] == ['Revert "Add a"', 'Revert "Add b"']


def test_a_conflict_is_reported_once_on_the_culprits_pull(hub, repo, culprit, sweep):
    hub.conflicting.add(culprit)
    hub.fail(Fault.LOST, method="POST", path="issues/1/comments")
    sweep()
    push(repo, OWN)
    sweep()
    assert ["could not revert it" in comment.body for comment in culprit.comments] == [True] and not reverts(repo)


def test_a_missing_permission_is_drcis_problem_and_not_the_authors(hub, repo, culprit, sweep):
    hub.withdraw("contents", leaving="read")
    assert "not accessible" in sweep()[0] and culprit.comments == []


@pytest.mark.parametrize(("author", "count"), [("maintainer", 1), ("stranger", 0)])
def test_a_maintainer_may_ask_for_one_though_reverts_are_off(hub, repo, sweep, configure, start_bot, author, count):
    configure("{}")
    pull, _ = merge(repo, OWN)
    poll(start_bot())
    pull.comment(author, "/drci revert")
    hub.fail(Fault.LOST, path="graphql")
    sweep()
    assert ["as @maintainer asked" in revert.body and "KeyError" in revert.body for revert in reverts(repo)] == [
        True
    ] * count
    push(repo, PASS)
    sweep()
    assert not any(revert.open for revert in reverts(repo))


def test_a_command_that_cannot_be_carried_out_says_why(hub, repo, culprit, sweep):
    sweep()
    unmerged, _ = pull_with(repo)
    for pull in (culprit, unmerged):
        pull.comment("maintainer", "/drci revert")
    sweep()
    said = [[comment.body for comment in pull.comments if "drci-reply" in comment.body] for pull in (culprit, unmerged)]
    assert [body.splitlines()[1] for [body] in said] == [
        "#2 reverts this PR already.",
        "Only a merged PR can be reverted.",
    ]
