"""Stories whose green logs say what became of the test of the failure X.

p  it passed      s  it was skipped      a  the log names only other tests
"""

from dataclasses import replace

from tests.triage.story import HOUR, START, Story, X, job, run

OTHER = "tests/test_other.py::test_other"
LOGS = {
    "p": {"tests": frozenset({OTHER, X.test})},
    "s": {"tests": frozenset({OTHER}), "skipped_tests": frozenset({X.test})},
    "a": {"tests": frozenset({OTHER})},
}


class LoggedStory(Story):
    def __init__(self, histories, titles=None, step=HOUR, **meanings):
        """`step` is the time from one commit to the next."""
        super().__init__(histories, titles, **meanings)
        histories = {"test": histories} if isinstance(histories, str) else histories
        for place, commit in enumerate(self.commits):
            self.commits[place] = replace(commit, time=(at := START + place * step))
            jobs = [self._job(name, marks[place], at) for name, marks in histories.items() if marks[place] != "-"]
            self.runs[commit.sha] = (run(commit.sha, jobs, at),) if jobs else ()

    def _job(self, name, mark, at):
        return job(name, at=at, **LOGS[mark]) if mark in LOGS else super()._job(name, mark, at)
