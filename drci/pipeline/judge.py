"""Gathers the evidence on PRs, reading as much history as their failures call for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from drci import logs
from drci.actions import benchmarks
from drci.github import RateLimited
from drci.model.bench import BenchSection
from drci.model.ci import Job, Pull
from drci.model.errors import DrciError
from drci.model.evidence import Evidence, History, Need
from drci.model.records import Head
from drci.model.report import Report
from drci.project import Project, digest
from drci.sync.backfill import Backfill
from drci.sync.head import head_runs, read_logs, sync_head
from drci.sync.pulls import issues, sync_issues, sync_merged_pulls
from drci.sync.trunk import history, sync_trunk
from drci.triage import Assessment, assess
from drci.triage.episodes import by_commit
from drci.triage.index import index_of


@dataclass(frozen=True, slots=True)
class Judged:
    evidence: Evidence
    assessment: Assessment

    @property
    def report(self) -> Report:
        return self.assessment.report

    @property
    def needs(self) -> Sequence[Need]:
        return self.assessment.needs

    def given(self, known: History) -> "Judged":
        return self if self.evidence.history is known else weigh(replace(self.evidence, history=known))

    def with_benchmarks(self, sections: tuple[BenchSection, ...]) -> "Judged":
        return replace(self, assessment=replace(self.assessment, report=replace(self.report, benchmarks=sections)))


def classify(project: Project, numbers: Sequence[int]) -> list[Judged | DrciError]:
    """For the command line: writes nothing to GitHub. Each PR gets its judged, or its own error."""
    began, heads = project.now(), []
    results: dict[int, Judged | DrciError] = {}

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
        backfill = Backfill(project, project.settings.history.budget * len(heads))
        if heads:
            sync_issues(project)
            sync_merged_pulls(project)
        all_judged = judge_pulls(project, heads, backfill, began)
    except RateLimited as error:  # what could not be read is unclassified
        all_judged = [
            judge_stored(project, pull, replace(head, warnings=(*head.warnings, str(error)))) for pull, head in heads
        ]
    for (pull, head), judged in zip(heads, all_judged, strict=True):
        results[pull.number] = judged.with_benchmarks(benchmarks.look_up(project, pull, head))
    return [results[number] for number in numbers]


def judge_pulls(
    project: Project, heads: Sequence[tuple[Pull, Head]], backfill: Backfill, fresh_since: datetime
) -> list[Judged]:
    """First what the verdicts rest on; then, while a failure is unexplained, ever older history."""
    found: dict[int, Judged] = {}
    for branch in sorted({head.trunk for _, head in heads}):
        sync_trunk(project, branch, fresh_since)
        own = backfill.settle(
            branch, [judge_stored(project, pull, head) for pull, head in heads if head.trunk == branch]
        )
        if doubted := [each.assessment for each in own if _worth_a_search(project, each)]:
            for _ in backfill.search(branch, doubted):
                own = backfill.settle(branch, own)
                if not any(each.assessment.doubts for each in own):
                    break
            own = backfill.settle(branch, own)  # another worker may have done the reading
            if not backfill.hindered:
                for each in own:
                    project.store.save_note(_search_key(each), _search_terms(project, each))
        found |= {each.report.pull.number: each for each in own}
    return [found[pull.number] for pull, _ in heads]


def judge_stored(project: Project, pull: Pull, head: Head) -> Judged:
    """From the store alone."""
    evidence = Evidence(
        repo=project.repo,
        pull=pull,
        history=history(project, head.trunk),
        now=project.now(),
        changes=head.changes,
        runs=tuple(run for run in head_runs(project, pull) if not benchmarks.is_benchmark(project, run)),
        external=head.external,
        issues=issues(project),
        policy=project.policy,
        warnings=head.warnings,
    )
    return weigh(evidence)


def weigh(evidence: Evidence) -> Judged:
    runs = tuple(
        replace(run, jobs=tuple(_beside_green(job, evidence.history) for job in run.jobs)) if run.jobs else run
        for run in evidence.runs
    )
    evidence = replace(evidence, runs=runs)
    return Judged(evidence, assess(evidence))


def _beside_green(job: Job, known: History) -> Job:
    """An unknown tool's cause is most likely a line that the job's last green run lacks."""
    if job.reading is None or not any(failure.guesses for failure in job.failures):
        return job
    read = [each for each in index_of(known).on_trunk(job.key) if each.job.passed and each.job.reading]
    green = max(read, key=by_commit).job.reading if read else None
    return replace(job, reading=logs.against_green(job.reading, green)) if green else job


def _worth_a_search(project: Project, judged: Judged) -> bool:
    """Asking again about the same failures does not spend the budget again."""
    if not judged.assessment.doubts:
        return False
    return project.store.note(_search_key(judged), str) != _search_terms(project, judged)


def _search_key(judged: Judged) -> str:
    return f"searched:{judged.report.pull.number}"


def _search_terms(project: Project, judged: Judged) -> str:
    return digest(sorted(judged.assessment.doubts), project.settings.history, project.now().date())
