"""Judges one failure of one job."""

from dataclasses import replace

from drci.model.ci import Job
from drci.model.failure import Failure, Kind
from drci.model.report import Basis, Category, Finding, Sentence
from drci.triage.advice import with_outlook, with_packages
from drci.triage.baseline import Baseline, baseline
from drci.triage.broken import Break, find_break, trunk_episode
from drci.triage.case import Case, count, job_link
from drci.triage.flaky import Flake, find_flake
from drci.triage.marks import failure_mark
from drci.triage.matrix import family

STUBBORN = 3  # an outage that ends this many attempts of one job, and no trunk run, is probably no outage
RERUN = ("Rerun the job.",)


def judge(case: Case, job: Job, failure: Failure) -> Finding:
    if marked := failure_mark(case.evidence, job, failure):
        return marked
    if failure.kind is Kind.INFRA and not _stubborn(case, job, failure):
        reason = ("The runner, the network or the disk failed, outside the code under test.",)
        return Finding(failure, Category.FLAKY, Basis.INFRASTRUCTURE, reason, (RERUN,))
    tested = case.tested(job)
    finding = _against_history(case, job, failure, tested)
    if finding.category is Category.NEW:
        finding = _with_context(case, finding, job)
        if tested is not None and failure.kind is not Kind.LINT:
            finding = with_packages(case, finding, job, tested)
    return finding if tested is None else replace(finding, tested=case.index.commits[tested].sha)


def unclassified(failure: Failure, reason: Sentence, *advice: Sentence) -> Finding:
    return Finding(failure, Category.UNCLASSIFIED, Basis.MISSING_DATA, reason, advice)


def _against_history(case: Case, job: Job, failure: Failure, tested: int | None) -> Finding:
    base = baseline(case, job.key, failure, tested) if tested is not None else None
    found = find_break(case, job, failure, tested) if tested is not None and failure.signature else None
    if found and found.episode.lasting:
        return _broken(case, job, failure, found)
    flake = find_flake(case, failure, found.episode if found else None) if failure.signature else None
    if flake and flake.tries == 1 and case.changes_subject(failure) and not _siblings(case, job, failure)[0]:
        return _unconfirmed(failure, flake)
    if flake and flake.explains:
        return _flaky(case, failure, flake)
    if found and not flake and _alone(found):
        return _broken(case, job, failure, found)
    if base is None:
        reason = ("The commit of ", case.trunk, " that this job ran on is unknown, or older than the history kept.")
        return unclassified(failure, reason, ("Rebase, so that there is a trunk run to compare with.",))
    if not base.known:
        reason = ("The runs of this job on ", case.trunk, " could not be read within the request budget or quota.")
        return unclassified(failure, reason, ("Ask again later, or raise the history budget.",))
    if failure.signature is None and not (base.nearest and base.nearest.job.passed):
        reason = ("Its log names no cause, so it cannot be compared with ", case.trunk, ".")
        return unclassified(failure, reason, ("Read the log.",))
    return _new(case, job, failure, base, flake)


def _alone(found: Break) -> bool:
    """A single sighting is a break if trunk had it at the tested commit, or has not been seen without it since."""
    on_trunk = found.witness.position is not None
    return on_trunk and (found.basis is Basis.ON_TRUNK or found.episode.after is None)


def _stubborn(case: Case, job: Job, failure: Failure) -> bool:
    attempts = [each for each in case.own if each.job.key == job.key]
    return len(attempts) >= STUBBORN and all(each.shows(failure) for each in attempts)


def _broken(case: Case, job: Job, failure: Failure, found: Break) -> Finding:
    witness = found.witness
    who = job_link(witness, "This job" if witness.job.key == job.key else "Another job")
    reason: Sentence
    if found.basis is Basis.ON_TRUNK:
        exact = witness.position == case.tested(job)
        which = ", the commit that was tested." if exact else ", the nearest run to the commit that was tested."
        reason = (who, " failed the same way on ", case.trunk, " at ", case.commit_link(witness.sha), which)
    else:
        where = (case.trunk,) if witness.position is not None else ("a PR that has been merged",)
        reason = (who, " failed the same way on ", *where, " at about the same time, as after a dependency's release.")
    finding = with_outlook(case, Finding(failure, Category.BROKEN_TRUNK, found.basis, reason), found)
    episode = trunk_episode(case, failure, found.episode)
    if episode is None or episode.before is None or failure.kind is Kind.LINT:
        return finding
    return with_packages(case, finding, episode.seen[0].job, episode.before.position or 0)


