<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="4" failures="2" errors="0" time="0.064184179">
    <testsuite name="j/cart.test.js" timestamp="2026-12-31T04:38:04.928Z" hostname="runner" tests="4" failures="2" errors="0" skipped="1" time="0.064184179">
        <testcase classname="j/cart.test.js" name="cart &gt; adds up" time="0.041378147">
            <failure message="expected 3 to be 4 // Object.is equality" type="AssertionError">
AssertionError: expected 3 to be 4 // Object.is equality

- Expected
+ Received

- 4
+ 3

 ❯ j/cart.test.js:2:35
            </failure>
        </testcase>
        <testcase classname="j/cart.test.js" name="cart &gt; looks up" time="0.000926703">
            <failure message="Cannot read properties of null (reading &apos;price&apos;)" type="TypeError">
TypeError: Cannot read properties of null (reading &apos;price&apos;)
 ❯ j/cart.test.js:3:31
            </failure>
        </testcase>
        <testcase classname="j/cart.test.js" name="cart &gt; is empty" time="0.009123084">
        </testcase>
        <testcase classname="j/cart.test.js" name="cart &gt; later" time="0">
            <skipped/>
        </testcase>
    </testsuite>
</testsuites>
