"""The rarer ways in which a job ends."""

from drci.fake.outcomes import Outcome

SKIPPED = Outcome("skipped", None, minutes=0)
CANCELLED = Outcome("cancelled", errors=("The operation was canceled.",))
LOST = Outcome("failure", None, ("The self-hosted runner lost communication with the server.",))
EXPIRED = Outcome("failure", expired=True)


def timed_out(log: str) -> Outcome:
    """GitHub calls this cancelled: only an annotation tells the difference."""
    return Outcome(
        "cancelled", log, ("The job has exceeded the maximum execution time of 1h0m0s", *CANCELLED.errors), 60
    )
