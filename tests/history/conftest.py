import pytest

from drci.triage.index import Index


@pytest.fixture
def indexed():
    """A story's history, as triage indexes it."""
    return lambda story: Index(story.evidence().history)
