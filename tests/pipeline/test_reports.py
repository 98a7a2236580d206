"""JUnit reports among a run's artifacts, from the fake GitHub to verdicts."""

from dataclasses import replace
from datetime import timedelta

import pytest

from drci.sync import reports
from drci.sync.jobs import read_job
from tests.fake import PASS, Fault, Outcome, failed, pytest_log
from tests.scenes import HOUR, categories, pull_with, report_on

QUIET = failed("Some tests did not pass; see the report")
SILENT = failed("Working")
OLD, BOTH = {"turn": "no teeth"}, {"turn": "no teeth", "slip": "no belt"}
UPLOAD = """
##[error]Process completed with exit code 1.
##[group]Run actions/upload-artifact@v4
with:
  name: {name}
  path: {path}
  if-no-files-found: warn
##[endgroup]
Artifact {name} has been successfully uploaded! Final size is 9 bytes.{id}"""


def xml(failures, tag="failure"):
    faults = {test: f'<{tag} message="{error}"/>' for test, error in failures.items()}
    cases = (f'<testcase classname="gears" name="{test}">{faults.get(test, "")}</testcase>' for test in BOTH)
    return {"out/results.xml": f"<testsuite>{''.join(cases)}</testsuite>"}


def upload(run, content, name="junit", *, job="test", path="out/", logged=True, with_id=True):
    job, artifact = run.job(job), run.attach(name, content)
    artifact.created_at = job.completed_at - timedelta(seconds=5)
    if logged:
        step = UPLOAD.format(name=name, path=path, id=f" Artifact ID is {artifact.id}" if with_id else "")
        ended = job.outcome.errors
        job.outcome = replace(job.outcome, log=job.outcome.log + (step if ended else step[step.index("\n##[g") :]))
        job.outcome = replace(job.outcome, errors=())
    return artifact


def broken_trunk(repo, outcome=QUIET, **options):
    for age in range(20, 8, -2):
        run = repo.run(repo.commit(f"Change {age}", ago=age * HOUR), "CI", {"test": outcome if age < 15 else PASS})
        upload(run, xml(OLD if age < 15 else {}), **options)


def by_test(report):
    return {finding.failure.test: finding.category for verdict in report.verdicts for finding in verdict.findings}


def asked_for(hub):
    return [call for call in hub.calls if "artifacts" in call]


@pytest.mark.parametrize(
    ("outcome", "options"),
    [(QUIET, {}), (QUIET, {"with_id": False}), (QUIET, {"logged": False}), (SILENT, {"name": "output"})],
    ids=["by id", "by name and time", "by time", "under any name"],
)
def test_the_report_tells_a_second_failure_from_the_trunks(repo, start_bot, outcome, options):
    broken_trunk(repo, outcome, **options)
    (innocent, first), (guilty, second) = pull_with(repo, outcome), pull_with(repo, outcome)
    upload(first, xml(OLD), **options)
    upload(second, xml(BOTH), **options)
    assert report_on(start_bot(), innocent).status == "clear"
    assert by_test(report_on(start_bot(), guilty)) == {"gears.turn": "broken_trunk", "gears.slip": "new"}


def test_without_a_report_such_a_log_is_not_excused(repo, start_bot):
    for age in (14, 12, 10):
        repo.run(repo.commit(f"Change {age}", ago=age * HOUR), "CI", {"test": QUIET})
    assert categories(report_on(start_bot(), pull_with(repo, QUIET)[0])) == ["unclassified"]


