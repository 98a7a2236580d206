"""The repository's own rules say what blocks: required checks, other services, side runs and filters."""

from dataclasses import replace

import pytest

from drci.render.summary import headline, notices
from drci.render.words import plain
from tests.fake import CANCELLED, PASS, RUNNING, SKIPPED, Fault, failed, pytest_log
from tests.scenes import HOUR, OTHER, OWN, categories, poll, pull_with, report_on, trunk

CI = ".github/workflows/ci.yml"


def said(report):
    return " ".join([headline(report), *(plain(each, links=False) for each in notices(report, 10))])


@pytest.fixture
def commits(repo):
    return trunk(repo, PASS, PASS, PASS)


@pytest.mark.parametrize("where", ["protection", "rulesets"])
def test_a_required_check_is_awaited(commits, repo, start_bot, where):
    getattr(repo, where)["main"] = ["buildkite/app", "docs"]
    pull, _ = pull_with(repo, {"test": PASS, "docs": SKIPPED})
    report = report_on(start_bot(), pull)
    assert (report.status, report.awaited) == ("pending", ("buildkite/app",))
    repo.status(pull.head, "buildkite/app", "success")
    assert report_on(start_bot(), pull).status == "clear"


def test_a_required_workflow_is_awaited_and_its_jobs_are_required(repo, start_bot):
    trunk(repo, PASS, OWN, OWN)
    repo.required_workflows["main"] = [CI, ".github/workflows/audit.yml"]
    pull, _ = pull_with(repo, OWN)
    report = report_on(start_bot(), pull)
    assert (report.status, report.awaited) == ("pending", (".github/workflows/audit.yml",))
    repo.run(pull, "Audit", {"licences": PASS})
    report = report_on(start_bot(), pull)
    assert (report.status, [verdict.job.name for verdict in report.refused_by]) == ("clear", ["test"])


def test_a_stacked_pull_is_held_to_the_rules_and_filters_of_the_stacks_base(commits, repo, start_bot):
    repo.rulesets["main"], repo.files[CI] = ["buildkite/app"], "name: CI\non: {pull_request: {branches: [main]}}"
    upper = repo.open_pull(base=repo.open_pull(ago=2 * HOUR).branch, ago=HOUR)
    assert report_on(start_bot(), upper).no_ci_applies
    upper.stack_base = "main"
    report = report_on(start_bot(), upper)
    assert (report.status, report.awaited) == ("pending", ("buildkite/app", "CI"))


def test_an_excused_failure_of_a_required_check_still_stops_the_merge(repo, start_bot):
    trunk(repo, PASS, OWN, OWN)
    repo.protection["main"] = ["test"]
    report = report_on(start_bot(), pull_with(repo, OWN)[0])
    assert (report.status, report.verdicts[0].required) == ("clear", True)
    assert "GitHub refuses the merge" in said(report) and "merge normally" not in said(report)


@pytest.mark.parametrize(
    ("on_trunk", "on_pull", "required", "category"),
    [
        ("Build #11 failed in 3 min", "Build #12 failed in 2 min", False, "broken_trunk"),
        ("Deployment failed", "Deployment failed", True, "unclassified"),
        ("1 new issue", "2 new issues", False, "unclassified"),
        (None, "Deployment failed", False, "unclassified"),
    ],
)
def test_a_status_is_excused_only_if_optional_and_alike(
    commits, repo, start_bot, on_trunk, on_pull, required, category
):
    repo.protection["main"] = ["preview"] * required
    repo.status(commits[-1], "preview", "failure" if on_trunk else "success", on_trunk or "")
    pull, _ = pull_with(repo)
    repo.status(pull.head, "preview", "failure", on_pull)
    [verdict] = report_on(start_bot(), pull).verdicts
    assert (verdict.category, verdict.decisive.failure.headline) == (category, on_pull)


def test_a_status_that_the_trunk_has_since_fixed(commits, repo, start_bot):
    repo.status(commits[-2], "preview", "failure", "No")
    pull, _ = pull_with(repo)
    repo.status(pull.head, "preview", "failure", "No").time = pull.head.time
    repo.status(fix := repo.commit(ago=HOUR), "preview", "success")
    assert report_on(start_bot(), pull).verdicts[0].fixed_in == fix.sha


