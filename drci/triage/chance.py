"""Works out the chance that a PR caused a failure. docs/triage.md explains the model, and gives every number here.

Three explanations compete. The PR caused the failure; it struck by chance; or the trunk has a break that none of its
runs has shown yet. Each of the last two is given as odds against the first.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from math import comb, prod, sqrt

from drci.model.ci import JobKey
from drci.model.report import Category

FLAKY_BELOW, NEW_FROM = 0.05, 0.6  # a chance between these two leaves a failure unclassified


class Sort(Enum):
    REPEATABLE = auto()  # a build or lint error, for which the same code gives the same result
    OUTAGE = auto()
    OTHER = auto()


class Edit(Enum):
    """How close the PR's edits come to a failure."""

    AT_FAULT = auto()  # it edits the file in which a compiler or a linter found the fault
    NEAR = auto()  # it edits the test, the code that the test is named after, or a file in the traceback
    UNKNOWN = auto()
    ELSEWHERE = auto()
    OUT_OF_REACH = auto()  # it edits nothing that the failed step is likely to read


# How much likelier each sort of edit makes it that the PR is the cause.
EDIT = {Edit.AT_FAULT: 50, Edit.NEAR: 5, Edit.UNKNOWN: 0.2, Edit.ELSEWHERE: 0.1, Edit.OUT_OF_REACH: 0.03}
FAR_EDITS = (Edit.ELSEWHERE, Edit.OUT_OF_REACH)

# How much likelier a chance failure is than a bug to have each sort of error.
TRANSIENT_ERROR, FAMILIAR_ERROR, STRANGE_ERROR = 3.0, 1.0, 0.03

KNOWN = 1500.0  # one bug in this many takes the very form of a given known failure
LOOKALIKE = 0.003  # the least odds that a PR caused a known flake, since a shaky test is easy to break
SAME_MISTAKE = 0.15  # the odds that a PR repeats a mistake that others have made
OUTAGE_BUGS = 0.0015  # the share of pushes that cause what looks like an outage

EVERY_JOB, ONE_FAMILY, ONE_JOB, ANY_JOBS = 0.6, 0.1, 0.4, 0.02  # the share of bugs that strike each set of jobs
BUG_PASSES = 0.02  # the chance that a job with the PR's bug passes an attempt all the same
BUG_STAYS = 0.5  # the chance that a bug is still there after the next push
FLAKE_REPEATS = 0.02  # the least chance that a flake strikes once more
OUTAGE_SPREADS = 0.2  # the least chance that an outage strikes one more job, since they run at the same time
WIDE_OUTAGE = 0.01  # the least chance that it strikes all of the jobs that it did, however many they are

# The odds of an unseen break: with a control at the tested commit, for each commit or day between, and with none.
UNSEEN_BREAK, EACH_COMMIT, EACH_DAY, NO_CONTROL = 0.005, 0.005, 0.005, 3.0
IN_SETUP = 10.0  # the factor on those odds for a build error in set-up, which depends on outside services
EACH_AUTHOR = 10.0  # those odds grow by this factor for each independent author whose PR is in the same streak
AUTHORS_TO_EXCUSE = 2
SURPRISES_TO_EXCUSE = 3  # a failure that was never seen is excused only in a job that has had this many
LASTING = 3  # a flake that fails this many attempts, and passes none, is no longer excused
ENOUGH = 1 / FLAKY_BELOW - 1  # the odds at which another explanation excuses a failure


@dataclass(frozen=True, slots=True)
class Trial:
    """What one of the PR's jobs showed of a failure, over all of its attempts that ran the test."""

    job: JobKey
    failed: int
    passed: int
    rate: float = 0  # how often one execution of this job has this failure on other code


@dataclass(frozen=True, slots=True)
class Rates:
    """What history says about a job, each as a share of its executions."""

    bugs: float
    surprises: float
    outages: float
    surprises_seen: int  # the count behind `surprises`, in the job and its siblings


@dataclass(frozen=True, slots=True)
class Unproven:
    """Sightings of a failure on other code, where nothing shows that the same code both failed and passed."""

    authors: int
    jobs: int  # how many jobs it struck in each run, on average


@dataclass(frozen=True, slots=True)
class Gap:
    """How far the nearest runs that got past a failure are from the PR's job."""

    commits: int
    days: float


