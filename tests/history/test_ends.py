"""What becomes of a break, and which commits may have begun it, where runs leave its test out.

Beside the story's own marks:   p  the log names the test as passed    s  as skipped    a  names only other tests
"""

from dataclasses import replace
from datetime import timedelta

import pytest

from drci.history.losses import by_day
from drci.history.outline import outline
from drci.history.trunk import rows, trunk_of
from drci.model.failure import Checkout, Counts, Reading
from drci.model.history import Need
from drci.model.trunk import Origin
from drci.store import records
from tests.history.logged import LoggedStory
from tests.triage.story import HOUR, START, Story, X, advice, job, pull, run, sha

DAY = timedelta(days=1)


def places(broken):
    return [int(suspect.commit.sha[:7], 16) for suspect in broken.suspects]


def ending(trunk):
    return [(broken.state, broken.ended_in and int(broken.ended_in.sha[:7], 16)) for broken in trunk.breaks]


@pytest.mark.parametrize(
    ("marks", "state", "place"),
    [
        ("pXXp", "fixed", 3),
        ("pXX.", "fixed", 3),  # a quiet tool
        ("pXXs", "silenced", 3),
        ("pXXaa", "broken", None),
        ("pXXaap", "fixed", 5),
        ("pXX" + "a" * 30 + "p", "fixed", 33),
        ("pXXc-s", "silenced", 5),
    ],
)
def test_only_a_run_of_its_test_fixes_a_break(studied, marks, state, place):
    assert ending(studied(LoggedStory(marks))) == [(state, place)]


@pytest.mark.parametrize(("title", "state"), [("Drop the test", "silenced"), ('Revert "Add the test"', "fixed")])
def test_a_test_that_goes_with_an_edit_to_its_file_was_deleted(studied, title, state):
    story = LoggedStory("pXXaa", titles={3: title})
    story.files[sha(3)] = (X.file,)
    assert ending(studied(story)) == [(state, 3)]


def test_after_a_run_without_the_test_an_unread_log_fixes_nothing(studied):
    [broken] = studied(LoggedStory("pXXa."), green_logs=False).breaks
    assert broken.lasts and Need(sha(4), "ci.yml", "test", green=True) in broken.unread


def test_a_fix_by_an_unread_log_is_only_assumed(studied):
    assert [broken.end_is_assumed for broken in studied(LoggedStory("pXX."), green_logs=False).breaks] == [True]


def test_an_expired_log_does_not_leave_a_break_open(studied):
    story = LoggedStory("pXX.")
    [last] = story.runs[sha(3)]
    story.runs[sha(3)] = (replace(last, jobs=(replace(last.jobs[0], reading=Reading(gap="gone", log_gone=True)),)),)
    [broken] = studied(story).breaks
    assert (broken.state, broken.unread) == ("fixed", ())


def test_a_test_that_has_long_not_run_is_gone(studied):
    assert ending(studied(LoggedStory("pXX" + "a" * 9, step=DAY))) == [("gone", None)]


@pytest.mark.parametrize(
    ("jobs", "state", "place"),
    [
        ({"test (3.9)": "pXX---", "test (3.10)": "---..."}, "fixed", 3),
        ({"test": "pXX---", "unit": "---ppp"}, "fixed", 3),
        ({"test": "pXX---", "spelling": "---..."}, "gone", None),
        ({"test (3.9)": "pXX---", "test (3.12)": "pppppp"}, "gone", None),
        ({"test (3.9)": "pXXX-X", "test (3.12)": "pppppp"}, "broken", None),
        ({"test (3.9)": "pXX---", "test (3.10)": "---XXX"}, "broken", None),
        ({"test (1)": "pXXaaa", "test (2)": "aaappp"}, "fixed", 3),
    ],
)
def test_jobs_are_renamed_and_dropped_and_tests_move(studied, jobs, state, place):
    assert ending(studied(LoggedStory(jobs, step=DAY))) == [(state, place)]


def test_one_jobs_pass_ends_nothing_while_another_still_fails(studied):
    assert ending(studied(LoggedStory({"a": "pXp", "b": "pXX"}))) == [("broken", None)]


def test_a_green_run_without_the_test_ends_no_excuse():
    assert LoggedStory("pXXaa").category(X) == "broken_trunk"


def test_a_pull_hears_that_the_broken_test_was_skipped():
    verdict = LoggedStory("pXXs").verdict(X, on=2)
    assert (verdict.fixed_in, verdict.decisive.silenced_in) == (None, sha(3))
    assert advice(verdict) == "The test was skipped or deleted on main in 0000003 (#103); rebase to get that."


def test_a_pull_that_takes_the_skip_away_is_not_excused():
    assert not LoggedStory("pXXs").category(X).excused


@pytest.mark.parametrize(("marks", "suspects"), [("ppaXX", [2, 3]), ("pssXX", [1, 2, 3]), ("pppXX", [3])])
def test_a_commit_on_which_the_test_did_not_run_is_a_suspect_and_is_not_good(studied, marks, suspects):
    trunk = studied(LoggedStory(marks))
    assert (places(trunk.breaks[0]), trunk.rebase_onto.commit.sha) == (suspects, sha(suspects[0] - 1))


