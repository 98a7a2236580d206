"""The model's arithmetic, starting with the example in docs/triage.md, and how a job's rates are learned."""

from dataclasses import replace

import pytest

from drci.model.controls import JobRate, Tally
from drci.model.failure import Failure, Kind, Place, suite_of
from drci.triage.chance import Edit, Facts, Gap, Rates, Sort, Trial, Unproven, as_one_event, odds
from drci.triage.edits import Edits
from drci.triage.rates import JobRates
from tests.triage.story import HOUR, START, Story, X, failure, job

JOB = ("ci.yml", "test")
RATES = Rates(bugs=0.04, surprises=0.2, outages=0.01, surprises_seen=20)
FACTS = Facts(Sort.OTHER, Edit.ELSEWHERE, RATES, (Trial(JOB, 1, 0),), Gap(commits=1, days=0))


def matrix(failed, jobs=12, rate=0):
    return tuple(Trial(("ci.yml", f"test {n}"), int(n < failed), int(n >= failed), rate) for n in range(jobs))


@pytest.mark.parametrize(
    ("changes", "chance", "category"),
    [
        ({}, 0.385, "unclassified"),
        ({"edit": Edit.NEAR}, 0.97, "new"),
        ({"trials": (Trial(JOB, 2, 0),)}, 0.885, "new"),
        ({"trials": (Trial(JOB, 1, 0, rate=0.05),)}, 0.003, "flaky"),
    ],
)
def test_the_example_in_the_docs(changes, chance, category):
    result = odds(replace(FACTS, **changes))
    assert (result.own_chance, result.category) == (pytest.approx(chance, rel=0.03), category)


def test_a_failure_in_every_job_is_the_prs_own_even_if_it_is_a_known_flake():
    assert odds(replace(FACTS, trials=matrix(12, rate=0.02))).category == "new"
    assert odds(replace(FACTS, trials=matrix(1, rate=0.02))).category == "flaky"


def test_a_strange_error_is_never_excused_by_the_jobs_rate_alone():
    result = odds(replace(FACTS, rates=replace(RATES, surprises=0.9), trials=matrix(1)))
    assert (result.category, result.own_chance) == ("unclassified", 0.05)


@pytest.mark.parametrize(
    ("surprises", "seen", "shaky", "category"),
    [
        (0.4, 20, False, "flaky"),
        (0.1, 20, False, "unclassified"),
        (0.1, 20, True, "flaky"),
        (0.4, 2, True, "unclassified"),
    ],
)
def test_a_first_time_out_is_excused_only_where_history_holds_its_like(surprises, seen, shaky, category):
    rates = replace(RATES, surprises=surprises, surprises_seen=seen)
    assert odds(replace(FACTS, rates=rates, transient=True, shaky_test=shaky)).category == category


def test_sightings_that_may_have_been_bugs_count_for_more_with_each_author():
    facts = replace(FACTS, rates=replace(RATES, surprises=0.3), trials=(Trial(JOB, 1, 0, rate=0.02),))
    categories = [odds(replace(facts, unproven=Unproven(authors, jobs=1))).category for authors in (1, 2)]
    assert categories == ["unclassified", "flaky"]


def test_no_control_gives_doubt_unless_the_pr_edits_the_file_at_fault():
    lint = replace(FACTS, sort=Sort.REPEATABLE, gap=None)
    assert [odds(replace(lint, edit=edit)).category for edit in (Edit.ELSEWHERE, Edit.AT_FAULT)] == [
        "unclassified",
        "new",
    ]


@pytest.mark.parametrize(("seen", "category"), [(0, "new"), (5, "unclassified")])
def test_what_may_be_a_symptom_accuses_only_in_a_job_that_has_had_no_surprise(seen, category):
    rates = replace(RATES, surprises=0.05, surprises_seen=seen)
    assert odds(replace(FACTS, edit=Edit.UNKNOWN, rates=rates, may_be_a_symptom=True)).category == category


@pytest.mark.parametrize(("edit", "category"), [(Edit.OUT_OF_REACH, "unclassified"), (Edit.NEAR, "new")])
def test_an_outage_in_ten_jobs_accuses_only_a_pr_that_may_have_caused_it(edit, category):
    assert odds(replace(FACTS, sort=Sort.OUTAGE, edit=edit, trials=matrix(10, jobs=10))).category == category


@pytest.mark.parametrize(
    ("edit", "category"), [(Edit.OUT_OF_REACH, "unclassified"), (Edit.UNKNOWN, "new"), (Edit.AT_FAULT, "new")]
)
def test_another_prs_finding_in_a_file_that_this_one_leaves_alone_gives_doubt(edit, category):
    shared = replace(FACTS, sort=Sort.REPEATABLE, edit=edit, trials=(Trial(JOB, 1, 0, rate=0.02),))
    assert odds(shared).category == category


