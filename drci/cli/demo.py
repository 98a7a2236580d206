"""`drci demo`: the real sync, triage and comment code, on a made-up repository."""

from typing import Annotated

import typer


def demo(markdown: Annotated[bool, typer.Option("--markdown", help="Print the comments as posted.")] = False) -> None:
    """Triage four example pull requests, with no token or network."""
    from tempfile import TemporaryDirectory

    from drci.bot.connect import connect
    from drci.bot.refresh import refresh
    from drci.bot.sweep import sweep
    from drci.cli.classify import show
    from drci.config import Settings
    from drci.fake import FakeGitHub, example

    with FakeGitHub() as hub, TemporaryDirectory() as folder:
        repo = example.build(hub)
        github = {"api_url": hub.url, "token": hub.token, "write_interval": 0}
        database = f"sqlite:///{folder}/demo.db"
        settings = Settings.model_validate({**example.SETTINGS, "database_url": database, "github": github})
        with connect(settings) as bot:
            project = bot.project(repo.name)
            for _ in range(2):  # the first sweep starts the benchmarks, and the second finds their results
                sweep(project, lambda number, began, thorough: refresh(project, number, began, thorough=thorough))
            for pull in sorted(project.store.open_pulls(), key=lambda pull: pull.number):
                if markdown:
                    print(repo.pulls[pull.number].comments[0].body)
                elif report := project.store.report(pull.number):
                    show(report, project.style)
