"""The one thing that a PR's author should do next. The comment, the terminal, the JSON, the check run and the
dashboard all take it from here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from drci.model.bench import BenchState
from drci.model.ci import Job
from drci.model.failure import Kind
from drci.model.report import Basis, Category, Remedy, Report, Sentence, Span, Status, Verdict, counted
from drci.render.benchmarks import regressions, short_name
from drci.render.causes import Entry, Section, origins
from drci.render.grouping import without_parameters
from drci.render.words import commit_link, listed, one_line

NAME_LIMIT = 120
RUNS_IN_A_COMMAND = 3
PULLS_NAMED = 3
RERUN_SETTLES = (Basis.UNCONFIRMED, Basis.CANCELLED)
ERRORS = {Kind.LINT: "lint error", Kind.BUILD: "build error", Kind.CRASH: "crash", Kind.TIMEOUT: "time-out"}


def decide_next_step(report: Report, sections: Sequence[Section]) -> Sentence:
    return next(step for step in _steps(report, sections) if step)


def _steps(report: Report, sections: Sequence[Section]) -> Iterator[Sentence]:
    """Yields the steps in the order in which they matter. A push comes before a rerun, which it would make moot."""
    is_open = report.pull.open
    if report.superseded:
        yield ("Wait until the latest push has been triaged.",)
    yield _after_the_queue(report)
    yield _fix([entry for section in sections if section.category is Category.NEW for entry in section.entries])
    if report.conflicts and is_open:
        yield "Resolve the merge conflict with ", Span(report.pull.base_ref), "."
    yield _settle_doubts(report)
    if report.not_started:
        yield "Find out why ", _name(report.not_started[0].name, report.not_started[0].url), " did not start."
    if report.awaiting_approval:
        yield ("Ask a maintainer to approve its CI.",)
    if rows := regressions(report):
        how = "fail" if rows[0].fails_on_head else "slower"
        yield f"Find out why this {report.pull.noun} makes the benchmark ", _name(short_name(rows[0])), f" {how}."
    if report.pending:
        yield ("Wait for CI.",)
    refused = _causes_of(report.refused_by, report) if is_open else []
    yield _get_past_breaks(report, refused)
    yield from map(to_get_tested, report.to_get_tested)
    if refused:
        yield _rerun(report, refused, " so that the required checks pass")
    if report.status is Status.PENDING and not report.unseen:
        yield ("Wait for CI.",)
    if report.status is not Status.CLEAR:
        yield ("Read its checks on GitHub.",)
    yield _await_benchmarks(report)
    if not report.verdicts:
        yield ("Nothing to do.",)
    yield (f"Nothing to do, since none of the failures is this {report.pull.noun}'s.",)


def to_get_tested(step: Sentence) -> Sentence:
    return _after("To get the change tested, ", step)


def _after(opening: str, sentence: Sentence) -> Sentence:
    first, *rest = sentence
    return opening, first[:1].lower() + first[1:] if isinstance(first, str) else first, *rest


def queue_failures(report: Report) -> list[Verdict]:
    """The failures with which the PR left the merge queue. An optional job's failure leaves it in."""
    if report.queue and report.queue.queued:
        return []
    return [verdict for verdict in report.verdicts if verdict.in_queue and verdict.category is not Category.UNSTABLE]


def _after_the_queue(report: Report) -> Sentence:
    if report.queue is None:
        return ()
    if not (failures := queue_failures(report)):
        why = (", with the reason ", _name(report.queue.reason.replace("_", " "))) if report.queue.reason else ()
        is_ready = report.queue.queued is False and report.status is Status.CLEAR
        return ("Queue it again. GitHub removed it from the merge queue", *why, ".") if is_ready else ()
    where = (" It failed in the merge queue, at ", commit_link(report.repo, report.queue.sha))
    causes, trunk = [verdict for verdict in failures if verdict.echo_of is None], Span(report.trunk)
    if any(verdict.category is Category.NEW for verdict in causes):
        return "Rebase onto ", trunk, " and fix the new failures before you queue it again.", *where, "."
    if any(verdict.blocking for verdict in causes):
        return "Read the failure, or queue the PR again to find out whose it is.", *where, "."
    lasting = any(
        verdict.category is Category.BROKEN_TRUNK
        and verdict.decisive.basis is not Basis.AHEAD_IN_QUEUE
        and not verdict.fixed_in
        for verdict in causes
    )
    when = (" once ", trunk, " is fixed") if lasting else ()
    return "Queue it again", *when, ".", *where, ", through no fault of its own."


def _fix(entries: Sequence[Entry]) -> Sentence:
    if not entries:
        return ()
    first, failure = entries[0], entries[0].finding.failure
    what: Sentence
    if not failure.test:
        error = ERRORS.get(failure.kind, "error")
        errors, file = (error, failure.file) if first.failures == 1 else (counted(first.failures, error), None)
        what = (f"the {errors} in ", _name(file or first.shown_in.job.name), ".")
    elif len(first.tests) == 1 and " " in failure.test:  # a name that is a whole sentence is too long to repeat
        what = ("the failing test in ", _name(failure.file or first.shown_in.job.name), ".")
    elif (is_one_test := len({*map(without_parameters, first.tests)}) == 1) or first.vague:
        test = without_parameters(failure.test) if is_one_test and first.other_tests else failure.test
        others = "" if is_one_test else f" and {counted(len(first.other_tests), 'more test')}"
        what = ("the failure of " if len(entries) == 1 else "", _name(test), f"{others}.")
    else:
        what = ("this error: ", _name(first.error))
    return "Fix " if len(entries) == 1 else f"Fix the {len(entries):,} new failures, starting with ", *what


