"""Weighs a failure that is not the trunk's: counts what the model needs, and says in words what the counts were."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from drci.model.ci import Job, JobKey
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, History, OneOff, OneOffs, clears, identity
from drci.model.report import Basis, Category, Finding, Sentence, Span
from drci.triage import chance
from drci.triage.case import Case, count, job_link
from drci.triage.chance import Novelty, Trial
from drci.triage.declarations import enabled_again_at
from drci.triage.details import Details, compare_details
from drci.triage.episodes import Episode, hides
from drci.triage.rosters import jobs_that_ran

SAME_OUTAGE = timedelta(hours=2)
LEAST_SHARE_READ = 0.1


@dataclass(frozen=True, slots=True)
class _Rate:
    """How often good code has such a failure."""

    novelty: Novelty
    times: int
    executions: int
    latest: str | None  # a link
    by_job: dict[JobKey, float]


def weigh(case: Case, job: Job, failure: Failure, at_commit: Episode | None, nearest: Execution | None) -> Finding:
    """`at_commit` is the episode at the tested commit, and `nearest` the job's result on the trunk there."""
    jobs = jobs_that_ran(case, job.key, failure)
    rate = _rate(case, job, failure, jobs, flakes_of(case, failure, at_commit))
    trials = [_trial(case, key, failure, rate.by_job[key]) for key in jobs]
    if not any(trial.failed for trial in trials):  # a job with no cause to show
        trials = [replace(trial, failed=int(trial.job == job.key)) for trial in trials]
    depth, is_outage = case.evidence.history.depth, failure.kind is Kind.INFRA
    share_read = max(LEAST_SHARE_READ, depth.commits / depth.known_commits) if depth.known_commits else 1
    beside = _outage_elsewhere(case, job, failure) if is_outage else None
    weighed = [Trial(job.key, 1, 0, rate.by_job[job.key])] if beside else trials  # then its reach says nothing
    edited = None if is_outage else case.edits_subject(failure)
    own_chance = chance.own_chance(rate.novelty, weighed, edited=edited, share_read=share_read)
    category = chance.band(own_chance)
    came_back = rate.novelty is not Novelty.KNOWN_FLAKE and bool(case.past(failure).breaks)
    others = [trial for trial in trials if trial.job != job.key]
    return Finding(
        failure,
        category,
        _basis(category, rate.novelty, came_back),
        (
            *(("Can't tell yet. ",) if category is Category.UNCLASSIFIED else ()),
            *_in_this_pull(case, job, failure, trials),
            *(_on_the_trunk(case, job, failure, nearest) if rate.novelty is not Novelty.KNOWN_FLAKE else ()),
            *_on_good_code(case, rate, beside),
            *((f" Only {depth.commits:,} of {count(depth.known_commits, 'commit')} were read.",) * (share_read < 1)),
            f" Chance that this {case.pull.noun} caused it: {_percent(own_chance)}.",
        ),
        _advice(case, job, category, is_outage=is_outage, came_back=came_back),
        touches_file=case.touches(failure),
        siblings_passed=sum(not trial.failed for trial in others),
        siblings_failed=sum(bool(trial.failed) for trial in others),
        own_chance=own_chance,
        times_passed=sum(trial.passed for trial in trials),
    )


def flakes_of(case: Case, failure: Failure, at_commit: Episode | None) -> list[Execution]:
    """Those that count for this PR. The episode at the tested commit cannot be its own proof of coming and going."""
    cured_at, besides = enabled_again_at(case, failure), set(at_commit.seen if at_commit else ())
    flakes = (each for each in case.past(failure).flakes if each not in besides or each.passed_later)
    return [each for each in flakes if not case.is_own_work(each.sha) and (cured_at is None or each.began > cured_at)]


