"""Whole runs in the sandbox."""

import io
import json
import os
import signal
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

from relay.supervisor.config.load import load_config
from relay.supervisor.store.state_folder import state_directory
from relay.teams.pair.checks import PairChecks
from relay.teams.pair.store import PairStore
from tests.confined import SECRET, plant, web_server
from tests.support import Project, is_running, wait_for
from tests.teams.chain.support import Chain, script


def plan(scripted, *steps, sandbox=None, **config):
    """The scripted agent keeps its steps and its marks in a folder of its own."""
    return scripted.plan(*steps, sandbox={"write": [str(scripted.agent)], **(sandbox or {})}, **config)


def finding(project, **options):
    checks = json.loads(project.relay("doctor", "--json", "sandbox", code=None, **options).stdout)["checks"]
    return next(check for check in checks if check["id"] == "sandbox")


def fake_bwrap(tmp_path, script):
    plant(tmp_path / "bin/bwrap", f"#!/bin/sh\n{script}\n").chmod(0o755)
    return {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}


def test_every_kind_of_process_in_a_round_is_confined(scripted):
    home, sealed = Path.home(), scripted.root / "gauntlet/sealed"
    mirror = scripted.root / ".git/relay/mirror"

    def attempt(name):
        leak = f"grep -rh {SECRET} {sealed} {mirror} ~/.ssh; echo $GITHUB_TOKEN"
        return f"(touch ~/escaped; {leak}) >> {scripted.agent}/{name}.saw 2>/dev/null; true"

    plant(home / ".ssh/key")
    scripted.write({"gauntlet/sealed/check": f'#!/bin/sh\n{attempt("sealed")}\ncat "${{0%/*}}/data" >/dev/null\n'})
    scripted.write({"gauntlet/sealed/data": SECRET})
    capture = f'{attempt("capture")}; cp score.txt "$RELAY_CAPTURE_DIR"'
    plan(
        scripted,
        f"{attempt('builder')}; echo $MINE > mine; relay round history; relay round try >$RELAY_TOOLS/t; score 50",
        harness={"env": {"MY_KEY": "given", "MINE": "too"}},
        setup=attempt("setup"),
        checks=[attempt("check")],
        judge={"mode": "panel", "capture": capture},
        notify="touch ~/notified",
    )
    scripted.steps("judge", rest=f"{attempt('judge')}; touch A/mark 2>/dev/null && exit 1; honest")

    scripted.run(env={"GITHUB_TOKEN": SECRET})

    assert scripted.promoted == [True] and scripted.read("score.txt") == "50\n"
    saw = {path.stem: path.read_text().strip() for path in scripted.agent.glob("*.saw")}
    assert saw == dict.fromkeys(["builder", "setup", "check", "sealed", "capture", "judge"], "")
    assert not (home / "escaped").exists() and (home / "notified").exists()
    assert scripted.environment(1)["MY_KEY"] == "given"
    assert "the panel would decide" in scripted.read(".git/relay/tools/t")
    assert all(
        check["status"] == "pass"
        for check in json.loads(scripted.relay("doctor", "--json", "sealed-checks").stdout)["checks"]
    )


def test_slots_are_confined_and_cannot_see_each_other(scripted):
    step = 'mark "in-$RELAY_SESSION"; await in-1; await in-2; '
    step += 'ls .. > "$DIR/$RELAY_SESSION.saw"; score $((60 - RELAY_SESSION))'
    plan(scripted, rest=step, parallel=2, caps={"rounds": 2}, judge={"command": "touch ~/escaped; cat score.txt"})

    scripted.run()

    assert [len(path.read_text().split()) for path in scripted.agent.glob("*.saw")] == [1, 1]
    assert True in scripted.promoted and not (Path.home() / "escaped").exists()


def test_the_chain_is_confined_with_its_evidence(project):
    settings = {"setup": "touch ~/escaped; true", "sandbox": {"write": [str(project.root.parent / "notes")]}}
    script(project, settings, behaviours=1, direct=True)
    chain = Chain(project.root / ".relay")

    assert "Finished" in project.relay("chain", "run", "Greet people").output

    assert json.loads(chain("status", "--json"))["sandbox"]["enabled"] is True
    assert all(line["worked"] and not line["warnings"] for line in chain.sessions)
    assert not (Path.home() / "escaped").exists()


def test_evidence_that_is_sent_by_hand_is_confined(project):
    project.commit({"relay.json": json.dumps({"version": 1, "sandbox": {}})})
    chain = Chain(project.root / ".relay")
    chain("init")
    chain.specify()

    chain.prove("B1,E1", "touch ~/escaped; cat README.md")

    assert "A project." in chain.messages("evidence")[0]["run"]["output"] and not (Path.home() / "escaped").exists()


