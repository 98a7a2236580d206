from datetime import timedelta

import httpx
import pytest

from drci import web
from drci.actions.command_syntax import parse
from drci.actions.commands import ACCEPTED, REFUSED
from drci.render.words import plain
from drci.web.server import listen, serving
from tests.fake import PASS, Fault, Outcome, failed, pytest_log
from tests.scenes import HOUR, OTHER, OWN, poll, pull_with, report_on, trunk

DAY = timedelta(days=1)
TURN = "tests/test_gears.py::test_turn"


@pytest.fixture
def pull(repo):
    trunk(repo, PASS, PASS, PASS)
    return pull_with(repo, OWN)[0]


def quarantines(repo):
    return [issue for issue in repo.issues.values() if issue.title.startswith("Quarantined")]


def replies(thread):
    return [comment.body for comment in thread.comments if comment.body.startswith("<!-- drci-reply")]


@pytest.mark.parametrize(
    ("words", "test", "length", "why"),
    [
        ("a.py::test_b[x-1]", "a.py::test_b[x-1]", None, ""),
        ("__init__.py::test_b 7d it hangs", "__init__.py::test_b", 7 * DAY, "it hangs"),
        ("`cart > adds an item` 2 weeks: slow", "cart > adds an item", 14 * DAY, "slow"),
        ('"adds an item" 12h', "adds an item", DAY / 2, ""),
        ("Sum<int>.Adds 3 devs saw it", "Sum<int>.Adds", None, "3 devs saw it"),
    ],
)
def test_the_commands_words(words, test, length, why):
    [command] = parse(f"/drci quarantine {words}")
    assert (command.test, command.length, command.note) == (test, length, why)


def test_it_excuses_the_test_for_every_reader_until_it_ends(hub, repo, pull, start_bot, lose_database, monkeypatch):
    other, _ = pull_with(repo, {"test": OWN, "belts": OTHER})
    pull.comment("maintainer", "/drci quarantine test_turn 7d it hangs for @everyone")
    poll(start_bot())
    [issue] = quarantines(repo)
    assert (issue.title, issue.assignees) == (f"Quarantined test: {TURN}", ["maintainer"])
    assert "`it hangs for @everyone`" in issue.body and "quarantined by" in pull.comments[-1].body
    lose_database()
    monkeypatch.setenv("GITHUB_TOKEN", hub.user_token("contributor"))
    assert [report_on(start_bot(), each).status for each in (pull, other)] == ["clear", "blocked"]
    hub.advance(7 * DAY)
    assert report_on(start_bot(), pull).status == "blocked"


def test_a_quick_look_with_a_new_database_knows_of_it(hub, repo, pull, start_bot, lose_database, drci):
    pull.comment("maintainer", "/drci quarantine test_turn")
    poll(start_bot())
    pull.comments[0].delete()
    lose_database()
    other, _ = pull_with(repo, OWN)
    drci("poll", "--repo", repo.name, "--quick", "--sha", other.head.sha)
    assert "quarantined by" in other.comments[0].body


def test_a_sweep_over_many_pulls_notices_the_end(hub, repo, pull, start_bot):
    for _ in range(10):
        pull_with(repo)
    pull.comment("maintainer", "/drci quarantine test_turn 1h")
    for _ in range(2):
        poll(bot := start_bot())
    assert "quarantined by" in pull.comments[-1].body
    hub.withdraw("issues", leaving="read")
    hub.advance(HOUR)
    poll(bot)
    assert "quarantined by" not in pull.comments[-1].body


def test_a_stranger_can_neither_ask_nor_forge_one(repo, pull, start_bot):
    asked = pull.comment("stranger", f"/drci quarantine {TURN}")
    marker = f"test={TURN} by=maintainer since=2026-06-10T00:00:00Z until=2026-06-20T00:00:00Z command=1 done="
    forged = repo.issue("Look", f"<!-- drci-quarantine: {marker} -->", author="stranger")
    poll(bot := start_bot())
    assert (asked.reactions, quarantines(repo)) == ({("ci-bot", REFUSED)}, [])
    assert report_on(bot, pull).status == "blocked"
    forged.label("drci: quarantine")
    assert report_on(bot, pull).status == "clear"


