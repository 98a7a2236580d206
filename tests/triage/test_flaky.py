from dataclasses import replace

import pytest

from drci.model.failure import Checkout, Kind
from tests.triage.story import HEAD, OUTAGE, Story, X, categories, failure, job, pull, run, sha

QUIET = "." * 30
TWINS = [f"test (3.{number})" for number in range(6)]


def matrix(first):
    return Story(dict.fromkeys(TWINS, "." * len(first)) | {TWINS[0]: first})


def test_a_failure_that_comes_and_goes_on_trunk():
    report = Story("..X...X...").report(job("test", X))
    assert (report.verdicts[0].category, report.status) == ("flaky", "clear")


def test_a_flake_that_also_hit_the_tested_commit_is_no_break():
    assert Story("..X...X...X...X...X.").category(X, on=-2) == "flaky"


def test_a_flaky_test_that_now_always_fails_on_trunk_is_a_break():
    assert Story("..X.......X........X.......X....XXXXXXXX").category(X) == "broken_trunk"


def test_a_flake_seen_on_the_last_commit_of_a_merged_pr():
    story = Story("......")
    story.add_merged(job("test", X, checkout=Checkout(HEAD, sha(1))), hour=1.5)
    assert story.category(X) == "flaky"


def test_one_merged_pr_is_too_little_where_trunk_did_not_run_the_job():
    story = Story(".--...")
    story.add_merged(job("test", X, checkout=Checkout(HEAD, sha(1))), hour=1.5)
    assert story.category(X) == "new"
    story.add_merged(job("test", X), hour=3.5)
    assert story.category(X) == "flaky"


def test_merged_prs_are_no_evidence_where_the_trunk_under_them_is_unread():
    story = Story(".???...")
    for hour in (1.5, 2.5, 3.5):
        story.add_merged(job("test", X), hour=hour)
        story.add_merged(job("test"), hour=hour + 0.1)
    assert story.category(X) == "new"


def test_a_policy_check_that_a_merged_pr_failed_is_no_flake():
    changelog = failure("changelog", "missing", Kind.ERROR)
    story = Story("......")
    story.add_merged(job("test", changelog, checkout=Checkout(HEAD, sha(1))), hour=1.5)
    assert story.category(changelog) == "new"


def test_what_passed_on_a_rerun_is_evidence_for_every_pr():
    story = Story("......")
    story.reruns.append(run("e" * 40, [job("test", X), job("test", attempt=2, minutes=21)]))
    assert story.category(X) == "flaky"


def test_a_rerun_that_died_early_proves_nothing():
    story = Story("......")
    story.reruns.append(run("e" * 40, [job("test", X), job("test", OUTAGE, attempt=2, minutes=1)]))
    assert story.category(X) == "new"


def test_its_own_rerun_lowers_the_chance_and_is_no_history():
    first, sibling = job(TWINS[0], X), job(TWINS[1], X, attempt=2)
    again, gone = (job(TWINS[0], *found, attempt=2, minutes=21) for found in ([X], []))
    lasting, passing = (matrix(QUIET).report(first, each, sibling).verdicts[-1] for each in (again, gone))
    assert lasting.own_chance > passing.own_chance and not passing.category.excused


def test_a_flake_that_hits_every_job_is_the_prs_own():
    report = matrix(f"..X..X{QUIET}").report(*(job(name, X) for name in TWINS))
    assert {(each.category, each.decisive.basis) for each in report.verdicts} == {("new", "too_often")}


def test_a_flake_that_hits_every_attempt_is_no_longer_excused():
    attempts = [job("test", X, attempt=number, minutes=number) for number in (1, 2, 3)]
    assert categories(Story(f"..X..X{QUIET}").report(*attempts)) == {"test": "unclassified"}


