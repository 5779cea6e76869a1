<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="sum" time="0.003413" disabled="0" errors="0" tests="6" failures="1" skipped="2">
		<testcase name="same" time="0.001071" classname="test" failure="no">
			<failure type="testCodeFailure" message="no">
Error [ERR_TEST_FAILURE]: no
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: no
}
			</failure>
		</testcase>
		<testcase name="same" time="0.000172" classname="test"/>
		<testcase name="works" time="0.000138" classname="test"/>
		<testcase name="skipped" time="0.000186" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
		<testcase name="id 49b1e36221" time="0.000143" classname="test"/>
		<testcase name="later" time="0.000106" classname="test">
			<skipped type="todo" message="true"/>
		</testcase>
	</testsuite>
	<testsuite name="opens" time="0.000250" disabled="0" errors="0" tests="2" failures="2" skipped="0">
		<testcase name="reads" time="0.000000" classname="test" failure="test did not finish before its parent and was cancelled">
			<failure type="cancelledByParent" message="test did not finish before its parent and was cancelled">
[Error [ERR_TEST_FAILURE]: test did not finish before its parent and was cancelled] { code: 'ERR_TEST_FAILURE', failureType: 'cancelledByParent', cause: 'test did not finish before its parent and was cancelled' }
			</failure>
		</testcase>
		<testcase name="writes" time="0.000000" classname="test" failure="test did not finish before its parent and was cancelled">
			<failure type="cancelledByParent" message="test did not finish before its parent and was cancelled">
[Error [ERR_TEST_FAILURE]: test did not finish before its parent and was cancelled] { code: 'ERR_TEST_FAILURE', failureType: 'cancelledByParent', cause: 'test did not finish before its parent and was cancelled' }
			</failure>
		</testcase>
	</testsuite>
	<testsuite name="closes" time="0.001491" disabled="0" errors="0" tests="1" failures="0" skipped="0">
		<testcase name="flushes" time="0.000244" classname="test"/>
	</testsuite>
	<testsuite name="each" time="0.000561" disabled="0" errors="0" tests="1" failures="1" skipped="0">
		<testcase name="tidies" time="0.000418" classname="test" failure="failed running afterEach hook">
			<failure type="hookFailed" message="failed running afterEach hook">
Error [ERR_TEST_FAILURE]: failed running afterEach hook
  code: 'ERR_TEST_FAILURE',
  failureType: 'hookFailed',
  cause: Error: no
}
			</failure>
		</testcase>
	</testsuite>
	<testcase name="/project/test/b.test.js" time="0.095199" classname="test" failure="test failed">
		<failure type="testCodeFailure" message="test failed">
[Error: test failed] { code: 'ERR_TEST_FAILURE', failureType: 'testCodeFailure', cause: 'test failed', exitCode: 1, signal: null }
		</failure>
	</testcase>
	<testcase name="top" time="0.001364" classname="test"/>
	<undefined name="root">
	<testcase name="/project/test/c.test.js" time="0.000320" classname="test" failure="no">
		<failure type="hookFailed" message="no">
[Error [ERR_TEST_FAILURE]: no] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'hookFailed',
  cause: Error: no
}
		</failure>
	</testcase>
	<!-- tests 13 -->
	<!-- suites 4 -->
	<!-- pass 5 -->
	<!-- fail 4 -->
	<!-- cancelled 2 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 339.602809 -->
	</undefined>
</testsuites>
