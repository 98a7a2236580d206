"""Learns each job's rates from its history. With little history, its siblings' rates and then defaults fill in."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import sqrt

from drci.model.ci import JobKey
from drci.model.controls import JobRate, Tally
from drci.model.history import Execution
from drci.triage.chance import Rates
from drci.triage.matrix import family

# Each prior is a rate, and the number of executions that it counts for.
SURPRISES, SURPRISES_WEIGHT = 0.1, 3
BUGS, BUGS_WEIGHT = 0.08, 50  # the share of pushes that break a job, where there is one kind of job
OUTAGES, OUTAGES_WEIGHT = 0.01, 200  # this is also the least rate, since quiet weeks are no protection from one
LEAST_SURPRISES = 0.05  # the least rate of surprises, since quiet weeks do not rule out rare flakes
POOLED_SIGHTINGS = 2  # a known failure's rate over all jobs counts for this many sightings in each one
SIBLINGS_WEIGHT = 50  # the most executions that the siblings' rate counts for


class JobRates:
    """The rates of one PR's jobs."""

    def __init__(self, tallies: Iterable[JobRate], jobs: Iterable[JobKey]) -> None:
        self._tallies = {tally.job: tally for tally in tallies}
        self._families = len(set(map(family, jobs))) or 1
        self._rates: dict[JobKey, Rates] = {}
        self.tallies = cache(self._sum_up)

    def of(self, job: JobKey) -> Rates:
        if job not in self._rates:
            self._rates[job] = self._learn(job)
        return self._rates[job]

    def _sum_up(self, job: JobKey) -> tuple[Tally, Tally]:
        """Returns the counts on good code and on pushes. An unlisted green run is a pass, if the job ever ran."""
        own, green = (self._tallies.get(key, JobRate(key)) for key in (job, (job[0], "")))
        pairs = (own.on_good_code, green.on_good_code), (own.on_pushes, green.on_pushes)
        good, pushed = (_total(pair if own.on_good_code.executions else pair[:1]) for pair in pairs)
        return good, pushed

    def of_failure(
        self, jobs: Iterable[JobKey], sightings: Sequence[Execution], on_good_code: Mapping[JobKey, int]
    ) -> dict[JobKey, float]:
        """Returns a known failure's rate in each job. `on_good_code` counts each job's executions."""
        seen = Counter(sighting.job for sighting in sightings)
        ran = {job: max(seen[job], count + self._pushes_in_window(job)) for job, count in on_good_code.items()}
        pooled = len(sightings) / (sum(ran.values()) + 1)
        return {job: _blend(seen[job], ran[job], pooled, POOLED_SIGHTINGS / pooled) for job in jobs}

    def _pushes_in_window(self, job: JobKey) -> int:
        return sum(self._tallies[key].pushes_in_window for key in (job, (job[0], "")) if key in self._tallies)

    def unread(self, job: JobKey) -> int:
        """Counts the failed runs on the trunk that may be the job's, and whose logs have not been read."""
        return sum(self._tallies[key].unread for key in (job, (job[0], "")) if key in self._tallies)

    def _fair(self, job: JobKey) -> tuple[Tally, Tally]:
        """Returns the tallies, with green runs counted only in the proportion in which failed runs have been read."""
        good, pushed = self.tallies(job)
        read, unread = self._tallies.get(job, JobRate(job)).on_good_code.executions, self.unread(job)
        if not read:
            return good, pushed
        return replace(good, executions=read + round((good.executions - read) * read / (read + unread))), pushed

    def _learn(self, job: JobKey) -> Rates:
        good, pushed = self._fair(job)
        siblings = [self._fair(key) for key in self._tallies if key[1] and key != job and family(key) == family(job)]
        their_good, their_pushed = (_total(pair[side] for pair in siblings) for side in (0, 1))
        prior = _surprises(their_good, their_pushed, SURPRISES, SURPRISES_WEIGHT)
        surprises = _surprises(good, pushed, prior, SURPRISES_WEIGHT + min(SIBLINGS_WEIGHT, their_good.executions))
        surprises, usual = max(surprises, LEAST_SURPRISES), BUGS / sqrt(self._families)
        # The surprises on pushes that chance does not account for were bugs. There were no more bugs than surprises.
        excess = max(0, pushed.surprises - pushed.passed_later - surprises * pushed.executions)
        at_most = _blend(pushed.surprises - pushed.passed_later, pushed.executions, usual, BUGS_WEIGHT)
        everywhere = _total((good, pushed, their_good, their_pushed))
        return Rates(
            bugs=min(usual + excess / (pushed.executions + BUGS_WEIGHT), at_most),
            surprises=surprises,
            outages=max(OUTAGES, _blend(everywhere.outages, everywhere.executions, OUTAGES, OUTAGES_WEIGHT)),
            surprises_seen=good.surprises + pushed.passed_later + their_good.surprises + their_pushed.passed_later,
        )


def _surprises(good: Tally, pushed: Tally, prior: float, weight: int) -> float:
    """Estimates the rate of surprises. On pushes only those that went on a rerun count, so they can only raise it."""
    with_pushes = _blend(good.surprises + pushed.passed_later, good.executions + pushed.executions, prior, weight)
    return max(_blend(good.surprises, good.executions, prior, weight), with_pushes)


def _blend(count: float, executions: int, prior: float, weight: float) -> float:
    return (count + prior * weight) / (executions + weight)


def _total(tallies: Iterable[Tally]) -> Tally:
    counts = ((one.executions, one.surprises, one.passed_later, one.outages) for one in tallies)
    return Tally(*map(sum, zip(*counts, strict=True)))