@pytest.mark.parametrize("change", [{"files": ["tests/test_gears.py"]}, {"body": "Fixes #2"}])
def test_it_is_no_excuse_for_a_pull_that_edits_or_claims_to_fix_the_test(repo, pull, start_bot, change):
    pull.comment("maintainer", f"/drci quarantine {TURN}")
    poll(bot := start_bot())
    report = report_on(bot, pull_with(repo, OWN, **change)[0])
    assert report.status == "blocked" and "#2" in plain(report.verdicts[0].decisive.reason)


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        ("quarantine test_trun", f"The nearest are:\n\n- `{TURN}`"),
        ("quarantine test_slip", "2 tests fit `test_slip`"),
        ("quarantine turn", "has seen no test called `turn`"),
        ("quarantine test_turn 91d", "to 90 days"),
        ("quarantine", "Name the test"),
        ("unquarantine test_turn", "No test called `test_turn` is quarantined"),
    ],
)
def test_a_command_that_cannot_be_carried_out_gets_one_reply(hub, repo, pull, start_bot, lose_database, words, reply):
    slips = {f"tests/{file}.py::test_slip[{size}]": "KeyError: 1" for file in "ab" for size in (1, 2)}
    repo.run(pull, "Belts", {"belts": failed(pytest_log(slips))})
    asked = pull.comment("maintainer", f"/drci {words}")
    hub.fail(Fault.LOST, method="POST", path=f"issues/{pull.number}/comments")
    for _ in range(2):
        poll(start_bot())
        lose_database()
    assert [reply in body for body in replies(pull)] == [True]
    assert not quarantines(repo) and ("ci-bot", REFUSED) in asked.reactions


def test_one_comment_may_name_several_tests_with_or_without_parameters(repo, start_bot):
    trunk(repo, PASS, PASS)
    tests = ("t.py::test_a[1]", "t.py::test_a[2]", "t.py::test_b[1]")
    pull, _ = pull_with(repo, failed(pytest_log(dict.fromkeys(tests, "KeyError: 1"))))
    pull.comment("maintainer", "/drci quarantine test_a\n/drci quarantine test_b[1]")
    poll(bot := start_bot())
    assert [issue.title.split()[-1] for issue in quarantines(repo)] == ["t.py::test_a", "t.py::test_b[1]"]
    assert report_on(bot, pull).status == "clear"


@pytest.mark.parametrize("fault", [Fault.LOST, Fault.BAD_GATEWAY])
@pytest.mark.parametrize("database_is_lost", [False, True])
def test_each_command_takes_effect_once(hub, repo, pull, start_bot, lose_database, fault, database_is_lost):
    def after(words, method):
        hub.advance(timedelta(minutes=1))
        asked = pull.comment("maintainer", f"/drci {words}")
        hub.fail(fault, method=method, path="/issues/2" if method == "PATCH" else "/issues$")
        for _ in range(2):
            poll(start_bot())
            if database_is_lost:
                lose_database()
        assert asked.reactions == {("ci-bot", ACCEPTED)}
        return [issue.open for issue in quarantines(repo)]

    assert after("quarantine test_turn", "POST") == [True]
    [issue] = quarantines(repo)
    issue.body = f"Mine, above.\n{issue.body}\nMine, below."
    assert after("quarantine test_turn 30d", "PATCH") == [True]
    assert "2026-07-10" in issue.body and issue.body.startswith("Mine, above.") and issue.body.endswith("below.")
    assert after("unquarantine test_turn", "PATCH") == [False]
    assert after("quarantine test_turn", "POST") == [False, True]