def _rate(case: Case, job: Job, failure: Failure, jobs: Sequence[JobKey], flakes: Sequence[Execution]) -> _Rate:
    """Backs off from this very failure, to its test with any error, to failures that were never seen before."""
    details = compare_details(job, failure, flakes)
    if flakes and details is Details.SAME and failure.kind is not Kind.INFRA:
        return _known_rate(case, jobs, flakes)
    history = case.evidence.history
    if flakes:  # with other details, which count as a familiar error until the repeats agree on theirs
        other_tests = int(details is Details.UNSURE)
    else:  # an error that has broken the trunk in this very test is no sign of a flake
        other_tests = 0 if case.past(failure).breaks else history.tests_with_error.get(failure.error_signature or "", 0)
    same_test = (other for other in case.timeline.failures.values() if other.test == failure.test)
    novelty = chance.novelty(
        failure.kind,
        has_test=failure.test is not None,
        flaky_test=any(flakes_of(case, other, None) for other in same_test) if failure.test else False,
        other_tests=other_tests,
    )
    sample = history.one_offs.get(job.workflow, OneOffs())
    found = () if novelty is Novelty.BUILD_OR_LINT else sample.found
    alike = {each.execution: each for each in found if _novelty(history, each) is novelty}
    green_runs = sum(run.time >= (sample.since or history.since) for run in case.timeline.green_runs_of(job.workflow))
    executions = sample.executions + green_runs * sum(key[0] == job.workflow for key in case.attempts)
    rate = chance.learned_rate(len(alike), executions, novelty.prior_rate, chance.PRIOR_EXECUTIONS)
    if novelty is Novelty.OUTAGE:  # quiet weeks are no protection from one
        rate = max(rate, novelty.prior_rate)
    latest = next((each.url for each in alike.values()), None)
    return _Rate(novelty, len(alike), max(executions, len(alike)), latest, dict.fromkeys(jobs, rate))


def _known_rate(case: Case, jobs: Sequence[JobKey], flakes: Sequence[Execution]) -> _Rate:
    times = Counter(each.job for each in flakes)
    ran = {key: case.timeline.executions_of(key) for key in (*jobs, *times)}
    executions = max(sum(ran.values()), len(flakes))
    pooled = len(flakes) / (executions + 1)
    by_job = {key: chance.learned_rate(times[key], ran[key], pooled, chance.POOLED_EXECUTIONS) for key in jobs}
    return _Rate(Novelty.KNOWN_FLAKE, len(flakes), executions, flakes[0].url, by_job)


def _novelty(history: History, found: OneOff) -> Novelty:
    """As it would have stood to the rest of history."""
    others = max(0, history.tests_with_error.get(found.error or "", 0) - 1)
    return chance.novelty(
        found.kind, has_test=found.has_test, flaky_test=found.test_failed_elsewhere, other_tests=others
    )


def _trial(case: Case, job: JobKey, failure: Failure, rate: float) -> Trial:
    failed = sum(each.key == job for each in case.showing[identity(failure)]) if identity(failure) else 0
    return Trial(job, failed, sum(clears(each, failure) for each in case.attempts[job]), rate)


def _outage_elsewhere(case: Case, job: Job, failure: Failure) -> Execution | None:
    """The same outage on good code, at about the same time."""
    seen = (each for each in case.timeline.sightings.get(identity(failure), ()) if not case.is_own_work(each.sha))
    return next((each for each in seen if abs(each.began - case.started(job)) <= SAME_OUTAGE), None)


def _basis(category: Category, novelty: Novelty, came_back: bool) -> Basis:
    if category is Category.UNCLASSIFIED:
        return Basis.UNCONFIRMED
    if category is Category.FLAKY:
        known = {Novelty.OUTAGE: Basis.INFRASTRUCTURE, Novelty.KNOWN_FLAKE: Basis.COMES_AND_GOES}
        return known.get(novelty, Basis.ONE_OFF)
    if novelty in (Novelty.OUTAGE, Novelty.KNOWN_FLAKE):
        return Basis.TOO_OFTEN
    return Basis.CAME_BACK if came_back else Basis.NEVER_SEEN


