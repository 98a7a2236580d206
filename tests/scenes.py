"""Small repositories on the fake GitHub, and a sweep over them."""

from datetime import timedelta

from drci.pipeline.judge import classify
from drci.pipeline.refresh import refresh
from drci.pipeline.sweep import sweep
from tests.fake import PASS, failed, pytest_log

HOUR = timedelta(hours=1)
OWN = failed(pytest_log({"tests/test_gears.py::test_turn": "KeyError: 'teeth'"}))
OTHER = failed(pytest_log({"tests/test_belts.py::test_slip": "TimeoutError: no answer"}))


def trunk(repo, *outcomes, job="test"):
    """One commit for each outcome, two hours apart, the last of them ten hours ago."""
    commits = []
    for age, outcome in zip(range(len(outcomes) + 4, 4, -1), outcomes, strict=True):
        commits.append(repo.commit(f"Change {age}", ago=2 * age * HOUR))
        repo.run(commits[-1], "CI", {job: outcome})
    return commits


def pull_with(repo, outcome=PASS, **options):
    pull = repo.open_pull(**{"ago": 5 * HOUR} | options)
    return pull, repo.run(pull, "CI", outcome if isinstance(outcome, dict) else {"test": outcome})


def poll(bot, name="octo/widgets"):
    project = bot.project(name)
    return sweep(project, lambda number: refresh(project, number))


def report_on(bot, pull):
    [judged] = classify(bot.project(pull.repo.name), [pull.number])
    return judged.report


def categories(report):
    return [verdict.category for verdict in report.verdicts]


def cost(hub, work):
    """The counted requests that it takes."""
    before = hub.stats.counted
    work()
    return hub.stats.counted - before
