import pytest

from tests.fake import CANCELLED, PASS, failed
from tests.scenes import HOUR, OTHER, OWN, pull_with, trunk


@pytest.fixture
def run(drci, repo):
    return lambda *flags: drci("trunk", "--repo", repo.name, *flags)


def test_a_break_with_its_suspects_and_the_pulls_that_it_hurts(hub, repo, run):
    commits = trunk(repo, PASS, OTHER, OTHER, PASS, CANCELLED, OWN, OWN)
    hurt, _ = pull_with(repo, OWN)
    pull_with(repo)
    ran = run("--json")
    lasting, fixed = ran.json[0]["breaks"]
    assert (lasting["suspects"], lasting["pulls"], lasting["fixed_in"]) == (
        [c.sha for c in commits[4:6]],
        [hurt.number],
        None,
    )
    assert (ran.status, fixed["fixed_in"], ran.json[0]["rebase_onto"]) == (1, commits[3].sha, commits[3].sha)
    text = run().out
    assert "main of octo/widgets has 1 break" in text and f"{commits[4].sha[:7]} Change 7 by maintainer" in text
    assert text.splitlines()[-1] == f"Rebase onto {commits[3].sha[:7]} Change 8" and hub.stats.writes == 0


def test_a_green_trunk_and_another_branch(repo, run):
    trunk(repo, PASS, PASS)
    for age in (5, 4):
        repo.run(repo.commit(branch="release", ago=age * HOUR), "CI", {"test": OWN})
    assert [run(*flags).status for flags in ((), ("--branch", "release"), ("--branch", "none"))] == [0, 1, 2]


def test_a_title_stays_text(repo, run):
    trunk(repo, PASS)
    for age in (5, 4):
        repo.run(repo.commit("\x1b[2JOops", ago=age * HOUR), "CI", {"test": failed("error: \x1b]0;x\x07 no")})
    assert "Oops" in run().out and "\x1b" not in run().out


def test_no_one_is_sent_back_to_an_old_commit(repo, run):
    commits = trunk(repo, PASS, *[OWN] * 40)
    answer = run("--json").json[0]
    assert (answer["rebase_onto"], answer["rebase_onto_is_good"]) == (commits[-1].sha, False)
