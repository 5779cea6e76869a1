<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="10" failures="4" errors="1" time="0.324">
  <testsuite name="sum" errors="0" failures="4" skipped="1" timestamp="2026-12-25T17:15:48" time="0.112" tests="9">
    <testcase classname="sum same" name="sum same" time="0.002">
      <failure>Error: no
</failure>
    </testcase>
    <testcase classname="sum same" name="sum same" time="0">
    </testcase>
    <testcase classname="sum works" name="sum works" time="0">
    </testcase>
    <testcase classname="sum skipped" name="sum skipped" time="0">
      <skipped/>
    </testcase>
    <testcase classname="sum id 96d657d95c" name="sum id 96d657d95c" time="0">
    </testcase>
    <testcase classname="sum later" name="sum later" time="0">
    </testcase>
    <testcase classname="opens reads" name="opens reads" time="0">
      <failure>Error: no
</failure>
    </testcase>
    <testcase classname="opens writes" name="opens writes" time="0">
      <failure>Error: no
</failure>
    </testcase>
    <testcase classname="closes flushes" name="closes flushes" time="0">
    </testcase>
    <testcase classname="each tidies" name="each tidies" time="0.001">
      <failure>Error: no
</failure>
    </testcase>
    <testcase classname=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." name=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." time="0">
      <failure>{&quot;message&quot;:&quot;&quot;,&quot;stack&quot;:&quot;Error: no&quot;}</failure>
    </testcase>
  </testsuite>
  <testsuite name="test/b.test.js" errors="1" failures="0" skipped="0" timestamp="1970-01-01T00:00:00" time="0" tests="0">
    <testcase classname="Test suite failed to run" name="test/b.test.js" time="0">
      <error>  ● Test suite failed to run
    no
</error>
    </testcase>
    <testcase classname="Test suite failed to run" name="test/b.test.js" time="0">
      <failure>{}</failure>
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-25T17:15:48" time="0.042" tests="1">
    <testcase classname=" top" name=" top" time="0.001">
    </testcase>
    <testcase classname=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." name=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." time="0">
      <failure>{&quot;message&quot;:&quot;&quot;,&quot;stack&quot;:&quot;Error: no&quot;}</failure>
    </testcase>
  </testsuite>
</testsuites>