"""`drci flaky`: rank a repository's flaky tests by what they cost."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.naming import which_repo
from drci.cli.options import ConfigOption, JsonOption, RepoOption
from drci.cli.output import emit, progress

if TYPE_CHECKING:
    from drci.history.flakes import Flake

BUDGETS = 5  # a ranking needs the whole window, so it may spend what five PRs may


def flaky(
    repo: RepoOption = None,
    as_json: JsonOption = False,
    limit: Annotated[int, typer.Option("--limit", metavar="N", min=1, help="How many tests to list.")] = 20,
    config: ConfigOption = None,
) -> None:
    """Rank flaky tests by the pull requests and CI minutes that they cost.

    Spends up to five times history.budget (by default 800 requests) on history that has not been read before.
    """
    from drci.config import load
    from drci.connect import connect
    from drci.history.data import flake_json
    from drci.pipeline.flaky import read_and_study
    from drci.project import Context
    from drci.render.summary import history
    from drci.render.words import counted, plain

    settings, name = load(config), which_repo(repo)
    with progress() as say, connect(settings, Context(progress=say)) as bot:
        project = bot.project(name)
        budget = BUDGETS * project.settings.history.budget
        trunk = read_and_study(project, budget)
    flakes, depth = trunk.flakes, trunk.outline.depth
    notes = [plain(history(depth, project.default_trunk))]
    if len(flakes) > limit:
        notes.insert(0, f"And {counted(len(flakes) - limit, 'more flaky test')}; raise --limit to list them.")
    if depth.commits < depth.known_commits:
        notes.append(f"One run spends at most {counted(budget, 'request')}; run it again to read more history.")
    if as_json:
        for flake in flakes[:limit]:
            emit(json.dumps(flake_json(flake)))
        typer.echo("\n".join(notes), err=True)
    else:
        _print_ranking(flakes[:limit])
        emit("\n".join(notes))


def _print_ranking(flakes: Sequence["Flake"]) -> None:
    from drci.render.words import one_line

    emit(" PRs  Minutes  Failed jobs  Last seen   Test and error" if flakes else "No flaky test was found.")
    for flake in flakes:
        cost = f"{len(flake.pulls):4}  {flake.minutes:7,.0f}  {flake.failed_jobs:11}"
        emit(f"{cost}  {flake.latest.began:%Y-%m-%d}  {one_line(flake.failure.headline)}")
