from dataclasses import replace
from unittest.mock import ANY

from drci.model.ci import Commit
from drci.model.failure import Reading
from drci.model.records import Head, Publication
from drci.store import RepoStore, reruns
from tests.store.builders import BIG, DAY, MINUTE, NOW, REPO, job, pull, run


def test_pulls_are_found_by_number_head_and_merge_time(store):
    odd = pull(1, title="'; DROP TABLE pulls; -- \0 é")
    store.save_pulls([odd, pull(2), merged := pull(3, open=False, merged_at=NOW)])
    assert (store.pull(1), store.pull(4)) == (odd, None)
    assert (store.open_pulls("head2"), store.open_pulls("head3")) == ([pull(2)], [])
    assert (store.merged_pulls(NOW), store.merged_pulls(NOW + MINUTE)) == ([merged], [])


def test_a_lagging_list_does_not_turn_a_pull_back(store):
    store.save_pulls([pull()])
    store.save_pulls([pull(head_sha="old", updated_at=NOW - MINUTE)])
    assert store.pull(1) == pull()


def test_our_records_outlive_a_pulls_update(store):
    store.save_pulls([pull()])
    store.save_head(1, head := Head("head1", "main", "main", checked_at=NOW))
    store.save_publication(1, Publication("print"))
    store.save_pulls([pull(title="Renamed", updated_at=NOW + MINUTE)])
    assert (store.head(1), store.publication(1), store.publication(2)) == (head, Publication("print"), Publication())


def test_repositories_do_not_see_each_other(store, database):
    other = RepoStore(database, replace(REPO, id=7, name="octo/other"))
    other.register()
    store.save_pulls([pull()])
    store.save_commits([commit := Commit("abc", None, NOW)])
    store.save_tip("main", "abc")
    assert (store.commits(), store.tip("main")) == ({"abc": commit}, "abc")
    assert (other.open_pulls(), other.commits(), other.tip("main")) == ([], {}, None)
    assert {each.repo for each in RepoStore.all(database)} == {REPO, other.repo}


def test_a_commit_with_no_runs_differs_from_one_never_listed(store):
    store.save_runs([run()], ["abc", "bare"], NOW)
    assert store.runs(["abc", "bare", "unknown"]) == {"abc": (run(),), "bare": ()}


def test_a_new_attempt_outdates_the_jobs_and_is_not_turned_back(store):
    store.save_runs([run()], ["abc"], NOW)
    store.save_jobs(run(), [job(1), job(2)])
    store.save_jobs(run(), [job(2)])
    assert store.runs(["abc"])["abc"] == (run(jobs=(job(2),)),)
    store.save_runs([run(attempt=2)], [], NOW)
    store.save_runs([run()], [], NOW)
    assert store.runs(["abc"])["abc"] == (run(attempt=2),)


def test_a_reading_is_kept_without_its_tests(store):
    store.save_runs([run()], ["abc"], NOW)
    store.save_jobs(run(), [job()])
    store.save_reading(job(), Reading(gap="cut", parser="v1", tests=frozenset({"test_a"})))
    assert store.runs(["abc"])["abc"][0].jobs[0].reading == Reading(gap="cut", parser="v1", listed=ANY)


def test_only_news_of_the_history_moves_the_revision(store):
    store.save_commits([Commit("abc", None, NOW)])
    before = store.revision()
    store.save_pulls([pull()])
    store.save_runs([run(2, head_sha="head1", event="issue_comment")], ["head1"], NOW)
    assert store.revision() == before
    store.save_runs([run()], ["abc"], NOW)
    moved = store.revision()
    store.save_runs([run()], ["abc"], NOW + MINUTE)
    assert store.revision() == moved > before


def test_reruns_are_counted_by_time_and_pull(store):
    reruns.record(store, 1, [BIG, BIG + 1], NOW - DAY)
    reruns.record(store, 2, [BIG + 2], NOW)
    reruns.forget(store, [BIG + 1])
    assert (reruns.asked(store, 1, NOW - 2 * DAY), reruns.asked(store, 1, NOW - MINUTE)) == ({BIG}, set())
    assert [reruns.count(store, NOW - 2 * DAY, number) for number in (None, 1)] == [2, 1]
