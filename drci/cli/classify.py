"""`drci classify`: report on pull requests, and write nothing to GitHub."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.naming import Named, parse_name, which_repo
from drci.cli.options import BriefOption, ConfigOption, JsonOption, RepoOption
from drci.cli.output import ERROR_STATUS, check_format, complain, emit, progress, show
from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.connect import Bot
    from drci.model.report import Report
    from drci.pipeline.commit import LoneCommit
    from drci.pipeline.judge import Judged
    from drci.render.comment import CommentStyle

Target = tuple[str, "int | LoneCommit | DrciError"]  # a repository's name in lower case, and a PR's number

EXIT_STATUS = {"blocked": 1, "pending": 8, "clear": 0}  # the worst first; as `gh pr checks` has them
LAG = timedelta(minutes=2)  # how long a watch waits for runs to follow a push, and for a log to follow its job


def classify(
    pulls: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PR",
            help="12, OWNER/NAME#12, a branch, a SHA, or a PR's, run's or job's URL. Default: this branch's PR.",
        ),
    ] = None,
    repo: RepoOption = None,
    as_json: JsonOption = False,
    brief: BriefOption = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the PR comment.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Wait until no job is pending, and then report.")] = False,
    fail_fast: Annotated[bool, typer.Option("--fail-fast", help="End --watch at the PR's first own failure.")] = False,
    interval: Annotated[int, typer.Option(metavar="SECONDS", min=5, max=3600, help="How often --watch looks.")] = 30,
    save_evidence: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save all that the verdicts rest on.")
    ] = None,
    from_evidence: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge saved evidence again, offline.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Say which of a pull request's CI failures are its own.

    Exits with 0 if it is clear to merge, 1 if blocked, 8 if CI is pending, and 2 on an error.
    """
    from drci.history import evidence_file
    from drci.render.comment import CommentStyle

    check_format(as_json=as_json, brief=brief, markdown=markdown)
    if fail_fast and not watch:
        raise DrciError("--fail-fast ends a watch; add --watch")
    if from_evidence:
        if pulls or repo or watch or save_evidence or config:
            raise DrciError("--from-evidence reads nothing but its file; pass only --json or --markdown with it")
        report = evidence_file.replay(from_evidence)
        show(report, CommentStyle(), as_json=as_json, brief=brief, markdown=markdown)
        raise typer.Exit(EXIT_STATUS[report.status])
    if save_evidence and pulls and len(pulls) > 1:
        raise DrciError("--save-evidence holds one pull request; name only one")
    statuses, errors = set[str](), []
    for result, style in _judge_until_done(pulls or [], repo, config, interval if watch else None, fail_fast):
        if isinstance(result, DrciError):
            errors.append(str(result))
            continue
        if statuses and not (as_json or markdown):
            emit("")
        show(result.report, style, as_json=as_json, brief=brief, markdown=markdown)
        statuses.add(result.report.status)
        if save_evidence:
            evidence_file.save(result.evidence, save_evidence)
    for error in dict.fromkeys(errors):
        complain(error)
    raise typer.Exit(ERROR_STATUS if errors else next(code for name, code in EXIT_STATUS.items() if name in statuses))


def _judge_until_done(
    pulls: Sequence[str], repo: str | None, config: Path | None, interval: int | None, fail_fast: bool
) -> list[tuple["Judged | DrciError", "CommentStyle"]]:
    """Judges the PRs in the order asked. With an interval, it keeps looking at those whose CI has not finished."""
    from drci.cli.branch import Branch
    from drci.config import load
    from drci.connect import connect, web_host
    from drci.project import Context

    settings = load(config)
    named = [parse_name(text, web_host(settings.github.api_url)) for text in pulls]
    branch = None if named else Branch.current()
    needs_default = branch or not all(name.repo for name in named)
    default = which_repo(repo or (branch.base_repo if branch else None)) if needs_default else ""
    with progress() as say, connect(settings, Context(progress=say)) as bot:
        if branch:
            named = [Named(pull=branch.pull_number(bot.project(default).api))]
        targets = [_target(bot, (name.repo or default).lower(), name) for name in named]
        results = _look(bot, targets)
        said = ""
        while interval and (waiting := _waiting(results, bot.context.clock())):
            if fail_fast and any(map(_has_own_failure, results.values())):
                break
            if (news := "; ".join(f"{_label(subject)}: {what}" for (_, subject), what in waiting.items())) != said:
                typer.echo(said := news, err=True)
            say(f"Looking again every {interval} seconds")
            sleep(interval)
            results |= _look(bot, list(waiting))
        return [(results[target], bot.project(target[0]).style) for target in targets]


def _target(bot: "Bot", repo: str, named: Named) -> Target:
    """Finds the PR or commit that was named. An error is returned, so that the others are still judged."""
    from drci.pipeline.commit import resolve_ref, resolve_run

    project = bot.project(repo)
    try:
        return repo, named.pull or (
            resolve_run(project, named.run) if named.run else resolve_ref(project, named.ref or "")
        )
    except DrciError as error:
        return repo, error


def _label(subject: "int | LoneCommit | DrciError") -> str:
    return f"#{subject}" if isinstance(subject, int | DrciError) else subject.commit.sha[:7]


def _look(bot: "Bot", targets: Sequence[Target]) -> dict[Target, "Judged | DrciError"]:
    from drci.pipeline import judge
    from drci.pipeline.commit import classify_commit

    results: dict[Target, Judged | DrciError] = {}
    for name in dict.fromkeys(name for name, _ in targets):
        numbers = [subject for repo, subject in targets if repo == name and isinstance(subject, int)]
        judged = judge.classify(bot.project(name), numbers)
        results.update(((name, number), result) for number, result in zip(numbers, judged, strict=True))
    for name, subject in targets:
        if not isinstance(subject, int):
            results[name, subject] = (
                subject if isinstance(subject, DrciError) else classify_commit(bot.project(name), subject)
            )
    return results


def _has_own_failure(result: "Judged | DrciError") -> bool:
    return not isinstance(result, DrciError) and any(verdict.category == "new" for verdict in result.report.verdicts)


def _waiting(results: dict[Target, "Judged | DrciError"], now: datetime) -> dict[Target, str]:
    reports = {target: result.report for target, result in results.items() if not isinstance(result, DrciError)}
    return {target: what for target, report in reports.items() if (what := _to_come(report, now))}


def _to_come(report: "Report", now: datetime) -> str | None:
    if report.pending:
        return f"{len(report.pending)} pending, {report.passed} passed, {len(report.verdicts)} failed"
    if report.queue and report.queue.running:
        return "in the merge queue"
    if (report.no_ci or report.awaited) and not report.no_ci_applies and now - report.pull.updated_at < LAG:
        return "waiting for CI to start"
    unread = (verdict.job for verdict in report.verdicts if verdict.job.has_log and verdict.job.reading is None)
    return "waiting for a log" if any(job.completed_at and now - job.completed_at < LAG for job in unread) else None
