"""A stateful stand-in for GitHub, served over real HTTP on loopback. It extends the demo's, in drci/fake.

    with FakeGitHub() as hub:                   # point a client at hub.url with hub.token
        repo = hub.repo("octo/widgets")         # starts with one old commit on main
        old = repo.commit("Add gears", ago=timedelta(days=2))
        repo.run(old, "CI", {"test (3.11)": PASS, "test (3.12)": failed(pytest_log({"t.py::test_a": "KeyError: 1"}))})
        pull = repo.open_pull("Fix gears", files=["gears.py"])
        run = repo.run(pull, "CI", {"test (3.11)": PASS, "lint": RUNNING})
        run.finish({"lint": failed("gears.py:1:1: F401 `os` imported but unused")})
        run.rerun({"lint": PASS})
        pull.push(); pull.comment("maintainer", "Thanks"); pull.label("ready"); pull.merge()
        assert pull.comments[0].body == "Thanks"

Outcomes    PASS, RUNNING, SKIPPED, CANCELLED, LOST (no log), EXPIRED, failed(log), timed_out(log), or any Outcome.
            A text log gains timestamps, an exit code and the checkout line: for a PR that is its head merged into
            the base's tip of the run's time, or into `onto=`, or the head alone with `bare=True`.
Repo        commit, open_pull, issue, run, check (another app's), status, workflow; `writers`; and the hooks
            `on_rerun(run, jobs)` and `on_dispatch(run)`, in which a test plays the runner.
Issue       close(ago=, reason=). A commit's `files=` are served by GET commits/SHA.
Run         finish, rerun, attach (an artifact), job(name); `inputs` where it was dispatched.
Tokens      hub.token (a user's, login hub.login), hub.user_token(login), hub.workflow_token(); for the App APP_ID,
            hub.install(owner) and any RSA key. hub.revoke_tokens(), hub.withdraw(permission).
Trouble     hub.fail(Fault.LOST, times=1, method="POST", path="comments"), hub.mend(), hub.fault_rate (seeded),
            hub.leave_quota(n), hub.rename(repo, name), hub.advance(timedelta), FakeGitHub(enterprise=True),
            hub.cut_log(job, before="FAILED") and later hub.complete_log(job).
Counters    hub.stats (requests, counted, writes, reruns, dispatches, downloads, refused) and hub.calls.

An unknown route, or a token sent to the log host, raises AssertionError when the `with` block ends. Hold `hub.lock`
to make several changes appear at once.
"""

from drci.fake.issues import Pull
from drci.fake.outcomes import PASS, RUNNING, Outcome, failed, pytest_log
from drci.fake.repo import FakeRepo
from drci.fake.runs import Job, Run
from drci.fake.server import Refusal, Reply, Server, json_reply
from drci.fake.world import NOW, Commit
from tests.fake.access import APP_ID, APP_LOGIN
from tests.fake.hub import FakeGitHub, Fault
from tests.fake.outcomes import CANCELLED, EXPIRED, LOST, SKIPPED, timed_out

__all__ = [
    "APP_ID",
    "APP_LOGIN",
    "CANCELLED",
    "EXPIRED",
    "LOST",
    "NOW",
    "PASS",
    "RUNNING",
    "SKIPPED",
    "Commit",
    "FakeGitHub",
    "FakeRepo",
    "Fault",
    "Job",
    "Outcome",
    "Pull",
    "Refusal",
    "Reply",
    "Run",
    "Server",
    "failed",
    "json_reply",
    "pytest_log",
    "timed_out",
]
