"""A made-up report with something in every part, on which a user's template is tried before it meets a real one."""

from datetime import UTC, datetime

from drci.model.bench import BenchRow, BenchSection, BenchState, BenchVerdict, Comparison, Problem
from drci.model.ci import Commit, Issue, Job, Pull, Repo, Run
from drci.model.failure import Failure, Kind
from drci.model.report import Basis, Category, Finding, Report, Status, Verdict

_URL = "https://github.example/acme/widgets"
_TIME = datetime(2026, 1, 1, tzinfo=UTC)
_HEAD, _BASE = "a" * 40, "b" * 40
_FAILURE = Failure(
    Kind.TEST, "test_sum: assert 1 == 2", "sum", "test_sum", "assert 1 == 2", "test.py", "pytest test.py"
)
_RUN = Run(1, "ci.yml", "CI", _URL, "pull_request", _HEAD, None, _TIME, _TIME)
_ROWS = (
    BenchRow("test_slow", BenchVerdict.SLOWER, 0.1, (0.05, 0.15), None, 5, 1.0, 1.1, 1.2),
    BenchRow("test_same", BenchVerdict.UNCHANGED, 0.0, (-0.01, 0.01), None, 5, 1.0, 1.0, 1.1),
    BenchRow("test_crash", BenchVerdict.INCONCLUSIVE, problem=Problem.CRASHED),
)

SAMPLE = Report(
    repo=Repo(1, "acme/widgets", _URL, "main"),
    pull=Pull(1, "Add sums", "contributor", f"{_URL}/pull/1", _HEAD, "sums", "main", _BASE, _TIME),
    trunk="main",
    merge_base=Commit(_BASE, None, _TIME),
    status=Status.BLOCKED,
    verdicts=tuple(
        Verdict(Job(job_id, "test", _URL, "failure"), (Finding(_FAILURE, category, Basis.DECLARED, ("A reason.",)),))
        for job_id, category in enumerate(Category)
    ),
    pending=("CI / docs",),
    awaiting_approval=(_RUN,),
    not_started=(_RUN,),
    untested=("test",),
    warnings=("A warning.",),
    sevs=(Issue(2, "Runners are down", f"{_URL}/issues/2"),),
    benchmarks=(BenchSection("cpu", BenchState.DONE, _HEAD, _BASE, _URL, comparison=Comparison(_ROWS)),),
)
