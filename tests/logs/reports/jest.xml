<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="4" failures="2" errors="0" time="1.136">
  <testsuite name="cart" errors="0" failures="2" skipped="1" timestamp="2026-12-31T04:41:26" time="1.009" tests="4">
    <testcase classname="cart adds up" name="cart adds up" time="0.009">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 4
Received: 3
    at Object.toBe (/src/j/cart.test.js:2:35)
    at new Promise (&lt;anonymous&gt;)
    at runTest (/src/node_modules/jest-runner/build/runTest.js:444:34)</failure>
    </testcase>
    <testcase classname="cart looks up" name="cart looks up" time="0">
      <failure>TypeError: Cannot read properties of null (reading &apos;price&apos;)
    at Object.price (/src/j/cart.test.js:3:31)
    at new Promise (&lt;anonymous&gt;)
    at runTest (/src/node_modules/jest-runner/build/runTest.js:444:34)</failure>
    </testcase>
    <testcase classname="cart is empty" name="cart is empty" time="0">
    </testcase>
    <testcase classname="cart later" name="cart later" time="0">
      <skipped/>
    </testcase>
  </testsuite>
</testsuites>
