"""The `command` executor, through a real sshd."""

import json
import subprocess

HERE = {"command": "cat score.txt", "repeats": 1}


def over(sshd):
    return {"name": "command", "command": sshd.command, "silence_seconds": 8}


def test_rounds_are_built_and_judged_over_ssh(scripted, sshd):
    (sshd.home / ".bashrc").write_text("echo Welcome to this machine\n")
    scripted.commit({".gitignore": ".env\ndata/\nbuilt\n"})
    scripted.write({".env": "carried\n", "data/set.txt": "linked\n"})
    scripted.plan(
        "score 90",
        "relay round history > $DIR/history; score 80",
        executor=over(sshd),
        judge=HERE,
        harness={"env": {"FOR_THE_AGENT": "yes"}},
        carry=[".env", {"path": "data/", "link": True}],
        setup=f"echo $PWD >> {scripted.agent}/setups; touch built",
        setup_inputs=["README.md"],
        checks=["grep carried .env && grep linked data/set.txt && test -e built"],
    )

    scripted.run(env={"CALLERS_OWN": "stays here"})

    seen = scripted.environment(1)
    assert scripted.promoted == [True, True] and scripted.ledger("verdict")[-1]["passed"] == 1
    assert seen["FOR_THE_AGENT"] == "yes" and "CALLERS_OWN" not in seen and "SSH_CONNECTION" in seen
    assert seen["RELAY_WORKTREE"].startswith(str(sshd.home)) and str(scripted.root) not in json.dumps(seen)
    assert "attempt 1" in (scripted.agent / "history").read_text()
    setups = (scripted.agent / "setups").read_text().split()
    assert len(setups) == len(set(setups)), "each clone keeps its setup"


def test_a_shared_connection_outlives_the_job_that_opened_it_and_the_next_start(scripted, sshd, tmp_path):
    ssh = ["ssh", "-oControlMaster=auto", "-oControlPersist=600", "-S", f"{sshd.near}/shared", *sshd.command[1:]]
    note = f"echo $SSH_CONNECTION >> {tmp_path}/connections; cat score.txt"
    judge = {**HERE, "command": note, "executor": {"name": "command", "command": ssh}}
    scripted.plan("score 90", "score 80", judge=judge)
    try:
        scripted.run("--once")
        scripted.run()
    finally:
        closed = subprocess.run(["ssh", "-O", "exit", *ssh[1:]], capture_output=True)

    assert closed.returncode == 0 and len(set((tmp_path / "connections").read_text().splitlines())) == 1


def test_the_doctor_looks_at_the_far_side(scripted, sshd, use_cli):
    use_cli("codex")  # On this side only.
    scripted.configure(harness="codex", executor=over(sshd), judge=HERE, setup="test ! -e ~/broken")

    def examined(*names):
        checks = json.loads(scripted.relay("doctor", "--json", *names, code=None).stdout)["checks"]
        return {check["id"]: check for check in checks}

    found = examined("builder-job", "evaluation-job")
    assert found["builder-job"]["status"] == "fail" and "codex was not found" in found["builder-job"]["detail"]
    assert found["evaluation-job"]["status"] == "pass" and "On sshd: setup works" in found["evaluation-job"]["detail"]
    (sshd.home / "broken").touch()
    assert "exited 1" in examined("evaluation-job")["evaluation-job"]["detail"]
    sshd.kill("sshd")
    assert "Connection refused" in examined("evaluation-job")["evaluation-job"]["detail"]
    sshd.revive()


def test_a_complaint_is_shown_although_a_terminal_sent_it_to_standard_output(scripted, sshd):
    scripted.plan("score 90", executor={"name": "command", "command": ["ssh", "-tt", *sshd.command[1:]]}, judge=HERE)

    assert "must not be given a terminal" in scripted.run(code=3).output
