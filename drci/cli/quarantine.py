"""`drci quarantine`: list the tests and jobs whose failures maintainers have silenced."""

import json

from drci.cli.naming import which_repo
from drci.cli.options import ConfigOption, JsonOption, RepoOption
from drci.cli.output import emit, progress


def quarantine(repo: RepoOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the tests and jobs that are silenced now.

    That covers quarantines, DISABLED and UNSTABLE issues, unstable jobs and flaky rules.
    Says by whom, until when, and how each has done since. Writes nothing to GitHub.
    """
    from drci.config import load
    from drci.connect import connect
    from drci.history.silenced import TrackRecords, silenced
    from drci.pipeline.trunk import read_for_flakes
    from drci.project import Context
    from drci.render import quarantine as text
    from drci.sync.backfill import Backfill
    from drci.sync.pulls import issues, sync_issues

    settings, name = load(config), which_repo(repo)
    with progress() as say, connect(settings, Context(progress=say)) as bot:
        project = bot.project(name)
        sync_issues(project)
        records = TrackRecords(project.store, project.default_trunk)
        entries = silenced(records, issues(project), project.policy, project.now())
        if entries:
            read_for_flakes(project, project.settings.history.budget)
        unread = [need for entry in entries for need in entry.record().unread]
        Backfill(project, project.settings.history.budget).read(project.default_trunk, unread)
        rows = [(entry.silenced, entry.record()) for entry in entries]
    for row in rows:
        emit(json.dumps(text.as_json(*row)) if as_json else "\n".join(text.as_lines(*row)))
    if not rows and not as_json:
        emit(f"Nothing is silenced in {project.repo.name}.")
