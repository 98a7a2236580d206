"""The output of tools that no rule knows."""

import pytest

from tests.logs.builders import headlines, reading_of, signatures

SUMS = [
    "error: 1 vulnerability found!",
    "[ERROR] Found 1 error",
    "# FAIL: 1",
    "Aborted with 1 warnings in strict mode!",
]
DETAILS = ["FAIL: {}", "warning: {} is old", "{}.txt:4 has a tab", "ID: SEC-2024 in {}", "call to an undefined {}()"]


@pytest.mark.parametrize("last", SUMS)
@pytest.mark.parametrize("detail", DETAILS)
def test_a_count_yields_to_what_it_counts(detail, last):
    output = "\n".join(["0 files are out of date", *["Working"] * 5, detail, "Done looking", last])
    assert headlines(reading_of(output.format("cart"))) == [detail.format("cart")]
    assert signatures(output.format("cart")) != signatures(output.format("tax"))


@pytest.mark.parametrize("last", SUMS)
def test_a_count_alone_makes_no_two_failures_alike(last):
    output = "Looked for {}s\nThe {} has two owners\n" + last
    assert headlines(reading_of(output.format(1.5, "cart"))) == [last]
    assert signatures(output.format(1.5, "cart")) == signatures(output.format(7.25, "cart"))
    assert signatures(output.format(1.5, "cart")) != signatures(output.format(1.5, "tax"))


def test_other_output_does_not_change_a_signature():
    output = "Reading {}\nerror: the cart has two owners\n1 error found"
    assert signatures(output.format("north")) == signatures(output.format("south"))


@pytest.mark.parametrize(
    ("output", "headline"),
    [
        ("Broken operators: [\n  cart::total\n]", "Broken operators: [ cart::total"),
        ("AssertionError: Not equal:\n\n1 !== 2\n    at total (cart.js:5:8)", "AssertionError: Not equal: 1 !== 2"),
    ],
)
def test_an_announcement_takes_its_sequel(output, headline):
    assert headlines(reading_of(output)) == [headline]


@pytest.mark.parametrize(
    ("last", "is_a_wrapper"),
    [("Test execution of suites/north is FAILED!", True), ("Upload of target/cart.jar failed", False)],
)
def test_a_folder_named_like_a_step_makes_no_line_a_wrapper(last, is_a_wrapper):
    output = "cart.jar is not signed\n" + "Working\n" * 6 + last
    assert (headlines(reading_of(output)) != [last]) is is_a_wrapper


def test_a_command_gets_back_the_braces_that_the_runner_hid():
    [failure] = reading_of("error: no owner", script="./deploy $***REGION*** --key ***").failures
    assert failure.command == "./deploy ${REGION} --key ***"
