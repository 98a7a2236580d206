"""Valid reports, of which a test changes the few fields that matter."""

from dataclasses import replace
from datetime import UTC, datetime

from drci.model.bench import BenchRow, BenchSection, BenchState, BenchVerdict, Comparison, HotSpot, Problem
from drci.model.ci import Commit, Issue, Job, Pull, Repo, Run
from drci.model.failure import Failure, Kind, Place
from drci.model.report import Basis, Category, Depth, Finding, Report, Span, Status, Verdict

URL = "https://github.com/acme/widgets"
HEAD, BASE, FIX = "a1b2c3d" + "0" * 33, "e4f5a6b" + "0" * 33, "c7d8e9f" + "0" * 33
TIME = datetime(2026, 3, 4, 5, 6, tzinfo=UTC)


def failure(test="test_sum", message="assert 1 == 2", **changes):
    headline = f"{test}: {message}" if test else message
    return replace(Failure(Kind.TEST, headline, headline, test, message), **changes)


def finding(category=Category.NEW, what=None, **changes):
    return replace(Finding(what or failure(), category, Basis.NEVER_SEEN, ("Not seen on trunk.",)), **changes)


def verdict(job_id, *findings, name=None, url=None, **changes):
    findings = findings or (finding(),)
    category = findings[0].category
    conclusion = "cancelled" if category is Category.CANCELLED else "failure"
    url = f"{URL}/actions/runs/9/job/{job_id}" if url is None else url
    job = Job(job_id, name or f"test ({job_id})", url, conclusion, "ci.yml", "CI")
    return replace(Verdict(job, findings, blocking=not category.excused), **changes)


def verdicts(*categories):
    return [verdict(job_id, finding(category)) for job_id, category in enumerate(categories, 1)]


def in_run(run_id, judged):
    return replace(judged, job=replace(judged.job, run_id=run_id))


def run(name="Docs", conclusion="action_required"):
    return Run(77, "docs.yml", name, f"{URL}/actions/runs/77", "pull_request", HEAD, conclusion, TIME, TIME)


def report(*judged, **changes):
    blocked = any(each.blocking for each in judged) or changes.get("not_started")
    waiting = changes.get("pending") or changes.get("awaiting_approval")
    status = Status.BLOCKED if blocked else Status.PENDING if waiting else Status.CLEAR
    pull = Pull(12, "Add sums", "contributor", f"{URL}/pull/12", HEAD, "sums", "main", BASE, TIME)
    repo = Repo(1, "acme/widgets", URL, "main")
    return replace(Report(repo, pull, "main", Commit(BASE, None, TIME), status, judged, passed=5), **changes)


def row(name, kind=BenchVerdict.UNCHANGED, change=0.004, **changes):
    mean = 0.00123 * (1 + change)
    made = BenchRow(name, kind, change, (change - 0.02, change + 0.02), None, 6, 0.00123, mean, mean * 1.5)
    return replace(made, **changes)


def bench(*rows, device="cpu", **changes):
    comparison = Comparison(rows, machine="Xeon 8375C") if rows else None
    return replace(
        BenchSection(device, BenchState.DONE, HEAD, BASE, f"{URL}/actions/runs/5", 1, "", comparison), **changes
    )


