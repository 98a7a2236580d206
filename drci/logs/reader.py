"""A whole log to its reading."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from drci.logs import runner, script
from drci.logs.causes import causes, retried, uncounted
from drci.logs.ending import Ending
from drci.logs.facts import Facts
from drci.logs.failures import one_line, with_signatures
from drci.logs.roster import Roster
from drci.logs.rule import Listed, Rule, report
from drci.logs.signature import sign
from drci.logs.steps import Step, split
from drci.logs.stream import BLOCK, Runs
from drci.model.failure import Failure, Kind, Reading, UserRule

_VERSION = 2  # raise it whenever a log may read differently
MAX_FAILURES = 1000
MAX_MARKS = 2000

_LAST = {Kind.INFRA: 1, Kind.UNKNOWN: 2}
_STOPS_THE_WORK = {Kind.BUILD, Kind.CRASH, Kind.TIMEOUT, Kind.INFRA}


def version(rules: Sequence[UserRule] = ()) -> str:
    """Names the parser and the user's rules. A reading stored under another version is out of date."""
    return f"{_VERSION}-{sign(*(part for rule in rules for part in (rule.name, rule.pattern, rule.kind)))[:8]}"


def read(
    chunks: Iterable[bytes], rules: Sequence[UserRule] = (), *, passed: bool = False, roster: bool = False
) -> Reading:
    """Read a job's log as it streams by. Of a job that `passed`, no failures are kept.

    With `roster`, every step is searched for the tests that ran, were skipped, or passed on a retry.
    """
    runs, job = Runs(chunks), _Job(passed, Roster() if roster else None)
    for step in split(runs, [_compile(rule) for rule in rules], job.facts, job.roster, diagnose=roster or not passed):
        job.add(step)
    reading = job.reading()
    if runs.lines_cut:
        skipped = f"{runs.lines_cut} line(s) over {BLOCK >> 20} MB were read only that far"
        return replace(reading, skipped=skipped, gap=reading.gap or (None if passed else skipped))
    return reading


def against_green(reading: Reading, green: Reading) -> Reading:
    """Where a headline is a guess, prefer one that the job does not also print when it passes."""

    def improve(failure: Failure) -> Failure:
        best = next((guess.text for guess in failure.guesses if guess.mark not in green.marks), None)
        return replace(failure, headline=best, message=best) if best else failure

    return replace(reading, failures=tuple(map(improve, reading.failures)))


@lru_cache(maxsize=256)
def _compile(rule: UserRule) -> Rule:
    return Rule(rule.name, report(rule.kind), rule.pattern, unicode=True)


