"""The errors that a user is meant to read."""


class DrciError(Exception):
    """Something the user can mend. The message is one line that names the cause and the cure."""
