<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="15" failures="0" errors="0" time="0.263">
  <testsuite name="new" errors="0" failures="0" skipped="1" timestamp="2026-12-25T17:15:48" time="0.08" tests="12">
    <testcase classname="new first" name="new first" time="0.002">
    </testcase>
    <testcase classname="new works" name="new works" time="0.001">
    </testcase>
    <testcase classname="sum same" name="sum same" time="0.001">
    </testcase>
    <testcase classname="sum same" name="sum same" time="0">
    </testcase>
    <testcase classname="sum same" name="sum same" time="0.001">
    </testcase>
    <testcase classname="sum works" name="sum works" time="0">
    </testcase>
    <testcase classname="sum skipped" name="sum skipped" time="0">
      <skipped/>
    </testcase>
    <testcase classname="sum id eb37001cc3" name="sum id eb37001cc3" time="0.001">
    </testcase>
    <testcase classname="sum later" name="sum later" time="0">
    </testcase>
    <testcase classname="opens reads" name="opens reads" time="0">
    </testcase>
    <testcase classname="opens writes" name="opens writes" time="0.001">
    </testcase>
    <testcase classname="closes flushes" name="closes flushes" time="0.001">
    </testcase>
    <testcase classname="each tidies" name="each tidies" time="0.001">
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-25T17:15:49" time="0.043" tests="1">
    <testcase classname=" top" name=" top" time="0">
    </testcase>
  </testsuite>
  <testsuite name="other" errors="0" failures="0" skipped="0" timestamp="2026-12-25T17:15:49" time="0.038" tests="2">
    <testcase classname="other works" name="other works" time="0.001">
    </testcase>
    <testcase classname=" top" name=" top" time="0">
    </testcase>
  </testsuite>
</testsuites>