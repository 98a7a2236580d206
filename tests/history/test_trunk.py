from dataclasses import replace
from types import SimpleNamespace

import pytest

from drci.history.trunk import columns, rows
from drci.model.failure import Kind
from drci.model.trunk import CellResult
from tests.triage.story import HOUR, SILENT, START, Story, X, Y, failure, job, run, sha


@pytest.fixture
def viewed(studied):
    def viewed(story, left_out=()):
        attempts = [job("test", Y, at=START + 40 * HOUR), job("test", at=START + 41 * HOUR, attempt=2)]
        story.reruns.append(run("e" * 40, attempts, event="pull_request"))  # so Y is a known flake
        trunk = studied(story, left_out)
        found = rows(story.last_store, trunk, trunk.places)
        return SimpleNamespace(rebase_onto=trunk.rebase_onto, breaks=trunk.breaks, rows=found, jobs=columns(found))

    return viewed


def span(found):
    return found.first_bad.sha, found.fixed_in and found.fixed_in.sha


@pytest.mark.parametrize(
    ("marks", "good"),
    [
        ("....", 3),
        ("..XX", 1),
        (".XX.", 3),
        ("...X", 2),
        ("...Y", 3),
        ("...!", 3),
        ("...r", 2),
        ("...c", 2),
        ("...?", 2),
        ("...-", 2),
        ("...S", 2),
        (".XX!", 0),
        (".YYY", 0),
    ],
)
def test_the_newest_good_commit(viewed, marks, good):
    best = viewed(Story(marks, S=SILENT)).rebase_onto
    assert (best.commit.sha, best.good) == (sha(good), True)


def test_a_commit_that_skipped_the_broken_job_is_not_good(viewed):
    assert viewed(Story({"test": "......", "nightly": ".-X-X-"})).rebase_onto.commit.sha == sha(0)


def test_without_a_good_commit_the_least_broken_is_offered(viewed):
    best = viewed(Story({"a": "XXXXX", "b": "...ZZ"}, Z=failure("z"))).rebase_onto
    assert (best.commit.sha, best.good, best.breaks) == (sha(2), False, 1)


def test_nothing_is_offered_while_nothing_has_finished(viewed):
    assert viewed(Story("rr")).rebase_onto is None


def test_a_flake_is_a_failure_only_while_it_breaks_the_trunk(viewed):
    results = [row.cells["ci.yml", "test"].result for row in viewed(Story(".Y.....YYYYYY")).rows]
    assert (results[0], results[-2]) == (CellResult.FAILED, CellResult.FLAKY)


def test_jobs_that_are_left_out_do_not_count(viewed):
    trunk = viewed(Story({"test": "...", "arm": ".XX"}), ["arm"])
    assert (list(trunk.jobs.values()), trunk.breaks, trunk.rebase_onto.commit.sha) == (["CI / test"], (), sha(2))


@pytest.mark.parametrize(
    ("marks", "result"), [("..Y", CellResult.FLAKY), ("..X", CellResult.FAILED), ("...", CellResult.FAILED)]
)
def test_a_gate_follows_the_jobs_that_it_waited_for(viewed, marks, result):
    story = Story({"test": marks, "gate": "..G"}, G=failure("gate", kind=Kind.GATE))
    [last] = story.runs[sha(2)]
    gate = replace(last.jobs[1], started_at=START + 3 * HOUR, completed_at=START + 3 * HOUR)
    story.runs[sha(2)] = (replace(last, jobs=(last.jobs[0], gate)),)
    trunk = viewed(story)
    assert trunk.rows[0].cells["ci.yml", "gate"].result is result


def test_breaks_that_last_come_first_each_with_its_first_bad_commit(viewed):
    trunk = viewed(Story({"a": "...XX..", "b": ".ZZZZZZ", "c": "......."}, Z=failure("z")))
    assert [span(each) for each in trunk.breaks] == [(sha(1), None), (sha(3), sha(5))]
    assert all(each.culprit for each in trunk.breaks)
    assert list(trunk.jobs.values()) == ["CI / b", "CI / a", "CI / c"]


def test_failures_that_begin_and_end_together_are_one_break(viewed):
    z = failure("z")
    [found] = viewed(Story({"a": ".XX.", "b": ".ZZ."}, Z=z)).breaks
    assert (set(found.failures), [job.name for job in found.jobs]) == ({X, z}, ["a", "b"])


@pytest.mark.parametrize(("marks", "last_good"), [(".cXX", sha(0)), ("--XX", None)])
def test_a_gap_before_a_break_leaves_its_start_in_doubt(viewed, marks, last_good):
    [found] = viewed(Story(marks)).breaks
    assert (found.first_bad.sha, found.culprit, found.last_good and found.last_good.sha) == (sha(2), None, last_good)


def test_a_failure_that_the_third_attempt_got_over_is_no_break(viewed):
    story = Story("..")
    attempts = [job("test", *found, at=START + n * HOUR, attempt=n) for n, found in enumerate(([X], [X], []), 1)]
    story.runs[sha(1)] = (run(sha(1), attempts),)
    trunk = viewed(story)
    assert (trunk.breaks, trunk.rows[0].good) == ((), True)


def test_a_green_run_whose_jobs_were_not_listed_counts_as_passed(viewed):
    story = Story("..")
    story.runs[sha(1)] = (replace(story.runs[sha(1)][0], jobs=None),)
    newest = viewed(story).rows[0]
    assert (newest.good, [cell.result for cell in newest.cells.values()]) == (True, [CellResult.PASSED])
