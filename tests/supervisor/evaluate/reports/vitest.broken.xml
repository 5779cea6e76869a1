<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="15" failures="6" errors="0" time="0.01353204">
    <testsuite name="test/a.test.mjs" timestamp="2026-12-25T17:15:50.161Z" tests="12" failures="4" errors="0" skipped="4" time="0.007527913">
        <testcase classname="test/a.test.mjs" name="sum &gt; same" time="0.003560514">
            <failure message="no" type="Error">
Error: no
 ❯ test/a.test.mjs:2:45
            </failure>
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; same" time="0.000287367">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; works" time="0.000131736">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; skipped" time="0">
            <skipped/>
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; id 8376484f59" time="0.000123443">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="test/a.test.mjs" name="opens &gt; reads" time="0">
            <skipped/>
        </testcase>
        <testcase classname="test/a.test.mjs" name="opens &gt; writes" time="0">
            <skipped/>
        </testcase>
        <testcase classname="test/a.test.mjs" name="closes &gt; flushes" time="0.000106338">
        </testcase>
        <testcase classname="test/a.test.mjs" name="each &gt; tidies" time="0.00033618">
            <failure message="no" type="Error">
Error: no
 ❯ test/a.test.mjs:6:45
            </failure>
        </testcase>
        <testcase classname="test/a.test.mjs" name="opens" time="0.001108708">
            <failure message="no" type="Error">
Error: no
 ❯ test/a.test.mjs:4:46
            </failure>
        </testcase>
        <testcase classname="test/a.test.mjs" name="closes" time="0.000396469">
            <failure message="no" type="Error">
Error: no
 ❯ test/a.test.mjs:5:46
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="test/b.test.mjs" timestamp="2026-12-25T17:15:50.173Z" tests="1" failures="1" errors="0" skipped="0" time="0">
        <testcase classname="test/b.test.mjs" name="test/b.test.mjs" time="0">
            <failure message="no" type="Error">
Error: no
 ❯ test/b.test.mjs:1:7
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="test/c.test.mjs" timestamp="2026-12-25T17:15:50.174Z" tests="2" failures="1" errors="0" skipped="0" time="0.006004127">
        <testcase classname="test/c.test.mjs" name="top" time="0.001465809">
        </testcase>
        <testcase classname="test/c.test.mjs" name="test/c.test.mjs" time="0.006004127">
            <failure message="no" type="Error">
Error: no
 ❯ test/c.test.mjs:1:41
            </failure>
        </testcase>
    </testsuite>
</testsuites>
