<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="10" failures="7" errors="0" time="93.303941">
	<testsuite tests="10" failures="7" time="0.023000" name="example.com/shop/cart" timestamp="2026-12-31T04:38:21Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/shop/cart" name="TestTotal" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestTotal&#xA;    cart_test.go:3: total = 3, want 4&#xA;--- FAIL: TestTotal (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestSizes/small" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestSizes/small&#xA;    cart_test.go:4: no such size&#xA;--- FAIL: TestSizes/small (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestSizes" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestSizes&#xA;--- FAIL: TestSizes (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestShaky" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestShaky&#xA;    cart_test.go:7: too slow&#xA;--- FAIL: TestShaky (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestTotal" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestTotal&#xA;    cart_test.go:3: total = 3, want 4&#xA;--- FAIL: TestTotal (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestSizes/small" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestSizes/small&#xA;    cart_test.go:4: no such size&#xA;--- FAIL: TestSizes/small (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestSizes" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestSizes&#xA;--- FAIL: TestSizes (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestLater" time="0.000000">
			<skipped message="=== RUN   TestLater&#xA;    cart_test.go:6: &#xA;--- SKIP: TestLater (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestEmpty" time="0.000000"></testcase>
		<testcase classname="example.com/shop/cart" name="TestShaky" time="0.000000"></testcase>
	</testsuite>
</testsuites>
