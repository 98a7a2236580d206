"""Weighs a job's failures that are not the trunk's, and says in words what decided each."""

from collections.abc import Sequence

from drci.model.ci import Job
from drci.model.failure import Failure
from drci.model.history import Execution
from drci.model.report import Basis, Category, Finding, Sentence, Span, counted
from drci.triage import chance
from drci.triage.case import Case, job_link
from drci.triage.chance import Edit, Odds, Sort
from drci.triage.details import Details, compare_details
from drci.triage.episodes import Episode, hides
from drci.triage.facts import Gathered, gather

PULLS_NAMED = 3


def weigh(case: Case, job: Job, failures: Sequence[tuple[Failure, Episode | None, Execution | None]]) -> list[Finding]:
    """Returns a finding for each failure. Each comes with its episode at the tested commit, and its baseline."""
    gathered = [gather(case, job, failure, at_commit) for failure, at_commit, _ in failures]
    odds = [chance.odds(one.facts) for one in gathered]
    if new := [n for n, one in enumerate(gathered) if one.facts.sort is Sort.OTHER and not one.facts.is_known]:
        for n, together in zip(new, chance.as_one_event([odds[n] for n in new]), strict=True):
            odds[n] = together
    return [_finding(case, job, gathered[n], odds[n], nearest) for n, (_, _, nearest) in enumerate(failures)]


def _finding(case: Case, job: Job, gathered: Gathered, odds: Odds, nearest: Execution | None) -> Finding:
    failure, trials = gathered.failure, gathered.facts.trials
    basis = _basis(case, gathered, odds)
    siblings = [trial for trial in trials if trial.job != job.key]
    evidence = (
        _in_this_pull(case, job, gathered),
        _on_the_trunk(case, job, gathered, nearest),
        _elsewhere(case, job, gathered),
        _history_read(case, gathered),
    )
    return Finding(
        failure,
        odds.category,
        basis,
        _reason(case, gathered, odds, basis),
        _advice(case, job, gathered, basis),
        touches_file=case.touches(failure),
        siblings_passed=sum(not trial.failed for trial in siblings),
        siblings_failed=sum(bool(trial.failed) for trial in siblings),
        own_chance=odds.own_chance,
        flake_chance=odds.flake_chance,
        times_passed=sum(trial.passed for trial in trials),
        other_pulls=() if odds.excuse else tuple(map(case.pull_link, case.others.open_pulls_with(failure))),
        evidence=tuple(filter(None, evidence)),
    )


def _basis(case: Case, gathered: Gathered, odds: Odds) -> Basis:
    facts = gathered.facts
    if odds.category is Category.BROKEN_TRUNK:
        return Basis.ON_OTHER_PULLS
    if odds.category is Category.UNCLASSIFIED:
        if odds.unseen_break <= max(odds.by_chance, 0.5):
            return Basis.UNCONFIRMED
        return Basis.NO_SECRETS if gathered.lacks_secrets else Basis.NO_CONTROL
    if facts.sort is Sort.OUTAGE:
        return Basis.INFRASTRUCTURE if odds.excuse else Basis.TOO_OFTEN
    if odds.excuse:
        return Basis.COMES_AND_GOES if facts.is_known else Basis.ONE_OFF
    if facts.is_known and not facts.unproven:
        return Basis.TOO_OFTEN
    return Basis.CAME_BACK if case.past(gathered.failure).breaks else Basis.NEVER_SEEN


def _reason(case: Case, gathered: Gathered, odds: Odds, basis: Basis) -> Sentence:
    facts, this = gathered.facts, f"this {case.pull.noun}"
    match basis:
        case Basis.ON_OTHER_PULLS:
            return "Other people's PRs fail the same way, so ", case.trunk, " has it too, though no run shows it yet."
        case Basis.INFRASTRUCTURE:
            return ("The runner, the network or an outside service failed, and not the code.",)
        case Basis.COMES_AND_GOES if facts.unproven:
            return (f"It has also failed without {this}, and this job often fails by chance.",)
        case Basis.COMES_AND_GOES:
            return (f"It also fails now and then without {this}.",)
        case Basis.ONE_OFF if facts.passed_here:
            return ("The test passed in another attempt of this job, on the same code.",)
        case Basis.ONE_OFF:
            return (f"This job often has one-off failures like it without {this}.",)
        case Basis.NO_CONTROL:
            return _why_no_control(case, gathered)
        case Basis.NO_SECRETS:
            return ("This job ran without the repository's secrets, and has not been seen to pass without them.",)
        case Basis.UNCONFIRMED:
            return (_why_in_doubt(gathered, this),)
        case Basis.CAME_BACK:
            return "It once broke ", case.trunk, f", but not at the commit that {this} was tested with."
        case Basis.TOO_OFTEN:
            what = "An outage" if facts.sort is Sort.OUTAGE else "It is a known flake, but a flake"
            return (f"{what} would hardly strike {_how_often(gathered) or 'here'}.",)
    return _why_accused(case, gathered, this)