def test_being_killed_still_reads_as_chance_though_it_once_broke_the_trunk():
    killed = Failure(Kind.CRASH, "Killed", "killed", message="Killed", transient=True)
    assert Story(".KK.......", K=killed).category(killed, files=("a.py",)) == "unclassified"


@pytest.mark.parametrize(
    ("first", "category"), [(failure("y"), "flaky"), (failure("x", "another error"), "unclassified")]
)
def test_a_test_that_passed_in_the_attempt_before_is_excused_as_one_that_passes_in_the_next(first, category):
    attempts = job("test", first), job("test", X, at=START + HOUR, attempt=2)
    [verdict] = Story(".A.B..", A=failure("a"), B=failure("b")).report(*attempts, files=("a.py",)).verdicts
    assert verdict.category == category


def test_thirty_surprises_at_once_count_as_their_average():
    time_out, odd_one = (odds(replace(FACTS, rates=replace(RATES, surprises=0.1), transient=is_it)) for is_it in (1, 0))
    weighed = as_one_event([odd_one, *[time_out] * 29])
    assert weighed[0].own_chance < odd_one.own_chance / 5 and not weighed[0].excuse
    assert weighed[1] == time_out


def test_each_job_has_its_own_rate_of_surprises():
    surprises = {name: failure(name) for name in "ABCDEFGH"}
    story = Story({"integration": "A.BC.DE.F.GH", "lint": "." * 12}, **surprises)
    evidence = story.evidence(job("integration", X), job("lint", X))
    rates = JobRates(evidence.controls.rates, [("ci.yml", "integration"), ("ci.yml", "lint")])
    assert rates.of(("ci.yml", "integration")).surprises == pytest.approx((8 + 0.3) / 15)
    assert rates.of(("ci.yml", "lint")).surprises == 0.05


@pytest.mark.parametrize(("unread", "executions"), [(0, 110), (30, 35), (90, 20)])
def test_green_runs_count_only_as_far_as_failed_runs_have_been_read(unread, executions):
    job_key = ("ci.yml", "test")
    tallies = [JobRate(job_key, Tally(10, 8)), JobRate(("ci.yml", ""), Tally(100), unread=unread)]
    assert JobRates(tallies, [job_key]).of(job_key).surprises == pytest.approx((8 + 0.3) / (executions + 3))


def test_a_young_job_borrows_from_its_siblings_and_bugs_are_learned_from_pushes():
    young, old = ("ci.yml", "test (3.14)"), ("ci.yml", "test (3.13)")
    rates = JobRates([JobRate(young), JobRate(old, Tally(100, 30), Tally(100, 60))], [young, old])
    assert rates.of(young).surprises == pytest.approx(0.29, abs=0.01)
    assert rates.of(young).bugs == 0.08 and rates.of(old).bugs > 0.25


@pytest.mark.parametrize(
    ("struck", "files", "edit"),
    [
        (X, [], Edit.UNKNOWN),
        (X, ["pkg/x.py"], Edit.NEAR),
        (X, ["pkg/y.py"], Edit.ELSEWHERE),
        (X, ["README.md", "docs/x.rst"], Edit.OUT_OF_REACH),
        (replace(X, places=(Place("pkg/y.py", 3),)), ["src/pkg/y.py"], Edit.NEAR),
        (replace(X, file=None, test="org.acme.TestCart.testAdd"), ["src/main/java/org/acme/Cart.java"], Edit.NEAR),
        (failure("x", kind=Kind.LINT), [X.file], Edit.AT_FAULT),
        (failure("x", kind=Kind.LINT), ["pkg/y.py"], Edit.OUT_OF_REACH),
        (replace(X, test=None, file=None, in_setup=True), ["pkg/y.py"], Edit.OUT_OF_REACH),
        (replace(X, test=None, file=None, in_setup=True), [".github/workflows/ci.yml"], Edit.NEAR),
    ],
)
def test_how_close_the_edits_come(struck, files, edit):
    assert Edits(files).closeness(struck) is edit


@pytest.mark.parametrize(
    ("test", "suite"),
    [
        ("tests/test_a.py::TestA::test_b[x::y]", "tests/test_a.py::TestA"),
        ("tests/test_a.py", "tests/test_a.py"),
        ("org.acme.CartTest.adds(String)[1]", "org.acme.CartTest"),
        ("org.acme.CartTest", "org.acme.CartTest"),
        ("example.org/mesh.TestJoin", "example.org/mesh"),
        ("example.org/mesh.TestJoin/no_peers", "example.org/mesh.TestJoin"),
        ("cart.spec.ts › Cart › adds an item", "cart.spec.ts › Cart"),
    ],
)
def test_a_tests_suite(test, suite):
    assert suite_of(test) == suite


def test_a_version_that_does_not_exist_is_never_excused_and_is_the_prs_if_it_edits_the_manifest():
    missing = replace(failure("pin", kind=Kind.BUILD), file=None, in_setup=True)
    categories = [Story("......").category(missing, files=(name,)) for name in ("pkg/a.py", "requirements.txt")]
    assert categories == ["unclassified", "new"]
