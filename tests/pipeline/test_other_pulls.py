"""Independent PRs are evidence, and a trunk that is no fair control gives doubt."""

import pytest

from tests.fake import PASS, failed, pytest_log
from tests.scenes import HOUR, OTHER, OWN, poll, pull_with, report_on, trunk

JOBS = [f"test (3.{minor})" for minor in range(10, 14)]
GREEN, RED = dict.fromkeys(JOBS, PASS), dict.fromkeys(JOBS, OWN)


@pytest.fixture
def green_trunk(repo):
    for age in range(40, 20, -2):
        repo.run(repo.commit(ago=age * HOUR), "CI", GREEN)


def by_others(repo, outcomes, **options):
    """One PR an hour for each outcome, each by another author and in another file."""
    return [
        pull_with(repo, outcome, **{"author": f"dev{n}", "files": [f"part{n}.py"], "ago": (18 - n) * HOUR} | options)[0]
        for n, outcome in enumerate(outcomes)
    ]


def judged(start_bot, pull):
    poll(bot := start_bot())
    return {(verdict.category, verdict.decisive.basis) for verdict in report_on(bot, pull).verdicts}


@pytest.mark.usefixtures("green_trunk")
class TestAFailureThatEveryPrHas:
    def test_is_the_trunks(self, repo, start_bot):
        by_others(repo, [GREEN, RED, RED, RED])
        assert judged(start_bot, pull_with(repo, RED)[0]) == {("broken_trunk", "on_other_pulls")}

    def test_is_found_by_a_first_classify_too(self, repo, start_bot):
        by_others(repo, [GREEN, RED, RED, RED])
        assert report_on(start_bot(), pull_with(repo, RED)[0]).status == "clear"

    def test_does_not_excuse_another_beside_it(self, repo, start_bot):
        by_others(repo, [RED, RED, RED])
        errors = {
            "tests/test_gears.py::test_turn": "KeyError: 'teeth'",
            "tests/test_axle.py::test_fit": "TypeError: no",
        }
        pull, _ = pull_with(repo, dict.fromkeys(JOBS, failed(pytest_log(errors))))
        assert judged(start_bot, pull) == {("new", "never_seen")}

    def test_is_only_in_doubt_after_one_other_author(self, repo, start_bot):
        by_others(repo, [RED])
        assert judged(start_bot, pull_with(repo, RED)[0]) == {("unclassified", "no_control")}

    def test_is_not_the_trunks_once_another_has_passed(self, repo, start_bot):
        by_others(repo, [RED, RED, RED, GREEN])
        assert report_on(start_bot(), pull_with(repo, RED)[0]).status == "blocked"

    @pytest.mark.parametrize("outcomes", [[GREEN, RED, RED, RED], [RED, RED, RED, GREEN]])
    @pytest.mark.parametrize("hours", [12, 8], ids=["before", "after"])
    def test_is_not_the_trunks_if_another_passed_at_the_same_moment(self, repo, start_bot, outcomes, hours):
        by_others(repo, outcomes, ago=hours * HOUR)
        assert report_on(start_bot(), pull_with(repo, RED, ago=10 * HOUR)[0]).status == "blocked"

    @pytest.mark.parametrize(
        "related",
        [{"author": "contributor"}, {"files": ["change.py"]}, {"title": "Reland: Propose something"}],
        ids=["one author", "one file", "copies"],
    )
    def test_excuses_nothing_among_related_prs(self, repo, start_bot, related):
        by_others(repo, [RED, RED, RED, RED], **related)
        assert judged(start_bot, pull_with(repo, RED)[0]) == {("new", "never_seen")}

    def test_excuses_nothing_on_the_word_of_newcomers(self, repo, start_bot):
        for other in by_others(repo, [RED, RED, RED, RED]):
            other.association = "FIRST_TIME_CONTRIBUTOR"
        assert judged(start_bot, pull_with(repo, RED)[0]) == {("new", "never_seen")}

    def test_excuses_no_finding_in_a_file_that_the_pr_edits(self, repo, start_bot):
        finding = {"lint": failed("change.py:3:8: F401 `os` imported but unused\nFound 1 error.")}
        repo.run(repo.tip, "CI", {"lint": PASS})
        by_others(repo, [finding] * 4)
        assert judged(start_bot, pull_with(repo, finding)[0]) == {("new", "never_seen")}


def test_a_mistake_that_each_author_mended_with_a_push_excuses_nothing(repo, start_bot):
    trunk(repo, *[PASS] * 8)
    for other in by_others(repo, [OWN] * 4):
        other.push(ago=6 * HOUR)
        repo.run(other, "CI", {"test": PASS})
    assert report_on(start_bot(), pull_with(repo, OWN)[0]).status == "blocked"


