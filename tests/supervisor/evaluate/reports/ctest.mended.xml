<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="7"
	failures="0"
	disabled="1"
	skipped="1"
	time="0"
	timestamp="2026-12-25T17:15:54"
	>
	<testcase name="new" classname="new" time="0.00176275" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="works" classname="works" time="0.00137611" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="mended" classname="mended" time="0.00135156" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="unbuilt" classname="unbuilt" time="0.00141801" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="needs" classname="needs" time="0.00137865" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="disabled" classname="disabled" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="skipped" classname="skipped" time="0.00174443" status="notrun">
		<skipped message="SKIP_RETURN_CODE=9"/>
		<system-out></system-out>
	</testcase>
</testsuite>
