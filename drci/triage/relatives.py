"""Finds the earlier failures that resemble a given one."""

from collections import defaultdict
from collections.abc import Iterable

from drci.model.controls import Relative
from drci.model.failure import Failure, suite_of


class Relatives:
    """Indexes failures by error and by suite. Each answer keeps their order, and may hold the given failure itself."""

    def __init__(self, relatives: Iterable[Relative]) -> None:
        self._by_error: dict[str | None, list[Relative]] = defaultdict(list)
        self._by_suite: dict[str | None, list[Relative]] = defaultdict(list)
        for relative in relatives:
            self._by_error[relative.error].append(relative)
            self._by_suite[relative.suite].append(relative)

    def with_same_error(self, failure: Failure) -> list[Relative]:
        return self._by_error.get(failure.error_signature, []) if failure.error_signature else []

    def of_same_test(self, failure: Failure) -> list[Relative]:
        """A failure of a whole class or file counts as one of each test in it."""
        in_suite = self._by_suite.get(suite_of(failure.test), []) if failure.test else []
        return [one for one in in_suite if one.test == failure.test or one.suite in (one.test, failure.test)]
