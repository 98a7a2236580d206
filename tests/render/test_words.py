import pytest

from drci.render.words import excerpt, message, one_line
from tests.render.builders import failure


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The port is in use. Close it, or pick another one", "The port is in use. …"),
        ("The port is taken by a server, which was left running", "The port is taken by a server, …"),
        ("The port is taken by some other server that runs", "The port is taken by some other server …"),
        ("x" * 50, "x" * 39 + "…"),
    ],
)
def test_long_text_stops_at_the_end_of_a_phrase(text, expected):
    assert one_line(text, 40) == expected


def test_a_message_that_lost_its_middle_has_no_broken_word():
    start = "Could not start the container for the image that the test needs. " * 2
    assert message(f"{start}Its na…ction was refused") == f"{start}… was refused"


def test_a_short_excerpt_keeps_the_error_and_the_code_above_it():
    lines = [*(f"code {n}" for n in range(20)), "E assert 1 == 2", *(f"more {n}" for n in range(20))]
    shown = excerpt(failure(excerpt="\n".join(lines)), 50).split("\n")
    assert shown == ["code 17", "code 18", "code 19", "E assert 1 == 2", "more 0"]
