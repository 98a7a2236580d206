"""Reads a whole log, step by step, into a `Reading`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from drci.logs import runner, script
from drci.logs.causes import STOPS_THE_WORK, UNKNOWN_ERROR, causes, retried, stray_lines, uncounted, unnamed
from drci.logs.ending import Ending
from drci.logs.facts import Facts
from drci.logs.failures import MAX_FAILURES, one_line, printable, to_failures, with_signatures, within_limit
from drci.logs.guess import GUESSES
from drci.logs.network import AFTERMATH
from drci.logs.roster import Roster
from drci.logs.rule import Candidate, Listed, Rule, report
from drci.logs.signature import mark, sign
from drci.logs.steps import Step, Wanted, split
from drci.logs.stream import BLOCK, Runs
from drci.logs.tolerated import was_tolerated
from drci.logs.totals import added_up
from drci.logs.traits import is_in_setup
from drci.logs.uploads import uploads
from drci.model.ci import Job
from drci.model.failure import HEADLINE_LIMIT, Counts, Failure, Guess, Kind, Reading, Upload, UserRule

_VERSION = 7  # raise it whenever a log may read differently
MAX_STRAYS = 200
MAX_MARKS = 2000  # of the last lines of a green log's steps
_LEAD_IN = 3  # lines with which a tool may open its account of an outage
_MOST_FOLDED = 50_000  # failures; past this, further steps are not read

_LAST = {Kind.INFRA: 1, Kind.UNKNOWN: 2}


def version(rules: Sequence[UserRule] = ()) -> str:
    """Names the parser and the user's rules. A reading stored under another version is out of date."""
    return f"{_VERSION}-{sign(*(part for rule in rules for part in (rule.name, rule.pattern, rule.kind)))[:8]}"


def read(
    chunks: Iterable[bytes],
    rules: Sequence[UserRule] = (),
    *,
    passed: bool = False,
    roster: bool = False,
    facts: bool = True,
    of: Job | None = None,
) -> Reading:
    """Read a job's log as it streams by. Of a job that `passed`, no failures are kept.

    With `roster`, every step is searched for the tests that ran, were skipped, or passed on a retry.
    Without `facts`, no step is searched for package versions, the commit checked out or the source of secrets.
    Given the job that it is `of`, a step that was allowed to fail yields no failure.
    """
    wanted = Wanted([_compile(rule) for rule in rules], passed, Roster() if roster else None, Facts(searches=facts))
    runs, job = Runs(chunks), _Job(wanted, of)
    for step in split(runs, wanted):
        job.add(step)
    reading = job.reading()
    if runs.lines_cut:
        skipped = f"{runs.lines_cut} line(s) over {BLOCK >> 20} MB were read only that far"
        return replace(reading, skipped=skipped, gap=reading.gap or (None if passed else skipped))
    return reading


def against_green(reading: Reading, green: Reading) -> Reading:
    """Leave out the errors that the job also prints when it passes, and make no guess at one of those."""

    def unusual(guesses: Iterable[Guess]) -> tuple[Guess, ...]:
        return tuple(guess for guess in guesses if guess.mark not in green.marks)

    failures = []
    for failure in reading.failures:
        if better := unusual(failure.guesses):
            failures.append(replace(failure, headline=better[0].text, message=better[0].text))
        elif not (failure.rule == UNKNOWN_ERROR and 0 < len(failure.guesses) < GUESSES):
            failures.append(failure)
    return replace(reading, failures=tuple(failures), stray_errors=unusual(reading.stray_errors))


@lru_cache(maxsize=256)
def _compile(rule: UserRule) -> Rule:
    return Rule(rule.name, report(rule.kind), rule.pattern, unicode=True)


