"""Checks an installation: its config, database, token, permissions and quota, and each repository's CI and rules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import TypeVar

from drci.config import Settings
from drci.config.policy import policy
from drci.config.settings import CheckRunSettings, IssueSettings, TriageSettings, needed_writes
from drci.connect import credentials, open_database
from drci.github import CachedReply, Forbidden, GitHub, NotFound, RepoApi
from drci.model.ci import Job
from drci.model.errors import DrciError
from drci.model.queue import QUEUE_EVENT
from drci.project import comment_style
from drci.sync.reports import recent_report
from drci.triage.declarations import named

T = TypeVar("T")


class Result(StrEnum):
    OK = "ok"
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    name: str
    result: Result
    detail: str  # what was found and, if it failed, how to mend it
    repo: str | None = None


class Unknowable(DrciError):
    """The check neither passed nor failed."""


class _NoCache:
    """Stands in for the reply cache, so that every answer is fresh and a broken database stops no other check."""

    def get(self, key: str) -> CachedReply | None:
        return None

    def put(self, key: str, reply: CachedReply) -> None:
        pass


def check(name: str, test: Callable[[], str], repo: str | None = None) -> Diagnosis:
    try:
        return Diagnosis(name, Result.OK, test(), repo)
    except DrciError as error:
        return Diagnosis(name, Result.UNKNOWN if isinstance(error, Unknowable) else Result.FAILED, str(error), repo)


def read_named_files(settings: Settings) -> None:
    """Raises for a bad template or rules file, which loading the settings does not open."""
    for own in (settings, *map(settings.for_repo, settings.repositories)):
        policy(own.triage)
        comment_style(own)


def examine(settings: Settings, names: Sequence[str]) -> Iterator[Diagnosis]:
    """Runs every check. With no names, it covers the repositories that the App is installed on."""
    yield check("database", partial(_database, settings))
    options, stage = settings.github, "token"
    try:
        with GitHub(options.api_url, credentials(options), _NoCache(), write_interval=options.write_interval) as github:
            yield Diagnosis(stage, Result.OK, f"{options.api_url} knows it as {github.login()}")
            stage = "repository"
            if not (names := names or github.installed_repositories()):
                raise DrciError("none was named, and this folder has no git remote; pass --repo OWNER/NAME")
            for name in names:
                yield from _repository(github, settings, name)
    except DrciError as error:
        yield Diagnosis(stage, Result.FAILED, str(error))
        yield Diagnosis("permissions", Result.UNKNOWN, f"not checked until the {stage} is mended")


def _database(settings: Settings) -> str:
    with closing(open_database(settings)) as database:
        database.put("doctor", ("", ""))
        return f"{database.name} is up to date and can be written"


def _repository(github: GitHub, settings: Settings, name: str) -> Iterator[Diagnosis]:
    try:
        api = github.repository(name)
    except DrciError as error:
        yield Diagnosis("repository", Result.FAILED, str(error), name)
        return
    own = settings.for_repo(name, api.repo.name)
    trunk = own.history.branch or api.repo.default_branch
    tests: dict[str, Callable[[], str]] = {
        "repository": lambda: f"{api.repo.url}, whose trunk is {trunk}",
        "pull_requests: read": partial(_read, lambda: next(api.pulls("all"), None)),
        "contents: read": partial(_read, lambda: next(api.commits(trunk), None)),
        "actions: read": partial(_read, api.recent_runs),
        "checks: read": partial(_read_checks, api),
        "statuses: read": partial(_read, lambda: api.statuses(api.repo.default_branch)),
        "issues: read": partial(_read_issues, api, own.triage.sev_label),
    }
    tests |= {f"{name}: write": partial(_write, api, name, why) for name, why in needed_writes(own).items()}
    if own.bench.enabled:
        tests["benchmark workflow"] = partial(_workflow, api, own.bench.workflow)
    if patterns := _job_patterns(own.triage):
        tests["job patterns"] = partial(_match_jobs, api, trunk, patterns)
    tests |= {
        "CI on the trunk": partial(_trunk_ci, api, trunk),
        "issues": partial(_issues, api, own.issues),
        "required checks": partial(_required, api, trunk, own.check_run),
        "merge queue": partial(_merge_queue, api, trunk),
        "other services": partial(_other_services, api, own.check_run.name),
        "JUnit reports": partial(_reports, api),
    }
    tests["quota"] = partial(_quota, api, own.history.budget)
    yield from (check(label, test, api.repo.name) for label, test in tests.items())


def _read(attempt: Callable[[], object]) -> str:
    attempt()
    return "granted"


def _read_checks(api: RepoApi) -> str:
    try:
        return _read(lambda: api.checks(api.repo.default_branch, ()))
    except Forbidden as error:
        raise DrciError(f"{error} A fine-grained token cannot have it: use a classic one, or an App.") from None


def _read_issues(api: RepoApi, label: str) -> str:
    try:
        return _read(lambda: api.issues(label))
    except NotFound:
        return "not needed, as this repository has issues switched off"


def _write(api: RepoApi, permission: str, need: str) -> str:
    try:
        if api.check_permission_to_write(permission):
            return "granted"
    except Forbidden as error:
        raise DrciError(f"{error} {need}.") from None
    raise Unknowable("probably granted: a request made invalid on purpose was not forbidden, but only a write can tell")


def _workflow(api: RepoApi, file: str) -> str:
    try:
        state = api.workflow_state(file)
    except NotFound as error:
        raise DrciError(f"{error} `drci init` writes it, in a checkout with a benchmark suite.") from None
    if state != "active":
        raise DrciError(f"{file} is {state}; enable it at {api.repo.url}/actions")
    return f"{file} is active; whether a runner takes its jobs shows only in a run"


def _finds(look: Callable[[], T]) -> T:
    """Makes a refused read an unknown result, since the missing permission has a failed check of its own."""
    try:
        return look()
    except (Forbidden, NotFound) as error:
        raise Unknowable(f"cannot be seen: {error}") from None


def _trunk_ci(api: RepoApi, trunk: str) -> str:
    runs = _finds(lambda: [*api.recent_runs(branch=trunk), *api.recent_runs(event=QUEUE_EVENT)])
    tested = (run for run in runs if run.event in ("push", "schedule", QUEUE_EVENT) and not run.from_fork)
    if names := sorted({run.name for run in tested}):
        return f"{_few(names)} ran lately"
    raise Unknowable(
        f"no workflow has run on {trunk}, so drci cannot see it break and leaves more failures unclassified; "
        f"run your tests on `push` to {trunk}, or on a schedule"
    )


def _issues(api: RepoApi, options: IssueSettings) -> str:
    if api.repo.has_issues:
        return "switched on"
    if options.breaks or options.flaky:
        raise DrciError(f"switched off, but issues.breaks and issues.flaky need them; see {api.repo.url}/settings")
    raise Unknowable("switched off, so no test can be quarantined or disabled by an issue")


def _required(api: RepoApi, trunk: str, check: CheckRunSettings) -> str:
    """Says what the trunk requires, and whether drci's own check decides a merge as the settings intend."""
    rules = _finds(lambda: api.rules(trunk))
    others = [name for name in (*rules.required, *rules.workflows) if name != check.name]
    if check.name in rules.required and not check.decides:
        effect = (
            "is always neutral, which lets every PR merge" if check.enabled else "is never posted, so no PR can merge"
        )
        raise DrciError(
            f"{trunk} requires {check.name}, which {effect}; set check_run.enabled and check_run.conclusive"
        )
    if not check.decides:
        return f"{trunk} requires {_few(others) or 'none'}"
    if check.name not in rules.required:
        held_by = f", in place of the test jobs among {_few(others)}" if others else ""
        raise Unknowable(
            f"{trunk} does not require {check.name} yet; require it at {api.repo.url}/settings/rules{held_by}"
        )
    outside = {job.name for job in _finds(lambda: _outside_checks(api))}
    if jobs := [name for name in others if name not in outside]:
        raise Unknowable(f"{trunk} requires {check.name}, but {_few(jobs)} can still hold up a merge that drci excuses")
    return f"{trunk} requires {_few([check.name, *others])}, and no job of GitHub Actions"


