<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="10" failures="0" errors="0" time="0.538261">
	<testsuite tests="8" failures="0" time="0.009000" name="example.com/m/a" timestamp="2026-12-25T17:15:53Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/m/a" name="TestSkipped" time="0.000000">
			<skipped message="=== RUN   TestSkipped&#xA;    a_test.go:4: &#xA;--- SKIP: TestSkipped (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.com/m/a" name="TestWorks" time="0.000000"></testcase>
		<testcase classname="example.com/m/a" name="TestTable/same" time="0.000000"></testcase>
		<testcase classname="example.com/m/a" name="TestTable/same#01" time="0.000000"></testcase>
		<testcase classname="example.com/m/a" name="TestTable/same#02" time="0.000000"></testcase>
		<testcase classname="example.com/m/a" name="TestTable" time="0.000000"></testcase>
		<testcase classname="example.com/m/a" name="TestId/2026-12-25T17:15:53.891660183Z" time="0.000000"></testcase>
		<testcase classname="example.com/m/a" name="TestId" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="1" failures="0" time="0.004000" name="example.com/m/b" timestamp="2026-12-25T17:15:53Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/m/b" name="TestWorks" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="1" failures="0" time="0.004000" name="example.com/m/c" timestamp="2026-12-25T17:15:53Z">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/m/c" name="TestWorks" time="0.000000"></testcase>
	</testsuite>
</testsuites>