@dataclass(frozen=True, slots=True)
class Facts:
    """All that the model is told about one failure in one job."""

    sort: Sort
    edit: Edit
    rates: Rates
    trials: tuple[Trial, ...]
    gap: Gap | None  # None where no comparable run got past the failure
    earlier_pushes: int = 0  # how many of the PR's pushes just before this one had it too
    authors_in_streak: int = 0
    unproven: Unproven | None = None
    transient: bool = False
    in_setup: bool = False
    familiar_error: bool = False  # another test has flaked with the same error
    may_be_a_symptom: bool = False  # it names no test and no file, or its job also met an outage
    shaky_test: bool = False  # the test has flaked with another error, or its class has as a whole
    passed_here: bool = False  # another attempt of this very job, on the same code, passed all of the test's class

    @property
    def is_known(self) -> bool:
        return any(trial.rate for trial in self.trials)


@dataclass(frozen=True, slots=True)
class Odds:
    """The odds of the two other explanations, each against the PR having caused the failure."""

    by_chance: float
    unseen_break: float
    excuse: Category | None  # the category that excuses the failure, if the evidence is strong enough

    @property
    def own_chance(self) -> float:
        """The chance that the PR caused the failure. Without an `excuse` it is never low enough to clear the PR."""
        chance = 1 / (1 + self.by_chance + self.unseen_break)
        return chance if self.excuse else max(chance, FLAKY_BELOW)

    @property
    def flake_chance(self) -> float:
        return self.by_chance / (1 + self.by_chance + self.unseen_break)

    @property
    def category(self) -> Category:
        return self.excuse or (Category.NEW if self.own_chance >= NEW_FROM else Category.UNCLASSIFIED)


def odds(facts: Facts) -> Odds:
    authors = 0 if facts.edit is Edit.AT_FAULT or facts.sort is Sort.OUTAGE else facts.authors_in_streak
    # Two PRs seldom cause the very same finding in a file that they do not edit, even if others passed in between.
    is_shared_finding = facts.sort is Sort.REPEATABLE and facts.is_known and facts.edit in FAR_EDITS
    unseen_break = _staleness(facts) * EACH_AUTHOR ** min(max(authors, is_shared_finding), 6) / EDIT[facts.edit]
    by_chance, is_flaky = _by_chance(facts)
    is_proven_flake = is_flaky and facts.is_known and facts.unproven is None
    is_the_trunks = authors >= AUTHORS_TO_EXCUSE and unseen_break > ENOUGH and not is_proven_flake
    if is_the_trunks and (unseen_break > by_chance or not is_flaky):
        return Odds(by_chance, unseen_break, Category.BROKEN_TRUNK)
    return Odds(by_chance, unseen_break, Category.FLAKY if is_flaky else None)


def as_one_event(surprises: Sequence[Odds]) -> list[Odds]:
    """Caps the odds that the PR caused each of a job's never-seen failures at the average over all of them.

    A sick machine fails many tests at once, so they are one piece of evidence and not many.
    """
    average = sum(1 / one.by_chance for one in surprises) / len(surprises)
    return [Odds(max(one.by_chance, 1 / average), one.unseen_break, one.excuse) for one in surprises]


def _by_chance(facts: Facts) -> tuple[float, bool]:
    """Returns the odds that the failure came by chance, and whether they excuse it."""
    if facts.sort is Sort.REPEATABLE:
        return 0.0, False
    edit, pattern = EDIT[facts.edit], _pattern(facts)
    if facts.sort is Sort.OUTAGE:
        as_outage = facts.rates.outages / OUTAGE_BUGS / edit * pattern
        return as_outage, as_outage > ENOUGH
    as_known, as_surprise = _as_known(facts) * pattern, pattern / (edit / _as_surprise(facts) + LOOKALIKE)
    is_usual = facts.rates.surprises_seen >= SURPRISES_TO_EXCUSE and (facts.transient or facts.familiar_error)
    # In a test that has never failed, distant edits and the passes of other jobs are too weak a ground.
    is_usual = is_usual and (facts.shaky_test or _as_surprise(facts) > ENOUGH)
    is_usual = is_usual or facts.passed_here
    # A PR that makes a flaky test fail always looks just like that flake, until the test has passed somewhere.
    has_cause_for_doubt = facts.edit is Edit.NEAR or any(trial.failed >= LASTING for trial in facts.trials)
    may_be_lasting = has_cause_for_doubt and not any(trial.passed for trial in facts.trials)
    return max(as_known, as_surprise), max(as_known, as_surprise * is_usual) > ENOUGH and not may_be_lasting


