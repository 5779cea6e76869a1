import json
import subprocess

import pytest


def finding(project, check, **config):
    project.configure(harness="stand-in", **config)
    (found,) = json.loads(project.relay("doctor", "--json", check, code=None).stdout)["checks"]
    return found["status"], found["detail"]


@pytest.mark.parametrize(
    ("name", "install", "without"),
    [("git-crypt", "git-crypt init", "fail"), ("lfs", "git lfs install --local", "warn")],
)
def test_real_filters_pass_and_one_that_is_not_set_up_is_named(project, name, install, without):
    project.commit({".gitattributes": f"*.secret filter={name}\n"})
    assert finding(project, "filters")[0] == without
    subprocess.run(install.split(), cwd=project.root, check=True, capture_output=True)
    project.commit({"a.secret": "plain\n"})
    assert finding(project, "filters") == ("pass", f'The filter "{name}" works in a clone.')


@pytest.mark.parametrize(
    ("way", "required", "files"),
    [("clean", "false", {}), ("smudge", "false", {"a.secret": "plain\n"}), ("clean", "true", {})],
)
def test_a_filter_that_needs_a_file_of_the_users_is_refused(project, way, required, files):
    project.write({".git/rot": "#!/bin/sh\ntr a-z n-za-m\n"})
    for key, value in {"clean": "tr a-z n-za-m", way: ".git/rot", "required": required}.items():
        project.git("config", f"filter.rot.{key}", value)
    project.commit({".gitattributes": "*.secret filter=rot\n", **files})
    assert finding(project, "filters")[0] == "fail"
    assert 'The filter "rot" does not work' in project.relay("run", code=3).stderr


def test_a_locked_repository_runs_once_every_secret_is_protected(project):
    project.commit({".gitattributes": "*.secret filter=git-crypt\n", "a.secret": "sealed\n"})
    assert finding(project, "filters", protect=["a.secret"])[0] == "fail"
    assert finding(project, "filters", protect=["*.secret"])[0] == "pass"


def test_carry_and_directory(project):
    project.write({".git/info/exclude": ".env\n", ".env": ""})
    assert finding(project, "carry") == ("warn", "Clones do not get ignored files such as .env.")
    assert finding(project, "carry", carry=[".env"])[0] == "pass"
    assert "does not exist" in finding(project, "carry", carry=["dta/"])[1]
    assert "not the root, .git or one of Relay's own" in finding(project, "config", carry=["gauntlet/sealed"])[1]
    assert finding(project, "directory", directory="nowhere")[0] == "fail"