def _settle_doubts(report: Report) -> Sentence:
    """Covers the jobs that block and that are not known to be the PR's fault."""
    blocking = _causes_of([verdict for verdict in report.verdicts if verdict.blocking], report)
    if to_rerun := [verdict for verdict in blocking if verdict.decisive.basis in RERUN_SETTLES and verdict.job.has_log]:
        in_doubt = any(verdict.category is Category.UNCLASSIFIED for verdict in to_rerun)
        return _rerun(report, to_rerun, f" to find out whether this {report.pull.noun} is at fault" if in_doubt else "")
    if advised := next((verdict for verdict in blocking if verdict.decisive.advice), None):
        advice, job = advised.decisive.advice[0], advised.job
        names_the_job = any(isinstance(part, Span) and part.url == job.url for part in advice)
        return advice if names_the_job else ("For ", _job(job), *_after(", ", advice))
    return ("Read the log of ", _job(blocking[0].job), ".") if blocking else ()


def _get_past_breaks(report: Report, refused: Sequence[Verdict]) -> Sentence:
    """Covers the required jobs that a rerun would not turn green, since it tests the same trunk again."""
    findings = (finding for verdict in refused for finding in verdict.findings)
    breaks = [finding for finding in findings if finding.category is Category.BROKEN_TRUNK]
    breaks = [finding for finding in breaks if finding.remedy is not Remedy.RERUN]
    lasting = [finding for finding in breaks if finding.break_lasts]
    trunk, purpose = Span(report.trunk), ", so that the required checks pass."
    if not lasting:
        return ("Rebase onto the latest ", trunk, ", where the break has ended", purpose) if breaks else ()
    if not all(finding.fixing_pulls for finding in lasting):
        return "Wait until ", trunk, " is fixed, and then rebase", purpose
    numbers = sorted({finding.fixing_pulls[0] for finding in lasting})
    fixes = listed([Span(f"#{number}", f"{report.repo.url}/pull/{number}") for number in numbers], PULLS_NAMED)
    return "Wait for the fix in ", *fixes, " to be merged, and then rebase", purpose


def _causes_of(verdicts: Sequence[Verdict], report: Report) -> list[Verdict]:
    """Replaces each gate with the job that failed it: by itself, a gate would only fail again."""
    origin = origins(report.verdicts)
    causes = (origin.get(verdict.job.id, verdict) for verdict in verdicts)
    return sorted({verdict.job.id: verdict for verdict in causes}.values(), key=lambda verdict: verdict.job.id)


def _rerun(report: Report, verdicts: Sequence[Verdict], purpose: str) -> Sentence:
    """GitHub refuses a rerun while any job of the run is going, so the red jobs of one run are rerun together."""
    jobs = [verdict.job for verdict in verdicts]
    which = _job(jobs[0]) if len(jobs) == 1 else counted(len(jobs), "job")
    who = "Once CI has finished, rerun " if report.pending else "Rerun "
    red_jobs: dict[int, list[Job]] = defaultdict(list)
    for verdict in report.verdicts:
        if verdict.job.has_log and (verdict.echo_of is None or verdict.job.cancelled):
            red_jobs[verdict.job.run_id].append(verdict.job)
    runs = list(dict.fromkeys(job.run_id for job in jobs if job.run_id in red_jobs))
    if not runs:
        return who, which, f"{purpose}."
    targets = [f"--job {red_jobs[run][0].id}" if len(red_jobs[run]) == 1 else f"{run} --failed" for run in runs]
    repo = report.repo.url.partition("://")[2]
    command = " && ".join(f"gh run rerun {target} --repo {repo}" for target in targets[:RUNS_IN_A_COMMAND])
    if len(runs) > RUNS_IN_A_COMMAND:
        command = f"for run in {' '.join(map(str, runs))}; do gh run rerun $run --failed --repo {repo}; done"
    access = " (or ask a maintainer to)" if report.pull.fork else ""
    return who, which, f"{purpose}{access}: ", Span(command)


def _await_benchmarks(report: Report) -> Sentence:
    states = {section.state for section in report.benchmarks if report.pull.open}
    if BenchState.AWAITING_APPROVAL in states:
        return ("Ask a maintainer to approve its benchmarks.",)
    if BenchState.FAILED in states:
        return ("Find out why its benchmarks could not be run.",)
    return ("Wait for the benchmarks.",) if states - {BenchState.DONE} else ()


def _job(job: Job) -> Span:
    return _name(job.name, job.url)


def _name(text: str, url: str | None = None) -> Span:
    return Span(one_line(text, NAME_LIMIT), url)
