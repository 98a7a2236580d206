"""A pull request's page: the comment's report, with what a comment has no room for."""

from dataclasses import dataclass
from datetime import UTC, datetime

from starlette.exceptions import HTTPException

from drci.history.data import mark_json
from drci.history.outline import days_back, outline
from drci.history.strip import Mark, strip
from drci.model.ci import Run
from drci.model.current import current_runs
from drci.model.report import Report
from drci.render.benchmarks import bench_tables
from drci.render.causes import Entry, Section, sections
from drci.render.data import Json, as_json
from drci.store import benchmarks, overview
from drci.web.page import Page, Scope, whole_number
from drci.web.pages import pull_json

CAUSES = 15  # on one page


@dataclass(frozen=True, slots=True)
class Cause:
    section: Section
    entry: Entry
    history: list[Mark]

    @property
    def tested(self) -> str | None:
        return next((mark.commit.sha for mark in self.history if mark.tested), None)

    def count(self, failed: bool | None) -> int:
        return sum(mark.failed is failed for mark in self.history)


def pull(scope: Scope) -> Page:
    store, number = scope.store, whole_number(scope.request.path_params["number"])
    if not (found := store.pull(number)):
        raise HTTPException(404, f"drci knows no such pull request in {store.repo.name}.")
    if not (report := store.report(number)):
        return Page("pull", {"pull": found, "report": None}, lambda: pull_json(found, None))
    entries = [(section, entry) for section in sections(report) for entry in section.entries]
    paging = scope.paging(len(entries), CAUSES)
    causes = [Cause(section, entry, _history(scope, report, entry)) for section, entry in entries[paging.part]]
    runs = current_runs(overview.runs_at(store, [report.pull.head_sha]))
    values = {
        "pull": found,
        "report": report,
        "causes": causes,
        "paging": paging,
        "rebase_branch": scope.settings.comment.rebase_branch or report.trunk,
        "artifacts": [(run, _artifacts_url(run)) for run in runs],
        "tables": [
            (table, section.device, benchmarks.with_history(store, section.device))
            for table, section in zip(bench_tables(report), report.benchmarks, strict=True)
        ],
    }
    return Page(
        "pull",
        values,
        lambda: {
            **pull_json(found, report),
            **as_json(report),
            **paging.json,
            "causes": [_cause_json(cause) for cause in causes],
            "artifacts": [{"workflow": run.name, "url": _artifacts_url(run)} for run in runs],
        },
    )


def _history(scope: Scope, report: Report, entry: Entry) -> list[Mark]:
    finding = entry.finding
    if finding.failure.signature is None:
        return []
    trunk = outline(scope.store, report.trunk, days_back(datetime.now(UTC), scope.settings.history.days))
    return strip(scope.store, trunk, finding.failure, {verdict.job.key for verdict in entry.verdicts}, finding.tested)


def _artifacts_url(run: Run) -> str:
    return f"{run.url}#artifacts"


def _cause_json(cause: Cause) -> Json:
    failure = cause.entry.finding.failure
    return {
        "category": cause.section.category.value,
        "headline": failure.headline,
        "jobs": [verdict.job.id for verdict in cause.entry.verdicts],
        "tests": [test for test in (failure.test, *cause.entry.other_tests) if test],
        "excerpt": failure.excerpt,
        "trunk_history": [mark_json(mark) for mark in cause.history],
    }
