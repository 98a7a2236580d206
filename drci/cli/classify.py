"""`drci classify`: report on pull requests, and write nothing to GitHub."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.common import (
    ERROR_STATUS,
    ConfigOption,
    JsonOption,
    RepoOption,
    complain,
    parse_pull,
    progress,
    which_repo,
)
from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.model.report import Report
    from drci.render.comment import CommentStyle

EXIT_STATUS = {"blocked": 1, "pending": 8, "clear": 0}  # the worst first; as `gh pr checks` has them


def classify(
    pulls: Annotated[list[str], typer.Argument(metavar="PR...", help="12, OWNER/NAME#12 or a URL.")],
    repo: RepoOption = None,
    as_json: JsonOption = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the PR comment.")] = False,
    config: ConfigOption = None,
) -> None:
    """Say which of a pull request's CI failures are its own.

    Exits with 0 if it is clear to merge, 1 if blocked, 8 if CI is pending, and 2 on an error.
    """
    from drci.bot import investigate
    from drci.bot.connect import connect, web_host
    from drci.bot.project import Context
    from drci.config import load

    if as_json and markdown:
        raise DrciError("--json and --markdown exclude each other; pass one")
    settings = load(config)
    named = [parse_pull(text, web_host(settings.github.api_url)) for text in pulls]
    default = which_repo(repo) if not all(name for name, _ in named) else ""
    targets = [((name or default).lower(), number) for name, number in named]
    with progress() as say, connect(settings, Context(progress=say)) as bot:
        results: dict[tuple[str, int], investigate.Inquiry | DrciError] = {}
        styles = {}
        for name in dict.fromkeys(name for name, _ in targets):
            project, own = bot.project(name), [target for target in targets if target[0] == name]
            results |= dict(zip(own, investigate.classify(project, [number for _, number in own]), strict=True))
            styles[name] = project.style
    statuses, errors = set(), {}
    for target in targets:
        if isinstance(result := results[target], DrciError):
            errors[str(result)] = result
        else:
            show(result.report, styles[target[0]], as_json=as_json, markdown=markdown)
            statuses.add(result.report.status.value)
    for error in errors:
        complain(error)
    raise typer.Exit(ERROR_STATUS if errors else next(code for name, code in EXIT_STATUS.items() if name in statuses))


def show(report: "Report", style: "CommentStyle", *, as_json: bool = False, markdown: bool = False) -> None:
    from rich.console import Console

    from drci.render import comment, data, terminal

    if as_json:
        print(json.dumps(data.as_json(report)))
    elif markdown:
        print(comment.comment(report, style))
    else:
        Console().print(terminal.terminal(report))
