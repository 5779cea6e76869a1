"""The project's own commands on the champion."""

import subprocess
import sys
import venv

import pytest

from tests.support import Project


@pytest.fixture
def python(tmp_path, monkeypatch):
    """An environment of the user's with nothing installed. Returns its site-packages."""
    venv.create(tmp_path / "venv", symlinks=True)
    monkeypatch.setenv("PATH", str(tmp_path / "venv/bin"), prepend=":")
    return tmp_path / "venv/lib/python{}.{}/site-packages".format(*sys.version_info)


def test_a_submodule_is_not_initialised(doctor, project, tmp_path):
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(Project(tmp_path / "lib").root), "lib")
    project.git("commit", "-qm", "Add lib")
    doctor.sees("checkout", "pass")
    project.git("submodule", "deinit", "-f", "lib")
    subprocess.run(["rm", "-rf", doctor.paths.judging], check=True)
    doctor.sees("checkout", "warn", "empty in a clean clone: lib", "git submodule update")


def test_setup_needs_a_file_that_is_not_committed(doctor, project):
    project.write({"local.env": ""})
    project.edit_config(setup="cat local.env")
    doctor.sees("setup", "fail", "local.env: No such file", "committed files")
    project.commit({"local.env": ""})
    doctor.sees("setup", "pass")


@pytest.mark.parametrize(
    ("command", "status", "detail"),
    [
        ("no-such-tool -q", "fail", "no-such-tool was not found"),
        ("no-such-tool 2>/dev/null", "fail", "no-such-tool was not found"),
        ("cd . && no-such-tool | cat", "fail", "no-such-tool was not found"),
        ("env no-such-tool", "fail", "no-such-tool was not found"),
        ("sh calls.sh", "fail", "no-such-tool was not found"),
        ("./foreign.sh", "fail", "interpreter"),
        ("./calls.sh", "fail", "Permission denied"),
        (".venv/bin/pytest", "fail", ".venv/bin/pytest was not found"),
        ("python3 -m pytest", "fail", "module pytest was not found"),
        ("sh draft.sh", "warn", "draft.sh, which is in your tree"),
        ("echo 'page: not found'; false", "pass", "0 of 1 pass"),
        ("./later.sh", "pass", "0 of 1 pass"),
        ("python3 later.py || python3 -m later", "pass", "0 of 1 pass"),
        ("no-such-tool || true", "pass", "1 of 1 pass"),
    ],
)
def test_a_missing_program_fails_and_a_failing_or_unwritten_check_does_not(
    doctor, project, python, command, status, detail
):
    project.commit({"calls.sh": "no-such-tool\n", "foreign.sh": "#!/no/such/shell\n"})
    project.write({"draft.sh": ""})
    project.edit_config(checks=[command])
    doctor.sees("checks", status, detail)


def test_a_check_times_out_or_writes_no_report(doctor, project):
    project.edit_config(
        checks=[{"command": "sleep 600", "timeout_seconds": 0.1}, {"command": "true", "junit": "r.xml"}]
    )
    doctor.sees("checks", "warn", "timed out", "timeout_seconds")
    doctor.sees("checks", "warn", "The report of `true`", "JUnit XML")


def test_a_sealed_check_cannot_run(doctor, project):
    project.write({"gauntlet/sealed/hidden.sh": "true\n"})
    doctor.sees("sealed-checks", "warn", "nothing executable", "chmod +x")
    project.write({"gauntlet/sealed/hidden.sh": "#!/bin/sh\necho no display\nexit 77\n"})
    doctor.sees("sealed-checks", "warn", "hidden.sh exited 77", "what it needs")
    project.write({"gauntlet/sealed/hidden.sh": "#!/bin/sh\r\ntrue\r\n"})
    doctor.sees("sealed-checks", "fail", "hidden.sh cannot run: the interpreter", "Install")
    project.write({"gauntlet/sealed/hidden.sh": "#!/bin/sh\nfalse\n"})
    doctor.sees("sealed-checks", "pass", "0 of 1 pass")


def test_the_metric_cannot_run_or_gives_no_score(doctor, project):
    for command, *expected in [
        ("no-such-bench", "fail", "no-such-bench was not found", "Install"),
        ("echo took 3 s", "warn", "not a number", '"pattern": "took *(-?[0-9.]+)"'),
        ("./later.sh", "warn", "no score", "yet to write"),
        ("cat score.txt", "pass", "scores 9"),
    ]:
        project.edit_config(judge={"mode": "metric", "command": command})
        doctor.sees("metric", *expected)
    project.commit({"bench.sh": "echo finished\n"})
    project.edit_config(judge={"command": "sh bench.sh"})
    doctor.sees("metric", "fail", "no score", "Commit a benchmark")


