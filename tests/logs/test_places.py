"""Where a failure lies in the source, and whether its job got the repository's secrets."""

from pathlib import Path

import pytest

from drci.logs import read
from drci.logs.places import MAX_PLACES, places
from tests.logs.builders import read_steps, reading_of, step

FIXTURES = Path(__file__).parent / "fixtures"


def spelt(found):
    return [f"{place.path}:{place.line}" for place in found]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("src/cart.c:12:5: error: no", ["src/cart.c:12"]),
        ("    at total (file:///app/src/cart.mjs:3:9)", ["/app/src/cart.mjs:3"]),
        ("\tat app//shop.core.Cart$Line.lambda$sum$0(Cart.java:12)", ["shop/core/Cart.java:12"]),
        (r"D:\a\app\Cart.cs(3,14): error CS1002", ["D:/a/app/Cart.cs:3"]),
        ("   at Shop.Cart.Total() in /src/Cart.cs:line 8", ["/src/Cart.cs:8"]),
        ("[ERROR] /src/Tax.java:[3,7] cannot find symbol", ["/src/Tax.java:3"]),
        ("died at lib/Cart.pm line 4.", ["lib/Cart.pm:4"]),
        ("make: *** [Makefile:7: test] Error 1", ["Makefile:7"]),
        ('  File "my tests/a.py", line 2, in f\n  File "cart.py", line 9, in g', ["cart.py:9", "my tests/a.py:2"]),
        ('(most recent call first):\n  File "b.py", line 9 in g\n  File "a.py", line 2 in f', ["b.py:9", "a.py:2"]),
        ("E: x\n\tat a.A.f(A.java:1)\nCaused by: y\n\tat a.B.g(B.java:2)", ["a/B.java:2", "a/A.java:1"]),
    ],
)
def test_each_way_to_name_a_place(lines, expected):
    assert spelt(places(lines)) == expected


@pytest.mark.parametrize(
    "lines",
    [
        "connect to db.example.com:5432, 10.0.0.1:80 or https://example.com/a.js:80",
        "x = torch.zeros(3) + a.b[1:2] + self.size(0)",
        '  File "/app/.venv/lib/python3.12/site-packages/a/b.py", line 3, in f',
        '  File "<frozen importlib._bootstrap>", line 3, in f',
        "    at f (/app/node_modules/a/b.js:1:2)\n    at g (node:internal/timers:569:17)",
        "\tat java.base/java.util.List.get(List.java:1)\n\tat org.junit.Assert.fail(Assert.java:9)",
        "\t/usr/local/go/src/testing/testing.go:1396 +0x24e",
    ],
)
def test_hosts_code_and_installed_packages_are_no_places(lines):
    assert places(lines) == ()


def test_a_deep_stack_keeps_both_its_ends():
    kept = spelt(places("\n".join(f"\tat a.C{depth}.f(C{depth}.java:1)" for depth in range(80))))
    assert (len(kept), kept[0], kept[-1]) == (MAX_PLACES, "a/C0.java:1", "a/C79.java:1")


@pytest.mark.parametrize(
    ("fixture", "expected"),
    [
        ("gradle-executors", ["shop/Cart.java:5", "shop/CartTest.java:11"]),
        ("go-panic", ["example.com/shop/boom/boom_test.go:3"]),
        ("go-test-verbose", ["cart_test.go:3"]),
        ("mocha", ["m/cart.js:1"]),
        ("pytest-crash", ["/src/test_crash.py:3"]),
        ("eslint", ["/src/b.js:1"]),
    ],
)
def test_places_in_real_output(fixture, expected):
    assert spelt(read([(FIXTURES / f"{fixture}.log").read_bytes()]).failures[0].places) == expected


def test_every_failure_has_its_own_places_however_many_there_are():
    sections = "".join(
        f"___ test_{n} ___\ntests/t.py:{n}: in test_{n}\n    f()\nshop/m{n}.py:7: in f\nE   KeyError: {n}\n"
        "--- Captured stdout call ---\nother.py:1: noise\n"
        for n in range(1, 2501)
    )
    failures = reading_of(f"=== FAILURES ===\n{sections}=== 2500 failed in 1.0s ===").failures[:-1]
    for failure in failures:
        number = failure.test.rpartition("_")[2]
        assert spelt(failure.places) == [f"shop/m{number}.py:7", f"tests/t.py:{number}"]
    assert len(failures) > 900


@pytest.mark.parametrize(("source", "withheld"), [("None", True), ("Dependabot", True), ("Actions", False)])
def test_the_set_up_says_whether_secrets_were_withheld(source, withheld):
    set_up = f"Current runner version: '2.331.0'\nSecret source: {source}\nPrepare workflow directory\n"
    assert read_steps(set_up, step("Secret source: None\nboom")).secrets_withheld is withheld


def test_a_log_that_does_not_say_withholds_no_secrets():
    assert not reading_of("boom").secrets_withheld
