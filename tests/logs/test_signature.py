import pytest

from tests.logs.builders import coarse_signatures, signatures


def failing(message):
    return signatures(f"FAILED tests/test_a.py::test_b - {message}")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("assert <Cart at 0x7f12ab> is None", "AssertionError: assert <Cart at 0x55ffee> is None"),
        ("assert 0.4730732 < 0.0001", "assert 0.51 < 0.0001"),
        ("OSError: [Errno 98] in use: ('127.0.0.1', 41234)", "OSError: [Errno 48] in use: ('127.0.0.1', 50001)"),
        ("no file '/tmp/tmpab_x9k2m/a.json'", r"no file 'C:\\Users\\me\\AppData\\Local\\Temp\\tmpqwertyui\\a.json'"),
        ("cannot import 'a' (/opt/lib/python3.10/shop.py)", r"cannot import 'a' (D:\lib\shop.py)"),
        ("worker 3 was silent for 1m2.5s", "worker 128 was silent for 900ms"),
        ("no container 3f9a1c07be21 at 2026-01-02T03:04:05Z", "no container 123456789012 at 2026-02-03T04:05:06Z"),
        ("no job 123e4567-e89b-12d3-a456-426614174000", "no job 00000000-aaaa-bbbb-cccc-426614174999"),
        ("‘tax’ undeclared", "'tax' undeclared"),
        ("raised at cart.py:12:3", "raised at cart.py:9:1"),
        ("TypeError: total() got 'a'", "TypeError: Cart.total() got 'a'"),
        ("NameError: no 'prise'", "NameError: no 'prise'. Did you mean: 'price'?"),
        ("pod api-7d9c6b5f4d-xkqzp is down", "pod api-5c8f7d96b-m2wvt is down"),
        ("unknown: {'a': {1, 2}, 'b': 3}", "unknown: {'b': 3, 'a': {2, 1}}"),
        ("expected less than 100, got 153", "expected less than 100, got 212"),
    ],
)
def test_repeats_are_equal(one, other):
    assert failing(one) == failing(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'price'", "KeyError: 'tax'"),
        ("KeyError: 'price'", "ValueError: 'price'"),
        ("assert 1 == 2", "assert 1 == 3"),
        ("expected 12, got nothing", "expected 13, got nothing"),
        ("expected 200, got 404", "expected 200, got 500"),
        ("no kernel for float32", "no kernel for float16"),
        ("needs tax>=1.2", "needs tax>=1.3"),
        ("no file '/tmp/tmpab_x9k2m/a.json'", "no file '/tmp/tmpab_x9k2m/b.json'"),
    ],
)
def test_other_errors_differ(one, other):
    assert failing(one) != failing(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("assert 1998 == 1999", "assert 19 == 1999"), ("no way, " * 200 + "cart", "no way, " * 200 + "tax")],
    ids=["a wrong value", "the end of a long message"],
)
def test_details_count_only_in_the_fine_signature(one, other):
    assert failing(one) != failing(other)
    assert coarse_signatures(f"FAILED a.py::b - {one}") == coarse_signatures(f"FAILED a.py::b - {other}")


def test_how_far_coverage_falls_short_counts():
    short = "FAIL Required test coverage of 90% not reached. Total coverage: {}%".format
    assert signatures(short(89.9)) != signatures(short(12.0))
    assert signatures(short(89.91)) == signatures(short(89.87))


def test_where_the_heap_ran_out_does_not_count():
    heap = "java.lang.OutOfMemoryError: Java heap space"
    assert signatures(heap) == signatures(f"{heap}: while growing a buffer")


def test_parameters_count():
    assert signatures("FAILED a.py::test_b[100] - Boom") != signatures("FAILED a.py::test_b[200] - Boom")


def test_a_diagnostic_may_move_but_not_multiply():
    long_line = "cart.py:{}:1: E501 line too long\n".format
    assert signatures(long_line(3)) == signatures(long_line(7))
    assert signatures(long_line(3)) < signatures(long_line(3) + long_line(7))
    assert signatures(long_line(3)) != signatures("tax.py:3:1: E501 line too long")


def test_an_unknown_tool_is_signed_by_all_its_errors():
    assert signatures("error: no licence\nerror: no title") != signatures("error: no licence\nerror: no author")
    assert signatures("Checking 12 pages\nerror: no licence") == signatures("Looking\nerror: no licence")