def _merge_queue(api: RepoApi, trunk: str) -> str:
    if _finds(lambda: api.recent_runs(event=QUEUE_EVENT)):
        return "in use; its runs are triaged, and count as history"
    if _finds(lambda: api.rules(trunk)).queue:
        raise Unknowable(
            f"{trunk} has one, but no workflow has run on `{QUEUE_EVENT}`, so it adds nothing to the history"
        )
    return "none was found"


def _other_services(api: RepoApi, own_name: str) -> str:
    names = sorted(
        {job.workflow_name or job.name for job in _finds(lambda: _outside_checks(api)) if job.name != own_name}
    )
    if not names:
        return "none has reported on the newest PR"
    return f"{_few(names)}; drci cannot see their logs, so it excuses only an optional one that the trunk fails alike"


def _reports(api: RepoApi) -> str:
    if name := _finds(lambda: recent_report(api)):
        return f"found in artifacts such as {name!r}"
    return "none in recent artifacts, so drci sees only the tests that logs name"


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _job_patterns(triage: TriageSettings) -> list[tuple[str, str]]:
    """Every job pattern in the settings, after the name of the setting that holds it."""
    lists = {"ignore": triage.ignore, "never_excuse": triage.never_excuse, "unstable": triage.unstable}
    lists |= {f"suppress.{label}": jobs for label, jobs in triage.suppress.items()}
    return [(f"triage.{setting}", pattern) for setting, patterns in lists.items() for pattern in patterns]


def _match_jobs(api: RepoApi, trunk: str, patterns: Sequence[tuple[str, str]]) -> str:
    jobs = _recent_jobs(api, trunk)
    idle = [f"{pattern!r} in {where}" for where, pattern in patterns if not any(named(job, [pattern]) for job in jobs)]
    if idle:
        raise Unknowable(f"no recent job matches {', '.join(idle)}; write `workflow / job` as a PR's checks show it")
    return "each matches a recent job"


def _recent_jobs(api: RepoApi, trunk: str) -> list[Job]:
    """The jobs of each workflow's newest run on a PR and on the trunk, and other apps' results for the newest PR."""
    runs = [*api.recent_runs(event="pull_request"), *api.recent_runs(branch=trunk)]
    newest = {(run.workflow, run.event): run for run in reversed(runs) if run.conclusion in ("success", "failure")}
    return [*(job for run in newest.values() for job in api.jobs(run)), *_outside_checks(api)]


def _outside_checks(api: RepoApi) -> list[Job]:
    jobs = []
    if pull := next(api.pulls("all"), None):
        with suppress(Forbidden):
            jobs += api.statuses(pull.head_sha)
        with suppress(Forbidden):
            jobs += api.checks(pull.head_sha, ()).others
    return jobs


def _quota(api: RepoApi, budget: int) -> str:
    if (quota := api.quota) is None:
        return "this server sets no limit"
    left = f"{quota.remaining:,} of {quota.limit:,} requests are left until {quota.reset_at:%H:%M} UTC"
    if quota.remaining < min(budget, quota.limit // 2):
        raise DrciError(f"{left}, and one PR may take {budget}; wait, or give drci a token or an App of its own")
    return left
