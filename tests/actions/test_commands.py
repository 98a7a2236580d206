from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from drci.actions import commands
from drci.actions.commands import ACCEPTED, REFUSED, is_command, run_commands, sweep_commands
from drci.github import Uncertain
from drci.store import benchmarks
from tests.actions.benchmarks import runner
from tests.fake import PASS, RUNNING, Fault, Refusal, failed
from tests.scenes import poll

MINUTE = timedelta(minutes=1)
RED = failed("error: it broke")
RUNNERS = "bench:\n  runners:\n    cpu: ubuntu-latest\n"


@pytest.fixture
def pull(repo):
    return repo.open_pull(ago=30 * MINUTE)


@pytest.fixture
def red_run(hub, repo, pull):
    """Its reruns fail again at once, so that only drci can stop a second one."""
    repo.on_rerun = lambda run, jobs: run.finish(RED)
    return repo.run(pull, "CI", {"test": RED, "lint": PASS})


@pytest.fixture
def project(start_bot, repo):
    return start_bot().project(repo.name)


@pytest.fixture
def new_database(start_bot, repo, monkeypatch, tmp_path):
    def new_database():
        monkeypatch.setenv("DRCI_DATABASE_URL", f"sqlite:///{tmp_path}/new.db")
        return start_bot().project(repo.name)

    return new_database


def reactions(comment):
    return {content for _, content in comment.reactions}


def test_a_webhook_can_tell_a_command_from_talk():
    assert is_command("/drci refresh") and not is_command("drci refresh")


def test_anyone_may_ask_for_a_refresh_once(project, pull):
    asked = pull.comment("stranger", "/drci refresh")
    assert [run_commands(project, pull.number) for _ in range(2)] == [True, False]
    assert reactions(asked) == {ACCEPTED}


def test_a_pull_s_refreshes_are_limited_for_an_hour(hub, project, pull):
    asked = [pull.comment(f"user-{index}", "/drci refresh") for index in range(commands.REFRESHES_PER_PULL + 1)]
    run_commands(project, pull.number)
    assert [reactions(comment) for comment in asked[-2:]] == [{ACCEPTED}, {REFUSED}]
    hub.advance(61 * MINUTE)
    pull.comment("user-0", "/drci refresh")
    assert run_commands(project, pull.number)


def test_a_flood_from_one_user_is_refused_and_then_ignored(hub, repo, project):
    for _ in range(30):
        repo.open_pull().comment("stranger", "/drci refresh")
    assert len(sweep_commands(project)) == commands.REFRESHES_PER_USER
    assert hub.stats.writes == commands.REFRESHES_PER_USER + commands.REFUSALS_PER_USER


def test_rerun_repeats_the_failed_jobs_of_finished_runs(hub, repo, project, pull, red_run):
    others = [repo.run(pull, "Docs", {"build": PASS}), repo.run(pull, "GPU", {"a": RED, "b": RUNNING})]
    asked = pull.comment("maintainer", "/drci rerun")
    assert run_commands(project, pull.number)
    assert [run.attempt for run in (red_run, *others)] == [2, 1, 1]
    assert reactions(asked) == {ACCEPTED}


@pytest.mark.parametrize("why", ["stranger", "closed", "pushed since", "rerun since"])
def test_rerun_is_refused(hub, repo, project, pull, red_run, why):
    asked = pull.comment("contributor" if why == "stranger" else "maintainer", "/drci rerun", ago=MINUTE)
    if why == "closed":
        pull.close()
    elif why == "pushed since":
        pull.push()
        repo.run(pull, "CI", {"test": RED})
    elif why == "rerun since":
        red_run.rerun({"test": RED})
    assert not run_commands(project, pull.number)
    assert (hub.stats.reruns, reactions(asked)) == (0, {REFUSED})


@pytest.mark.parametrize(
    ("author", "fork", "digits", "enabled", "granted"),
    [
        ("maintainer", False, 0, True, True),
        ("maintainer", True, 12, True, True),
        ("maintainer", True, 0, True, False),
        ("maintainer", True, 7, True, False),
        ("contributor", True, 40, True, False),
        ("maintainer", False, 0, False, False),
    ],
)
def test_benchmark_approves_one_commit(start_bot, repo, configure, author, fork, digits, enabled, granted):
    configure(RUNNERS if enabled else "")
    project, pull = start_bot().project(repo.name), repo.open_pull(fork=fork)
    asked = pull.comment(author, f"/drci benchmark {pull.head.sha[:digits]}")
    assert run_commands(project, pull.number) == granted
    assert list(benchmarks.requests(project.store, pull.number)) == [pull.head.sha] * granted
    assert reactions(asked) == {ACCEPTED if granted else REFUSED}


def test_a_push_after_the_word_is_not_approved(start_bot, repo, configure):
    configure(RUNNERS)
    project, pull = start_bot().project(repo.name), repo.open_pull(fork=True)
    pull.comment("maintainer", f"/drci benchmark {pull.head.sha}")
    pull.push()
    assert not run_commands(project, pull.number)
    assert not benchmarks.requests(project.store, pull.number)


def test_what_is_not_a_person_s_recent_word_is_ignored(hub, repo, project, pull):
    pull.comment("helper[bot]", "/drci refresh")
    pull.comment(None, "/drci refresh")
    pull.comment("maintainer", "/drci refresh", ago=timedelta(hours=3))
    pull.comment("maintainer", "Thanks", ago=MINUTE).edit("/drci refresh")
    repo.issue("Not a PR").comment("maintainer", "/drci refresh")
    assert (sweep_commands(project), run_commands(project, pull.number), hub.stats.writes) == (set(), False, 0)