@dataclass(slots=True)
class _Job:
    """Gathers the failures and other facts of a job's steps."""

    wanted: Wanted
    of: Job | None
    failures: dict[str, Failure] = field(default_factory=dict)  # by signature, or by headline for want of one
    retried: dict[str | None, Failure] = field(default_factory=dict)  # by signature
    cut_short: bool = False
    gave_up: bool = False
    cleaned_up: bool = False
    lost: bool = False  # the runner is gone, so later steps fail for that reason alone
    gap: str | None = None
    skipped: str | None = None
    running: str | None = None
    running_test: str | None = None
    strays: dict[int, Guess] = field(default_factory=dict)  # by mark
    marks: list[int] = field(default_factory=list)
    uploads: list[Upload] = field(default_factory=list)
    totals: list[Counts] = field(default_factory=list)  # of each step that printed any
    test_steps: int = 0
    tolerated_steps: set[str] = field(default_factory=set)
    tolerated: Step | None = None  # the last step that failed and was allowed to
    first: Step | None = None  # the runner's set-up
    last: Step | None = None  # the last step before the clean-up

    def add(self, step: Step) -> None:
        failed = step.failed and not self.wanted.passed and not self.lost and not (step.clean_up and self.failures)
        self.first = self.first or step
        self.cleaned_up |= step.clean_up
        self.uploads += uploads(step)
        if self.wanted.roster or self.wanted.passed:
            self._search(step)
        if step.failed and (self.wanted.passed or (self.of and was_tolerated(step, self.of))):
            failed, self.tolerated = False, step
            self.tolerated_steps.add(one_line(step.name))
            if self.wanted.roster:
                self.wanted.roster.discount({candidate.test for candidate in step.candidates if candidate.test})
        self.totals += filter(None, [added_up(step.totals)])
        self.test_steps += step.shows_tests or any(c.test for c in step.candidates) or script.runs_tests(step.script)
        if not step.clean_up:
            self.last = step
            if self.wanted.passed:
                self.marks = [*self.marks, *Ending(step.output).marks()][-MAX_MARKS:]
        if failed and len(self.failures) > _MOST_FOLDED:
            self.gap = self.skipped = "the job reports too many failures to read them all"
        elif failed:
            self._diagnose(step)

    def reading(self) -> Reading:
        if self.tolerated and not self.failures and self.of and self.of.red and self.of.steps_with("failure"):
            self._diagnose(self.tolerated)  # no other step shows an error, so the steps were matched wrongly
        if not self.wanted.passed and not self.failures:
            self._diagnose_unfinished()
        failures = sorted(self.failures.values(), key=lambda failure: _LAST.get(failure.kind, 0))
        roster, facts = self.wanted.roster, self.wanted.facts
        if roster:
            roster.add(Listed(failure.test) for failure in (*failures, *self.retried.values()) if failure.test)
        return Reading(
            failures=within_limit(failures),
            cut_short=self.cut_short,
            gave_up=self.gave_up,
            gap=self.gap,
            skipped=self.skipped,
            checkout=facts.checkout,
            running=self.running,
            running_test=self.running_test,
            packages=tuple(sorted(facts.packages.items())),
            marks=frozenset(self.wanted.marks.union(self.marks)),
            stray_errors=tuple(self.strays.values())[:MAX_STRAYS],
            retried=tuple(self.retried.values())[:MAX_FAILURES],
            tests=roster.ran() if roster else frozenset(),
            skipped_tests=roster.skipped() if roster else frozenset(),
            counts=added_up(self.totals),
            step_counts=tuple(self.totals) if len(self.totals) > 1 else (),
            test_steps=self.test_steps,
            tolerated_steps=tuple(sorted(self.tolerated_steps)),
            whole=self.cleaned_up or not self._is_a_runners() or self._ends_with_clean_up(),
            secrets_withheld=facts.secret_source in ("None", "Dependabot"),
            uploads=tuple(self.uploads),
        )

    def _is_a_runners(self) -> bool:
        return self.wanted.facts.from_a_runner or self.first is not self.last

    def _ends_with_clean_up(self) -> bool:
        """Whether the log has the runner's last line, which is all the clean-up that a job without actions shows."""
        return bool(self.last and runner.has_finished(self.last))

    def _search(self, step: Step) -> None:
        if not step.searched:
            step.search()
            self.retried |= {failure.signature: _placed(failure, step) for failure in retried(step)}

    def _diagnose(self, step: Step) -> None:
        self._search(step)
        ending = Ending(step.output, step.errors, step.strays.claimed_to)
        interruption = self._interruption(step, ending)
        known = causes(step, ending, interrupted=bool(interruption))
        failures = list(to_failures(known))
        failures = [*failures, interruption] if interruption else failures or self._unexplained(step, ending)
        failures = ending.with_reruns(failures)
        if self.failures and script.winds_up(step.script) and all(map(_may_be_fallout, failures)):
            return
        for failure in failures:
            self.failures.setdefault(failure.signature or failure.headline, _placed(failure, step))
        self._note_strays(step, ending, known, failures)
        kinds = {failure.kind for failure in failures}
        finished = step.most_failed is not None or not kinds or bool(kinds & {Kind.TEST, Kind.LINT, Kind.GATE})
        undone = script.left_work_undone(step.script, max(step.test_runs, Kind.TEST in kinds), step.failed_targets)
        self.gave_up |= bool(interruption or step.gave_up or undone)
        contained = {candidate.test for candidate in known if candidate.contained}
        stopped = any(failure.kind in STOPS_THE_WORK and failure.test not in contained for failure in failures)
        self.cut_short |= self.gave_up or stopped or not finished
        if step.overflowed:
            self.skipped = "a step reports too many errors to read them all"
        self.gap = self.gap or self.skipped or uncounted(step) or unnamed(failures)

    def _note_strays(self, step: Step, ending: Ending, known: list[Candidate], failures: list[Failure]) -> None:
        kinds, headlines = {failure.kind for failure in failures}, {failure.line for failure in failures}
        if Kind.GATE in kinds or (Kind.INFRA in kinds and script.sets_up(step.script)):
            return
        others = [] if known else [Candidate(failure.kind, failure.message, failure.line, None) for failure in failures]
        # Of an unknown tool's error, only the headline is in the coarse signature, so its other lines stay stray.
        known = [replace(candidate, detail="") if candidate.rule == UNKNOWN_ERROR else candidate for candidate in known]
        for line in stray_lines(step, ending, known + others):
            follows_an_outage = Kind.INFRA in kinds and (
                line.hit.number >= min(headlines) - _LEAD_IN or AFTERMATH.matches(line.text)
            )
            if line.hit.number not in headlines and not follows_an_outage and len(self.strays) <= MAX_STRAYS:
                self.strays.setdefault(mark(line.text), Guess(one_line(line.text), mark(line.text)))
        for printed in step.printed[:MAX_STRAYS]:
            self.strays.setdefault(mark(printed.message), Guess(one_line(printed.message), mark(printed.message)))
        if step.strays.overflowed or len(self.strays) > MAX_STRAYS:
            self.gap = self.gap or f"over {MAX_STRAYS} lines sound like errors and belong to no failure"

    def _interruption(self, step: Step, ending: Ending) -> Failure | None:
        """Gives the failure for a lost runner, a time limit or a cancellation, if one of those ended the step."""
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
        """Notes the test that was running, or else the step with its last line, which tells two hangs apart."""
        if not self.running:
            test, last = ending.running_test(), ending.last_line()
            where = [step.name and f"step `{one_line(step.name, 60)}`", last and f"last line `{one_line(last, 110)}`"]
            self.running_test = test and printable(test)[:HEADLINE_LIMIT]
            self.running = self.running_test or ", ".join(filter(None, where)) or None

    def _unexplained(self, step: Step, ending: Ending) -> list[Failure]:
        if runner.is_gate(step):
            gate = Failure(Kind.GATE, "A job that this one waits for did not pass", sign("gate"), rule="gate")
            return [] if self.failures else [gate]
        if refusal := next(filter(runner.REFUSED.matches, step.errors), None):
            return [ending.locate(runner.lost(refusal), refusal)]
        last_progress = 0 if script.keeps_going(step.script) else step.strays.last_progress()
        guess = ending.guess([line for line in stray_lines(step, ending, ()) if line.hit.number > last_progress])
        message = step.errors[0] if step.errors else "The log shows no error"
        if step.errors and not (guess and guess.signature) and (test := ending.running_test()):
            return [ending.locate(_unknown(f"{test}: {message}", "exit-code"), message)]
        if guess:
            return [guess]
        if self.failures:  # a step that says nothing of its own echoes an earlier one
            return []
        return [ending.locate(_unknown(message, "exit-code"), message)]

    def _diagnose_unfinished(self) -> None:
        """Reads the last step where none is marked as failed, as in a log that breaks off or is not a runner's."""
        assert self.last is not None
        step = self.last
        self._diagnose(step)
        if all(failure.kind is Kind.UNKNOWN for failure in self.failures.values()):
            self._note_running(step, Ending(step.output))
            self.failures = {key: replace(failure, rule="unfinished") for key, failure in self.failures.items()}


def _may_be_fallout(failure: Failure) -> bool:
    """Whether a step may have failed only because an earlier one left nothing to gather or to clean up."""
    return failure.kind in (Kind.UNKNOWN, Kind.ERROR) and not (failure.test or failure.file)


def _placed(failure: Failure, step: Step) -> Failure:
    """Adds a failure's place in its step, and the step's command if the failure has none of its own."""
    command, name, sets_up = _about(step.script)
    hidden = bool(step.echo)  # GitHub's page does not number the line that closes the echoed script
    return replace(
        failure if failure.coarse_signature else with_signatures(failure),
        command=failure.command or command,
        step=name,
        in_setup=is_in_setup(failure, sets_up or step.clean_up),
        step_number=step.number,
        step_line=max(0, failure.line - step.first_line + 1 - hidden),
    )


@lru_cache(maxsize=64)
def _about(echo: str) -> tuple[str | None, str, bool]:
    """A step's command, its name, and whether it only sets something up."""
    command = script.as_command(echo)
    return command and printable(command), one_line(echo.partition("\n")[0]), script.sets_up(echo)


def _unknown(message: str, rule: str) -> Failure:
    return Failure(Kind.UNKNOWN, one_line(message), None, message=one_line(message), rule=rule)
