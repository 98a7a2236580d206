from dataclasses import replace

import pytest

from drci.history.outline import outline
from drci.history.trunk import trunk_of
from drci.model.failure import Reading
from tests.triage.story import START


def with_green_logs(run):
    """They have been read, and name no test."""
    jobs = (replace(job, reading=Reading()) if job.passed and not job.reading else job for job in run.jobs or ())
    return replace(run, jobs=run.jobs and tuple(jobs))


@pytest.fixture
def studied():
    """A story's trunk as a whole."""

    def studied(story, left_out=(), *, green_logs=True):
        if green_logs:
            story.runs = {sha: tuple(map(with_green_logs, runs)) for sha, runs in story.runs.items()}
        story.last_store = store = story.store()
        return trunk_of(store, outline(store, "main", START), left_out)

    return studied