def test_rival_workers_carry_it_out_once(hub, repo, start_bot, pull, red_run):
    pull.comment("maintainer", "/drci rerun")
    projects = [start_bot().project(repo.name) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(lambda project: run_commands(project, pull.number), projects)) == 1
    assert hub.stats.reruns == 1


def test_the_reaction_outlives_the_database(project, pull, new_database):
    pull.comment("stranger", "/drci refresh")
    assert run_commands(project, pull.number)
    assert not run_commands(new_database(), pull.number)


@pytest.mark.parametrize("fault", [Fault.BAD_GATEWAY, Fault.LOST])
@pytest.mark.parametrize("path", ["reactions", "rerun-failed-jobs"])
def test_a_write_in_doubt_is_taken_up_by_the_sweep(hub, repo, start_bot, project, pull, red_run, fault, path):
    asked = pull.comment("maintainer", "/drci rerun", ago=MINUTE)
    hub.fail(fault, method="POST", path=path)
    with pytest.raises(Uncertain):
        run_commands(project, pull.number)
    assert sweep_commands(start_bot().project(repo.name)) == {pull.number}
    assert (hub.stats.reruns, reactions(asked)) == (1, {ACCEPTED})


def test_it_works_without_the_permission_to_react(hub, project, pull, red_run):
    hub.withdraw("issues", leaving="read")
    pull.comment("maintainer", "/drci rerun")
    assert [sweep_commands(project) for _ in range(2)] == [{pull.number}, set()]
    assert hub.stats.reruns == 1


def test_a_rerun_that_github_refuses_shows(hub, project, pull, red_run, caplog):
    hub.withdraw("actions", leaving="read")
    asked = pull.comment("maintainer", "/drci rerun")
    sweep_commands(project)
    assert reactions(asked) == {ACCEPTED, REFUSED}
    assert "actions: write" in caplog.text


def test_an_idle_listing_is_free(hub, project, pull):
    for age in range(120):
        pull.comment("contributor", "A remark", ago=age * MINUTE)
    sweep_commands(project)
    sweep_commands(project)
    counted = hub.stats.counted
    hub.advance(15 * MINUTE)
    sweep_commands(project)
    assert hub.stats.counted == counted
    pull.comment("contributor", "/drci refresh")
    assert sweep_commands(project) == {pull.number}


def test_a_poll_obeys_but_a_dry_run_does_not(drci, hub, repo, pull, red_run):
    pull.comment("maintainer", "/drci rerun")
    assert (drci("poll", "--repo", repo.name, "--dry-run").status, hub.stats.writes) == (0, 0)
    assert (drci("poll", "--repo", repo.name).status, hub.stats.reruns) == (0, 1)


def test_a_listing_that_is_refused_does_not_stop_the_sweep(drci, hub, repo, pull):
    hub.fail(Refusal(403, "Resource not accessible by integration").reply, path="issues/comments")
    assert (drci("poll", "--repo", repo.name).status, len(pull.comments)) == (0, 1)


@pytest.mark.parametrize(("status", "first_gets"), [(403, {REFUSED}), (502, set())])
def test_one_failed_permission_look_up_stops_no_other_command(hub, project, pull, red_run, status, first_gets):
    hub.fail(Refusal(status, "No").reply, times=99, path="collaborators/outsider")
    first, second = (pull.comment(author, "/drci rerun") for author in ("outsider", "maintainer"))
    assert sweep_commands(project) == {pull.number}
    assert (hub.stats.reruns, reactions(first), reactions(second)) == (1, first_gets, {ACCEPTED})


@pytest.mark.parametrize("hours", [1, 5])
def test_a_benchmark_is_followed_though_the_database_that_started_it_is_lost(
    hub, repo, configure, start_bot, new_database, hours
):
    configure(RUNNERS)
    runner.install(repo)
    pull = repo.open_pull(fork=True, ago=30 * MINUTE)
    pull.comment("maintainer", f"/drci benchmark {pull.head.sha}")
    poll(start_bot())
    [run] = runner.dispatched(repo)
    runner.succeed(run)
    hub.advance(timedelta(hours=hours))
    new_database()
    poll(start_bot())
    assert "Worsened: 1." in runner.told(pull)
    assert hub.stats.dispatches == 1


def test_help_is_answered_once_an_hour(hub, project, pull, new_database):
    pull.comment("stranger", "/drci help")
    again = pull.comment("stranger", "/drci HELP")
    for each in (project, project, new_database()):
        sweep_commands(each)
    [answer] = [each for each in pull.comments if each.author == hub.login]
    assert "/drci wrong" in answer.body and not is_command(answer.body) and again.reactions == {(hub.login, REFUSED)}


@pytest.mark.parametrize("swept", [True, False])
def test_a_wrong_verdict_is_kept_with_its_evidence(project, pull, repo, red_run, start_bot, drci, swept):
    if swept:
        poll(start_bot())
    pull.merge()
    pull.comment("stranger", "/drci wrong")
    comment = pull.comment("maintainer", "/drci wrong: It is a Flake, token=Zq81LmNo4Pq7")
    sweep_commands(project)
    [dispute] = drci("audit", "--repo", repo.name, "--json", "--save-evidence", "saved").json[0]["disputes"]
    assert (dispute["author"], dispute["note"], dispute["status"]) == (
        "maintainer",
        "It is a Flake, token=***",
        "blocked",
    )
    assert drci("classify", "--from-evidence", f"saved/{pull.number}-{comment.id}.json").status == 1
    assert "It is a Flake" in drci("audit", "--repo", repo.name).out
