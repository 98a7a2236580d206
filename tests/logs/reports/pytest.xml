<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="2" skipped="1" tests="5" time="0.235" timestamp="2026-12-31T04:37:52.867792+00:00" hostname="runner"><testcase classname="tests.test_cart.TestCart" name="test_total[1]" time="0.007" /><testcase classname="tests.test_cart.TestCart" name="test_total[1]" time="0.002"><failure message="assert 1 == 2">self = &lt;test_cart.TestCart object at 0x7f5948347310&gt;, size = 1

    @pytest.mark.parametrize("size", [1, 2])
    def test_total(self, size):
&gt;       assert size == 2
E       assert 1 == 2

tests/test_cart.py:6: AssertionError</failure></testcase><testcase classname="tests.test_cart.TestCart" name="test_total[2]" time="0.002" /><testcase classname="tests.test_cart" name="test_lookup" time="0.001" /><testcase classname="tests.test_cart" name="test_lookup" time="0.001"><failure message="LookupError: no price">def test_lookup():
        try:
&gt;           {}["price"]
E           KeyError: 'price'

tests/test_cart.py:9: KeyError

The above exception was the direct cause of the following exception:

    def test_lookup():
        try:
            {}["price"]
        except KeyError as error:
&gt;           raise LookupError("no price") from error
E           LookupError: no price

tests/test_cart.py:11: LookupError</failure></testcase><testcase classname="tests.test_cart" name="test_shaky" time="0.001" /><testcase classname="tests.test_cart" name="test_shaky" time="0.000" /><testcase classname="tests.test_cart" name="test_later" time="0.000"><skipped type="pytest.skip" message="unconditional skip">/src/tests/test_cart.py:15: unconditional skip</skipped></testcase></testsuite></testsuites>
