"""Gathers what the model needs to know about a failure, from the PR's jobs, the trunk and other PRs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from drci.model.ci import Job, JobKey
from drci.model.failure import Failure, Kind, suite_of
from drci.model.history import Execution, clears, identity
from drci.triage.case import Case
from drci.triage.chance import Edit, Facts, Gap, Sort, Trial, Unproven
from drci.triage.declarations import enabled_again_at
from drci.triage.details import Details, compare_details
from drci.triage.episodes import Episode
from drci.triage.rosters import jobs_that_ran

SAME_OUTAGE = timedelta(hours=2)
SIBLING_CONTROLS = 8  # the trunk's runs of this many other jobs that have the failure serve as controls too
UNKNOWN_DISTANCE = 5  # commits that are assumed to lie between the PR and a control whose base is unknown


@dataclass(frozen=True, slots=True)
class Gathered:
    """The facts about one failure, and the executions that they rest on."""

    failure: Failure
    facts: Facts
    sightings: tuple[Execution, ...] = ()  # its sightings on other code, outside any break; newest first
    streak: tuple[Execution, ...] = ()
    same_outage: Execution | None = None  # a job on other code that met this outage at about the same time
    lacks_secrets: bool = False  # the job got no secrets, and has not been seen to pass without them


def gather(case: Case, job: Job, failure: Failure, at_commit: Episode | None) -> Gathered:
    """Collects the facts. `at_commit` is the episode at the tested commit, if the trunk had the failure there."""
    others, edit = case.others, case.edits.closeness(failure)
    jobs, sort = jobs_that_ran(case, job.key, failure), _sort(case, failure, edit)
    sightings = _sightings(case, job, failure, at_commit) if sort is not Sort.OUTAGE else []
    details = compare_details(job, failure, sightings)
    sightings = sightings if details is Details.SAME else []
    ran = {key: case.timeline.executions_of(key) for key in (*jobs, *(seen.job for seen in sightings)) if sightings}
    rates = case.rates.of_failure(jobs, sightings, ran) if sightings else {}
    trials = [_trial(case, key, job, failure, rates.get(key, 0)) for key in jobs]
    # Where other code met the same outage, it says nothing that many of the PR's jobs did.
    same_outage = _same_outage(case, job, failure) if sort is Sort.OUTAGE else None
    streak = others.streak(job, failure, case.started(job), case.tested(job))
    if compare_details(job, failure, streak) is not Details.SAME:
        streak = ()
    lacks_secrets = not others.has_secrets(job) and not others.passes_without_secrets(job, failure)
    shaky_test = any(one.identity != identity(failure) for one in others.flakes.of_same_test(failure))
    familiar_error = any(one.identity != identity(failure) for one in others.flakes.with_same_error(failure))
    # The sort of error suggests no flake if its details differ from its sightings', or if it once broke a sound test.
    vague = not (failure.test or failure.file)
    backs_off = details is not Details.OTHER and bool(sightings or shaky_test or vague or not case.past(failure).breaks)
    facts = Facts(
        sort=sort,
        edit=edit,
        rates=case.rates.of(job.key),
        trials=(Trial(job.key, 1, 0),) if same_outage else tuple(trials),
        gap=None if lacks_secrets else _gap(case, job, failure),
        earlier_pushes=0 if same_outage else others.earlier_pushes(job, failure, case.started(job)),
        authors_in_streak=0 if lacks_secrets else len(others.authors(streak)),
        unproven=_unproven(case, failure, sightings),
        transient=backs_off and failure.transient,
        in_setup=failure.in_setup,
        familiar_error=backs_off and familiar_error,
        may_be_a_symptom=vague or any(other.kind is Kind.INFRA for other in job.failures),
        shaky_test=shaky_test,
        passed_here=any(_passed_its_suite(attempt, failure) for attempt in case.attempts[job.key]),
    )
    return Gathered(failure, facts, tuple(sightings), streak, same_outage, lacks_secrets)


def flakes_of(case: Case, failure: Failure, at_commit: Episode | None) -> list[Execution]:
    """Returns the flakes that count for this PR. The episode at the tested commit cannot prove itself a flake."""
    besides = set(at_commit.seen if at_commit else ())
    flakes = (flake for flake in case.past(failure).flakes if flake not in besides or flake.passed_later)
    return _that_count(case, failure, list(flakes))


def _sort(case: Case, failure: Failure, edit: Edit) -> Sort:
    """Sorts a failure as an outage, a repeatable error or neither.

    A failed step that fetches or sets up is an outage if the PR edits nothing that it reads. A lint error is
    repeatable. So is a build error, unless it reads like a crash or the same error has gone away on a rerun.
    """
    if failure.kind is Kind.INFRA:
        return Sort.OUTAGE
    may_pass = failure.transient or any(one.passed_later for one in case.others.flakes.with_same_error(failure))
    is_build_error = failure.kind is Kind.BUILD and bool(failure.file or failure.in_setup) and not may_pass
    if failure.kind is Kind.LINT or edit is Edit.AT_FAULT or is_build_error:
        return Sort.REPEATABLE
    is_setup = failure.in_setup and failure.test is None and identity(failure)
    return Sort.OUTAGE if is_setup and edit is Edit.OUT_OF_REACH else Sort.OTHER


def _sightings(case: Case, job: Job, failure: Failure, at_commit: Episode | None) -> list[Execution]:
    """Returns the failure's flakes, and its sightings on independent PRs that no break of the trunk explains."""
    others, place = case.others, case.timeline.code_of

    def is_in_a_break(sighting: Execution) -> bool:
        tested = others.tested(sighting, job)
        return any(
            tested is None
            or ((not one.before or place(one.before) < tested) and (not one.after or tested < place(one.after)))
            for one in case.past(failure).breaks
        )

    on_pulls = [seen for seen in others.sightings(job, failure) if not is_in_a_break(seen)]
    flakes = [flake for flake in flakes_of(case, failure, at_commit) if others.may_share_causes(flake, job)]
    by_id = {seen.id: seen for seen in (*_that_count(case, failure, on_pulls), *flakes)}
    return sorted(by_id.values(), key=lambda seen: (seen.began, seen.id), reverse=True)


