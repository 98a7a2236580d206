from drci.history.subjects import by_commit, history_of
from drci.model.history import identity
from drci.model.subjects import Outcome, Subject
from drci.store import names
from tests.triage.story import OUTAGE, SILENT, Story, X, Y, failure, job, sha, subject_of

TEST, SHARD = ("ci.yml", "test"), ("ci.yml", "shard")
SIGNS = dict(zip(Outcome, "BF~sk?.", strict=True))


def signs(story, history, key):
    """Oldest first; a dash where the job did not run."""
    listed = by_commit(story.last_store, history, slice(None), [key])
    return "".join(SIGNS[each.jobs[key].outcome] if each.jobs else "-" for each in reversed(listed))


def test_a_test_has_its_errors_jobs_and_pulls(studied):
    other_error = failure("x", "bang")
    story = Story({"test": ".X..Y.ZZ!.", "shard": "......ZZ-."}, Z=other_error)
    story.add_merged(job("test", X), hour=3.5)
    trunk = studied(story)
    history = history_of(story.last_store, trunk, subject_of(X))
    assert [(each.failure.message, len(each.sightings)) for each in history.errors] == [("bang", 4), ("boom", 2)]
    assert (history.jobs, list(history.pulls)) == ((TEST, SHARD), [story.merged[0].number])
    assert [each.failures for each in history.breaks] == [(other_error,)]
    assert [each.failure for each in history.flakes] == [X]
    assert (signs(story, history, TEST), signs(story, history, SHARD)) == ("?~??BBs?", "????BB-?")


def test_commits_far_from_any_failure_are_only_counted(studied):
    story = Story("..X" + "." * 20)
    trunk = studied(story)
    listed = by_commit(story.last_store, history_of(story.last_store, trunk, subject_of(X)), slice(4, None), [TEST])
    assert [(each.commit.sha, each.skipped) for each in listed] == [
        (sha(18), 0),
        (sha(3), 14),
        (sha(2), 0),
        (sha(1), 0),
    ]


def test_a_job_has_every_commit_and_only_its_own_breaks(studied):
    story = Story({"test": ".X.!c-.", "shard": "....YY.", "lint": "......."})
    trunk = studied(story)
    test, shard, lint = (
        history_of(story.last_store, trunk, Subject(job=("ci.yml", name))) for name in ("test", "shard", "lint")
    )
    assert (signs(story, test, TEST), {each.failure for each in test.errors}) == (".~.~s-.", {X, OUTAGE})
    assert (test.breaks, [each.failures for each in shard.breaks], lint.errors) == ((), [(Y,)], ())


def test_an_error_outside_any_test_has_a_history_and_an_unknown_name_has_none(studied):
    story = Story(".!.")
    trunk = studied(story)
    assert len(history_of(story.last_store, trunk, subject_of(OUTAGE)).sightings) == 1
    assert identity(SILENT) is None
    for subject in (Subject(test="tests/test_no.py::test_no"), Subject(job=("ci.yml", "none"))):
        assert history_of(story.last_store, trunk, subject) is None


def test_a_test_that_never_failed_is_found_on_a_roster(studied):
    story, solid = Story(".X."), "tests/test_solid.py::test_Solid"
    story.add_merged(job("test", tests=frozenset({solid, X.test})), hour=1)
    trunk = studied(story)
    assert names.tests(story.last_store) == [X.test, solid]
    assert names.matching([X.test, solid], "SOLID tests/") == [solid]
    assert names.jobs(story.last_store) == {TEST: "CI / test"}
    history = history_of(story.last_store, trunk, Subject(test=solid))
    assert (history.errors, signs(story, history, TEST)) == ((), "???")