def full_report():
    """Something of everything, as a busy PR would have it."""
    own = failure("tests/test_sum.py::test_sum", file="tests/test_sum.py", command="pytest tests/test_sum.py::test_sum")
    own = replace(own, excerpt=">   assert add(1, 0) == 2\nE   assert 1 == 2")
    new = finding(
        what=own,
        touches_file=True,
        siblings_passed=1,
        siblings_failed=1,
        changed_line=Place("sums.py", 7),
        evidence=(("It passed in 40 of 40 runs on ", Span("main"), "."),),
    )
    imports = [
        finding(what=failure(f"tests/test_io.py::test_{verb}", "KeyError: 'path'")) for verb in ("read", "write")
    ]
    flaky = finding(
        Category.FLAKY,
        failure("tests/test_net.py::test_ping", "TimeoutError"),
        reason=("Failed in 3 of 40 runs of good code, last in ", Span("#7", f"{URL}/pull/7", code=False), "."),
    )
    broken = finding(
        Category.BROKEN_TRUNK,
        failure(None, "ImportError: cannot import name 'trapz' from 'numpy'", kind=Kind.BUILD),
        reason=("Fails on trunk at ", Span(BASE[:7], f"{URL}/commit/{BASE}"), " too."),
        advice=(("Fixed on trunk in ", Span(FIX[:7], f"{URL}/commit/{FIX}"), "; rebase to get it."),),
        fixed_in=FIX,
        package_changes=(("numpy", "2.3.5", "2.4.0"),),
    )
    lost = finding(Category.UNCLASSIFIED, failure(None, "No log", signature=None), reason=("The log has expired.",))
    spots = HotSpot("Loss.forward", "rl/ppo.py", 1.1e-4, edited=True), HotSpot("softmax", "", 3e-5)
    rows = (
        row("bench/test_env.py::test_step"),
        row("bench/test_env.py::test_reset", BenchVerdict.FASTER, -0.08),
        row("bench/test_loss.py::test_ppo[eager]", BenchVerdict.SLOWER, 0.12, hot_spots=spots),
        row("bench/test_loss.py::test_sac", BenchVerdict.INCONCLUSIVE, 0.03, resolution=0.15),
        BenchRow(
            "bench/test_io.py::test_save",
            BenchVerdict.INCONCLUSIVE,
            problem=Problem.CRASHED,
            note="on both sides: SIGSEGV",
        ),
        BenchRow(
            "bench/test_io.py::test_load", BenchVerdict.INCONCLUSIVE, problem=Problem.HUNG, note="on head: no answer"
        ),
    )
    return report(
        verdict(1, new, *imports, flaky),
        verdict(2, new),
        verdict(3, finding(Category.CANCELLED), echo_of=1, blocking=False),
        verdict(4, name="all green", echo_of=1),
        verdict(5, flaky),
        verdict(6, broken, name="nightly", cut_short=True),
        verdict(7, lost, name="package"),
        verdict(8, finding(Category.UNSTABLE, failure("test_arm"), reason=("Marked unstable.",)), name="arm"),
        pending=("CI / docs",),
        untested=("CI / nightly",),
        warnings=("Annotations could not be read.",),
        sevs=(Issue(99, "macOS runners are down", f"{URL}/issues/99"),),
        depth=Depth(30, 45, 4, TIME),
        benchmarks=(bench(*rows), bench(device="cuda", state=BenchState.RUNNING)),
    )


def report_full_of(text):
    """The text stands wherever a stranger can put one, and the report's shape does not depend on it."""
    what = failure(f"a{text}", f"m{text}", headline=text, file=f"f{text}", signature="a", excerpt=f"e{text}")
    spans = ("Seen ", Span(text), Span(text, f"{URL}/pull/3"), text, Span(text, URL, code=False), text, Span(text))
    new = finding(what=what, reason=spans, touches_file=True, package_changes=((text, text, text),))
    twin = replace(new, failure=replace(what, test=f"b{text}", signature="b"))
    broken = replace(new, category=Category.BROKEN_TRUNK, advice=((Span(text, URL), " is the fix."),))
    rows = (
        row(f"a{text}", BenchVerdict.SLOWER, hot_spots=(HotSpot(f"h{text}", f"f{text}", 1.0),)),
        row(f"b{text}", BenchVerdict.INCONCLUSIVE, problem=Problem.HUNG, note=f"on head: {text}"),
        row(text),
        row(f"c{text}", BenchVerdict.INCONCLUSIVE, problem=Problem.CRASHED, note=f"n{text}"),
    )
    comparison = Comparison(rows, (text,), f"m{text}")
    return report(
        verdict(1, new, twin, name=text, url=f"https://ci.example/{text}"),
        verdict(2, broken, name=text, url=text.replace("//", "/")),
        verdict(3, name=text, echo_of=1),
        trunk=text,
        pending=(text,),
        untested=(text,),
        warnings=(text,),
        fixes=(what,),
        silences=(what,),
        new_flakes=(text,),
        not_started=(run(text),),
        sevs=(Issue(9, text, f"{URL}/issues/9"),),
        benchmarks=(BenchSection("cpu", BenchState.DONE, HEAD, BASE, detail=text, comparison=comparison),),
    )
