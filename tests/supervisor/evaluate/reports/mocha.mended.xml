<testsuite name="Mocha Tests" tests="16" failures="0" errors="0" skipped="2" timestamp="Fri, 25 Dec 2026 17:15:51 GMT" time="0.002">
<testcase classname="" name="top" file="/project/test/b.test.js" time="0"/>
<testcase classname="" name="top" file="/project/test/c.test.js" time="0"/>
<testcase classname="new" name="first" file="/project/test/a.test.js" time="0"/>
<testcase classname="new" name="works" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="same" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="same" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="same" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="works" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="skipped" file="/project/test/a.test.js" time="0"><skipped/></testcase>
<testcase classname="sum" name="id c291257810" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="later" file="/project/test/a.test.js" time="0"><skipped/></testcase>
<testcase classname="opens" name="reads" file="/project/test/a.test.js" time="0"/>
<testcase classname="opens" name="writes" file="/project/test/a.test.js" time="0"/>
<testcase classname="closes" name="flushes" file="/project/test/a.test.js" time="0"/>
<testcase classname="each" name="tidies" file="/project/test/a.test.js" time="0"/>
<testcase classname="other" name="works" file="/project/test/b.test.js" time="0"/>
</testsuite>
