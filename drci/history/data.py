"""Views of the history as JSON. Scripts rely on these keys: add, but never rename."""

from drci.history.breaks import Break
from drci.history.flakes import Flake
from drci.history.strip import Mark
from drci.history.trunk import Row
from drci.model.ci import Commit, Job
from drci.model.history import Execution
from drci.render.data import Json


def flake_json(flake: Flake) -> Json:
    return {
        "test": flake.failure.test,
        "headline": flake.failure.headline,
        "pulls": list(flake.pulls),
        "minutes": round(flake.minutes, 1),
        "failed_jobs": flake.failed_jobs,
        "last_seen": flake.latest.began.isoformat(),
        "url": flake.latest.url,
    }


def break_json(found: Break) -> Json:
    return {
        "headlines": [failure.headline for failure in found.failures],
        "jobs": [_job(job) for job in found.jobs],
        "last_good": _sha(found.last_good),
        "first_bad": found.first_bad.sha,
        "last_bad": found.last_bad.sha,
        "fixed_in": _sha(found.fixed_in),
    }


def row_json(row: Row) -> Json:
    commit = row.commit
    jobs = [{**_job(cell.job), "result": cell.result.value} for cell in row.cells.values()]
    return {"sha": commit.sha, "title": commit.title, "time": commit.time.isoformat(), "good": row.good, "jobs": jobs}


def mark_json(mark: Mark) -> Json:
    return {"sha": mark.commit.sha, "failed": mark.failed, "tested": mark.tested}


def _job(job: Job | Execution) -> Json:
    return {"name": job.name, "workflow": job.workflow_name, "url": job.url}


def _sha(commit: Commit | None) -> str | None:
    return commit.sha if commit else None
