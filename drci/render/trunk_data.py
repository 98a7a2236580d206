"""Views of the history as JSON. Scripts rely on these keys: add, but never rename."""

from collections.abc import Sequence

from drci.model.bench import Slowdown
from drci.model.ci import Commit, Job, Repo
from drci.model.history import Execution
from drci.model.subjects import CommitResults, StripCell, SubjectHistory
from drci.model.trunk import Break, Flake, GridRow, Suspect, Trunk
from drci.render.data import Json, history_json, slowdown_json


def flake_json(flake: Flake) -> Json:
    return {
        "test": flake.failure.test,
        "headline": flake.failure.headline,
        "pulls": list(flake.pulls),
        "minutes": round(flake.minutes, 1),
        "failed_jobs": flake.failed_jobs,
        "retries": flake.retries,
        "rate": None if flake.rate is None else round(flake.rate, 4),
        "errors": [{"headline": failure.headline, "count": count} for failure, count in flake.errors],
        "jobs": [_job(job) for job in flake.jobs.values()],
        "first_seen": flake.first.began.isoformat(),
        "last_seen": flake.latest.began.isoformat(),
        "url": flake.latest.url,
    }


def trunk_json(repo: Repo, trunk: Trunk, slowdowns: Sequence[Slowdown]) -> Json:
    best = trunk.rebase_onto
    return {
        "repo": repo.name,
        "trunk": trunk.outline.branch,
        "breaks": [break_json(each) for each in trunk.breaks],
        "slowdowns": [slowdown_json(each) for each in slowdowns],
        "rebase_onto": best.commit.sha if best else None,
        "rebase_onto_is_good": bool(best and best.good),
        "history": history_json(trunk.outline.depth),
    }


def subject_json(history: SubjectHistory, commits: Sequence[CommitResults]) -> Json:
    subject = history.subject
    return {
        "test": subject.test,
        "job": subject.job and {"workflow": subject.job[0], "name": subject.job[1]},
        "errors": [
            {"headline": each.failure.headline, "count": len(each.sightings), "url": each.sightings[0].url}
            for each in history.errors
        ],
        "pulls": list(history.pulls),
        "flaky": [flake_json(each) for each in history.flakes],
        "breaks": [break_json(each) for each in history.breaks],
        "commits": [
            {
                "sha": each.commit.sha,
                "jobs": [
                    {"name": name, "outcome": result.outcome.value, "url": result.execution.url}
                    for (_, name), result in each.jobs.items()
                ],
            }
            for each in commits
        ],
    }


def break_json(broken: Break) -> Json:
    return {
        "headline": broken.headline,
        "headlines": [failure.headline for failure in broken.failures],
        "jobs": [_job(job) for job in broken.jobs],
        "last_good": _sha(broken.last_good),
        "first_bad": broken.first_bad.sha,
        "last_bad": broken.last_bad.sha,
        "since": broken.since.isoformat(),
        "state": broken.state.value,
        "ended_in": _sha(broken.ended_in),
        "ended_at": broken.ended_at and broken.ended_at.isoformat(),
        "fixed_in": _sha(broken.fixed_in),
        "origin": broken.origin.value,
        "suspects": [each.commit.sha for each in broken.suspects],
        "suspect_details": [_suspect(each) for each in broken.suspects],
        "culprit": broken.culprit.commit.sha if broken.culprit else None,
        "package_changes": [{"name": name, "from": old, "to": new} for name, old, new in broken.package_changes],
        "pulls": list(broken.pulls),
        "fixing_pulls": list(broken.fixing_pulls),
    }


def row_json(row: GridRow) -> Json:
    commit = row.commit
    jobs = [{**_job(cell.job), "result": cell.result.value} for cell in row.cells.values()]
    return {"sha": commit.sha, "title": commit.title, "time": commit.time.isoformat(), "good": row.good, "jobs": jobs}


def strip_json(cell: StripCell) -> Json:
    return {"sha": cell.commit.sha, "failed": cell.failed, "tested": cell.tested}


def _suspect(suspect: Suspect) -> Json:
    return {"sha": suspect.commit.sha, "title": suspect.commit.title, "pr": suspect.pull, "author": suspect.author}


def _job(job: Job | Execution) -> Json:
    return {"name": job.name, "workflow": job.workflow_name, "url": job.url}


def _sha(commit: Commit | None) -> str | None:
    return commit.sha if commit else None
