"""Whether a failure reads as transient or struck in set-up, and which failures count as one."""

import pytest

from tests.logs.builders import coarse_signatures, headlines, read_steps, reading_of, step


def failed(*tests, error="assert 1 == 2"):
    return "\n".join(f"FAILED t.py::{test} - {error}" for test in tests)


@pytest.mark.parametrize(
    ("error", "transient"),
    [
        ("TimeoutError: no answer", True),
        ("AssertionError: condition was not met within 30 seconds", True),
        ("OSError: Address already in use", True),
        ("java.net.ConnectException: Connection refused", True),
        ("OSError: Too many open files", True),
        ("assert 1 == 2", False),
        ("NameError: name 'rate' is not defined", False),
        ("TypeError: get() got an unexpected keyword argument 'timeout'", False),
        ("KeyError: 'timeout'", False),
    ],
)
def test_transient(error, transient):
    assert reading_of(failed("test_a", error=error)).failures[0].transient == transient


@pytest.mark.parametrize(
    ("script", "output", "in_setup"),
    [
        ("sudo apt-get install -y jq", "Error: something is wrong", True),
        ("docker compose up -d", "Error: container db is unhealthy", True),
        ("./scripts/create-cluster.sh", "Error: the token is invalid", True),
        ("./mvnw test", "curl: Failed to fetch https://repo.example.org/maven.zip", True),
        ("npm ci && npm test", "Error: something is wrong", False),
        ("pip install -e .", "Error: something is wrong", False),
        ("curl --fail http://localhost:8080/health", "Error: something is wrong", False),
        ("sudo apt-get install -y jqq", "E: Unable to locate package jqq", False),
        ("pytest", failed("test_a", error="OSError: failed to download the prices"), False),
    ],
)
def test_in_setup(script, output, in_setup):
    assert [failure.in_setup for failure in reading_of(output, script=script).failures] == [in_setup]


@pytest.mark.parametrize(("script", "count"), [("kubectl logs shop", 1), ("./down.sh", 1), ("./check-links.sh", 2)])
def test_a_step_that_only_winds_up_after_a_failure_adds_none(script, count):
    reading = read_steps(step(failed("test_a")), step("error: there is no such thing", script))
    assert len(headlines(reading)) == count


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("3f2b8c1e-9a47-4d20-b6a1-0c5e7d9f1a22", "77aa01bc-02de-4f11-8c3d-aa10bb20cc30", True),
        ("pdf-case1", "pdf-case2", True),
        ("pdf-options1", "pdf-options2", True),
        ("case1", "case2", False),
        ("cpu-float32", "cpu-float64", False),
        ("0x100000", "0x200000", False),
        ("password=empty", "password=valid", False),
    ],
)
def test_ids(one, other, same):
    assert (coarse_signatures(failed(f"test_a[{one}]")) == coarse_signatures(failed(f"test_a[{other}]"))) == same


def test_ids_that_differ_by_a_counter_are_two_where_both_fail():
    assert len(coarse_signatures(failed("test_a[cpu-shape0]", "test_a[cpu-shape1]"))) == 2


@pytest.mark.parametrize(("error", "same"), [("OSError: no block {} at http://h{}.example", True), ("assert 0", False)])
def test_an_error_is_shared_by_tests_only_if_it_says_something(error, same):
    [one], [other] = (reading_of(failed(f"test_{n}", error=error.format(n, n))).failures for n in (1, 2))
    assert (one.error_signature == other.error_signature) == same


def test_a_line_that_a_go_test_always_logs_does_not_hide_its_error():
    log = "--- FAIL: TestSync (0.1s)\n    a_test.go:5: expecting one error\n    a_test.go:9: {}\nFAIL".format
    assert coarse_signatures(log("the till is shut")) != coarse_signatures(log("two carts are left"))


def test_an_option_that_names_a_time_limit_is_no_outage():
    output = "ssh -o ConnectTimeout=10 build.example.org ./deploy\nError: the schema is out of date"
    assert [failure.kind for failure in reading_of(output).failures] != ["infra"]