def _why_accused(case: Case, gathered: Gathered, this: str) -> Sentence:
    facts = gathered.facts
    if facts.edit is Edit.AT_FAULT:
        return (f"It is in a file that {this} changes.",)
    if facts.unproven and not any(seen.on_trunk for seen in gathered.sightings):
        return "Other PRs have made the same mistake, and ", case.trunk, " does not have it."
    on_trunk: Sentence = (", and not on ", case.trunk, ".") if facts.gap else (".",)
    if sum(bool(trial.failed) for trial in facts.trials) > 1:  # the line above the reason counts the jobs
        return "It fails in too many jobs to be chance", *on_trunk
    if how_often := _how_often(gathered):
        return f"It fails {how_often}", *on_trunk
    if facts.edit is Edit.NEAR:
        return f"It fails in code that {this} changes", *on_trunk
    return "It does not fail on ", case.trunk, ", and is unlikely to be chance."


def _why_in_doubt(gathered: Gathered, this: str) -> str:
    facts, how_often = gathered.facts, _how_often(gathered)
    against = f"{this} changes the code where it fails" if facts.edit is Edit.NEAR else ""
    against = f"it struck {how_often}" if how_often else against
    if facts.sort is Sort.OUTAGE:
        return f"It looks like an outage, but {against or f'{this} may have caused it'}."
    if facts.is_known:
        return f"It has failed before without {this}, but {against or 'too seldom to call it a flake'}."
    if against:
        return f"It has not been seen before and {against}, but that could still be chance."
    if facts.rates.surprises_seen >= chance.SURPRISES_TO_EXCUSE:
        return "It has not been seen before, but this job sometimes fails by chance."
    return "It has not been seen before, and so far it could still be chance."


def _why_no_control(case: Case, gathered: Gathered) -> Sentence:
    if gathered.facts.authors_in_streak:
        return "Someone else's PR fails the same way, so ", case.trunk, " may be broken."
    if gathered.facts.in_setup and gathered.facts.edit is Edit.OUT_OF_REACH:
        return (f"It failed while setting up, and this {case.pull.noun} changes nothing that the set-up reads.",)
    if gathered.facts.gap is None:
        return "This job has no run on ", case.trunk, " to compare with."
    return "It may come from ", case.trunk, ", where this job has no fresh run at the commit that was tested."


def _how_often(gathered: Gathered) -> str:
    """Says how often the failure struck, as in "in 3 of 4 jobs". It is empty if that was once."""
    facts = gathered.facts
    hit, attempts = sum(bool(trial.failed) for trial in facts.trials), max(trial.failed for trial in facts.trials)
    if hit == len(facts.trials) > 1:
        return "in both jobs" if hit == 2 else f"in all {hit} jobs"
    if hit > 1:
        return f"in {hit} of {len(facts.trials)} jobs"
    if attempts > 1:
        return f"on {attempts} attempts"
    return f"on {facts.earlier_pushes + 1} pushes in a row" if facts.earlier_pushes else ""


def _advice(case: Case, job: Job, gathered: Gathered, basis: Basis) -> tuple[Sentence, ...]:
    this = f"this {case.pull.noun}"
    if basis is Basis.NO_SECRETS:
        return (("Read the error. If it is a missing secret, ask a maintainer to run this job.",),)
    if basis is Basis.NO_CONTROL and not gathered.facts.in_setup:
        return (("Check whether it also fails on ", case.trunk, f" without {this}."),)
    if basis in (Basis.UNCONFIRMED, Basis.NO_CONTROL):
        return (case.how_to_rerun(job, " to find out"),)
    if basis is Basis.CAME_BACK:
        return ((f"If {this} brings back a change that was undone, it brings back its failure too.",),)
    if basis is Basis.TOO_OFTEN and gathered.facts.sort is Sort.OUTAGE:
        return ((f"Check the hosts, the memory and the disk space that {this} makes its jobs use.",),)
    return ()


