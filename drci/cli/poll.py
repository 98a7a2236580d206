"""`drci poll`: one sweep, or a look at some PRs."""

import os
import time
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.naming import which_repo
from drci.cli.options import ConfigOption, ReposOption
from drci.cli.output import ERROR_STATUS, complain, emit
from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.project import Project

SHARED_QUOTA_RESERVE = 0.1  # of a workflow token's quota, which the repository's other workflows draw on too


def poll(
    repos: ReposOption = None,
    numbers: Annotated[
        list[int] | None, typer.Option("--pr", metavar="N", min=1, max=2**31 - 1, help="Only this PR; may be repeated.")
    ] = None,
    sha: Annotated[
        str | None, typer.Option("--sha", metavar="SHA", help="Only the open PRs whose head is this commit.")
    ] = None,
    quick: Annotated[
        bool,
        typer.Option(
            "--quick", help="Only PRs with a command or news from CI, among the newest runs and any PRs named."
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the comments and issues that are due, and write nothing.")
    ] = False,
    wait: Annotated[
        int,
        typer.Option(
            "--wait",
            metavar="MINUTES",
            min=0,
            max=360,
            help="In a workflow, follow reruns that a conclusive check awaits.",
        ),
    ] = 0,
    config: ConfigOption = None,
) -> None:
    """Update the comment on every active pull request, once.

    Reads ./config.yaml if it is there.
    """
    from drci.config import load
    from drci.connect import connect
    from drci.pipeline.selection import Selection, sweep_selection
    from drci.pipeline.sweep import sweep
    from drci.pipeline.waiting import wait_for_reruns
    from drci.sync.retention import prune

    selection = Selection(tuple(numbers or ()), sha and sha.lower(), quick)
    problems = []
    with connect(load(config, here=True)) as bot:
        names = [which_repo(repo) for repo in repos or ()] or bot.repositories() or [which_repo(None)]
        if numbers and len(names) > 1:
            raise DrciError("--pr is for one repository, and there are several; name one with --repo")
        deadline = bot.context.clock() + timedelta(minutes=wait)
        for name in names:
            try:
                project = bot.project(name)
                refresher = Refresher(project, dry_run)
                if selection:
                    done = sweep_selection(project, selection, refresher, dry_run=dry_run)
                else:
                    done = sweep(project, refresher, dry_run=dry_run)
                if wait and not dry_run:
                    for later in wait_for_reruns(project, refresher, deadline, _own_workflow(), time.sleep):
                        done.errors |= later.errors
            except DrciError as error:
                problems.append(str(error))
                continue
            for line in done.trunk_writes:
                typer.echo(f"{project.repo.name}{' (dry run)' * dry_run}: {line}", err=True)
            pulls = f"{'PRs refreshed' if selection else 'open PRs'}: {done.pulls}"
            counts = f"{pulls}, comments written: {len(refresher.written)}, requests counted: {project.api.counted}"
            typer.echo(f"{project.repo.name}: {counts}", err=True)
            problems += done.problems(project.repo.name)
        prune(bot.database, bot.settings, bot.context.clock())
    for problem in dict.fromkeys(problems):
        complain(problem)
    raise typer.Exit(ERROR_STATUS if problems else 0)


def _own_workflow() -> str | None:
    """The file of the workflow that this runs in. GitHub gives it as OWNER/NAME/.github/workflows/FILE@REF."""
    return os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].rpartition("/")[2] or None


@dataclass(frozen=True)
class Refresher:
    """Refreshes each PR on the spot."""

    project: "Project"
    dry_run: bool = False
    written: list[int] = field(default_factory=list)

    def __call__(self, number: int) -> None:
        from drci.actions.publish import wants_comment
        from drci.github import RateLimited
        from drci.pipeline.refresh import preview, refresh
        from drci.render.comment import comment

        project, quota = self.project, self.project.api.quota
        if quota and os.environ.get("GITHUB_ACTIONS") and quota.remaining < quota.limit * SHARED_QUOTA_RESERVE:
            raise RateLimited(quota.reset_at.timestamp())
        if self.dry_run:
            if (report := preview(project, number)) and wants_comment(project.settings.comment, report):
                emit(f"<!-- {project.repo.name}#{number} -->\n{comment(report, project.style)}")
        elif (done := refresh(project, number)) and done.wrote:
            self.written.append(number)
