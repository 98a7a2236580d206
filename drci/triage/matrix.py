"""What the names of jobs say about the matrix that they belong to."""

import re

from drci.model.ci import Job


def family(job: Job) -> tuple[str, str]:
    """What the jobs of one matrix share: the workflow, and the name less its values."""
    return job.workflow, " ".join(re.sub(r"\([^()]*\)?|\[[^\[\]]*\]?|[\d.]+", " ", job.name).split())