def test_the_owner_hears_once_that_it_can_return_and_that_the_end_is_near(hub, repo, pull, start_bot, lose_database):
    def news():
        hub.fail(Fault.LOST, method="POST", path="issues/2/comments")
        for _ in range(2):
            poll(start_bot())
            lose_database()
        hub.mend()
        return [comment.body for comment in quarantines(repo)[0].comments]

    pull.comment("maintainer", "/drci quarantine test_turn 7d")
    assert news() == []
    hub.advance(2 * DAY)
    for age in range(25, 0, -1):
        repo.run(repo.commit(ago=age * HOUR), "CI", {"test": PASS})
    [ready] = news()
    assert "@maintainer The test has passed 25 times in a row" in ready
    hub.advance(4 * DAY)
    _, warning = news()
    assert "ends on 2026-06-17 12:00 UTC" in warning and f"`/drci quarantine {TURN} 14d`" in warning
    hub.advance(DAY)
    [issue] = quarantines(repo)
    assert len(news()) == 2 and not issue.open
    issue.reopen()
    assert len(news()) == 2 and issue.open and report_on(start_bot(), pull).status == "blocked"


def test_a_test_that_is_skipped_has_not_passed(hub, repo, pull, start_bot, drci):
    pull.comment("maintainer", "/drci quarantine test_turn")
    poll(start_bot())
    hub.advance(2 * DAY)
    skipped = Outcome(
        "success", f"{TURN} SKIPPED (later) [ 50%]\nt.py::test_a PASSED [100%]\n== 1 passed, 1 skipped in 1.0s =="
    )
    for age in range(25, 0, -1):
        repo.run(repo.commit(ago=age * HOUR), "CI", {"test": skipped})
    poll(start_bot())
    assert quarantines(repo)[0].comments == []
    assert "No job runs it any more" in drci("quarantine", "--repo", repo.name).out


def test_it_can_be_ended_on_its_own_issue(repo, pull, start_bot):
    pull.comment("maintainer", "/drci quarantine test_turn")
    poll(bot := start_bot())
    quarantines(repo)[0].comment("maintainer", "/drci unquarantine")
    poll(bot)
    assert "1 New Failure" in pull.comments[-1].body


def test_with_issues_switched_off_the_reply_says_so(repo, pull, start_bot):
    repo.has_issues = False
    pull.comment("maintainer", "/drci quarantine test_turn")
    poll(start_bot())
    assert "Switch issues on" in replies(pull)[0]


def test_an_account_that_may_not_set_labels_asks_for_the_label(repo, pull, start_bot):
    repo.writers.remove("ci-bot")
    pull.comment("maintainer", "/drci quarantine test_turn")
    poll(start_bot())
    assert "once this issue is labelled" in replies(quarantines(repo)[0])[0]


def test_the_command_and_the_page_list_all_that_is_silenced(hub, repo, pull, start_bot, drci, configure):
    configure("triage: {unstable: [nightly], flaky_rules: [{captures: no answer, expires: 2026-07-01}]}")
    pull.comment("maintainer", "/drci quarantine test_turn 7d")
    repo.issue("DISABLED test_gone", labels=["skipped"], author="lead")
    repo.issue("UNSTABLE CI / test", labels=["unstable"], ago=4 * HOUR)
    for age, outcome in ((3, OTHER), (2, PASS), (1, PASS)):
        repo.run(repo.commit(ago=age * HOUR), "CI", {"test": outcome})
    poll(bot := start_bot())
    listed = drci("quarantine", "--repo", repo.name, "--json").json
    keys = ("test", "by", "until", "matches", "failures", "passes_in_a_row")
    assert [tuple(entry[key] for key in keys) for entry in listed] == [
        (TURN, "maintainer", "2026-06-17T12:00:00+00:00", True, 0, 0),
        ("test_gone", "lead", None, False, 0, 0),
        ("CI / test", "maintainer", None, True, 1, 2),
        ("nightly", None, None, False, 0, 0),
        ("no answer", None, "2026-07-01T23:59:59+00:00", True, 1, 2),
    ]
    assert "⚠️ test_gone" in drci("quarantine", "--repo", repo.name).out
    routes = web.routes(bot.database, bot.settings)
    with serving(routes, listen("127.0.0.1", 0)) as url, httpx.Client(base_url=url, trust_env=False) as site:
        assert site.get(f"/api/{repo.name}/quarantine").json()["silenced"] == listed
        assert site.get(f"/{repo.name}/quarantine").text.count("Matches nothing") == 2