def _as_surprise(facts: Facts) -> float:
    """The odds that a failure that was never seen came by chance, before the PR's edits and other jobs are counted."""
    is_familiar = facts.familiar_error or (facts.may_be_a_symptom and facts.rates.surprises_seen > 0)
    error = TRANSIENT_ERROR if facts.transient else FAMILIAR_ERROR if is_familiar else STRANGE_ERROR
    return facts.rates.surprises / facts.rates.bugs * error


def _as_known(facts: Facts) -> float:
    """The odds that a failure that other code has had came by chance, before the PR's other jobs are counted."""
    if not (rate := max(trial.rate for trial in facts.trials if trial.failed)):
        return 0.0
    own = facts.rates.bugs * EDIT[facts.edit] / (KNOWN * rate) + LOOKALIKE
    if sightings := facts.unproven:  # each may have been its author's bug, and is weighed as a surprise would be
        jobs, hit = len(facts.trials), min(sightings.jobs, len(facts.trials))
        reach = (EVERY_JOB if hit == jobs else 0) + (ONE_JOB / jobs if hit < jobs or jobs == 1 else 0)
        was_a_bug = EDIT[Edit.ELSEWHERE] * reach / FLAKE_REPEATS ** (min(hit, 6) - 1) / _as_surprise(facts)
        own += SAME_MISTAKE * min(1, was_a_bug) ** sightings.authors
    return 1 / own


def _pattern(facts: Facts) -> float:
    """How much likelier chance is than a bug to give the PR's other failures and passes, after one failure."""
    hit, is_outage = [trial for trial in facts.trials if trial.failed], facts.sort is Sort.OUTAGE
    # Flakes come in bursts, so one that has just struck is far likelier than usual to strike again.
    again = [facts.rates.outages if is_outage else max(sqrt(trial.rate), FLAKE_REPEATS) for trial in hit]
    other_jobs = prod(sorted(max(rate, OUTAGE_SPREADS * is_outage) for rate in again)[:-1])
    other_jobs = max(other_jobs, WIDE_OUTAGE * is_outage)
    other_attempts = prod(rate ** (trial.failed - 1) for rate, trial in zip(again, hit, strict=True))
    other_pushes = min(1, max(again) / BUG_STAYS) ** facts.earlier_pushes
    passes = prod((1 - trial.rate) ** trial.passed for trial in facts.trials)
    reach = _reach(tuple(trial.job for trial in facts.trials), frozenset(trial.job for trial in hit))
    by_bug = reach * BUG_PASSES ** sum(trial.passed for trial in hit)
    return max(other_jobs * other_attempts * other_pushes * passes / by_bug, 1e-12)


def _staleness(facts: Facts) -> float:
    if facts.gap is None:
        return NO_CONTROL
    staleness = UNSEEN_BREAK + EACH_COMMIT * facts.gap.commits + EACH_DAY * facts.gap.days
    return min(NO_CONTROL, staleness * (IN_SETUP if facts.in_setup and facts.sort is Sort.REPEATABLE else 1))


@lru_cache(maxsize=64)
def _reach(jobs: tuple[JobKey, ...], hit: frozenset[JobKey]) -> float:
    """Returns the share of bugs that strike exactly the `hit` ones among these jobs."""
    reach = ANY_JOBS / min(comb(len(jobs), len(hit)), 10**100)
    reach += EVERY_JOB if len(hit) == len(jobs) else 0
    reach += ONE_FAMILY if len(hit) > 1 and hit in _families(jobs) else 0
    reach += ONE_JOB / len(jobs) if len(hit) == 1 else 0
    return min(reach, 1)


def _families(jobs: Sequence[JobKey]) -> list[set[JobKey]]:
    """Groups the jobs by workflow, and by each word of their names, such as "windows" or "3.12"."""
    sharing = defaultdict(set)
    for job in jobs:
        for word in (job[0], *re.findall(r"[\w.]+", job[1].lower())):
            sharing[word].add(job)
    return list(sharing.values())
