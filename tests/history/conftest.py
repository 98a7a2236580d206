import pytest

from drci.history.outline import outline
from drci.history.trunk import study
from tests.triage.story import START


@pytest.fixture
def studied():
    """A story's trunk as a whole."""

    def studied(story, left_out=()):
        story.last_store = store = story.store()
        return study(store, outline(store, "main", START), left_out)

    return studied
