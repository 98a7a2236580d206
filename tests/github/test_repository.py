import io
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest

from drci.github import Forbidden, NotFound, Rejected, Token
from drci.model.ci import CheckOutput, Source
from tests.fake import LOST, PASS, RUNNING, failed

HOUR = timedelta(hours=1)


def test_pull_open_then_merged(api, repo):
    made = repo.open_pull("Fix gears", author="outsider", fork=True, draft=True, body="Why")
    made.label("bug")
    pull = api.pull(made.number)
    assert (pull.title, pull.author, pull.body, pull.labels) == ("Fix gears", "outsider", "Why", ("bug",))
    assert (pull.head_sha, pull.base_ref, pull.merge_commit) == (made.head.sha, "main", None)
    assert pull.open and pull.fork and pull.draft
    merge = made.merge()
    [closed] = api.pulls("closed")
    assert (closed.open, closed.merge_commit, closed.merged_at) == (False, merge.sha, merge.time)


def test_unknown_things_are_named(api):
    with pytest.raises(NotFound, match="octo/widgets has no pull request #9"):
        api.pull(9)
    with pytest.raises(NotFound, match="no branch 'nope'"):
        next(api.commits("nope"))
    with pytest.raises(NotFound, match=r"no workflow 'b\.yml'"):
        api.workflow_state("b.yml")


def test_pulls_are_paged_lazily_newest_first(api, repo, hub):
    for age in range(230):
        repo.open_pull(ago=age * HOUR)
    before, pulls = hub.stats.requests, api.pulls("open")
    assert next(pulls).number == 1
    assert hub.stats.requests == before + 1
    assert [pull.number for pull in pulls] == list(range(2, 231))


def test_list_that_shifts_shows_nothing_twice(api, repo):
    for age in range(1, 120):
        repo.open_pull(ago=age * HOUR)
    pulls = api.pulls("open")
    next(pulls)
    repo.open_pull()
    assert [pull.number for pull in pulls] == list(range(2, 120))


def test_pull_from_tells_forks_apart(api, repo):
    own, forked = repo.open_pull(branch="fix/a#b"), repo.open_pull(branch="fix/a#b", author="outsider", fork=True)
    assert api.pull_from("fix/a#b").number == own.number
    assert api.pull_from("fix/a#b", "outsider").number == forked.number
    assert api.pull_from("other") is None


@pytest.mark.parametrize(("files", "requests"), [(299, 1), (350, 5)])
def test_changes(api, repo, files, requests):
    start = repo.commit("Branch off\n\nWith a body", branch="release/1#2")
    made = repo.open_pull(base="release/1#2", files=[f"f{n}.py" for n in range(files)])
    commits = made.head.sha, made.push().sha
    repo.commit(branch="release/1#2")
    pull, before = api.pull(made.number), api.counted
    changes = api.changes(pull.base_ref, pull)
    assert (changes.merge_base.sha, changes.merge_base.title, changes.commits) == (start.sha, "Branch off", commits)
    assert (len(changes.files), api.counted - before) == (files, requests)


def test_commits(api, repo):
    old, new = repo.commit(ago=HOUR), repo.commit(author="contributor")
    first, second, root = api.commits("main")
    assert (first.sha, first.parent, first.author) == (new.sha, old.sha, "contributor")
    assert (second.time, root.parent) == (old.time, None)


def test_jobs_of_every_attempt(api, repo):
    made = repo.run(repo.commit(ago=HOUR), "Unit tests", {"a": PASS, "b": LOST})
    made.rerun({"b": RUNNING})
    [run] = api.runs_at(repo.tip.sha)
    assert run == api.run(made.id)
    assert (run.workflow, run.attempt, run.conclusion) == (".github/workflows/unit-tests.yml", 2, None)
    jobs = api.jobs(run)
    assert [(job.full_name, job.attempt, job.conclusion) for job in jobs] == [
        ("Unit tests / a", 1, "success"),
        ("Unit tests / b", 1, "failure"),
        ("Unit tests / a", 2, "success"),
        ("Unit tests / b", 2, None),
    ]
    assert "lost communication" in api.annotations(jobs[1])[0].message


def test_run_keeps_its_workflows_name_under_run_name(api, repo):
    repo.run(repo.tip, repo.workflow("Deploy", run_name="Ship it"), {"a": PASS})
    [run] = api.runs_at(repo.tip.sha)
    assert (run.name, run.title) == ("Deploy", "Ship it")


def test_recent_runs_mark_a_forks_branch_of_the_same_name(api, repo):
    repo.run(repo.commit(ago=HOUR))
    repo.run(repo.open_pull(branch="main", fork=True), conclusion="action_required")
    repo.run(repo.open_pull())
    on_main = api.recent_runs(branch="main")
    assert [(run.from_fork, run.event) for run in on_main] == [(True, "pull_request"), (False, "push")]
    assert len(api.recent_runs()) == 3


