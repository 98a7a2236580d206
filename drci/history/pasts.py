"""The past of every failure in a history. A thousand tests that fail together are studied once."""

from collections import defaultdict
from collections.abc import Hashable

from drci.model.failure import Failure, Kind
from drci.triage.episodes import Past, past_of
from drci.triage.timeline import Timeline

NOT_THE_CODE = (Kind.INFRA, Kind.GATE)

Pasts = list[tuple[list[Failure], Past]]
"""Failures that struck the very same executions, with the past that they share."""


def all_pasts(timeline: Timeline) -> Pasts:
    groups: dict[Hashable, list[Failure]] = defaultdict(list)
    for key in sorted({*timeline.sightings, *timeline.passed_later}, key=str):
        failure, seen, gone = timeline.failures[key], timeline.sightings.get(key), timeline.passed_later.get(key)
        if failure.kind not in NOT_THE_CODE:
            groups[failure.kind, bool(failure.test), tuple(seen or ()), tuple(gone or ())].append(failure)
    return [(failures, past_of(timeline, failures[0])) for failures in groups.values()]