def test_the_commit_that_adds_a_failing_test_is_the_culprit(studied):
    story = LoggedStory("aaaXX")
    story.files[sha(3)] = (X.file,)
    assert studied(story).breaks[0].culprit.commit.sha == sha(3)


def test_a_monorepos_filter_rules_commits_out():
    story = LoggedStory({"test": "pp---XX-", "lint": "........"})
    story.files |= {sha(5): ("api/x.py",)}
    store = story.store()
    assert places(trunk_of(store, outline(store, "main", START)).breaks[0]) == [2, 3, 4, 5]
    records.PATH_FILTERS.save(store, {"ci.yml": ("api/**",)}, "main")
    assert trunk_of(store, outline(store, "main", START)).breaks[0].culprit.commit.sha == sha(5)


@pytest.mark.parametrize(("marks", "unread"), [("p?ppXX", 1), ("ppp.XX", 3)])
def test_no_culprit_is_named_while_history_is_being_read(studied, marks, unread):
    [broken] = studied(LoggedStory(marks), green_logs=False).breaks
    assert (broken.origin, [need.sha for need in broken.unread]) == (Origin.BEING_READ, [sha(unread)])


@pytest.mark.parametrize("marks", ["pXppppXX", "pXpppXpppXXp", "pXXpXpXXXpXXpXXXXpXpXXXXXXXXpXXpXXXXX"])
def test_a_known_flake_that_strikes_again_and_again_is_no_break(studied, marks):
    trunk = studied(LoggedStory(marks))
    assert (trunk.breaks, trunk.flakes[0].failed_jobs) == ((), marks.count("X"))


@pytest.mark.parametrize(("streak", "origin"), [(3, Origin.KNOWN_FLAKE), (6, Origin.ONE_COMMIT)])
def test_a_known_flake_has_a_culprit_only_beyond_chance(studied, streak, origin):
    assert [broken.origin for broken in studied(LoggedStory("pXppppp" + "X" * streak)).breaks] == [origin]


def test_breaks_that_return_are_not_taken_for_a_very_flaky_test(studied):
    trunk = studied(LoggedStory(("pppp" + "X" * 10) * 4 + "p"))
    assert (len(trunk.breaks), trunk.flakes) == (4, ())


def test_a_nightly_break_on_one_commit_is_dated_by_its_runs(studied):
    story = LoggedStory("pp")
    for day, failures in enumerate([(), (X,), (X,), ()], 5):
        at = START + day * DAY
        story.runs[sha(1)] += (run(sha(1), [job("test", *failures, at=at)], at, "schedule"),)
    trunk = studied(story)
    [broken] = trunk.breaks
    assert (broken.since, broken.state, broken.suspects) == (START + 6 * DAY, "fixed", ())
    assert sum(day.red_hours for day in by_day(START, START + 20 * DAY, trunk.breaks, {}, {}, ())) == 48
    assert trunk.break_at(X.signature, 1) is broken and trunk.rebase_onto.good


@pytest.mark.parametrize("tests", ["ppppp--", "p---p--"])
def test_a_commit_that_only_the_linter_ran_on_is_not_good(studied, tests):
    best = studied(LoggedStory({"test": tests, "lint": "......."})).rebase_onto
    assert (best.commit.sha, best.good) == (sha(4), True)


def test_a_commit_whose_tools_counted_no_test_is_not_good(studied):
    story, at = LoggedStory("ppp"), START + 2 * HOUR
    story.runs[sha(2)] = (run(sha(2), [job("test", at=at, counts=Counts(skipped=9))], at),)
    trunk = studied(story)
    assert [row.good for row in rows(story.last_store, trunk, trunk.places)] == [False, True, True]


def test_a_pulls_own_bug_is_no_cost_of_a_flake(studied):
    story = Story({"a": ".X.....X......X.", "b": "." * 16, "c": "." * 16})
    for number, jobs in ((1, "a"), (2, "abc")):
        head = f"{number:040}"
        story.open_pulls.append(pull(number, head=head))
        story.runs[head] = (run(head, [job(name, X) for name in jobs], START + HOUR, "pull_request"),)
    assert [flake.pulls for flake in studied(story).flakes] == [(1,)]


def test_a_break_that_a_pull_is_excused_by_is_on_the_trunks_page(studied):
    story, head, at = Story("..X.."), "1" * 40, START + 2.5 * HOUR
    story.open_pulls.append(pull(1, head=head))
    story.runs[head] = (run(head, [job("test", X, at=at, checkout=Checkout(head, sha(2)))], at, "pull_request"),)
    assert story.verdict(X, on=2).fixed_in == sha(3)
    assert [(broken.fixed_in.sha, broken.pulls) for broken in studied(story).breaks] == [(sha(3), (1,))]
