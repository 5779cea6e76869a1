<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="10" failures="4" errors="0" time="0.481">
  <testsuite name="sum" errors="0" failures="4" skipped="1" timestamp="2026-12-25T17:15:47" time="0.228" tests="9">
    <testcase classname="sum same" name="sum same" time="0.002">
      <failure>Error: no
</failure>
    </testcase>
    <testcase classname="sum same" name="sum same" time="0.001">
    </testcase>
    <testcase classname="sum works" name="sum works" time="0.001">
    </testcase>
    <testcase classname="sum skipped" name="sum skipped" time="0">
      <skipped/>
    </testcase>
    <testcase classname="sum id 1e5efad93c" name="sum id 1e5efad93c" time="0.001">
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
    <testcase classname="closes flushes" name="closes flushes" time="0.001">
    </testcase>
    <testcase classname="each tidies" name="each tidies" time="0.004">
      <failure>Error: no
</failure>
    </testcase>
    <testcase classname=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." name=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." time="0">
      <failure>{&quot;message&quot;:&quot;&quot;,&quot;stack&quot;:&quot;Error: no&quot;}</failure>
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-25T17:15:47" time="0.051" tests="1">
    <testcase classname=" top" name=" top" time="0.001">
    </testcase>
    <testcase classname=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." name=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." time="0">
      <failure>{&quot;message&quot;:&quot;&quot;,&quot;stack&quot;:&quot;Error: no&quot;}</failure>
    </testcase>
  </testsuite>
</testsuites>