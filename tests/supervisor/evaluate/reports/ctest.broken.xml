<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="6"
	failures="1"
	disabled="1"
	skipped="3"
	time="0"
	timestamp="2026-12-25T17:15:54"
	>
	<testcase name="works" classname="works" time="0.00234145" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="mended" classname="mended" time="0.00191431" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="unbuilt" classname="unbuilt" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: ./missing</system-out>
	</testcase>
	<testcase name="needs" classname="needs" time="0" status="notrun">
		<skipped message="Fixture dependency failed"/>
		<system-out>Failed test dependencies: mended</system-out>
	</testcase>
	<testcase name="disabled" classname="disabled" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="skipped" classname="skipped" time="0.00176689" status="notrun">
		<skipped message="SKIP_RETURN_CODE=9"/>
		<system-out></system-out>
	</testcase>
</testsuite>
