"""On generated pipelines, a PR is clear only if each of the trunk's tests ran on it, or is excused or silenced."""

from dataclasses import dataclass, field, replace
from random import Random

import pytest

from drci.model.ci import Step
from drci.model.failure import Counts, Kind
from drci.triage import assess
from tests.triage.story import HEAD, HOUR, MINUTE, OUTAGE, Story, failure, job, run

LINT = failure("unused", kind=Kind.LINT)
FAILURES = {made.test: made for made in (failure(f"t{number}") for number in range(20))}
NAMES = ["lint", "docs (ubuntu-latest)", "build", "check style", "test"]  # dealt out at random, since they mean nothing


@dataclass
class Spec:
    name: str
    steps: list  # each is "lint", "upload", "never" (skipped by its own `if`), or a list of tests
    needs: str | None
    never_runs: bool
    quiet: bool  # its tool prints totals, and names only the tests that fail


@dataclass
class Code:
    """What is wrong with a commit, or with its run."""

    failing: set = field(default_factory=set)  # tests, or "lint"
    skipped: set = field(default_factory=set)
    lost: set = field(default_factory=set)  # jobs


def pipeline(rng):
    tests, specs = list(FAILURES), []
    for name in rng.sample(NAMES, rng.randint(1, 4)):
        earlier = [step for spec in specs for step in spec.steps if isinstance(step, list)]
        suites = [[tests.pop(), tests.pop()] for _ in range(rng.choice([0, 1, 1, 2]))]
        suites = [rng.choice(earlier)] if earlier and rng.random() < 0.2 else suites
        steps = [*["lint"] * (rng.random() < 0.5 or not suites), *suites, *rng.sample(["upload", "never"], 1)]
        needs = rng.choice(specs).name if specs and rng.random() < 0.5 else None
        specs.append(Spec(name, steps, needs, bool(specs) and rng.random() < 0.15, rng.random() < 0.3))
    return specs


def play(specs, code, at):
    """Returns the jobs as GitHub would run them, and the tests that really ran."""
    jobs, ran = {}, set()
    for spec in specs:
        needed = jobs.get(spec.needs)
        start = needed.completed_at if needed else at
        if spec.never_runs or (needed and not needed.passed):
            jobs[spec.name] = replace(job(spec.name, conclusion="skipped", at=start, minutes=0), reading=None)
        elif spec.name in code.lost:
            jobs[spec.name] = job(spec.name, OUTAGE, at=start)
        else:
            jobs[spec.name] = play_steps(spec, code, start, ran)
    return list(jobs.values()), ran


def play_steps(spec, code, start, ran):
    failures, steps, tests, skipped, totals = [], [], set(), set(), []
    for number, step in enumerate(spec.steps, 1):
        if failures or step == "never":
            steps.append(Step(number, f"step {number}", "skipped"))
            continue
        if isinstance(step, list):
            running = set(step) - code.skipped
            failures = [FAILURES[test] for test in sorted(running & code.failing)]
            totals.append(Counts(len(running) - len(failures), len(failures), len(step) - len(running)))
            tests, skipped = tests | running, skipped | (set(step) - running)
        elif step == "lint" and "lint" in code.failing:
            failures = [LINT]
        steps.append(Step(number, f"step {number}", "failure" if failures else "success"))
    ran |= tests
    reading = {
        "tests": frozenset(tests & code.failing if spec.quiet else tests),
        "skipped_tests": frozenset(() if spec.quiet else skipped),
        "counts": sum(totals, Counts()) if totals else None,
        "step_counts": tuple(totals) if len(totals) > 1 else (),
        "test_steps": len(totals),
    }
    return replace(job(spec.name, *failures, at=start, **reading), steps=tuple(steps))


def judged(seed):
    """Returns the report on an innocent PR, the tests that the green trunk runs, and those that ran on the PR."""
    rng, story = Random(seed), Story("-" * 7)
    specs = pipeline(rng)
    usual = play(specs, Code(), story.commits[0].time)[1]
    broken = Code(set(rng.sample([*sorted(usual), "lint", "lint"], rng.choice([0, 1, 1, 2]))))
    for place, commit in enumerate(story.commits):
        jobs = play(specs, broken if place > 3 else Code(), commit.time)[0]
        story.runs[commit.sha] = (run(commit.sha, jobs, commit.time),)
    seen = {made.test for failed in jobs for made in failed.failures}  # another break may hide one from everyone
    silenced = {test for test in sorted(broken.failing & seen) if rng.random() < 0.4}
    lost = {spec.name for spec in specs if rng.random() < 0.1}
    at = story.commits[-1].time + 30 * MINUTE
    jobs, ran = play(specs, Code(broken.failing, silenced, lost), at)
    runs = [run(HEAD, jobs, at, "pull_request")]
    if rng.random() < 0.3:  # a label starts the workflow again, and all but one job are skipped
        again = [replace(spec, never_runs=True) for spec in specs]
        runs.append(
            run(HEAD, [job("plan", at=at + HOUR), *play(again, Code(), at + HOUR)[0]], at + HOUR, "pull_request")
        )
    files = tuple(FAILURES[test].file for test in sorted(silenced))
    return assess(story.evidence(runs=story.stored(runs), files=files)).report, usual, ran, silenced


@pytest.mark.parametrize("seeds", [range(start, start + 50) for start in range(0, 200, 50)], ids=str)
def test_a_clear_pr_ran_every_test_or_names_it(seeds):
    statuses = []
    for seed in seeds:
        report, usual, ran, silenced = judged(seed)
        statuses.append(report.status)
        named = {made.test for made in report.silences}
        named |= {finding.failure.test for verdict in report.verdicts for finding in verdict.findings}
        assert {made.test for made in report.silences} <= silenced, seed
        if report.status == "clear":
            assert usual - ran <= named, seed
    assert min(statuses.count("clear"), statuses.count("pending")) >= len(seeds) / 5
