"""Decides which failures have one root cause, so that a reader meets that cause once.

It only changes how failures are shown. Each failure has been judged by itself before it gets here.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from drci.model.failure import Failure, Kind
from drci.model.history import identity
from drci.model.report import Basis, Category, Finding, Verdict

CAUSES_OF_A_JOB = 3  # a job with more has its minor causes folded into its main one
WORDS_COMPARED = 10  # of an error
CHARACTERS_COMPARED = 60  # of a failed assertion, whose numbers and punctuation are what it says
MANY_TESTS = 10  # an error that fails this many is taken to have side effects in other tests

_EXCEPTION = re.compile(
    r"""\b(?!\w*Assertion|\w*ComparisonFailure)(?P<type>[A-Z]\w{0,60}(?:Error|Exception))"""
    r"""(?:: |\((?P<quote>["'])(?=(?P<quoted>.*?)(?P=quote)\)))"""
)
_ASSERTION = re.compile(r"(?i)assert|\bexpect|\bwant|\bnot equal|\bmismatch|\bshould\b|^\W*(?:test )?fail(?:ed)?\W*$")
_QUOTED_NAME = re.compile(r"""["'`‘]([A-Za-z_][\w.:/-]*)["'`’](?! object)""")
_DISTINCTIVE = re.compile(r"[a-z\d](?:[_./:-]+[A-Za-z]|[A-Z][a-z])")  # two words joined into one name
_CONTINUATION = re.compile(r"\s|E\s|Caused by")
_PARAMETERS = re.compile(r"(?<=\w)[\[(].*|(\bTest\w+)/.*")  # in brackets, or as the name of a Go subtest
_WORD = re.compile(r"\b[^\W\d]+\b")

Hit = tuple[Verdict, Finding]
"""One failure in one job."""


@dataclass(frozen=True, slots=True)
class Symptom:
    """One failure, with every job that has it."""

    hits: tuple[Hit, ...]
    finding: Finding  # the one that is shown for all of its jobs
    jobs: frozenset[int]
    error: str  # the innermost exception that its message or its excerpt names, or else its message
    vague: bool  # the error is a failed assertion or a single word, which many unrelated bugs would give
    wording: tuple[str, ...]  # equal for errors that differ only in their numbers and punctuation

    @property
    def failure(self) -> Failure:
        return self.finding.failure


Cause = list[Symptom]
"""Failures that are shown as one. The first is the one to show."""


def causes(hits: Iterable[Hit]) -> list[Cause]:
    """Groups the failures of one category. Those that call for different advice are kept apart."""
    by_key: dict[str, list[Hit]] = defaultdict(list)
    for hit in hits:
        by_key[failure_key(hit[1].failure)].append(hit)
    by_advice: dict[Hashable, list[Symptom]] = defaultdict(list)
    for symptom in map(_symptom, by_key.values()):
        finding = symptom.finding
        by_advice[finding.broken_since, finding.fixed_in, finding.basis is Basis.MISSING_DATA].append(symptom)
    return [cause for symptoms in by_advice.values() for cause in _fold_crowds(map(_best_first, _related(symptoms)))]


def failure_key(failure: Failure) -> str:
    """Returns a key that is equal for repeats of a failure, also where its log named no cause."""
    return identity(failure) or failure.headline


def without_parameters(test: str) -> str:
    return _PARAMETERS.sub(r"\1", test)


def _symptom(hits: Sequence[Hit]) -> Symptom:
    """A break that lasts in any job is shown before one that is fixed, so that no rebase is promised in vain."""
    finding = next((finding for _, finding in hits if finding.fixed_in is None), hits[0][1])
    message = finding.failure.message or finding.failure.headline
    root = _root_exception(finding.failure)
    vague = not root and (bool(_ASSERTION.search(message)) or len(_WORD.findall(message)) < 2)
    start = (root or message).partition("…")[0]  # a long message has lost its middle, at a place that varies
    if vague:
        wording: tuple[str, ...] = (start.removeprefix("AssertionError: ")[:CHARACTERS_COMPARED],)
    else:
        wording = (*_WORD.findall(start)[:WORDS_COMPARED], *_QUOTED_NAME.findall(start)[:3])
    jobs = frozenset(verdict.job.id for verdict, _ in hits)
    return Symptom(tuple(hits), finding, jobs, root or message, vague, wording)


def _root_exception(failure: Failure) -> str | None:
    """Finds `KeyError: 'a'` in that wording, in `assert not KeyError("'a'")`, and after `Caused by:`."""
    for line in reversed([failure.message, *_lines_after_message(failure)]):
        if matches := list(_EXCEPTION.finditer(line)):
            last = matches[-1]
            return f"{last['type']}: {line[last.end() :] if last['quoted'] is None else last['quoted']}"
    return None


def _lines_after_message(failure: Failure) -> Iterator[str]:
    """Yields the lines of the excerpt that go on with the error, and none of the next test's."""
    start = failure.message[:40]
    rest = list(dropwhile(lambda line: start not in line, failure.excerpt.splitlines()))[1:] if start else []
    return takewhile(_CONTINUATION.match, rest)


def _related(symptoms: Sequence[Symptom]) -> Iterable[list[Symptom]]:
    """Each failure goes with the most others that share its error. One that shares none goes by weaker signs.

    Two groups are never joined, so one test with two errors cannot chain unrelated causes together.
    """
    signs = [(symptom, _strong_signs(symptom)) for symptom in symptoms]
    support = Counter(sign for _, strong in signs for sign in strong)
    best = [(symptom, max(strong, key=support.__getitem__, default=None)) for symptom, strong in signs]
    groups: dict[Hashable, list[Symptom]] = defaultdict(list)
    group_with: dict[Hashable, Hashable] = {}
    for place, (symptom, group) in enumerate(sorted(best, key=lambda pair: -support[pair[1]])):
        weak = _weak_signs(symptom)
        if support[group] < 2:
            group = next((group_with[sign] for sign in weak if sign in group_with), place)
        groups[group].append(symptom)
        for sign in weak:
            group_with.setdefault(sign, group)
    return groups.values()


def _strong_signs(symptom: Symptom) -> list[Hashable]:
    """A step's errors outside any test, such as a compiler's, are one cause: one run of the step shows them all."""
    failure = symptom.failure
    if not (failure.test or _EXCEPTION.search(symptom.error)):
        return [("step", failure.step_number, symptom.jobs)]
    if symptom.vague or failure.signature is None:
        return []
    names = [name for name in _QUOTED_NAME.findall(symptom.error) if _DISTINCTIVE.search(name)]
    return [("error", symptom.wording), *(("name", name) for name in names[-1:])]


def _weak_signs(symptom: Symptom) -> list[Hashable]:
    """These are the same test with other parameters, and the same message in the same jobs."""
    failure = symptom.failure
    if not failure.test:
        return []
    message = [("message", symptom.wording, symptom.jobs)] if failure.message else []
    return [("test", without_parameters(failure.test)), *message]


def _best_first(group: list[Symptom]) -> Cause:
    """The failure to show has the commonest error that says something, and comes with the most help."""
    uses = Counter(symptom.wording for symptom in group)

    def merit(symptom: Symptom) -> tuple[int, ...]:
        failure = symptom.failure
        helps = symptom.finding.changed_line is not None, bool(failure.excerpt), not _ASSERTION.search(failure.message)
        return not symptom.vague, uses[symptom.wording], len(symptom.jobs), *helps

    best = max(group, key=merit)
    return [best, *(symptom for symptom in group if symptom is not best)]


def _fold_crowds(causes: Iterable[Cause]) -> Iterator[Cause]:
    """Where a job has many causes, the minor ones go under its main one: a sick machine fails thirty tests at once."""
    by_job: dict[int, list[Cause]] = defaultdict(list)
    for cause in causes:
        by_job[min(cause[0].jobs)].append(cause)
    for crowd in by_job.values():
        if len(crowd) <= CAUSES_OF_A_JOB:
            yield from crowd
            continue
        main, *others = sorted(crowd, key=lambda cause: (not cause[0].failure.test, cause[0].vague, -len(cause)))
        yield [*main, *(symptom for cause in others if _is_minor(cause, main) for symptom in cause)]
        yield from (cause for cause in others if not _is_minor(cause, main))


def _is_minor(cause: Cause, main: Cause) -> bool:
    """The author must fix each new failure, so one is folded only if it looks like a side effect of the main one."""
    first = cause[0]
    if first.finding.category is not Category.NEW:
        return True
    if len(main) < MANY_TESTS or main[0].vague or first.failure.kind is not Kind.TEST:
        return False
    says_little = first.vague or (len(cause) * MANY_TESTS <= len(main) and not _QUOTED_NAME.search(first.error))
    return says_little and first.jobs <= main[0].jobs
