import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest

from tests.fake import PASS, RUNNING, Fault
from tests.scenes import OTHER, OWN, poll, pull_with, trunk


@pytest.fixture
def pull(repo):
    trunk(repo, PASS, OTHER, PASS, PASS)
    return pull_with(repo, OTHER)[0]


def test_the_comment_is_edited_for_a_push(repo, pull, start_bot):
    poll(start_bot())
    pull.push(files=["gears.py"])
    repo.run(pull, "CI", {"test": OWN})
    poll(start_bot())
    [comment] = pull.comments
    assert pull.head.sha[:7] in comment.body
    assert "1 New Failure" in comment.body


def test_it_is_not_edited_when_only_a_count_moves(hub, repo, pull, start_bot):
    poll(start_bot())
    for outcome in (PASS, OTHER, PASS):
        repo.run(repo.commit(), "CI", {"test": outcome})
    poll(start_bot())
    assert hub.stats.writes == 1


def test_a_strangers_copy_is_left_alone_and_a_deleted_comment_comes_back(hub, repo, pull, start_bot):
    poll(start_bot())
    ours = pull.comments[0]
    pull.comment("stranger", ours.body)
    ours.delete()
    poll(start_bot())
    assert [comment.author for comment in pull.comments] == ["stranger", hub.login]


def test_a_new_database_adopts_the_comment_untouched(hub, pull, start_bot, monkeypatch, tmp_path):
    poll(start_bot())
    monkeypatch.setenv("DRCI_DATABASE_URL", f"sqlite:///{tmp_path}/other.db")
    poll(start_bot())
    assert hub.stats.writes == 1


def test_a_second_comment_of_ours_is_removed(hub, pull, start_bot):
    poll(start_bot())
    first = pull.comments[0]
    pull.comment(hub.login, first.body)
    poll(start_bot())
    assert pull.comments == [first]


@pytest.mark.parametrize("fault", [Fault.LOST, Fault.LATE_GATEWAY, Fault.BAD_GATEWAY, Fault.CUT])
def test_a_spoilt_reply_never_posts_twice(hub, pull, start_bot, fault):
    hub.fail(fault, method="POST", path="comments")
    assert poll(start_bot()).errors == {}
    assert (len(pull.comments), hub.stats.writes) == (1, 1)


def test_rivals_post_once(hub, pull, start_bot):
    with ThreadPoolExecutor() as pool:
        list(pool.map(poll, [start_bot() for _ in range(3)]))
    assert hub.stats.writes == 1


def test_a_workflows_token_finds_its_own_comment(hub, repo, pull, start_bot, monkeypatch):
    for _ in range(2):
        monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
        pull.push()
        poll(start_bot())
    assert [comment.author for comment in pull.comments] == ["github-actions[bot]"]


def test_labelled_issues_count_and_others_do_not(repo, start_bot):
    trunk(repo, PASS, job="b")
    pull, _ = pull_with(repo, {"a": OWN, "b": OWN})
    repo.issue("UNSTABLE CI / a", labels=["unstable"])
    repo.issue("UNSTABLE CI / b")
    repo.issue("The runners are down", labels=["ci: sev"])
    poll(start_bot())
    assert "1 New Failure, 1 Unrelated Failure" in pull.comments[0].body
    assert "The runners are down" in pull.comments[0].body


class TestCheckRun:
    @pytest.fixture(autouse=True)
    def _as_a_workflow(self, hub, monkeypatch):
        monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())

    def test_it_is_neutral_and_holds_json(self, repo, pull, configure, start_bot):
        configure("check_run: {enabled: true, name: Dr.CI}")
        poll(start_bot())
        poll(start_bot())
        [check] = repo.checks_at[pull.head.sha]
        assert (check.name, check.conclusion) == ("Dr.CI", "neutral")
        assert [job["name"] for job in json.loads(check.summary)["FLAKY"]] == ["CI / test"]

    def test_it_can_follow_the_status_and_is_never_triaged(self, repo, configure, start_bot):
        configure("check_run: {enabled: true, conclusive: true}")
        pull, run = pull_with(repo, RUNNING)
        seen = []
        for change in (lambda: None, lambda: run.finish(OWN), lambda: run.rerun({"test": PASS})):
            change()
            poll(start_bot())
            seen.append(repo.checks_at[pull.head.sha][-1].conclusion)
        assert seen == [None, "failure", "success"]

    def test_a_credential_that_may_not_still_comments(self, hub, pull, configure, start_bot, monkeypatch):
        configure("check_run: {enabled: true}")
        monkeypatch.setenv("GITHUB_TOKEN", hub.token)
        assert poll(start_bot()).errors == {}
        assert len(pull.comments) == 1


