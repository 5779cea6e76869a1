<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="new" time="0.002310" disabled="0" errors="0" tests="2" failures="0" skipped="0">
		<testcase name="first" time="0.000884" classname="test"/>
		<testcase name="works" time="0.000199" classname="test"/>
	</testsuite>
	<testsuite name="sum" time="0.003147" disabled="0" errors="0" tests="7" failures="0" skipped="2">
		<testcase name="same" time="0.000442" classname="test"/>
		<testcase name="same" time="0.000135" classname="test"/>
		<testcase name="same" time="0.000196" classname="test"/>
		<testcase name="works" time="0.001112" classname="test"/>
		<testcase name="skipped" time="0.000131" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
		<testcase name="id f11676c601" time="0.000202" classname="test"/>
		<testcase name="later" time="0.000245" classname="test">
			<skipped type="todo" message="true"/>
		</testcase>
	</testsuite>
	<testsuite name="opens" time="0.000921" disabled="0" errors="0" tests="2" failures="0" skipped="0">
		<testcase name="reads" time="0.000286" classname="test"/>
		<testcase name="writes" time="0.000228" classname="test"/>
	</testsuite>
	<testsuite name="closes" time="0.000471" disabled="0" errors="0" tests="1" failures="0" skipped="0">
		<testcase name="flushes" time="0.000172" classname="test"/>
	</testsuite>
	<testsuite name="each" time="0.000533" disabled="0" errors="0" tests="1" failures="0" skipped="0">
		<testcase name="tidies" time="0.000304" classname="test"/>
	</testsuite>
	<testsuite name="other" time="0.002295" disabled="0" errors="0" tests="1" failures="0" skipped="0">
		<testcase name="works" time="0.001054" classname="test"/>
	</testsuite>
	<testcase name="top" time="0.000153" classname="test"/>
	<testcase name="top" time="0.001607" classname="test"/>
	<!-- tests 16 -->
	<!-- suites 6 -->
	<!-- pass 14 -->
	<!-- fail 0 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 381.300132 -->
</testsuites>