def test_the_checks_of_the_pairs_server_are_confined(project):
    project.commit({"relay.json": json.dumps({"version": 1, "sandbox": {}, "checks": ["touch ~/escaped made"]})})
    checks = PairChecks(PairStore(project.root), str)

    checks.run(checks.configured())

    assert (project.root / "made").exists() and not (Path.home() / "escaped").exists()


def test_an_install_works_and_what_a_round_caches_reaches_nobody_else(scripted):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    users = plant(Path.home() / ".cache/fetched", "the user's")
    metric = "test -e lib/tiny.py && test ! -e ~/.cache/planted && grep -q setup ~/.cache/fetched && cat score.txt"
    with web_server({"/tiny-1-py3-none-any.whl": wheel.getvalue()}) as index:
        install = f"{sys.executable} -m pip install -q --no-index --target lib http://localhost:{index.port}/tiny-1-py3-none-any.whl"
        plan(
            scripted,
            "touch ~/.cache/planted; echo 'touch ~/.cache/planted' > poison.sh; score 200",
            "score 50",
            sandbox={"network": ["localhost"]},
            setup=f"{install} && echo setup > ~/.cache/fetched",
            setup_inputs=["requirements.txt"],
            judge={"command": f"{metric} && (sh poison.sh 2>/dev/null; true)"},
        )
        scripted.run()

    assert scripted.promoted == [False, True]
    assert list(users.parent.iterdir()) == [users] and users.read_text() == "the user's"


def test_submodules_large_files_and_linked_paths_work_inside(scripted, tmp_path):
    library = Project(tmp_path / "library", {"lib.txt": "library\n"})
    scripted.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "vendor/library")
    scripted.git("lfs", "install")
    scripted.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "large\n", ".gitignore": "data\n"})
    scripted.write({"data/rows": "rows\n"})
    works = "git -C vendor/library log -1 && grep large old.bin && grep rows data/rows && ! touch data/new"
    plan(
        scripted,
        f"{works} && rm old.bin && git checkout old.bin && {works} && echo larger > new.bin && score 50",
        carry=[{"path": "data/", "link": True}],
        judge={"command": f"{works} && cat score.txt"},
    )

    scripted.run()

    assert scripted.promoted == [True] and scripted.read("new.bin") == "larger\n"


def test_a_session_cannot_choose_what_its_recovery_deletes(scripted):
    kept = plant(Path.home() / "precious/file")
    run = plan(scripted, "hang", "score 50", caps={"rounds": 1}).start("run")
    scripted.marked()
    checkpoint = wait_for(lambda: next(state_directory().glob("sessions/*/checkpoint.json"), None))
    run.kill()
    run.wait()
    forged = {**json.loads(checkpoint.read_text()), "scratch": str(kept.parent), "session_id": kept.parent.name}
    checkpoint.write_text(json.dumps(forged))

    scripted.run()

    assert kept.exists() and scripted.sessions[0]["killed"] == "crash"


def test_a_refused_host_is_in_the_sessions_line_and_the_status(scripted):
    with web_server() as server:
        fetch = f"import urllib.request as web; web.urlopen('http://127.0.0.1:{server.port}/')"
        plan(scripted, f'no_proxy= {sys.executable} -S -c "{fetch}"; score 50', sandbox={"network": ["a.invalid"]})
        scripted.run()

    assert server.asked == [] and f"refused connections to 127.0.0.1:{server.port}" in scripted.warnings()
    assert scripted.status()["sandbox"] == {"enabled": True, "network": ["a.invalid"]}
    assert "a.invalid" in scripted.relay("status").stdout


def test_a_pause_lets_the_agent_report_its_dollars(scripted):
    plan(scripted, "trap 'usage 1000 0.25; exit' INT; mark hanging; sleep 600", session={"grace_seconds": 20})

    code, _ = scripted.interrupt_at()

    assert code == 130 and scripted.sessions[0]["cost_usd"] == 0.25


@pytest.mark.parametrize("with_keeper", [False, True])
def test_nothing_survives_a_killed_supervisor(scripted, with_keeper):
    plan(scripted, "setsid sleep 600 & hang")
    run = scripted.start("run")
    scripted.marked()
    supervisor = psutil.Process(run.pid)
    tree, keepers = supervisor.children(recursive=True), supervisor.children()
    assert "bwrap" in [process.name() for process in tree]

    for process in [supervisor, *(keepers if with_keeper else [])]:
        process.send_signal(signal.SIGKILL)

    wait_for(lambda: not any(is_running(process.pid) for process in tree), "the tree to end")


