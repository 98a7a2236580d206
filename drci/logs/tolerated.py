"""Steps that failed under `continue-on-error`. The log shows their error, and the jobs API calls them a success."""

import re
from datetime import UTC, datetime, timedelta

from drci.logs.steps import Step
from drci.model.ci import Job

_STAMP = re.compile(rb"\n(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\.\d+Z")
_ROUNDING = timedelta(seconds=2)  # the API gives whole seconds
_OPENS_NO_SCRIPT = re.compile(r"Set up runner|Initialize containers|(Pull|Build) \S+[/:@]|Pull down action image|Pre ")


def was_tolerated(step: Step, job: Job) -> bool:
    """Whether the API shows that a step of a red job's log is not one that failed the job.

    A log does not give its steps' names, and shows each step of a composite action as a step. So a step is known by
    lying before the first one that did not pass, in order or in time, or by having both its place and its default name.
    """
    ran = [other for other in job.steps if other.conclusion != "skipped" and not _OPENS_NO_SCRIPT.match(other.name)]
    first_bad = next((place for place, other in enumerate(ran, 1) if other.conclusion != "success"), None)
    if first_bad is None or not step.echo:
        return False
    if step.number < first_bad or _began_before(step, job.failed_step_at):
        return True
    return step.number <= len(ran) and ran[step.number - 1][1:] == (f"Run {step.name}", "success")


def _began_before(step: Step, time: datetime | None) -> bool:
    stamp = _STAMP.search(step.echo)
    try:
        began = stamp and datetime.fromisoformat(stamp[1].decode()).replace(tzinfo=UTC)
    except ValueError:
        return False
    return bool(began and time and began + _ROUNDING < time)
