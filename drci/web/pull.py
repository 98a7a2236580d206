"""A pull request's page: the comment's report, with what a comment has no room for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from drci.history.breaks import Break
from drci.history.data import mark_json
from drci.history.outline import days_back, outline
from drci.history.strip import Mark, strip
from drci.history.trunk import Trunk, break_at
from drci.model.ci import Run
from drci.model.current import current_runs
from drci.model.history import identity
from drci.model.report import Category, Finding, Report
from drci.render.benchmarks import bench_tables
from drci.render.causes import Entry, Section
from drci.render.data import Json, as_json, cause_json
from drci.render.summary import summarise
from drci.render.words import commit_link
from drci.store import benchmarks, overview, sightings
from drci.store.sightings import Sighting, Subject
from drci.web.page import Page, Scope, refusal, whole_number
from drci.web.pulls import as_it_stands, pull_json

CAUSES = 15  # on one page
SIGHTINGS = 5  # that are linked for a flake


@dataclass(frozen=True, slots=True)
class Cause:
    section: Section
    entry: Entry
    history: list[Mark]
    elsewhere: list[Sighting]  # the latest runs of other commits that had it
    its_break: Break | None
    has_page: bool

    @property
    def tested(self) -> str | None:
        return next((mark.commit.sha for mark in self.history if mark.tested), None)

    def count(self, failed: bool | None) -> int:
        return sum(mark.failed is failed for mark in self.history)


def pull(scope: Scope) -> Page:
    store, number = scope.store, whole_number(scope.request.path_params["number"])
    if not (listed := overview.with_reports(store, [number])):
        message = f"drci knows no such pull request in {store.repo.name}. It may have been closed long ago."
        return refusal(message, on_github=f"{store.repo.url}/pull/{number}")
    [(found, report)] = listed
    if not report:
        return Page(
            "pull",
            {"pull": found, "report": None, "active_days": scope.settings.sweep.active_days},
            lambda: pull_json(*listed[0]),
        )
    snapshot = scope.snapshots.if_ready(store, report.trunk) if report.verdicts else None
    trunk = snapshot.trunk if snapshot else None
    report = _as_the_trunk_stands(as_it_stands(report, found), trunk) if trunk else as_it_stands(report, found)
    summary = summarise(report)
    entries = [(section, entry) for section in summary.sections for entry in section.entries]
    paging = scope.paging(len(entries), CAUSES)
    causes = [_cause(scope, report, trunk, section, entry) for section, entry in entries[paging.part]]
    runs = current_runs(overview.runs_at(store, [report.pull.head_sha]))
    best = _rebase_onto(report, trunk) if trunk else None
    values = {
        "pull": found,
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


def _as_the_trunk_stands(report: Report, trunk: Trunk) -> Report:
    """A quiet PR's report is not made again, so what has become of each break is taken from the trunk's page."""
    places = {commit.sha: place for place, commit in enumerate(trunk.outline.commits)}

    def current(finding: Finding) -> Finding:
        found = _break_of(finding, trunk, places)
        fixed_in = found.fixed_in.sha if found and found.fixed_in else None
        if found is None or fixed_in == finding.fixed_in:
            return finding
        state = (
            ("Fixed in ", commit_link(report.repo, fixed_in), "; rebase to get the fix.")
            if fixed_in
            else ("It is not fixed; rebasing will not help.",)
        )
        return replace(finding, fixed_in=fixed_in, advice=(state,))

    verdicts = tuple(
        replace(each, findings=tuple(map(current, each.findings))) if each.category is Category.BROKEN_TRUNK else each
        for each in report.verdicts
    )
    if not report.to_get_tested or all(
        new.fixed_in == old.fixed_in for new, old in zip(verdicts, report.verdicts, strict=True)
    ):
        return replace(report, verdicts=verdicts)
    stopped = (
        each for each in verdicts if each.job.full_name in report.untested and each.category is Category.BROKEN_TRUNK
    )
    steps = tuple(dict.fromkeys(step for each in stopped for step in each.decisive.advice))
    return replace(report, verdicts=verdicts, to_get_tested=steps or report.to_get_tested)


def _break_of(finding: Finding, trunk: Trunk, places: Mapping[str, int]) -> Break | None:
    """A break that has come back counts, since a rebase would meet it."""
    if finding.category is not Category.BROKEN_TRUNK:
        return None
    key = identity(finding.failure)
    lasting = next((each for each in trunk.lasting if each.confirmed and key in map(identity, each.failures)), None)
    return lasting or break_at(trunk, key, places.get(finding.broken_since or "", -1))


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
    elsewhere = [each for each in seen if each.sha != report.pull.head_sha and (each.branch or each.passed_later)]
    marks, its_break = _history(scope, report, entry) if entry.verdicts[0].job.has_log else [], None
    if (
        trunk
        and finding.category is Category.BROKEN_TRUNK
        and report.trunk == (scope.settings.history.branch or report.repo.default_branch)
    ):
        its_break = _break_of(finding, trunk, {commit.sha: place for place, commit in enumerate(trunk.outline.commits)})
    if is_flake and not any(mark.failed for mark in marks):  # a row of passes says nothing about a rare flake
        marks = []
    return Cause(section, entry, marks, elsewhere[:SIGHTINGS] if is_flake else [], its_break, has_page=bool(seen))


def _history(scope: Scope, report: Report, entry: Entry) -> list[Mark]:
    finding = entry.finding
    if finding.failure.signature is None:
        return []
    trunk = outline(scope.store, report.trunk, days_back(datetime.now(UTC), scope.settings.history.days))
    return strip(scope.store, trunk, finding.failure, {verdict.job.key for verdict in entry.verdicts}, finding.tested)


def _artifacts_url(run: Run) -> str:
    return f"{run.url}#artifacts"


def _cause_json(cause: Cause, report: Report) -> Json:
    return {
        **cause_json(cause.entry, report),
        "seen_in": [each.url for each in cause.elsewhere],
        "trunk_history": [mark_json(mark) for mark in cause.history],
    }