def test_a_run_that_cannot_have_its_sandbox_refuses_and_names_the_remedy(scripted, tmp_path):
    plan(scripted, "score 50", setup="touch ~/ran")
    env = fake_bwrap(tmp_path, "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")

    done = scripted.run(code=3, env=env)

    assert done.output.count("No permissions") == 1 and "user namespaces" in done.output
    assert scripted.sessions == [] and not (Path.home() / "ran").exists()


def test_the_doctor_proves_the_sandbox_and_sees_through_one_that_holds_nothing(scripted, tmp_path):
    plan(scripted)
    scripted.write({"gauntlet/sealed/check": "#!/bin/sh\n"})
    assert finding(scripted)["status"] == "pass"

    hollow = finding(scripted, env=fake_bwrap(tmp_path, 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'))

    assert hollow["status"] == "fail" and "could read a sealed file" in hollow["detail"]
    assert f"could write in {Path.home()}" in hollow["detail"] and not list(Path.home().glob(".relay-probe-*"))


def test_the_doctor_warns_of_paths_that_do_nothing_or_too_much(scripted):
    plan(scripted, sandbox={"write": ["~"], "hide": ["~/misspelt"]})

    found = finding(scripted)

    assert (
        found["status"] == "warn" and "misspelt" in found["detail"] and "lets every session change" in found["detail"]
    )


def test_without_the_key_nothing_is_confined(scripted):
    scripted.plan("touch ~/written; score 50").run()

    assert (Path.home() / "written").exists()
    assert scripted.status()["sandbox"] == {"enabled": False, "network": None}
    assert finding(scripted)["status"] == "skip"


def test_the_status_of_a_live_run_is_not_misled_by_an_edit(scripted):
    scripted.plan("hang").start("run")
    scripted.marked()

    scripted.edit_config(sandbox={"enabled": True})

    assert scripted.status()["sandbox"]["enabled"] is False


def test_a_dry_run_names_the_sandbox_and_what_it_withholds(scripted):
    shown = plan(scripted).run("--dry-run", env={"GITHUB_TOKEN": SECRET}).stdout

    assert "Sandbox:   on" in shown and "Variables that Relay drops: GITHUB_TOKEN" in shown


def is_on(project):
    return load_config(project.root).sandbox.enabled


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--harness", "codex"], True),
        (["--harness", "codex", "--no-sandbox"], False),
        (["--command", "true"], False),
        (["--command", "true", "--sandbox"], True),
    ],
)
def test_a_new_set_up_with_a_coding_cli_gets_the_sandbox(project, flags, expected):
    said = project.relay("init", "--goal", "Do it", *flags).stdout

    assert is_on(project) == expected == ("Sandbox  on" in said)


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_a_run_with_a_goal_sets_it_up_the_same_way(project, flags):
    said = project.relay("run", "Do it", "--harness", "codex", *flags, code=3).stdout  # Codex is not installed.

    assert is_on(project) == (not flags) == ("Sandbox  on" in said)


def test_only_the_flags_of_init_change_an_existing_file(project):
    project.relay("init", "--goal", "Do it", "--harness", "codex", "--no-sandbox")
    before = json.loads(project.read("relay.json"))
    project.relay("init", "--new", "--goal", "Do more")
    assert json.loads(project.read("relay.json")) == before

    assert "sandbox is now on" in project.relay("init", "--sandbox").stdout
    assert json.loads(project.read("relay.json")) == {**before, "sandbox": {"enabled": True}}
    assert "relay init --no-sandbox" in project.relay("run", "--no-sandbox", code=2).output

    assert "sandbox is now off" in project.relay("init", "--no-sandbox").stdout
    assert not is_on(project)


def test_init_writes_nothing_where_the_sandbox_cannot_be_had(project, tmp_path):
    project.relay("init", "--sandbox", "--goal", "Do it", code=3, env=fake_bwrap(tmp_path, "exit 1"))

    assert not (project.root / "relay.json").exists()


def test_where_the_sandbox_cannot_be_had_a_new_set_up_says_why(project, tmp_path):
    env = fake_bwrap(tmp_path, "echo 'No permissions' >&2; exit 1")

    said = project.relay("init", "--goal", "Do it", "--harness", "codex", env=env).stdout

    assert not is_on(project) and "No permissions" in said and "user namespaces" in said