def _flaky(case: Case, failure: Failure, flake: Flake) -> Finding:
    latest = job_link(flake.seen[0], "latest")
    reason: Sentence
    if flake.reruns == len(flake.seen):
        reason = (
            f"The same failure went away on a rerun of the same commit, {count(flake.reruns, 'time')} (",
            latest,
            ").",
        )
    else:
        times = f"{count(len(flake.seen), 'time')} in {count(flake.chances, 'run')}"
        reason = ("The same failure comes and goes on ", case.trunk, f" and other good code: {times} (", latest, ").")
    return Finding(failure, Category.FLAKY, Basis.COMES_AND_GOES, reason)


def _unconfirmed(failure: Failure, flake: Flake) -> Finding:
    """In a single run, a flake and a break of the same test look alike."""
    known = job_link(flake.seen[0], "known to flake")
    reason = ("It is ", known, ", but this PR changes the code that it tests, and no other job has passed it.")
    return Finding(failure, Category.UNCLASSIFIED, Basis.UNCONFIRMED, reason, (RERUN,))


def _new(case: Case, job: Job, failure: Failure, base: Baseline, flake: Flake | None) -> Finding:
    reason: Sentence
    if flake:
        elsewhere = job_link(flake.seen[0], f"{len(flake.seen)} of {count(flake.chances, 'run')}")
        reason = ("It flakes elsewhere, in ", elsewhere, f", but here it hit {flake.hits} of {flake.tries}.")
        return Finding(failure, Category.NEW, Basis.TOO_OFTEN, reason)
    if base.nearest is None:
        reason = ("This job has no finished run on ", case.trunk, " to compare with, and nothing else excuses it.")
        return Finding(failure, Category.NEW, Basis.NEVER_SEEN, reason)
    nearest = base.nearest
    if nearest.shows(failure):
        reason = (job_link(nearest, "This job"), " failed so on ", case.trunk, " at ", case.commit_link(nearest.sha))
        doubt = ", but that may be this very change, or may have been undone before the commit that was tested."
        return Finding(failure, Category.NEW, Basis.CAME_BACK, (*reason, doubt))
    otherwise = " failed the test with another error on " if nearest.hides(failure) else " did not fail this way on "
    verb = " passed on " if nearest.job.passed else otherwise
    reason = (job_link(nearest, "This job"), verb, case.trunk, " at ", case.commit_link(nearest.sha))
    past = [each for each in case.index.trunk_episodes(failure) if each.lasting]
    if not past:
        return Finding(failure, Category.NEW, Basis.NEVER_SEEN, (*reason, ", and no good code is known to fail so."))
    last = past[-1].seen[-1]
    if job.key not in past[-1].lanes and past[-1].after is None:
        return Finding(
            failure, Category.NEW, Basis.TOO_OFTEN, (*reason, "; only ", job_link(last, "other jobs"), " fail so.")
        )
    earlier = (
        ". It ",
        job_link(last, "failed so"),
        " at ",
        case.commit_link(last.sha),
        ", but not on the code tested.",
    )
    advice = ("If this PR brings back a change that was reverted, it brings back its failure too.",)
    return Finding(failure, Category.NEW, Basis.CAME_BACK, (*reason, *earlier), (advice,))


def _with_context(case: Case, finding: Finding, job: Job) -> Finding:
    passed, failed = _siblings(case, job, finding.failure)
    return replace(finding, touches_file=case.touches(finding.failure), siblings_passed=passed, siblings_failed=failed)


def _siblings(case: Case, job: Job, failure: Failure) -> tuple[int, int]:
    """How many other jobs of its matrix got through without the failure, and how many have it."""
    matrix = family(job)
    latest = {each.job.key: each for each in case.own if each.job.key != job.key and family(each.job) == matrix}
    return sum(each.clears(failure) for each in latest.values()), sum(each.shows(failure) for each in latest.values())
