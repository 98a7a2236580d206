"""The errors that a user is meant to read."""


class DrciError(Exception):
    """Something the user can mend. The message is one line that names the cause and the cure."""


def describe(error: Exception) -> str:
    """One line for the user. An unforeseen error gives only its type, since its message could hold a secret."""
    return str(error) if isinstance(error, DrciError) else f"drci has a bug ({type(error).__name__}); please report it"
