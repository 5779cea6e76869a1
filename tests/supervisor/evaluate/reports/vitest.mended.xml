<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="16" failures="0" errors="0" time="0.013990352">
    <testsuite name="test/a.test.mjs" timestamp="2026-12-25T17:15:51.329Z" tests="13" failures="0" errors="0" skipped="2" time="0.007723524">
        <testcase classname="test/a.test.mjs" name="new &gt; first" time="0.001773737">
        </testcase>
        <testcase classname="test/a.test.mjs" name="new &gt; works" time="0.000241549">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; same" time="0.000177183">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; same" time="0.00021496">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; same" time="0.000304292">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; works" time="0.000151746">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; skipped" time="0">
            <skipped/>
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; id f058d7295f" time="0.000142452">
        </testcase>
        <testcase classname="test/a.test.mjs" name="sum &gt; later" time="0">
            <skipped/>
        </testcase>
        <testcase classname="test/a.test.mjs" name="opens &gt; reads" time="0.000193547">
        </testcase>
        <testcase classname="test/a.test.mjs" name="opens &gt; writes" time="0.000328418">
        </testcase>
        <testcase classname="test/a.test.mjs" name="closes &gt; flushes" time="0.00020159">
        </testcase>
        <testcase classname="test/a.test.mjs" name="each &gt; tidies" time="0.000254538">
        </testcase>
    </testsuite>
    <testsuite name="test/b.test.mjs" timestamp="2026-12-25T17:15:51.333Z" tests="2" failures="0" errors="0" skipped="0" time="0.002919321">
        <testcase classname="test/b.test.mjs" name="other &gt; works" time="0.001397327">
        </testcase>
        <testcase classname="test/b.test.mjs" name="top" time="0.000142422">
        </testcase>
    </testsuite>
    <testsuite name="test/c.test.mjs" timestamp="2026-12-25T17:15:51.334Z" tests="1" failures="0" errors="0" skipped="0" time="0.003347507">
        <testcase classname="test/c.test.mjs" name="top" time="0.001515343">
        </testcase>
    </testsuite>
</testsuites>
