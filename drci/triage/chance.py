"""The model: the chance that a PR caused a failure. docs/triage.md works through it, and gives every number here."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from math import comb, prod

from drci.model.ci import JobKey
from drci.model.failure import Kind
from drci.model.report import Category
from drci.triage.episodes import REPEATABLE

FLAKY_BELOW, NEW_FROM = 0.05, 0.6  # the three bands
PRIOR_EXECUTIONS = 200  # a young repository's rates start as if from this many executions at the prior rate
POOLED_EXECUTIONS = 50  # and one job's rate of a known flake, from this many at the rate of all the jobs
COMMON = 5  # an error that good code has had in this many other tests does not come from any one of them
FRAGILITY = 0.05  # a known flake's bug weight grows by this share of its rate: a shaky test is easy to break
EDITED, NOT_EDITED = 5.0, 0.5  # by whether the PR changes the test or the code that it is named after
EVERY_JOB, ONE_FAMILY, ONE_JOB, ANY_JOBS = 0.45, 0.08, 0.3, 0.02  # how often a bug strikes so
BUG_PASSES = 0.02  # that a job with the PR's bug passes an attempt all the same
FLAKE_REPEATS = 0.05  # the least chance that a flake strikes once more, since flakes come in bursts
OUTAGE_SPREADS = 0.2  # and that an outage strikes one more job, since they run at the same time


class Novelty(Enum):
    """How a failure stands to those of good code: how often a PR has such a bug, and a prior for its rate anyway."""

    KNOWN_FLAKE = 0.0003, 0.0
    FLAKY_TEST_FAMILIAR_ERROR = 0.005, 0.001
    FLAKY_TEST_STRANGE_ERROR = 0.15, 0.0005
    SOLID_TEST_COMMON_ERROR = 0.025, 0.001
    SOLID_TEST_FAMILIAR_ERROR = 0.15, 0.001
    SOLID_TEST_STRANGE_ERROR = 0.4, 0.001
    OUTSIDE_ANY_TEST = 0.3, 0.001
    BUILD_OR_LINT = 0.3, 0.00001
    OUTAGE = 0.0005, 0.01

    def __init__(self, bug_weight: float, prior_rate: float) -> None:
        self.bug_weight, self.prior_rate = bug_weight, prior_rate


def novelty(kind: Kind, *, has_test: bool, flaky_test: bool, other_tests: int) -> Novelty:
    """Of a failure that is no known flake. Good code has had its error in `other_tests`."""
    if kind is Kind.INFRA:
        return Novelty.OUTAGE
    if kind in REPEATABLE:
        return Novelty.BUILD_OR_LINT
    if not has_test:
        return Novelty.OUTSIDE_ANY_TEST
    if flaky_test:
        return Novelty.FLAKY_TEST_FAMILIAR_ERROR if other_tests else Novelty.FLAKY_TEST_STRANGE_ERROR
    if other_tests >= COMMON:
        return Novelty.SOLID_TEST_COMMON_ERROR
    return Novelty.SOLID_TEST_FAMILIAR_ERROR if other_tests else Novelty.SOLID_TEST_STRANGE_ERROR


def learned_rate(count: int, executions: int, prior_rate: float, prior_executions: int) -> float:
    return (count + prior_rate * prior_executions) / (max(count, executions) + prior_executions)


@dataclass(frozen=True, slots=True)
class Trial:
    """What one of the PR's jobs showed of a failure, over all of its attempts that ran the test."""

    job: JobKey
    failed: int
    passed: int
    rate: float  # of the failure in one execution of this job on good code


def own_chance(novelty: Novelty, trials: Sequence[Trial], *, edited: bool | None, share_read: float) -> float:
    """`edited` is None where that is not known. Unread history may hold the same flake, so it weakens blame."""
    highest = max(trial.rate for trial in trials if trial.failed)
    weight = novelty.bug_weight + (FRAGILITY * highest if novelty is Novelty.KNOWN_FLAKE else 0)
    edit = 1 if edited is None else EDITED if edited else NOT_EDITED
    caused = weight * edit * _if_a_bug(trials)
    anyway = _if_anyway(trials, is_outage=novelty is Novelty.OUTAGE)
    if caused > anyway and novelty is not Novelty.BUILD_OR_LINT:
        caused = max(anyway, caused * share_read)
    return caused / (caused + anyway) if anyway else 1.0


def band(chance: float) -> Category:
    return Category.FLAKY if chance < FLAKY_BELOW else Category.NEW if chance >= NEW_FROM else Category.UNCLASSIFIED


def _if_a_bug(trials: Sequence[Trial]) -> float:
    """The chance of these results if the PR caused the failure: it strikes some jobs, and those in every attempt."""
    hit = {trial.job for trial in trials if trial.failed}
    reach = ANY_JOBS / comb(len(trials), len(hit))
    reach += EVERY_JOB if len(hit) == len(trials) else 0
    reach += ONE_FAMILY if len(hit) > 1 and hit in _families([trial.job for trial in trials]) else 0
    reach += ONE_JOB / len(trials) if len(hit) == 1 else 0
    return reach * BUG_PASSES ** sum(trial.passed for trial in trials if trial.failed)


def _if_anyway(trials: Sequence[Trial], *, is_outage: bool) -> float:
    """The chance of these results on good code."""
    another_job, another_attempt = (OUTAGE_SPREADS, 0.0) if is_outage else (FLAKE_REPEATS, FLAKE_REPEATS)
    first, *others = sorted((trial.rate for trial in trials if trial.failed), reverse=True)
    repeats = prod(max(trial.rate, another_attempt) ** (trial.failed - 1) for trial in trials if trial.failed)
    passes = prod((1 - trial.rate) ** trial.passed for trial in trials)
    return first * prod(max(rate, another_job) for rate in others) * repeats * passes


def _families(jobs: Sequence[JobKey]) -> list[set[JobKey]]:
    """The jobs of each workflow, and those that share each word of a name, such as "windows" or "3.12"."""
    sharing = defaultdict(set)
    for job in jobs:
        for word in (job[0], *re.findall(r"[\w.]+", job[1].lower())):
            sharing[word].add(job)
    return list(sharing.values())
