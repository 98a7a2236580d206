"""`drci poll`: one sweep."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.common import ERROR_STATUS, ConfigOption, ReposOption, complain, which_repo
from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.bot.project import Project


def poll(
    repos: ReposOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the comments, and write nothing.")] = False,
    config: ConfigOption = None,
) -> None:
    """Bring the comment on every active pull request up to date, once. Reads ./config.yaml if it is there."""
    from drci.bot.connect import connect
    from drci.config import load

    problems = []
    with connect(load(config, here=True)) as bot:
        for name in [which_repo(repo) for repo in repos or ()] or bot.repositories() or [which_repo(None)]:
            try:
                problems += _sweep(bot.project(name), dry_run=dry_run)
            except DrciError as error:
                problems.append(str(error))
    for problem in dict.fromkeys(problems):
        complain(problem)
    raise typer.Exit(ERROR_STATUS if problems else 0)


def _sweep(project: "Project", *, dry_run: bool) -> list[str]:
    from drci.bot.refresh import refresh
    from drci.bot.sweep import sweep
    from drci.render.comment import comment

    written = []

    def refresh_one(number: int, began: datetime, thorough: bool) -> None:
        done = refresh(project, number, began, thorough=thorough, dry_run=dry_run)
        if done and dry_run:
            print(f"<!-- {project.repo.name}#{number} -->\n{comment(done.report, project.style)}")
        if done and done.wrote:
            written.append(number)

    swept = sweep(project, refresh_one, dry_run=dry_run)
    counts = f"open PRs: {swept.pulls}, comments written: {len(written)}, requests counted: {project.api.counted}"
    typer.echo(f"{project.repo.name}: {counts}", err=True)
    return swept.problems(project.repo.name)
