"""`drci demo`: the real sync, triage and comment code, on a made-up repository."""

import signal
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.options import BriefOption, JsonOption
from drci.cli.output import check_format, emit, show
from drci.cli.poll import Refresher
from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.config import Settings
    from drci.fake.repo import FakeRepo
    from drci.project import Project


def demo(
    as_json: JsonOption = False,
    brief: BriefOption = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the comments as posted.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Serve the dashboard until Ctrl-C.")] = False,
    port: Annotated[
        int | None, typer.Option("--port", min=0, max=65535, metavar="PORT", help="For --serve. Default: 8080.")
    ] = None,
) -> None:
    """Triage example pull requests, with no token or network."""
    from tempfile import TemporaryDirectory

    from drci.config import Settings
    from drci.connect import connect
    from drci.fake import example
    from drci.fake.hub import DemoGitHub
    from drci.pipeline.sweep import sweep

    check_format(as_json=as_json, brief=brief, markdown=markdown)
    if serve and (markdown or as_json):
        raise DrciError(f"--serve and {'--json' if as_json else '--markdown'} exclude each other; pass one")
    if port is not None and not serve:
        raise DrciError("--port is for the dashboard; add --serve")
    with DemoGitHub() as hub, TemporaryDirectory() as folder:
        repo = example.build(hub)
        example.add_rarer_cases(repo)
        github = {"api_url": hub.url, "token": hub.token, "write_interval": 0}
        database = f"sqlite:///{folder}/demo.db"
        settings = Settings.model_validate({**example.SETTINGS, "database_url": database, "github": github})
        if serve:
            _time_the_trunk(repo, settings)
        with connect(settings) as bot:
            project = bot.project(repo.name)
            for _ in range(2):  # the first sweep starts the benchmarks, and the second finds their results
                sweep(project, Refresher(project))
            if serve:
                _serve(project, repo, settings.service.port if port is None else port)
                return
            for place, pull in enumerate(sorted(project.store.open_pulls(), key=lambda pull: pull.number)):
                if markdown:
                    emit(repo.pulls[pull.number].comments[0].body)
                elif report := project.store.report(pull.number):
                    if place and not as_json:
                        emit("")
                    show(report, project.style, as_json=as_json, brief=brief)


def _time_the_trunk(repo: "FakeRepo", settings: "Settings") -> None:
    """Replays the trunk's history for its benchmarks, as if drci had been timing the tip all along."""
    from drci.actions import benchmarks
    from drci.connect import connect
    from drci.sync.trunk import sync_trunk

    always = settings.bench.model_copy(update={"trunk_interval_hours": 1e-9, "runners": {"cpu": ("linux-cpu",)}})
    with connect(settings.model_copy(update={"bench": always})) as bot:
        project, history = bot.project(repo.name), list(repo.tip.lineage())[:-1]
        for tip in reversed(history[::2]):
            repo.branches[repo.trunk] = tip
            sync_trunk(project, repo.trunk, project.now())
            benchmarks.advance_trunk(project)
        benchmarks.advance_trunk(project)


def _serve(project: "Project", repo: "FakeRepo", port: int) -> None:
    from drci import web
    from drci.web.server import listen, serving

    store, settings = project.store, project.settings
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the temporary database is removed
    listener = listen(settings.service.host, port)
    with suppress(KeyboardInterrupt), serving(web.routes(store.database, settings), listener) as url:
        emit(f"The dashboard of a made-up repository is at {url}/{repo.name}\nPress Ctrl-C to stop.")
        while True:
            time.sleep(60)
