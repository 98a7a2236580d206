"""What the names of jobs say about the matrix that they belong to, for where their logs list no tests."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache

from drci.model.ci import JobKey

_WORD = re.compile(r"\d+(?:\.[\dx]+)+|\d+|[a-z]+")
_PLATFORM = re.compile(
    r"\d+(\.[\dx]+)+|ubuntu|linux|debian|alpine|windows|win|macos|mac|osx|darwin|latest|x|arm|amd|aarch|intel"
    r"|stable|oldstable|beta|nightly|lts|msrv|py|pypy|gcc|clang|msvc"
)


@lru_cache(maxsize=4096)
def family(job: JobKey) -> JobKey:
    """Returns what the jobs of one matrix share: the workflow, and the name less its values."""
    return job[0], " ".join(re.sub(r"\([^()]*\)?|\[[^\[\]]*\]?|[\d.]+", " ", job[1]).split())


@lru_cache(maxsize=4096)
def _words(job: JobKey) -> list[str]:
    return _WORD.findall(job[1].lower())


class Matrix:
    """Compares a PR's jobs by name. A number is a shard's if jobs that differ in nothing else count up from 0 or 1."""

    def __init__(self, jobs: Iterable[JobKey]) -> None:
        self._numbers: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for job in set(jobs):
            for rest, number in self._slots(job):
                self._numbers[rest].add(number)
        self._work_of = cache(self._work)

    def are_shards(self, one: JobKey, other: JobKey) -> bool:
        """Tells whether two jobs are different parts of one run of the tests."""
        return one != other and not self._shard(one).keys().isdisjoint(self._shard(other))

    def are_twins(self, one: JobKey, other: JobKey) -> bool:
        """Tells whether two jobs differ only in systems and versions, and so most likely run the same tests."""
        return self._work_of(one) == self._work_of(other)

    def _work(self, job: JobKey) -> tuple[object, ...]:
        words = [word for word in _words(job) if not word.isdecimal() and not _PLATFORM.fullmatch(word)]
        return job[0], words, list(self._shard(job).values())

    def _shard(self, job: JobKey) -> dict[tuple[str, ...], int]:
        counted = ((rest, number, self._numbers[rest]) for rest, number in self._slots(job))
        return {rest: number for rest, number, all_numbers in counted if len(all_numbers) > 1 and min(all_numbers) <= 1}

    def _slots(self, job: JobKey) -> list[tuple[tuple[str, ...], int]]:
        """Returns each whole number in the name, with the rest of the name around it."""
        words = _words(job)
        places = (place for place, word in enumerate(words) if word.isdecimal() and len(word) < 4)
        return [((job[0], *words[:place], "#", *words[place + 1 :]), int(words[place])) for place in places]
