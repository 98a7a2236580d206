"""A repository goes from a break to green, with drci as its only required check."""

import pytest

from tests.fake import PASS, Fault, Outcome, failed, pytest_log
from tests.fake.queue import dequeue, enqueue, land, may_merge
from tests.scenes import HOUR, poll, pull_with, trunk

TURN, SLIP = "tests/test_gears.py::test_turn", "tests/test_belts.py::test_slip"
BROKEN = failed(pytest_log({TURN: "KeyError: 'teeth'"}))
GUILTY = failed(pytest_log({TURN: "KeyError: 'teeth'", SLIP: "TypeError: slip() takes 1 argument"}))
MENDED = Outcome("success", f"{TURN} PASSED [ 50%]\n{SLIP} PASSED [100%]\n===== 2 passed in 1.0s =====")
EVERYTHING = "check_run: {enabled: true, conclusive: true}\nrevert: {enabled: true}\nissues: {breaks: true}"


@pytest.fixture
def culprit(hub, repo, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
    repo.rulesets["main"] = ["drci"]
    trunk(repo, *[PASS] * 8)
    pull, _ = pull_with(repo, title="Add teeth", files=["gears.py"], ago=9 * HOUR)
    repo.run(pull.merge(ago=8 * HOUR), "CI", {"test": BROKEN})
    repo.run(repo.commit(ago=7 * HOUR), "CI", {"test": BROKEN})
    return pull


@pytest.mark.parametrize("troubled", [False, True], ids=["calm", "lost replies and databases"])
def test_from_a_break_to_green(hub, repo, culprit, configure, start_bot, lose_database, troubled):
    def sweep():
        hub.advance(HOUR / 2)
        if troubled:
            for path in ("check-runs$", "comments$", "issues$"):
                hub.fail(Fault.LOST, method="POST", path=path)
            poll(start_bot())
            hub.mend()
            lose_database()
        assert poll(start_bot()).problems(repo.name) == []

    configure(EVERYTHING)
    innocent, queued = (pull_with(repo, BROKEN, title=title, author=title)[0] for title in ("ada", "grace"))
    guilty, _ = pull_with(repo, GUILTY, files=["belts.py"])
    sweep()
    assert [may_merge(repo, pull.head) for pull in (innocent, queued, guilty)] == [True, True, False]

    repo.run(innocent.merge(), "CI", {"test": BROKEN})
    entry = enqueue(queued, BROKEN)
    sweep()
    [revert] = (pull for pull in repo.pulls.values() if pull.title == 'Revert "Add teeth"')
    assert may_merge(repo, entry) and not may_merge(repo, revert.head) and "gets no CI" in revert.body
    land(queued, entry)

    entry = enqueue(guilty, GUILTY)  # as an administrator could
    repo.run(revert, "CI", {"test": MENDED}, ago=HOUR * 0)
    sweep()
    assert may_merge(repo, revert.head) and not may_merge(repo, entry)
    dequeue(guilty, "FAILED_CHECKS")

    repo.run(revert.merge(), "CI", {"test": MENDED})
    sweep()
    [issue] = (issue for issue in repo.issues.values() if issue.number not in repo.pulls)
    assert not issue.open and "**Fixed.**" in issue.body
    assert [pull for pull in repo.pulls.values() if pull.open] == [guilty] and not may_merge(repo, guilty.head)
    assert len(repo.pulls) == 5 and len(guilty.comments) == 1


def test_by_default_nothing_but_the_comments_is_written(hub, repo, culprit, start_bot):
    repo.run(repo.commit(ago=6 * HOUR), "CI", {"test": BROKEN})
    pulls = [pull_with(repo, outcome)[0] for outcome in (BROKEN, GUILTY)]
    enqueue(pulls[0], BROKEN, ago=HOUR)
    for _ in range(2):
        poll(start_bot())
    writes = {call for call in hub.calls if not call.startswith(("GET", "POST /graphql"))}
    assert writes == {f"POST /repos/{repo.name}/issues/{pull.number}/comments 201" for pull in pulls}
    assert len(repo.pulls) == 3
