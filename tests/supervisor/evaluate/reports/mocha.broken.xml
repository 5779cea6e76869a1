<testsuite name="Mocha Tests" tests="11" failures="0" errors="5" skipped="-2" timestamp="Fri, 25 Dec 2026 17:15:51 GMT" time="0.004">
<testcase classname="" name="top" file="/project/test/b.test.js" time="0"/>
<testcase classname="" name="top" file="/project/test/c.test.js" time="0"/>
<testcase classname="sum" name="same" file="/project/test/a.test.js" time="0"><failure>no
Error: no
</failure></testcase>
<testcase classname="sum" name="same" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="works" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="skipped" file="/project/test/a.test.js" time="0"><skipped/></testcase>
<testcase classname="sum" name="id 70a1aa77f7" file="/project/test/a.test.js" time="0"/>
<testcase classname="sum" name="later" file="/project/test/a.test.js" time="0"><skipped/></testcase>
<testcase classname="opens" name="&#x22;before all&#x22; hook for &#x22;reads&#x22;" file="/project/test/a.test.js" time="0"><failure>no
Error: no
</failure></testcase>
<testcase classname="closes" name="flushes" file="/project/test/a.test.js" time="0"/>
<testcase classname="closes" name="&#x22;after all&#x22; hook for &#x22;flushes&#x22;" file="/project/test/a.test.js" time="0.001"><failure>no
Error: no
</failure></testcase>
<testcase classname="each" name="tidies" file="/project/test/a.test.js" time="0"/>
<testcase classname="each" name="&#x22;after each&#x22; hook for &#x22;tidies&#x22;" file="/project/test/a.test.js" time="0"><failure>no
Error: no
</failure></testcase>
<testcase classname="other" name="works" file="/project/test/b.test.js" time="0"/>
<testcase classname="" name="&#x22;after all&#x22; hook for &#x22;top&#x22;" file="undefined" time="0"><failure>no
Error: no
</failure></testcase>
</testsuite>