def _that_count(case: Case, failure: Failure, sightings: Sequence[Execution]) -> list[Execution]:
    """Leaves out those on the PR's own code, and those from before a maintainer declared the test mended."""
    mended_at = enabled_again_at(case, failure) if sightings else None
    recent = (seen for seen in sightings if mended_at is None or seen.began > mended_at)
    return [seen for seen in recent if not case.is_own_work(seen.sha)]


def _unproven(case: Case, failure: Failure, sightings: Sequence[Execution]) -> Unproven | None:
    """Returns None for a proven flake: a rerun passed, a PR was merged despite it, or two runs of good code had it."""
    flakes = set(case.past(failure).flakes).intersection(sightings) if sightings else set()
    was_merged = failure.test is not None and any(seen.branch and not seen.on_trunk for seen in sightings)
    if (
        not sightings
        or was_merged
        or any(flake.passed_later for flake in flakes)
        or len({flake.run_id for flake in flakes}) > 1
    ):
        return None
    runs = Counter(seen.run_id for seen in sightings)
    return Unproven(len(case.others.authors(sightings)) + bool(flakes), round(runs.total() / len(runs)))


def _passed_its_suite(attempt: Job, failure: Failure) -> bool:
    """Another error in the test, or a crash of its class, may hide this failure, so neither counts as a pass."""
    if failure.test is None or not clears(attempt, failure):
        return False
    failed = {name for other in attempt.failures if other.test for name in (other.test, suite_of(other.test))}
    return failed.isdisjoint((failure.test, suite_of(failure.test)))


def _trial(case: Case, key: JobKey, job: Job, failure: Failure, rate: float) -> Trial:
    """Counts one job's attempts with and without the failure. One with no known cause counts only in its own job."""
    failed = case.times_failed[key, identity(failure)] if identity(failure) else 0
    return Trial(key, failed or int(key == job.key), case.clear_of(failure)[key], rate)


def _gap(case: Case, job: Job, failure: Failure) -> Gap | None:
    """Measures how far off the nearest runs that got past the failure are. Returns None if there is no such run.

    Where the job itself has none at the tested commit, those of the PR's other jobs with the failure count too.
    """
    timeline, tested, started = case.timeline, case.tested(job), case.started(job)
    controls = list(timeline.clean(job.key, failure))
    if identity(failure) and not any(timeline.code_of(control) == tested for control in controls):
        siblings = {other.key for other in case.showing[identity(failure)][:SIBLING_CONTROLS]} - {job.key}
        controls += (result for key in siblings for result in timeline.clean(key, failure))
    if not (controls := controls + case.others.clean_controls(job, failure)):
        return None
    places = (case.others.tested(control, job) for control in controls)
    distances = (abs(place - tested) for place in places if place is not None and tested is not None)
    days = min(abs(control.began - started) for control in controls) / timedelta(days=1)
    return Gap(min(distances, default=UNKNOWN_DISTANCE), days)


def _same_outage(case: Case, job: Job, failure: Failure) -> Execution | None:
    on_good_code = case.timeline.sightings.get(identity(failure), ())
    elsewhere = (*on_good_code, *case.others.sightings(job, failure))
    near = (seen for seen in elsewhere if abs(seen.began - case.started(job)) <= SAME_OUTAGE)
    return next((seen for seen in near if not case.is_own_work(seen.sha)), None)
