from dataclasses import replace

from drci.model.failure import Checkout, Kind
from drci.model.history import Need
from drci.triage import assess
from tests.triage.story import HEAD, Story, X, Y, advice, categories, failure, job, run, sha


def test_a_lasting_break_says_where_it_began():
    verdict = Story("..XXX").verdict(X)
    assert (verdict.category, verdict.fixed_in) == ("broken_trunk", None)
    assert advice(verdict) == "Still broken on main since 0000002 (#102); rebasing will not help."


def test_a_fixed_break_says_where_it_ended():
    verdict = Story("..XXX..").verdict(X, on=3)
    assert (verdict.category, verdict.fixed_in) == ("broken_trunk", sha(5))
    assert advice(verdict) == "Fixed on main in 0000005 (#105); rebase to get the fix."


def test_a_job_is_not_fixed_while_one_of_its_breaks_lasts():
    story = Story({"test": "XXXXXX", "other": ".YYY.."})
    assert story.verdict(Y, X, on=2).fixed_in is None


def test_a_break_that_came_back_is_not_fixed():
    assert Story(".XX..XX").verdict(X, on=2).fixed_in is None


def test_a_test_that_now_fails_with_another_error_is_not_fixed():
    other = failure("x", "KeyError")
    assert Story(".XXOO", O=other).verdict(X, on=2).fixed_in is None
    assert Story(".XXO.", O=other).verdict(X, on=2).fixed_in == sha(4)


def test_the_newest_commit_alone_can_show_a_break():
    assert Story("....X").category(X) == "broken_trunk"


def test_a_streak_that_ended_before_the_tested_commit_excuses_nothing():
    verdict = Story(".XXX..").verdict(X)
    assert (verdict.category, verdict.decisive.basis) == ("new", "came_back")


def test_a_change_that_was_reverted_at_once_does_not_come_back_as_a_flake():
    assert Story("..X...", titles={3: 'Revert "Change 2"'}).category(X) == "new"


def test_a_break_that_ended_at_an_unknown_commit_does_not_excuse_a_change_to_the_tested_code():
    ended, open_ended = Story(".X-X---."), Story(".X-X----")
    assert ended.category(X, on=5, files=("pkg/x.py",)) == "new"
    assert ended.category(X, on=5, files=("pkg/other.py",)) == "broken_trunk"
    assert ended.category(X, on=3, files=("pkg/x.py",)) == "broken_trunk"
    assert open_ended.category(X, on=5, files=("pkg/x.py",)) == "broken_trunk"


def test_a_revert_since_the_last_run_of_a_daily_job_ends_its_streak():
    assert Story("X-X----").category(X) == "broken_trunk"
    assert Story("X-X----", titles={4: 'Revert "Change 0"'}).category(X) == "unclassified"  # no run has passed


def test_a_build_error_that_another_has_replaced_on_trunk_excuses_nothing():
    old, new = (failure(name, kind=Kind.BUILD) for name in ("old", "new"))
    assert Story(".AABB", A=old, B=new).category(old) == "new"
    assert Story(".AA!!", A=old).category(old) == "broken_trunk"


def test_a_test_that_moved_to_another_shard_is_still_broken():
    report = Story({"test (1)": ".XXX", "test (2)": "...."}).report(job("test (1)"), job("test (2)", X))
    assert categories(report) == {"test (2)": "broken_trunk"}


def test_a_job_that_was_renamed_while_it_was_broken_is_no_witness():
    assert Story({"old name": ".XX---", "test": "---..."}).category(X) == "new"


def test_a_job_that_trunk_does_not_run_shares_the_break_of_one_that_it_does():
    assert categories(Story(".XXX").report(job("extra", X))) == {"extra": "broken_trunk"}


def test_a_break_of_one_platform_does_not_excuse_the_others():
    report = Story({"windows": ".XXX", "linux": "...."}).report(job("windows", X), job("linux", X))
    assert categories(report) == {"windows": "broken_trunk", "linux": "new"}


def test_a_dependency_release_after_the_tested_commit_ran():
    verdict = Story("....XX").verdict(X, on=3, hour=3.8)
    assert (verdict.category, verdict.decisive.basis) == ("broken_trunk", "outside_change")


def test_a_release_breaks_an_old_bare_head_too():
    assert Story("....XXX.").category(X, on=1, bare=True, hour=5.5) == "broken_trunk"


def test_a_break_that_began_well_after_the_job_ran_excuses_nothing():
    assert Story("......XX").category(X, on=3) == "new"


def test_a_release_that_only_merged_prs_met():
    story = Story({"a": "....", "b": "...."})
    seen = {"checkout": Checkout(HEAD, sha(2))}
    story.add_merged(job("a", X, **seen), job("b", X, **seen), hour=2.4)
    assert set(categories(story.report(job("a", X), job("b", X), on=2)).values()) == {"broken_trunk"}


def test_it_names_the_packages_that_changed_when_trunk_began_to_fail():
    story = Story("...")
    green, red = (("numpy", "2.2"), ("six", "1")), (("numpy", "2.3"), ("six", "1"))
    for place, each in enumerate([job("test", packages=green), *(job("test", X, packages=red) for _ in "12")]):
        at = story.commits[place].time
        story.runs[sha(place)] = (run(sha(place), [replace(each, started_at=at)], at),)
    [verdict] = story.report(job("test", X, packages=red)).verdicts
    assert verdict.decisive.package_changes == (("numpy", "2.2", "2.3"),)


def test_a_build_that_stopped_is_cut_short_and_leaves_the_change_untested():
    build = failure("import", kind=Kind.BUILD)
    report = Story("..B", B=build).report(job("test", build))
    assert (report.status, report.verdicts[0].cut_short, report.untested) == ("pending", True, ("CI / test",))


def test_it_bisects_for_the_fix():
    story = Story(".XX" + "?" * 9 + ".")
    assert Need(sha(7), "ci.yml", "test") in assess(story.evidence(job("test", X), on=2)).needs
