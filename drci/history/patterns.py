"""The failures in a history, gathered so that a thousand tests which fail together are studied once."""

from collections import defaultdict
from collections.abc import Hashable

from drci.model.failure import Failure, Kind
from drci.triage.index import Index

NOT_THE_CODE = (Kind.INFRA, Kind.GATE)


def alike_failures(index: Index) -> list[list[Failure]]:
    """Those in one list struck the very same executions, so they have the same episodes."""
    groups: dict[Hashable, list[Failure]] = defaultdict(list)
    known: dict[str | None, Failure] = {}
    for signature in sorted({*index.sightings, *index.rerun_passes}, key=str):
        seen, rerun = index.sightings.get(signature, []), index.rerun_passes.get(signature, [])
        if signature not in known:
            newest = max((*seen, *rerun), key=lambda execution: execution.time)
            known |= {failure.signature: failure for failure in newest.job.failures}
        failure = known[signature]
        if failure.kind not in NOT_THE_CODE:
            groups[failure.kind, bool(failure.test), tuple(seen), tuple(rerun)].append(failure)
    return list(groups.values())