def _advice(case: Case, job: Job, category: Category, *, is_outage: bool, came_back: bool) -> tuple[Sentence, ...]:
    if category is Category.UNCLASSIFIED:
        return (case.how_to_rerun(job, " to find out"),)
    if category is Category.NEW and came_back:
        return ((f"If this {case.pull.noun} brings back a change that was undone, it brings back its failure too.",),)
    if category is Category.NEW and is_outage:
        return ((f"Check the hosts, the memory and the disk space that this {case.pull.noun} makes its jobs use.",),)
    return ()


# The reason, in three parts


def _in_this_pull(case: Case, job: Job, failure: Failure, trials: Sequence[Trial]) -> Sentence:
    hit, failed = sum(bool(trial.failed) for trial in trials), sum(trial.failed for trial in trials)
    attempts = f", {count(failed, 'time')} in all" if failed > hit else ""
    reruns = sum(trial.passed for trial in trials if trial.failed)
    went = f" It went away on {count(reruns, 'rerun')}." if reruns else ""
    if any(each.reading and failure.test in each.reading.skipped_tests for each in case.attempts[job.key]):
        went += " A rerun skipped it, which is no pass."
    if failure.kind is Kind.INFRA:
        where = f"{hit} of your {count(len(trials), 'job')}"
        return (f"The runner, the network or the disk failed in {where}{attempts}.{went}",)
    it = "this test" if failure.test else "it"
    if len(trials) == 1:
        return (f"It failed in your only job that runs {it}{attempts}.{went}",)
    passed = f", and passed in the other {len(trials) - hit}" if hit < len(trials) else ""
    return (f"It failed in {hit} of your {len(trials)} jobs that run {it}{attempts}{passed}.{went}",)


def _on_the_trunk(case: Case, job: Job, failure: Failure, nearest: Execution | None) -> Sentence:
    if failure.kind is Kind.INFRA:
        return ()
    if nearest is None:
        return " This job has no finished run on ", case.trunk, " to compare with."
    this_job, where = job_link(nearest, "This job"), (case.trunk, " at ", case.commit_link(nearest.sha))
    if case.timeline.shows(nearest, failure):
        if compare_details(job, failure, [nearest]) is not Details.SAME:
            return " ", this_job, " failed on ", *where, " too, but with other details."
        doubt = ", but that may be this very change, or may have been undone before the commit that was tested."
        return " ", this_job, " failed so on ", *where, doubt
    otherwise = " failed the test with another error on " if hides(nearest, failure) else " did not fail this way on "
    found = (" ", this_job, otherwise if nearest.kinds else " passed on ", *where)
    if not (breaks := case.past(failure).breaks):
        return *found, "."
    last = breaks[-1].seen[-1]
    if job.key not in breaks[-1].jobs and breaks[-1].after is None:
        return *found, "; only ", job_link(last, "other jobs"), " fail so."
    return (
        *found,
        ". It ",
        job_link(last, "failed so"),
        " at ",
        case.commit_link(last.sha),
        ", in a break that is over.",
    )


def _on_good_code(case: Case, rate: _Rate, beside: Execution | None) -> Sentence:
    if beside:
        return " ", job_link(beside, "A job on good code"), " had the same at about the same time."
    if rate.novelty is Novelty.BUILD_OR_LINT or not rate.executions:
        return ()
    latest = (" (", Span("latest", rate.latest, code=False), ")") if rate.latest else ()
    what = {Novelty.KNOWN_FLAKE: "the same failure, which then went away", Novelty.OUTAGE: "an outage"}
    share = (
        f"{rate.times:,} of {count(rate.executions, 'job')} had {what.get(rate.novelty, 'a one-off failure like it')}"
    )
    return " On ", case.trunk, f" and other good code, {share}", *latest, "."


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