def test_checks_and_statuses(api, repo):
    commit = repo.commit()
    listed = repo.run(commit, "CI", {"a": PASS, "b": failed(""), "c": RUNNING})
    repo.run(commit, "Unlisted", {"a": failed("")})
    repo.check(commit, "style", "failure")
    repo.check(commit, "style", "success", title="Tidy")
    repo.check(commit, "style", None, app="other")
    checks = api.checks(commit.sha, [run := api.run(listed.id), replace(run, id=8, suite_id=7)])
    assert dict(checks.progress) == {listed.suite_id: 2, 7: 0}
    assert checks.jobs == ((run.id, tuple(api.jobs(run))),)
    assert [(job.workflow, job.conclusion, job.summary, job.source) for job in checks.others] == [
        ("linter", "success", "Tidy", Source.CHECK),
        ("other", None, "", Source.CHECK),
    ]
    assert api.statuses(commit.sha) == []
    repo.status(commit, "deploy", "error", "No host")
    repo.status(commit, "cover", "pending")
    assert [(job.conclusion, job.summary) for job in api.statuses(commit.sha)] == [("failure", "No host"), (None, "")]


def test_comments(api, repo, hub):
    pull, issue = repo.open_pull(), repo.issue("Question")
    pull.comment(None, "Old", ago=2 * HOUR)
    issue.comment("contributor", "Elsewhere")
    mine = api.create_comment(pull.number, "One")
    api.edit_comment(mine.id, "Two")
    assert [(c.author, c.body) for c in api.comments(pull.number)] == [("", "Old"), (api.login(), "Two")]
    assert [(c.number, c.on_pull) for c in api.comments_since(hub.now(HOUR))] == [(2, False), (1, True)]
    assert [api.react(mine.id, "eyes"), api.react(mine.id, "eyes")] == [True, False]
    with pytest.raises(Rejected, match="too long"):
        api.edit_comment(mine.id, "x" * 70_000)
    api.delete_comment(mine.id)
    with pytest.raises(NotFound):
        api.edit_comment(mine.id, "Three")


def test_labelled_issues_and_writers(api, repo):
    pull, issue = repo.open_pull(), repo.issue("Flaky", labels=["ci: unstable"])
    repo.issue("Mended", labels=["ci: unstable"]).close()
    pull.label("ci: unstable")
    assert [found.number for found in api.issues("ci: unstable")] == [issue.number]
    assert [api.can_write("maintainer"), api.can_write("dependabot[bot]")] == [True, False]


def test_rerun_and_cancel(api, repo):
    run = repo.run(repo.commit(), "CI", {"a": failed(""), "b": failed("")})
    api.rerun_job(run.job("a").id)
    with pytest.raises(Forbidden, match="already running"):
        api.rerun_failed(run.id)
    api.cancel_run(run.id)
    api.cancel_run(run.id)
    repo.on_rerun = lambda run, jobs: run.finish(PASS)
    api.rerun_failed(run.id)
    assert (run.attempt, run.conclusion) == (3, "success")


@pytest.mark.parametrize("hub", [{}, {"enterprise": True}], indirect=True)
def test_dispatch(api, repo, hub):
    repo.workflow("Bench", inputs=["key"], run_name="Bench {key}")
    run_id = api.dispatch(".github/workflows/bench.yml", "main", {"key": "k1"})
    [run] = api.workflow_runs("bench.yml", event="workflow_dispatch", since=hub.now(HOUR))
    assert (run.title, run_id) == ("Bench k1", None if hub.enterprise else run.id)
    assert api.workflow_state("bench.yml") == "active"
    with pytest.raises(Rejected, match="Unexpected inputs"):
        api.dispatch("bench.yml", "main", {"typo": ""})
    assert hub.stats.dispatches == 1


def test_artifacts_are_capped_and_checked(api, repo):
    run = repo.run(repo.tip)
    stored = run.attach("results", {"a.json": "{}"})
    [artifact] = api.artifacts(run.id)
    assert zipfile.ZipFile(io.BytesIO(api.download(artifact, artifact.size))).read("a.json") == b"{}"
    with pytest.raises(Rejected, match="over the limit"):
        api.download(artifact, artifact.size - 1)
    stored.content = b"swapped"
    with pytest.raises(Rejected, match="digest"):
        api.download(artifact, 1000)
    stored.expired = True
    with pytest.raises(NotFound, match="is gone"):
        api.download(artifact, 1000)


def test_own_check_run(connect, api, repo, hub):
    with pytest.raises(Forbidden, match="GitHub App"):
        api.create_check(repo.tip.sha, "drci", None, CheckOutput("Working", ""))
    api = connect(Token(hub.workflow_token())).repository(repo.name)
    check_id = api.create_check(repo.tip.sha, "drci", None, CheckOutput("Working", ""))
    api.update_check(check_id, "failure", CheckOutput("1 new failure", "é" * 70_000))
    [check] = repo.checks_at[repo.tip.sha]
    assert (check.conclusion, check.title, set(check.summary)) == ("failure", "1 new failure", {"é"})


def test_a_bots_runs_do_not_crowd_out_those_that_tested_the_commit(api, hub, repo):
    tested = [repo.run(repo.tip, "CI", event=event, conclusion="failure").id for event in ("push", "schedule")]
    for _ in range(1100):
        repo.run(repo.tip, "drci", event="workflow_run", conclusion="success", ago=timedelta())
    assert sorted(run.id for run in api.runs_at(repo.tip.sha)) == tested
    assert sorted(run.id for run in api.recent_runs(branch="main")) == tested
    assert hub.stats.counted <= 11