def test_an_excused_service_that_is_the_only_ci_tests_nothing(repo, start_bot):
    repo.status(repo.commit(ago=9 * HOUR), "circle", "failure", "Your tests failed")
    pull = repo.open_pull(ago=HOUR)
    repo.status(pull.head, "circle", "failure", "Your tests failed")
    assert report_on(start_bot(), pull).status == "pending"


def note(message, path="src/gears.py", title=None, level="failure"):
    return {"annotation_level": level, "path": path, "start_line": 3, "title": title, "message": message}


def test_annotations_are_a_checks_failures(commits, repo, start_bot):
    old, new = note("Unused name"), note("password=hunter2hunter2 is hard-coded")
    repo.check(commits[-1], "scan", "failure", title="Issues").annotations = [old]
    pull, _ = pull_with(repo)
    repo.check(pull.head, "scan", "failure", title="Issues").annotations = [old, new, note("Hint", level="notice")]
    [verdict] = report_on(start_bot(), pull).verdicts
    assert [(each.category, each.failure.headline) for each in verdict.findings] == [
        ("new", "src/gears.py:3: password=*** is hard-coded"),
        ("broken_trunk", "src/gears.py:3: Unused name"),
    ]


def test_a_secret_in_a_check_never_reaches_the_database(commits, repo, start_bot, tmp_path):
    pull, _ = pull_with(repo)
    repo.check(pull.head, "scan", "failure", title="DB_PASS=swordfish").annotations = [note("DB_PASS=swordfish")]
    [verdict] = report_on(start_bot(), pull).verdicts
    assert verdict.decisive.failure.message == "DB_PASS=***"
    assert {b"swordfish" in file.read_bytes() for file in tmp_path.glob("drci.db*") if file.is_file()} == {False}


def test_a_red_check_that_a_step_published(commits, repo, start_bot):
    pull, _ = pull_with(repo)
    repo.check(pull.head, "Test results", "failure", app="github-actions", title="2 failed, 310 passed")
    report = report_on(start_bot(), pull)
    assert (report.status, report.verdicts[0].decisive.failure.headline) == ("blocked", "2 failed, 310 passed")


@pytest.mark.parametrize(("test", "status"), [("test_turn", "clear"), ("test_turn_back", "blocked")])
def test_a_reporters_check_echoes_the_jobs_whose_tests_it_names(repo, start_bot, test, status):
    trunk(repo, PASS, OWN, OWN)
    pull, _ = pull_with(repo, OWN)
    repo.check(pull.head, "Results", "failure", app="github-actions").annotations = [note("KeyError", title=test)]
    assert report_on(start_bot(), pull).status == status


@pytest.mark.parametrize(("required", "status"), [(False, "clear"), (True, "blocked")])
def test_a_job_that_may_fail(commits, repo, start_bot, required, status):
    repo.protection["main"] = ["nightly"] * required
    pull, run = pull_with(repo, {"test": PASS, "nightly": OWN})
    run.may_fail = ["nightly"]
    report = report_on(start_bot(), pull)
    assert (report.status, len(report.verdicts)) == (status, 1)


@pytest.mark.parametrize(
    ("beside", "files", "category"),
    [(RUNNING, "a.py", "unstable"), (RUNNING, CI, "unclassified"), (PASS, "a.py", "unclassified")],
)
def test_history_tells_that_a_job_may_fail_where_its_run_cannot(repo, start_bot, beside, files, category):
    for age, outcome in ((14, OTHER), (12, PASS), (10, PASS)):
        repo.run(repo.commit(ago=age * HOUR), "CI", {"test": PASS, "nightly": outcome}).may_fail = ["nightly"]
    pull, _ = pull_with(repo, {"test": beside, "nightly": OWN}, files=[files])
    poll(bot := start_bot())
    assert categories(report_on(bot, pull)) == [category]


