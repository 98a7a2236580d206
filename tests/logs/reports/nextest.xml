<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="4" failures="2" errors="0" uuid="171681f7-e2f1-4f99-b083-28eff4083197" timestamp="2026-12-31T04:38:11.022+00:00" time="0.342">
    <testsuite name="shop" tests="4" disabled="0" errors="0" failures="2">
        <testcase name="empty" classname="shop" timestamp="2026-12-31T04:38:11.027+00:00" time="0.110">
        </testcase>
        <testcase name="parse" classname="shop" timestamp="2026-12-31T04:38:11.023+00:00" time="0.100">
            <failure message="Error: &quot;no price&quot;" type="test failure with exit code 101">Error: &quot;no price&quot;</failure>
            <rerunFailure timestamp="2026-12-31T04:38:11.151+00:00" time="0.102" message="Error: &quot;no price&quot;" type="test failure with exit code 101">Error: &quot;no price&quot;
                <system-out>
running 1 test
test parse ... FAILED

failures:

failures:
    parse

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
                <system-err>Error: &quot;no price&quot;
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test parse ... FAILED

failures:

failures:
    parse

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.02s

</system-out>
            <system-err>Error: &quot;no price&quot;
</system-err>
        </testcase>
        <testcase name="shaky" classname="shop" timestamp="2026-12-31T04:38:11.260+00:00" time="0.070">
            <flakyFailure timestamp="2026-12-31T04:38:11.151+00:00" time="0.108" message="thread &apos;shaky&apos; (3821) panicked at src/lib.rs:4:22" type="test failure with exit code 101">thread &apos;shaky&apos; (3821) panicked at src/lib.rs:4:22:
too slow
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test shaky ... FAILED

failures:

failures:
    shaky

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.02s

</system-out>
                <system-err>
thread &apos;shaky&apos; (3821) panicked at src/lib.rs:4:22:
too slow
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </flakyFailure>
        </testcase>
        <testcase name="total" classname="shop" timestamp="2026-12-31T04:38:11.253+00:00" time="0.062">
            <failure message="thread &apos;total&apos; (3826) panicked at src/lib.rs:1:22" type="test failure with exit code 101">thread &apos;total&apos; (3826) panicked at src/lib.rs:1:22:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <rerunFailure timestamp="2026-12-31T04:38:11.315+00:00" time="0.049" message="thread &apos;total&apos; (3829) panicked at src/lib.rs:1:22" type="test failure with exit code 101">thread &apos;total&apos; (3829) panicked at src/lib.rs:1:22:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test total ... FAILED

failures:

failures:
    total

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.01s

</system-out>
                <system-err>
thread &apos;total&apos; (3829) panicked at src/lib.rs:1:22:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test total ... FAILED

failures:

failures:
    total

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.01s

</system-out>
            <system-err>
thread &apos;total&apos; (3826) panicked at src/lib.rs:1:22:
assertion `left == right` failed
  left: 3
 right: 4
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
    </testsuite>
</testsuites>