@dataclass(slots=True)
class _Job:
    """What a job's steps add up to."""

    passed: bool
    roster: Roster | None
    failures: dict[str, Failure] = field(default_factory=dict)  # by signature, or by headline for want of one
    retried: dict[str | None, Failure] = field(default_factory=dict)  # by signature
    cut_short: bool = False
    cleaned_up: bool = False
    lost: bool = False  # the runner is gone, so later steps fail for that reason alone
    gap: str | None = None
    skipped: str | None = None
    running: str | None = None
    running_test: str | None = None
    facts: Facts = field(default_factory=Facts)
    marks: list[int] = field(default_factory=list)
    first: Step | None = None  # the runner's set-up
    last: Step | None = None  # the last step before the clean-up

    def add(self, step: Step) -> None:
        failed = step.failed and not self.passed and not self.lost and not (step.clean_up and self.failures)
        self.first = self.first or step
        self.cleaned_up |= step.clean_up
        if self.roster:
            self._search(step)
        if not step.clean_up:
            self.last = step
            if self.passed:
                self.marks = [*self.marks, *Ending(step.output, ()).marks()][-MAX_MARKS:]
        if failed and len(self.failures) <= MAX_FAILURES:
            self._diagnose(step)

    def reading(self) -> Reading:
        if not self.passed and not self.failures:
            self._diagnose_unfinished()
        failures = sorted(self.failures.values(), key=lambda failure: _LAST.get(failure.kind, 0))
        too_many = f"only the first {MAX_FAILURES} failures were kept" if len(failures) > MAX_FAILURES else None
        if self.roster:
            self.roster.add(Listed(failure.test) for failure in (*failures, *self.retried.values()) if failure.test)
        return Reading(
            failures=tuple(failures[:MAX_FAILURES]),
            cut_short=self.cut_short,
            gap=too_many or self.gap,
            skipped=too_many or self.skipped,
            checkout=self.facts.checkout,
            running=self.running,
            running_test=self.running_test,
            packages=tuple(sorted(self.facts.packages.items())),
            marks=frozenset(self.marks),
            retried=tuple(self.retried.values())[:MAX_FAILURES],
            tests=self.roster.ran() if self.roster else frozenset(),
            skipped_tests=self.roster.skipped() if self.roster else frozenset(),
            whole=self.cleaned_up or not self._is_a_runners() or self._ends_with_clean_up(),
        )

    def _is_a_runners(self) -> bool:
        return self.facts.from_a_runner or self.first is not self.last

    def _ends_with_clean_up(self) -> bool:
        """A job without an action to clean up after has only the runner's last line."""
        return bool(self.last and runner.has_finished(self.last))

    def _search(self, step: Step) -> None:
        if not step.searched:
            step.search()
            self.retried |= {failure.signature: failure for failure in retried(step)}

    def _diagnose(self, step: Step) -> None:
        self._search(step)
        ending = Ending(step.output, step.errors)
        interruption = self._interruption(step, ending)
        failures = causes(step, ending, interrupted=bool(interruption))
        failures = [*failures, interruption] if interruption else failures or self._unexplained(step, ending)
        for failure in failures:
            self.failures.setdefault(failure.signature or failure.headline, with_signatures(failure))
        kinds = {failure.kind for failure in failures}
        finished = step.most_failed is not None or not kinds or kinds & {Kind.TEST, Kind.LINT, Kind.GATE}
        self.cut_short |= bool(interruption or step.gave_up or kinds & _STOPS_THE_WORK or not finished)
        test_runs = max(step.test_runs, Kind.TEST in kinds)
        self.cut_short |= script.left_work_undone(step.script, test_runs, step.failed_targets)
        if step.overflowed:
            self.skipped = "a step reports too many errors to read them all"
        self.gap = self.gap or self.skipped or uncounted(step)

    def _interruption(self, step: Step, ending: Ending) -> Failure | None:
        """What ended the step from outside, if anything did."""
        if message := next(filter(runner.LOST.matches, step.errors), None):
            self.lost = True
            return ending.locate(runner.lost(message), message)
        if message := next(filter(runner.OUT_OF_TIME.matches, step.errors), None):
            self._note_running(step, ending)
            return ending.locate(runner.out_of_time(message, self.running, self.running_test), message)
        if message := next(filter(runner.CANCELLED.matches, step.errors), None):
            self._note_running(step, ending)
            return ending.locate(_unknown(message, "cancelled"), message)
        return None

    def _note_running(self, step: Step, ending: Ending) -> None:
        """A step's name would make any two hangs in it look alike, so its last line goes with it."""
        if not self.running:
            test, last = ending.running_test(), ending.last_line()
            where = [step.name and f"step `{one_line(step.name, 60)}`", last and f"last line `{one_line(last, 110)}`"]
            self.running_test = test and one_line(test)
            self.running = self.running_test or ", ".join(filter(None, where)) or None

    def _unexplained(self, step: Step, ending: Ending) -> list[Failure]:
        if runner.is_gate(step, self.first or step):
            gate = Failure(Kind.GATE, "A job that this one waits for did not pass", sign("gate"), rule="gate")
            return [] if self.failures else [gate]
        if refusal := next(filter(runner.REFUSED.matches, step.errors), None):
            return [ending.locate(runner.lost(refusal), refusal)]
        guess, message = ending.guess(), step.errors[0] if step.errors else "The log shows no error"
        if step.errors and not (guess and guess.signature) and (test := ending.running_test()):
            return [ending.locate(_unknown(f"{test}: {message}", "exit-code"), message)]
        if guess:
            return [guess]
        if self.failures:  # a step that says nothing of its own echoes an earlier one
            return []
        return [ending.locate(_unknown(message, "exit-code"), message)]

    def _diagnose_unfinished(self) -> None:
        """The runner marked no step as failed: the log breaks off, or is not a runner's. Its last step is read."""
        assert self.last is not None
        step = self.last
        self._diagnose(step)
        if all(failure.kind is Kind.UNKNOWN for failure in self.failures.values()):
            self._note_running(step, Ending(step.output, ()))
            self.failures = {key: replace(failure, rule="unfinished") for key, failure in self.failures.items()}


def _unknown(message: str, rule: str) -> Failure:
    return Failure(Kind.UNKNOWN, one_line(message), None, message=one_line(message), rule=rule)
