"""`drci trunk`: what is broken on the trunk, and the commit to rebase onto."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.naming import which_repo
from drci.cli.options import ConfigOption, JsonOption, RepoOption
from drci.cli.output import emit, progress

if TYPE_CHECKING:
    from drci.model.bench import Slowdown
    from drci.model.ci import Repo
    from drci.model.trunk import Break, Trunk

BUDGETS = 5  # it needs the whole window, so it may spend what five PRs may
ENDED_SHOWN = 5
SUSPECTS_SHOWN = 50


def trunk(
    repo: RepoOption = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the repository's default branch.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List the trunk's breaks, and the commit to rebase onto.

    Each break has its suspects and the PRs that it fails. Writes nothing to GitHub.
    Exits with 0 if no break lasts, 1 if one does, and 2 on an error.
    """
    from drci.config import load
    from drci.connect import connect
    from drci.history.slowdowns import slowdowns
    from drci.pipeline.trunk import read_for_breaks
    from drci.project import Context
    from drci.render.trunk_data import trunk_json

    settings, name = load(config), which_repo(repo)
    with progress() as say, connect(settings, Context(progress=say)) as bot:
        project = bot.project(name)
        branch = branch or project.default_trunk
        budget = BUDGETS * project.settings.history.budget
        view = read_for_breaks(project, branch, budget)
        timed = slowdowns(project.store, project.settings) if branch == project.default_trunk else []
    slower = [each for each in timed if not each.gone]
    emit(
        json.dumps(trunk_json(project.repo, view, slower))
        if as_json
        else "\n".join(_as_text(project.repo, view, slower, budget))
    )
    raise typer.Exit(int(bool(view.lasting)))


def how_much_was_read(view: "Trunk", budget: int) -> Iterator[str]:
    from drci.model.report import counted
    from drci.render.summary import history
    from drci.render.words import plain

    depth = view.outline.depth
    yield plain(history(depth, view.outline.branch))
    if depth.commits < depth.known_commits:
        yield f"One run spends at most {counted(budget, 'request')}; run it again to read more history."


def _by_state(breaks: Sequence["Break"]) -> Iterator[tuple[str, list["Break"]]]:
    for state in dict.fromkeys(broken.state for broken in breaks):
        yield state.upper(), [broken for broken in breaks if broken.state is state]


def _as_text(repo: "Repo", view: "Trunk", slower: Sequence["Slowdown"], budget: int) -> Iterator[str]:
    from drci.model.report import counted
    from drci.render import trunk as sentences
    from drci.render.words import one_line, plain

    branch, link = view.outline.branch, sentences.on_github(repo)
    ended = [broken for broken in view.breaks if not broken.lasts]
    state = f"has {counted(len(view.lasting), 'break')}" if view.lasting else "has no known break"
    yield one_line(f"{'❌' if view.lasting else '✅'} {branch} of {repo.name} {state}")
    for heading, breaks in (("BROKEN NOW", view.lasting), *_by_state(ended[:ENDED_SHOWN])):
        yield from ("", heading) if breaks else ()
        for broken in breaks:
            origin, suspects = sentences.break_origin(broken, repo, link, SUSPECTS_SHOWN)
            yield f"  • {one_line(broken.headline)}"
            yield from (
                f"    {plain(fact, links=False)}" for fact in (*sentences.break_facts(broken, repo, link), origin)
            )
            yield from (f"      {plain(suspect, links=False)}" for suspect in suspects)
    if len(ended) > ENDED_SHOWN:
        yield f"  And {counted(len(ended) - ENDED_SHOWN, 'earlier break')}; --json lists all."
    yield from ("", "SLOWER BENCHMARKS") if slower else ()
    for slowdown in slower:
        yield f"  • {one_line(sentences.slowdown_title(slowdown))}"
        yield from (f"    {plain(fact, links=False)}" for fact in sentences.slowdown_facts(slowdown, repo))
    yield from (
        "",
        *how_much_was_read(view, budget),
        plain(sentences.rebase_target(view, repo), links=False),
    )