@pytest.mark.parametrize("trouble", ["expired", "gone", "cut", "entities", "digest", "large"])
def test_an_unreadable_report_never_excuses(repo, start_bot, monkeypatch, trouble):
    outcome = failed("error: the suite is unhappy")
    contents = {"cut": {"a.xml": "<testsuite><testc"}, "entities": {"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}}
    runs = [repo.run(repo.commit(f"Change {age}", ago=age * HOUR), "CI", {"test": outcome}) for age in (14, 12, 10)]
    pull, own = pull_with(repo, outcome)
    for run in (*runs, own):
        artifact = upload(run, contents.get(trouble, xml(OLD)))
        artifact.expired, artifact.digest = trouble == "expired", "sha256:0" if trouble == "digest" else None
        if trouble == "gone":
            run.artifacts.clear()
    monkeypatch.setattr(reports, "MAX_DOWNLOAD", 9 if trouble == "large" else 1000)
    assert categories(report_on(start_bot(), pull)) == ["unclassified"]


def test_a_log_that_names_its_tests_does_without_the_report(repo, start_bot):
    named = failed(pytest_log({"gears.py::turn": "KeyError: 1"}))
    broken_trunk(repo, named, path="out/a.txt")
    pull, run = pull_with(repo, named)
    upload(run, xml(OLD)).expired = True
    assert report_on(start_bot(), pull).status == "clear"


def test_a_test_in_both_the_log_and_the_report_is_one_failure(repo, start_bot):
    pull, run = pull_with(repo, failed(pytest_log({"gears.py::turn": "KeyError: 1"})))
    upload(run, xml(BOTH))
    assert set(by_test(report_on(start_bot(), pull))) == {"gears.py::turn", "gears.slip"}


@pytest.mark.parametrize("path", ["/artifacts", "/zip"])
def test_a_download_that_fails_is_tried_again(hub, repo, start_bot, path):
    broken_trunk(repo)
    pull, run = pull_with(repo, QUIET, ago=HOUR)
    upload(run, xml(OLD))
    hub.fail(Fault.BAD_GATEWAY, times=5, path=path)
    bot = start_bot()
    assert report_on(bot, pull).status == "blocked"
    assert report_on(bot, pull).status == "clear"


@pytest.mark.parametrize(
    ("names", "read"),
    [(("junit-linux-3.12", "junit-linux-3.11"), {"gears.turn", "gears.slip"}), (("junit-a", "junit-b"), {None})],
    ids=["named after their jobs", "not to be told apart"],
)
def test_the_reports_of_jobs_that_ran_together(repo, start_bot, names, read):
    pull, run = pull_with(repo, {"test (linux, 3.12)": QUIET, "test (linux, 3.11)": PASS})
    upload(run, xml(BOTH), names[0], job="test (linux, 3.12)", logged=False)
    upload(run, xml({"turn": "other"}), names[1], job="test (linux, 3.11)", logged=False)
    assert set(by_test(report_on(start_bot(), pull))) == read


@pytest.mark.parametrize("logged", [True, False])
def test_an_earlier_attempts_report_is_not_the_reruns(repo, start_bot, logged):
    broken_trunk(repo)
    pull, run = pull_with(repo, QUIET)
    upload(run, xml(OLD), logged=logged, with_id=False)
    run.rerun({"test": run.job("test").outcome})
    assert report_on(start_bot(), pull).status == "blocked"


def test_a_green_jobs_report_gives_its_roster_and_its_retries(repo, start_bot, monkeypatch):
    _, run = pull_with(repo, Outcome("success", "Working"))
    upload(run, xml(OLD, "flakyFailure"))
    project, saved = start_bot().project(repo.name), []
    monkeypatch.setattr(type(project.store), "save_reading", lambda _, job, reading, skipped: saved.append(reading))
    [listed] = project.api.runs_at(run.commit.sha)
    read_job(project, listed, project.api.jobs(listed)[0])
    assert saved[0].tests == {"gears.turn", "gears.slip"}
    assert ([each.test for each in saved[0].retried], saved[0].failures) == (["gears.turn"], ())


@pytest.mark.parametrize(
    ("outcome", "name", "path"),
    [
        (failed(pytest_log({"a.py::b": "KeyError: 1"})), "wheels", "dist/"),
        (failed(pytest_log({"a.py::b": "KeyError: 1"})), "coverage", "./coverage.xml"),
        (SILENT, "test-logs", "out/*.log"),
    ],
)
def test_other_artifacts_cost_nothing(hub, repo, start_bot, outcome, name, path):
    pull, run = pull_with(repo, outcome)
    upload(run, {"a": "b"}, name, path=path)
    assert report_on(start_bot(), pull).status == "blocked"
    assert asked_for(hub) == []


def test_whether_recent_runs_have_reports(repo, start_bot):
    _, run = pull_with(repo)
    upload(run, {"a.png": "b"}, "test-screens")
    assert reports.recent_report(start_bot().project(repo.name).api) is None
    upload(run, xml({}), "test-results")
    assert reports.recent_report(start_bot().project(repo.name).api) == "test-results"