def test_a_frequent_flake_may_hit_two_jobs():
    story = Story({name: (".X........" * 4)[number : number + 30] for number, name in enumerate(TWINS[:5])})
    report = story.report(*(job(name, X) if name in TWINS[:2] else job(name) for name in TWINS[:5]), on=25)
    assert set(categories(report).values()) == {"flaky"}


def test_one_sighting_is_a_flake_only_if_it_reads_like_one():
    time_out = replace(X, transient=True)
    assert Story("..X...").category(X) == "unclassified"
    assert Story("..X...", X=time_out).category(time_out) == "flaky"
    assert Story("..X...", X=time_out).category(time_out, files=(X.file,)) == "unclassified"


@pytest.mark.parametrize(
    ("test_file", "source"),
    [("tests/test_x.py", "pkg/x.py"), ("x_test.go", "pkg/x.go"), ("x.test.ts", "src/x.ts"), ("XTest.java", "X.java")],
)
def test_a_flakes_only_run_is_unconfirmed_where_the_pr_changes_what_it_tests(test_file, source):
    story, flake = matrix("..X..X...."), replace(X, file=test_file)
    alone = [job(TWINS[0], flake)]
    assert categories(story.report(*alone, files=("pkg/other.py",))) == {TWINS[0]: "flaky"}
    assert categories(story.report(*alone, files=(source,))) == {TWINS[0]: "unclassified"}
    assert categories(story.report(*alone, job(TWINS[1]), files=(source,))) == {TWINS[0]: "flaky"}


def test_an_outage_is_flaky_with_no_history():
    verdict = Story("--").verdict(OUTAGE)
    assert (verdict.category, verdict.decisive.basis, verdict.cut_short) == ("flaky", "infrastructure", True)


def test_an_outage_does_not_excuse_the_test_that_failed_before_it():
    assert Story("..").category(X, OUTAGE) == "new"


def test_an_outage_that_ends_every_attempt_is_no_outage():
    attempts = [job("test", OUTAGE, attempt=number, minutes=number) for number in (1, 2, 3)]
    assert categories(Story("..").report(*attempts)) == {"test": "new"}


def test_a_sibling_that_ran_leaves_the_change_tested():
    assert matrix("..").report(job(TWINS[0], OUTAGE), job(TWINS[1])).untested == ()


class TestAPrIsNeverItsOwnEvidence:
    def test_not_once_it_is_merged(self):
        merged = pull(open=False, merge_commit=sha(4))
        assert Story("....XX").category(X, on=3, pull=merged) == "new"

    def test_nor_a_copy_that_reached_trunk(self):
        assert Story("....XX", titles={4: "[Reland] Add a widget (#9)"}).category(X, on=3) == "new"

    def test_nor_the_merged_bottom_of_its_stack(self):
        story = Story("......")
        lower = story.add_merged(job("test", X, checkout=Checkout(HEAD, sha(1))), hour=1.5)
        assert story.category(X, commits=(lower, HEAD)) == "new"

    def test_nor_its_first_landing(self):
        story = Story("..X...", titles={2: "Add a widget (#3)"})
        assert story.category(X) == "unclassified"  # a stranger's change of the same title
        story.commits[2] = replace(story.commits[2], author=pull().author)
        assert story.category(X) == "new"

    def test_nor_open_prs_that_fail_alike(self):
        story = Story("......")
        story.reruns += [run(name * 40, [job("test", X), job("test", X, attempt=2, minutes=9)]) for name in "cde"]
        assert story.category(X) == "new"


def test_a_time_out_that_once_broke_the_trunk_is_chance_only_in_a_test_that_fails_in_other_ways_too():
    time_out = replace(X, transient=True)
    one_offs = {name: failure(name) for name in "ABC"}
    for other, category in ((failure("x", "another error"), "flaky"), (failure("z"), "unclassified")):
        story = Story(".A.B.C.O..XXXX....", X=time_out, O=other, **one_offs)
        assert story.category(time_out, files=("pkg/y.py",)) == category