def test_a_time_out_that_strikes_other_prs_now_and_then_is_a_flake(repo, start_bot):
    one_offs = [failed(pytest_log({f"tests/test_{n}.py::test_it": f"OSError: port {n} in use"})) for n in "abc"]
    trunk(repo, PASS, one_offs[0], PASS, one_offs[1], PASS, one_offs[2], PASS, PASS)
    by_others(repo, [OTHER, PASS, OTHER, PASS])
    assert judged(start_bot, pull_with(repo, OTHER)[0]) == {("flaky", "comes_and_goes")}


def test_a_push_that_no_sweep_saw_counts_against_its_pr(repo, start_bot):
    trunk(repo, *[PASS] * 8)
    once, _ = pull_with(repo, OTHER, files=["a.py"])
    twice, _ = pull_with(repo, OTHER, files=["b.py"], ago=6 * HOUR)
    twice.push(ago=4 * HOUR)
    repo.run(twice, "CI", {"test": OTHER})
    poll(bot := start_bot())
    first, second = (report_on(bot, pull).verdicts[0] for pull in (once, twice))
    assert second.own_chance > 5 * first.own_chance and "on 2 pushes in a row" in second.decisive.reason[0]


def test_a_job_that_never_ran_on_good_code_is_in_doubt(repo, start_bot):
    trunk(repo, *[PASS] * 8)
    assert judged(start_bot, pull_with(repo, {"test": PASS, "new job": OWN})[0]) == {("unclassified", "no_control")}


@pytest.mark.usefixtures("green_trunk")
class TestAFork:
    def test_is_in_doubt_until_the_job_has_passed_without_secrets(self, repo, start_bot):
        assert judged(start_bot, pull_with(repo, RED, fork=True)[0]) == {("unclassified", "no_secrets")}

    def test_is_told_once_it_has(self, repo, start_bot):
        by_others(repo, [GREEN], fork=True)
        assert judged(start_bot, pull_with(repo, RED, fork=True)[0]) == {("new", "never_seen")}

    def test_is_no_evidence_for_a_pr_that_has_secrets(self, repo, start_bot):
        by_others(repo, [RED] * 4, fork=True)
        assert judged(start_bot, pull_with(repo, RED)[0]) == {("new", "never_seen")}


class TestAStaleControl:
    @pytest.fixture(autouse=True)
    def _reruns_on(self, configure, green_trunk):
        configure("rerun: {enabled: true}")

    @pytest.mark.parametrize(("on_trunk", "category"), [(OWN, "broken_trunk"), (PASS, "new")])
    def test_is_renewed_once_for_all_prs(self, hub, repo, start_bot, on_trunk, category):
        hub.advance(20 * 24 * HOUR)
        reruns, one_job = [], GREEN | {JOBS[0]: failed("src/gears.c:3:1: error: unknown type name 'tooth'")}
        repo.on_rerun = lambda run, jobs: (
            reruns.append(run.commit),
            run.finish(one_job[JOBS[0]] if on_trunk is OWN else PASS),
        )
        pulls = [pull_with(repo, one_job, files=[name])[0] for name in ("a.py", "b.py")]
        for _ in range(3):
            poll(bot := start_bot())
        assert reruns == [repo.tip]
        assert [report_on(bot, pull).verdicts[0].category for pull in pulls] == [category] * 2

    def test_is_left_alone_if_its_run_also_deploys(self, hub, repo, start_bot):
        repo.run(repo.commit(), "CI", GREEN | {"deploy": PASS})
        hub.advance(20 * 24 * HOUR)
        pull_with(repo, GREEN | {JOBS[0]: failed("src/gears.c:3:1: error: unknown type name 'tooth'")})
        poll(start_bot())
        assert hub.stats.reruns == 0


def test_nightly_runs_that_a_dispatch_starts_are_the_trunks(repo, start_bot):
    for age, outcome in ((50, PASS), (30, OWN), (10, OWN)):
        repo.run(repo.commit(ago=age * HOUR), "CI", {"test": outcome}, event="workflow_dispatch")
    assert judged(start_bot, pull_with(repo, OWN)[0]) == {("broken_trunk", "on_trunk")}


def test_a_dispatch_that_checked_out_other_code_is_not(repo, start_bot):
    commits = trunk(repo, *[PASS] * 8)
    for commit in commits[-2:]:
        repo.run(commit, "CI", {"test": OWN}, event="workflow_dispatch", ago=8 * HOUR).checked_out = "1234567 A fork's"
    assert report_on(start_bot(), pull_with(repo, OWN)[0]).status == "blocked"
