"""A Go and TypeScript repository with another trunk name and freely named jobs, from logs to verdicts."""

from itertools import count

import pytest

from tests.fake import CANCELLED, PASS, failed
from tests.scenes import HOUR, report_on

PORTS = count(40_000, 137)
MAKE = "make: *** [Makefile:12: ci] Error 1"
LINUX, WINDOWS = "Go 1.24 on linux", "Go 1.24 on windows"


def go(**failures):
    lines = [f"--- FAIL: {test} (0.02s)\n    mesh_test.go:31: {error}" for test, error in failures.items()]
    return failed("\n".join([*lines, "FAIL", "FAIL\texample.org/mesh\t0.4s", MAKE]))


def port_clash():
    return f"listen tcp 127.0.0.1:{next(PORTS)}: bind: address already in use"


BROKEN = 'got "\\r\\n", want "\\n"'


@pytest.fixture
def verdicts(hub, start_bot):
    repo = hub.repo("mesh/mesh", trunk="develop")
    for age in range(20, 8, -1):
        linux = go(TestGossip=port_clash()) if age in (18, 13) else PASS
        windows = go(TestEncode=BROKEN) if age < 12 else PASS
        commit = repo.commit(f"Step {age}", ago=age * HOUR)
        repo.run(commit, "Backend", {LINUX: linux, WINDOWS: windows})
        repo.run(commit, "Frontend", {"web-lts": PASS, "web-current": PASS})

    def verdicts(workflow, jobs):
        pull = repo.open_pull(ago=3 * HOUR)
        repo.run(pull, workflow, jobs)
        report = report_on(start_bot(), pull)
        return report.status, {each.job.name: (each.category, each.decisive.failure.test) for each in report.verdicts}

    return verdicts


def test_a_flake_on_another_port_and_a_broken_platform_are_excused(verdicts):
    assert verdicts("Backend", {LINUX: go(TestGossip=port_clash()), WINDOWS: go(TestEncode=BROKEN)}) == (
        "clear",
        {LINUX: ("flaky", "example.org/mesh.TestGossip"), WINDOWS: ("broken_trunk", "example.org/mesh.TestEncode")},
    )


def test_own_failures_do_not_hide_behind_them(verdicts):
    refused = "dial tcp 127.0.0.1:80: connect: connection refused"
    jobs = {LINUX: go(TestGossip=refused), WINDOWS: go(TestEncode=BROKEN, TestJoin="no peers")}
    assert verdicts("Backend", jobs) == (
        "blocked",
        {
            LINUX: ("unclassified", "example.org/mesh.TestGossip"),
            WINDOWS: ("unclassified", "example.org/mesh.TestJoin"),
        },
    )


@pytest.mark.parametrize(
    ("log", "category", "status"),
    [
        ("npm error code ECONNRESET\nnpm error network aborted", "flaky", "pending"),
        ("npm error code ETARGET\nnpm error notarget No matching version found for left@^9.", "new", "blocked"),
    ],
)
def test_fail_fast_follows_its_cause(verdicts, log, category, status):
    assert verdicts("Frontend", {"web-lts": failed(log), "web-current": CANCELLED}) == (
        status,
        {"web-lts": (category, None), "web-current": ("cancelled", None)},
    )