def test_a_refused_text_gives_way_to_a_short_one_until_it_is_taken(hub, repo, start_bot, configure, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
    configure("check_run: {enabled: true, conclusive: true}")
    trunk(repo, PASS)
    pull, run = pull_with(repo, PASS)
    poll(start_bot())
    hub.refused_words.add("teeth")
    run.rerun({"test": OWN})
    assert poll(start_bot()).errors == {}
    [comment], [check] = pull.comments, repo.checks_at[pull.head.sha]
    assert "## ❌" in comment.body and "could not be posted" in comment.body
    assert check.conclusion == "failure"
    writes = hub.stats.writes
    poll(start_bot())
    assert hub.stats.writes == writes
    hub.refused_words.clear()
    poll(start_bot())
    assert "teeth" in comment.body


def test_a_template_that_fails_on_one_report_leaves_no_old_comment(repo, pull, start_bot, configure, tmp_path):
    (tmp_path / "mine.j2").write_text("{{ headline }} {{ 1 // (report.pull.title != 'Odd') }}")
    configure("comment: {template: mine.j2}")
    poll(start_bot())
    pull.title = "Odd"
    pull.push()
    poll(start_bot())
    assert f"As of commit {pull.head.sha[:7]}" in pull.comments[0].body


def test_when_failures_comments_on_a_failure_and_then_keeps_it_current(repo, start_bot, monkeypatch):
    monkeypatch.setenv("DRCI_COMMENT__WHEN", "failures")
    trunk(repo, PASS)
    (green, _), (pull, run) = pull_with(repo, PASS), pull_with(repo, RUNNING)
    poll(start_bot())
    assert pull.comments == []
    run.finish(OWN)
    poll(start_bot())
    assert "## ❌" in pull.comments[0].body
    pull.push()
    repo.run(pull, "CI", {"test": PASS})
    poll(start_bot())
    assert (["No Failures" in each.body for each in pull.comments], green.comments) == ([True], [])


def test_drafts_and_named_authors_can_be_left_out(hub, repo, start_bot, configure):
    configure("comment: {drafts: false, skip_authors: [Dependabot]}")
    draft, _ = pull_with(repo, OWN, draft=True)
    bots = [pull_with(repo, OWN, author="dependabot[bot]")[0] for _ in range(11)]
    for _ in range(2):  # the second tells each of the others that fail alike
        poll(start_bot())
    assert (poll(start_bot()).refreshed, hub.stats.writes) == (0, 0)
    draft.draft = False
    draft.touch()
    poll(start_bot())
    assert (len(draft.comments), bots[0].comments) == (1, [])


PATCH = "@@ -38,4 +38,6 @@ def test_turn():\n a\n b\n-c\n+d\n e\n+f\n+g"


def test_a_changed_line_is_linked_and_annotated_once(hub, repo, start_bot, configure, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
    configure("check_run: {enabled: true}")
    trunk(repo, *[PASS] * 6)
    repo.patches["tests/test_gears.py"] = PATCH  # the fake's tracebacks end at line 42
    pull, run = pull_with(repo, {"test": OWN, "docs": RUNNING}, files=["tests/test_gears.py"])
    poll(start_bot())
    run.finish({"docs": PASS})
    poll(start_bot())
    [check] = repo.checks_at[pull.head.sha]
    assert [(note["path"], note["start_line"]) for note in check.annotations] == [("tests/test_gears.py", 42)]
    assert "Pending" not in check.title and check.text.startswith("**Next:** Fix")
    assert f"/pull/{pull.number}/files#diff-{sha256(b'tests/test_gears.py').hexdigest()}R42)" in pull.comments[0].body
    run.rerun({"test": PASS})
    poll(start_bot())
    assert repo.checks_at[pull.head.sha][-1].annotations == []


def test_a_merge_conflict_is_the_next_step(hub, repo, start_bot):
    trunk(repo, PASS)
    pull, _ = pull_with(repo, PASS)
    hub.merge_states[pull] = "dirty"
    poll(start_bot())
    assert "## ⚠️ Merge Conflict\n\n**Next:** Resolve the merge conflict with `main`." in pull.comments[0].body
    for state, is_shown in (("unknown", True), ("clean", False)):
        hub.merge_states[pull] = state
        poll(start_bot())
        assert ("Merge Conflict" in pull.comments[0].body) == is_shown


@pytest.mark.parametrize(("login", "may_edit"), [("maintainer", True), ("outsider", False)])
def test_an_earlier_accounts_comment_is_adopted(hub, repo, start_bot, lose_database, monkeypatch, login, may_edit):
    trunk(repo, PASS)
    pull, run = pull_with(repo, RUNNING)
    monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
    poll(start_bot())
    run.finish(OWN)
    monkeypatch.setenv("GITHUB_TOKEN", hub.user_token(login))
    monkeypatch.setenv("DRCI_GITHUB__EARLIER_LOGINS", '["GitHub-Actions[bot]"]')
    hub.fail(Fault.LOST, method="PATCH" if may_edit else "POST")
    for _ in range(3):
        lose_database()
        poll(start_bot())
    assert [comment.author for comment in pull.comments] == ["github-actions[bot]", *[login] * (not may_edit)]
    assert "1 New Failure" in pull.comments[-1].body