# The evidence


def _in_this_pull(case: Case, job: Job, gathered: Gathered) -> Sentence:
    """Counts the PR's failures and passes. It is empty where it would only say that the job failed."""
    failure, trials = gathered.failure, gathered.facts.trials
    hit, failed = sum(bool(trial.failed) for trial in trials), sum(trial.failed for trial in trials)
    jobs = "jobs" if gathered.facts.sort is Sort.OUTAGE else "jobs that run it"
    was_skipped = any(one.reading and failure.test in one.reading.skipped_tests for one in case.attempts[job.key])
    reruns = sum(trial.passed for trial in trials if trial.failed)
    parts = (
        (len(trials) > 1, f"It struck {hit} of the {len(trials)} {jobs}."),
        (failed > hit > 1, f"It failed {failed} times in all."),
        (reruns, f"{counted(reruns, 'other attempt')} did not have it."),
        (was_skipped, "A rerun skipped it, which is no pass."),
        (gathered.facts.earlier_pushes, "The push before this one had it too."),
    )
    text = " ".join(words for holds, words in parts if holds)
    return (text,) if text else ()


def _on_the_trunk(case: Case, job: Job, gathered: Gathered, nearest: Execution | None) -> Sentence:
    failure = gathered.failure
    if nearest is None or (gathered.facts.is_known and not gathered.facts.unproven):
        return ()
    this_job, where = job_link(nearest, "This job"), (case.trunk, " at ", case.commit_link(nearest.sha))
    if case.timeline.shows(nearest, failure):
        if compare_details(job, failure, [nearest]) is not Details.SAME:
            return this_job, " failed on ", *where, " too, but with other details."
        doubt = ", but that may be this very change, or may have been undone before the commit that was tested."
        return this_job, " failed the same way on ", *where, doubt
    otherwise = " failed the test with another error on " if hides(nearest, failure) else " did not fail this way on "
    result = (this_job, otherwise if nearest.kinds else " passed on ", *where)
    if not (breaks := case.past(failure).breaks):
        return *result, "."
    last = breaks[-1].seen[-1]
    if job.key not in breaks[-1].jobs and breaks[-1].after is None:
        return *result, "; only ", job_link(last, "other jobs"), " fail this way."
    then = job_link(last, "failed this way"), " at ", case.commit_link(last.sha)
    return *result, ". It ", *then, ", in a break that is over."


def _elsewhere(case: Case, job: Job, gathered: Gathered) -> Sentence:
    if gathered.same_outage:
        return job_link(gathered.same_outage, "Another job"), " met the same outage at about the same time."
    if gathered.facts.authors_in_streak > gathered.facts.is_known:
        numbers = sorted({pull.number for pull in map(case.others.pull_of, gathered.streak) if pull}, reverse=True)
        links = [part for number in numbers[:PULLS_NAMED] for part in (", ", case.pull_link(number))][1:]
        return f"{counted(len(numbers), 'other PR')} failed the same way, with no pass in between: ", *links, "."
    if sightings := gathered.sightings:
        latest = Span("latest", sightings[0].url, code=False)
        return f"It has failed {counted(len(sightings), 'time')} on other code (", latest, ")."
    (good, _), unread = case.rates.tallies(job.key), case.rates.unread(job.key)
    if gathered.facts.sort is Sort.OTHER and good.surprises:
        share = f"{good.surprises:,} of this job's last {counted(good.executions, 'run')}"
        more = f" drci has yet to read {counted(unread, 'failed run')} of its workflow." if unread else ""
        return (f"{share} on merged code had a failure that was new at the time.{more}",)
    return ()


def _history_read(case: Case, gathered: Gathered) -> Sentence:
    depth = case.evidence.history.depth
    if gathered.facts.sort is not Sort.OTHER or gathered.facts.is_known or depth.commits >= depth.known_commits:
        return ()
    return (f"Only {depth.commits:,} of the last {counted(depth.known_commits, 'commit')} were read.",)