@pytest.mark.parametrize(
    ("event", "jobs", "conclusion", "status"),
    [
        ("dynamic", {"Agent": failed("Error: out of quota")}, None, "clear"),
        ("dynamic", {"Agent": RUNNING}, None, "clear"),
        ("pull_request_review", {}, "action_required", "clear"),
        ("pull_request_review", {"e2e": OWN}, None, "blocked"),
    ],
)
def test_runs_that_are_no_ci_of_the_commit(commits, repo, start_bot, event, jobs, conclusion, status):
    pull, _ = pull_with(repo)
    repo.run(pull, "Review", jobs, event=event, conclusion=conclusion)
    assert report_on(start_bot(), pull).status == status


@pytest.mark.parametrize("outcome", [PASS, failed("Error: out of quota")])
def test_a_review_bot_alone_is_not_ci(commits, repo, start_bot, outcome):
    repo.run(pull := repo.open_pull(ago=HOUR), "Review", {"Agent": outcome}, event="dynamic")
    assert report_on(start_bot(), pull).status == "pending"


@pytest.mark.parametrize(
    ("on_trunk", "file", "job", "status"),
    [
        ("failure", "a.py", "style", "clear"),
        ("startup_failure", "a.py", "style", "clear"),
        ("failure", "a.py", "test (ubuntu-latest)", "pending"),
        ("failure", ".github/workflows/release.yml", "test", "blocked"),
        ("success", "a.py", "test", "blocked"),
    ],
)
def test_a_workflow_that_cannot_start(commits, repo, start_bot, on_trunk, file, job, status):
    repo.run(commits[-1], "Release", conclusion=on_trunk)
    tested = replace(PASS, log=pytest_log({}, ["tests/test_gears.py::test_turn"]))  # the log counts, and not the name
    pull, _ = pull_with(repo, {job: tested if job == "style" else PASS}, files=[file])
    repo.run(pull, "Release", conclusion="failure", event="push")
    assert report_on(start_bot(), pull).status == status


@pytest.mark.parametrize(
    ("event", "name", "status"),
    [("pull_request", "test (3.11)", "clear"), ("push", "test", "clear"), ("pull_request", "e2e", "blocked")],
)
def test_the_cancelled_twin_of_a_run_that_passed(commits, repo, start_bot, event, name, status):
    pull, _ = pull_with(repo, {"test (3.11)": PASS})
    repo.run(pull, "CI", {name: CANCELLED}, event=event)
    assert report_on(start_bot(), pull).status == status


@pytest.mark.parametrize(
    ("file", "options", "status", "words"),
    [
        ("docs/guide.md", {}, "clear", "No CI Applies"),
        ("docs/guide.md", {"ago": HOUR / 600}, "pending", "No CI Has Run"),
        ("src/gears.py", {}, "pending", "yet to report: CI"),
    ],
)
def test_path_filters(commits, repo, start_bot, file, options, status, words):
    repo.files[CI] = "name: CI\non:\n  push:\n  pull_request:\n    paths-ignore: ['docs/**']\n"
    report = report_on(start_bot(), repo.open_pull(files=[file], **{"ago": HOUR} | options))
    assert report.status == status and words in said(report)


def test_a_workflow_file_that_cannot_be_read_may_apply(commits, repo, start_bot):
    repo.files |= {CI: "on: {pull_request: {paths: [src/**]}}", ".github/workflows/b.yml": "on: [pull_request"}
    assert report_on(start_bot(), repo.open_pull(ago=HOUR)).status == "pending"


def test_a_required_check_that_the_filters_rule_out_is_still_awaited(commits, repo, start_bot):
    repo.files[CI], repo.protection["main"] = "on: {pull_request: {paths: [src/**]}}", ["test"]
    report = report_on(start_bot(), repo.open_pull(ago=HOUR))
    assert report.status == "pending" and "none will start" in said(report)


def test_a_pull_that_github_cannot_compare_gets_its_comment(hub, commits, repo, start_bot, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    pull, _ = pull_with(repo, OWN)
    hub.fail(Fault.BAD_GATEWAY, times=100, path="/compare/")
    poll(start_bot())
    assert "1 New Failure" in pull.comments[0].body and "could not compare" in pull.comments[0].body
