"""Gathers the evidence on PRs, reading as much history as their failures call for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from drci import logs
from drci.bot import benchmarks, survey
from drci.bot.dig import Digger
from drci.bot.head import head_runs, read_logs, sync_head
from drci.bot.project import Project, digest
from drci.bot.trunk import history, sync_trunk
from drci.github import RateLimited
from drci.model.bench import BenchSection
from drci.model.ci import Job, Pull
from drci.model.errors import DrciError
from drci.model.evidence import Evidence, History
from drci.model.records import Head
from drci.model.report import Report
from drci.triage import Assessment, assess
from drci.triage.episodes import by_commit
from drci.triage.index import index_of


@dataclass(frozen=True, slots=True)
class Inquiry:
    evidence: Evidence
    assessment: Assessment

    @property
    def report(self) -> Report:
        return self.assessment.report

    def with_benchmarks(self, sections: tuple[BenchSection, ...]) -> "Inquiry":
        return replace(self, assessment=replace(self.assessment, report=replace(self.report, benchmarks=sections)))


def classify(project: Project, numbers: Sequence[int]) -> list[Inquiry | DrciError]:
    """For the command line: writes nothing to GitHub. Each PR gets its inquiry, or its own error."""
    began, heads = project.now(), []
    results: dict[int, Inquiry | DrciError] = {}

    def prepare(number: int) -> None:
        project.context.progress(f"Reading the jobs of #{number}")
        try:
            pull = project.api.pull(number)
            project.store.save_pulls([pull])
            heads.append((pull, sync_head(project, pull)))
        except DrciError as error:
            results[number] = error

    project.each(prepare, list(dict.fromkeys(numbers)))
    heads.sort(key=lambda each: -each[0].number)
    try:
        project.context.progress("Reading logs")
        project.each(lambda each: read_logs(project, *each), heads)
        digger = Digger(project, project.settings.history.budget * len(heads))
        if heads:
            survey.sync_issues(project)
            survey.sync_merged_pulls(project)
        inquiries = investigate(project, heads, digger, began)
    except RateLimited as error:  # what could not be read is unclassified
        inquiries = [
            inquire(project, pull, replace(head, warnings=(*head.warnings, str(error)))) for pull, head in heads
        ]
    for (pull, head), inquiry in zip(heads, inquiries, strict=True):
        results[pull.number] = inquiry.with_benchmarks(benchmarks.look_up(project, pull, head))
    return [results[number] for number in numbers]


def investigate(
    project: Project, heads: Sequence[tuple[Pull, Head]], digger: Digger, fresh_since: datetime
) -> list[Inquiry]:
    """First what the verdicts rest on; then, while a failure is unexplained, ever older history."""
    found: dict[int, Inquiry] = {}
    for branch in sorted({head.trunk for _, head in heads}):
        sync_trunk(project, branch, fresh_since)
        own = [inquire(project, pull, head) for pull, head in heads if head.trunk == branch]
        own = _settle(project, branch, own, digger)
        if doubted := [each for each in own if _worth_a_search(project, each)]:
            for _ in digger.search(branch, sorted({flow for each in doubted for flow, _ in each.assessment.doubts})):
                own = _settle(project, branch, own, digger)
                if not any(each.assessment.doubts for each in own):
                    break
            own = _settle(project, branch, own, digger)  # another worker may have done the reading
            if not digger.hindered:
                for each in own:
                    project.store.save_note(_search_key(each), _search_terms(project, each))
        found |= {each.report.pull.number: each for each in own}
    return [found[pull.number] for pull, _ in heads]


def inquire(project: Project, pull: Pull, head: Head) -> Inquiry:
    """From the store alone."""
    evidence = Evidence(
        repo=project.repo,
        pull=pull,
        history=history(project, head.trunk),
        now=project.now(),
        changes=head.changes,
        runs=tuple(run for run in head_runs(project, pull) if not benchmarks.is_benchmark(project, run)),
        external=head.external,
        issues=survey.issues(project),
        policy=project.policy,
        warnings=head.warnings,
    )
    return weigh(evidence, evidence.history)


def _settle(project: Project, branch: str, inquiries: list[Inquiry], digger: Digger) -> list[Inquiry]:
    """Reads what triage asks for until it asks for nothing new."""
    while True:
        known = history(project, branch)
        inquiries = [each if each.evidence.history is known else weigh(each.evidence, known) for each in inquiries]
        project.context.progress(f"Comparing with {branch}")
        if not digger.meet(branch, [need for each in inquiries for need in each.assessment.needs]):
            return inquiries


def weigh(evidence: Evidence, known: History) -> Inquiry:
    """Judges the evidence against this history."""
    runs = tuple(
        replace(run, jobs=tuple(_beside_green(job, known) for job in run.jobs)) if run.jobs else run
        for run in evidence.runs
    )
    evidence = replace(evidence, history=known, runs=runs)
    return Inquiry(evidence, assess(evidence))


def _beside_green(job: Job, known: History) -> Job:
    """An unknown tool's cause is most likely a line that the job's last green run lacks."""
    if job.reading is None or not any(failure.guesses for failure in job.failures):
        return job
    read = [each for each in index_of(known).on_trunk(job.lane) if each.job.passed and each.job.reading]
    green = max(read, key=by_commit).job.reading if read else None
    return replace(job, reading=logs.against_green(job.reading, green)) if green else job


def _worth_a_search(project: Project, inquiry: Inquiry) -> bool:
    """Asking again about the same failures does not spend the budget again."""
    searched = project.store.note(_search_key(inquiry), str) if inquiry.assessment.doubts else None
    return bool(inquiry.assessment.doubts) and searched != _search_terms(project, inquiry)


def _search_key(inquiry: Inquiry) -> str:
    return f"searched:{inquiry.report.pull.number}"


def _search_terms(project: Project, inquiry: Inquiry) -> str:
    return digest(sorted(inquiry.assessment.doubts), project.settings.history, project.now().date())
