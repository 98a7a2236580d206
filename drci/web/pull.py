"""A pull request's page: the comment's report, with what a comment has no room for."""

from dataclasses import dataclass
from datetime import UTC, datetime

from drci.history.outline import outline, start_of_window
from drci.history.strip import strip
from drci.model.ci import Run
from drci.model.current import current_runs
from drci.model.history import identity
from drci.model.report import Category, Report
from drci.model.subjects import Sighting, StripCell, Subject
from drci.model.trunk import Break, Trunk
from drci.render.benchmarks import bench_tables
from drci.render.causes import Entry, Section
from drci.render.data import Json, as_json, cause_json
from drci.render.summary import summarise
from drci.render.trunk_data import strip_json
from drci.store import benchmarks, overview, sightings
from drci.web.page import Page, Scope, refusal, whole_number
from drci.web.pulls import as_it_stands, pull_json

CAUSES_PER_PAGE = 15
SIGHTINGS = 5  # how many of a flake's other runs are linked


@dataclass(frozen=True, slots=True)
class Cause:
    """An entry of the comment, with what the page adds about its past."""

    section: Section
    entry: Entry
    history: list[StripCell]
    elsewhere: list[Sighting]  # the latest runs of other commits that had it
    its_break: Break | None
    has_page: bool

    @property
    def tested(self) -> str | None:
        return next((cell.commit.sha for cell in self.history if cell.tested), None)

    def count(self, failed: bool | None) -> int:
        return sum(cell.failed is failed for cell in self.history)


def pull_page(scope: Scope) -> Page:
    store, number = scope.store, whole_number(scope.request.path_params["number"])
    if not (listed := overview.with_reports(store, [number])):
        message = f"drci knows no such pull request in {store.repo.name}. It may have been closed long ago."
        return refusal(message, on_github=f"{store.repo.url}/pull/{number}")
    [(pull, report)] = listed
    if not report:
        return Page(
            "pull",
            {"pull": pull, "report": None, "active_days": scope.settings.sweep.active_days},
            lambda: pull_json(*listed[0]),
        )
    snapshot = scope.snapshots.if_ready(store, report.trunk) if report.verdicts else None
    trunk = snapshot.trunk if snapshot else None
    report = as_it_stands(report, pull)
    summary = summarise(report)
    entries = [(section, entry) for section in summary.sections for entry in section.entries]
    paging = scope.paging(len(entries), CAUSES_PER_PAGE)
    causes = [_cause(scope, report, trunk, section, entry) for section, entry in entries[paging.part]]
    runs = current_runs(overview.runs_at(store, [report.pull.head_sha]))
    best = _rebase_onto(report, trunk) if trunk else None
    values = {
        "pull": pull,
        "report": report,
        "causes": causes,
        "paging": paging,
        "trunk": trunk,
        "rebase_onto": best,
        "told": summary,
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
            **pull_json(*listed[0]),
            **as_json(report),
            "rebase_onto": best,
            **paging.json,
            "causes": [_cause_json(cause, report) for cause in causes],
            "artifacts": [{"workflow": run.name, "url": _artifacts_url(run)} for run in runs],
        },
    )


def _rebase_onto(report: Report, trunk: Trunk) -> str | None:
    """Returns the trunk's best commit, if that is newer than the PR's base and holds the fixes of its breaks."""
    fixes = {finding.fixed_in for verdict in report.verdicts for finding in verdict.findings if finding.fixed_in}
    if trunk.rebase_onto is None or not fixes:
        return None
    shas = [commit.sha for commit in trunk.outline.commits]
    place, base = shas.index(trunk.rebase_onto.commit.sha), report.merge_base and report.merge_base.sha
    return shas[place] if fixes.issubset(shas[: place + 1]) and base not in shas[place:] else None


def _cause(scope: Scope, report: Report, trunk: Trunk | None, section: Section, entry: Entry) -> Cause:
    finding, key = entry.finding, identity(entry.finding.failure)
    seen = sightings.of_subject(scope.store, Subject(identity=key), SIGHTINGS * 20) if key else []
    is_flake = finding.category in (Category.FLAKY, Category.UNCLASSIFIED)
    elsewhere = [
        sighting
        for sighting in seen
        if sighting.sha != report.pull.head_sha and (sighting.branch or sighting.passed_later)
    ]
    cells, its_break = _history(scope, report, entry) if entry.verdicts[0].job.has_log else [], None
    if trunk and report.trunk == (scope.settings.history.branch or report.repo.default_branch) and finding.broken_since:
        shas = [commit.sha for commit in trunk.outline.commits]
        its_break = trunk.break_at(key, shas.index(finding.broken_since)) if finding.broken_since in shas else None
    if is_flake and not any(cell.failed for cell in cells):  # a row of passes says nothing about a rare flake
        cells = []
    return Cause(section, entry, cells, elsewhere[:SIGHTINGS] if is_flake else [], its_break, has_page=bool(seen))


def _history(scope: Scope, report: Report, entry: Entry) -> list[StripCell]:
    finding = entry.finding
    if finding.failure.signature is None:
        return []
    since = start_of_window(scope.store, report.trunk, datetime.now(UTC), scope.settings.history.days)
    trunk = outline(scope.store, report.trunk, since)
    return strip(scope.store, trunk, finding.failure, {verdict.job.key for verdict in entry.verdicts}, finding.tested)


def _artifacts_url(run: Run) -> str:
    return f"{run.url}#artifacts"


def _cause_json(cause: Cause, report: Report) -> Json:
    return {
        **cause_json(cause.entry, report),
        "seen_in": [sighting.url for sighting in cause.elsewhere],
        "trunk_history": [strip_json(cell) for cell in cause.history],
    }
