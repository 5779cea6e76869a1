import shutil

import pytest

from relay.supervisor.session import hooking


@pytest.fixture
def installed(doctor, tmp_path, monkeypatch):
    """A copy of the hooks that a test may damage."""
    copy = shutil.copytree(hooking.SCRIPT.parent, tmp_path / "hooks")
    monkeypatch.setattr(hooking, "SCRIPT", copy / "fire.py")
    doctor.project.configure(harness="claude")
    return copy


@pytest.mark.parametrize("cli", ["claude", "grok", "codex", "gemini", "opencode", "copilot"])
def test_sound_hooks_pass_for_each_cli(doctor, project, cli):
    project.configure(harness=cli)
    doctor.sees("guard", "pass")
    doctor.sees("gate", "pass")


def test_a_harness_without_hooks_is_skipped(doctor):
    for name in ("hook-scripts", "guard", "gate"):
        doctor.sees(name, "skip", "no hooks")


def test_a_script_is_missing(doctor, installed):
    (installed / "gate.py").unlink()
    doctor.sees("hook-scripts", "fail", "gate.py is missing", "Reinstall")


def test_the_guard_fails_open(doctor, installed):
    (installed / "guard.py").write_text("")
    doctor.sees("guard", "fail", "allowed a write to the ledger", "Reinstall")


def test_the_gate_fails_open_or_crashes(doctor, installed):
    (installed / "gate.py").write_text("")
    doctor.sees("gate", "fail", "let a turn end", "Reinstall")
    (installed / "main.py").write_text("def (")
    doctor.sees("gate", "fail", "exited 1", "Reinstall")