def test_a_probe_must_work_and_agree_with_itself(doctor, project):
    for command, *expected in [
        ("echo $RELAY_SEED $PWD; exit 1", "pass"),
        ("echo first; echo $$", "fail", "differs from itself in line 2", "$RELAY_SEED"),
        ("sh dump.sh", "fail", "left no output", "commit"),
        ("echo results >&2", "warn", "prints nothing", "standard output"),
    ]:
        project.edit_config(judge={"same": [command]})
        doctor.sees("same", *expected)


def test_an_editable_install_makes_the_checks_test_the_users_tree(doctor, project, python):
    project.commit({"src/shop/__init__.py": ""})
    (python / "shop.pth").write_text(f"{project.root / 'src'}\n")
    project.edit_config(checks=["python -c 'import shop'"])
    doctor.sees("isolation", "fail", f"imports {project.root}/src/shop", "virtual environment")
    project.commit({"t.sh": "PYTHONPATH=src python -c 'import shop'\n"})  # It picks its own path, as `uv run` does.
    project.edit_config(checks=["sh t.sh"])
    doctor.sees("isolation", "pass")


def test_a_path_or_a_variable_leads_into_the_users_tree(doctor, project, monkeypatch):
    project.edit_config(checks=[f"cat {project.root}/score.txt"])
    doctor.sees("isolation", "warn", "names your own tree", "relative")
    project.commit({"t.sh": ""})
    project.edit_config(checks=[f"cd {project.root} && sh t.sh"])
    doctor.sees("isolation", "fail", "names your own tree", "relative")
    project.edit_config(checks=["true"])
    monkeypatch.setenv("PYTHONPATH", str(project.root))
    doctor.sees("isolation", "warn", "PYTHONPATH", "Unset")


def test_a_check_needs_playwright_and_it_is_not_installed(doctor, project, python):
    doctor.sees("browser", "skip")
    project.commit({"look.py": "from playwright.sync_api import sync_playwright\n"})
    project.edit_config(checks=["python look.py"])
    doctor.sees("browser", "fail", "`python look.py` failed for want of Playwright", "playwright install")


def test_a_sealed_check_that_skips_itself_for_want_of_a_browser_is_found(doctor, project, python):
    check = "#!/usr/bin/env python3\ntry:\n    import playwright\nexcept ImportError:\n    pass\nraise SystemExit(77)\n"
    project.write({"gauntlet/sealed/look": check})
    doctor.sees("browser", "fail", "No module named 'playwright'", "pip install playwright")
    # The library alone is not enough: its browser must start.
    library = python / "playwright"
    library.mkdir()
    (library / "sync_api.py").write_text('def sync_playwright():\n    raise OSError("no Chromium here")\n')
    doctor.sees("browser", "fail", "no Chromium here", "install --with-deps chromium")


@pytest.mark.parametrize("script", [".venv/bin/test", "build/test"])
def test_nobody_is_told_to_commit_what_setup_makes(doctor, project, script):
    project.commit({".gitignore": "build/\n"})
    project.write({script: ""})
    project.edit_config(setup=f"mkdir -p $(dirname {script}) && echo false > {script}", checks=[f"sh {script}"])
    doctor.sees("checks", "pass", "0 of 1 pass")


def test_tests_are_counted_as_a_verdict_counts_them(doctor, project):
    doctor.sees("checks", "pass", "every round that breaks none wins")
    cases = '<testcase name="a"/><testcase name="b"/><testcase name="c"><failure/></testcase>'
    project.commit({"made.xml": f"<testsuite>{cases}</testsuite>"})
    project.edit_config(checks=[{"command": "cp made.xml r.xml; false", "junit": "r.xml"}])
    assert doctor.look("checks").detail == "They run, and 2 of 3 pass on the champion."


def test_a_check_passes_without_running_a_test(doctor, project):
    project.edit_config(checks=["echo 'Ran 0 tests in 0.000s'"])
    doctor.sees("checks", "warn", "without running a test", "Point it at the tests")
    project.edit_config(checks=["echo 'Ran 10 tests in 0.000s'"])
    doctor.sees("checks", "pass")


def test_what_the_metric_printed_is_quoted_once(doctor, project):
    project.commit({"score.txt": "took 3 s\n"})
    project.edit_config(judge={"mode": "metric", "command": "cat score.txt"})
    assert doctor.look("metric").detail.count("took 3 s") == 1


def test_the_capture_cannot_run_fails_or_shows_nothing(doctor, project):
    doctor.sees("capture", "skip")
    project.commit({"shots.sh": "no-such-browser\n"})
    for command, *expected in [
        ("sh shots.sh", "fail", "no-such-browser was not found", "Install"),
        ("echo no $((1 + 1)) displays >&2; false", "warn", "no 2 displays", "clean clone"),
        ("true", "warn", "nothing to look at", "$RELAY_CAPTURE_DIR"),
        ('cp score.txt "$RELAY_CAPTURE_DIR"', "pass", "writes 1 file"),
    ]:
        project.edit_config(judge={"mode": "panel", "capture": command})
        doctor.sees("capture", *expected)
