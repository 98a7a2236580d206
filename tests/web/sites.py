"""Databases for the dashboard to show."""

from drci.config import Settings
from drci.connect import connect
from drci.pipeline.refresh import refresh
from drci.pipeline.sweep import sweep
from drci.store import RepoStore
from drci.sync.pulls import sync_idle_pulls


def sweep_into(database_url, hub, repo, **settings):
    github = {"api_url": hub.url, "token": hub.token, "write_interval": 0}
    with connect(Settings.model_validate({"database_url": database_url, "github": github, **settings})) as bot:
        project = bot.project(repo.name)
        for _ in range(2):  # the second finds the results of the benchmarks that the first starts
            sweep(project, lambda number: refresh(project, number))
        sync_idle_pulls(project)


def store_reports(database, *reports):
    store = RepoStore(database, reports[0].repo)
    store.register()
    store.save_pulls(report.pull for report in reports)
    for report in reports:
        store.save_report(report)
    return store
