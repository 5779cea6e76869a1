"""The two hooks, fired as the configured CLI would fire them and with a builder's rules."""

import json
import os
import subprocess
from collections.abc import Sequence

from relay.doctor.base import Check, Context, Finding, failed, passed, skipped
from relay.supervisor.harness.base import HookCommands
from relay.supervisor.harness.diagnosis import HookPayloadNames
from relay.supervisor.harness.registry import CLIS
from relay.supervisor.ratchet.builder.rules import rules as builders_rules
from relay.supervisor.session import hooking
from relay.supervisor.text import one_line

_REINSTALL = "Reinstall Relay."
_NO_HOOKS = skipped("This harness has no hooks.")
_SECONDS = 60


class _HookFailure(Exception):
    pass


def _hooked(context: Context) -> HookPayloadNames | None:
    builders = context.config.builder_harnesses
    return next((CLIS[one.name].FACTS.hook_payload for one in builders if one.name in CLIS), None)


def _armed(context: Context) -> HookCommands:
    scratch, rules = (
        context.scratch / "own-hooks",
        builders_rules(context.paths, context.config, context.scratch / "clone"),
    )
    hooking.arm(scratch, rules, context.paths.builder_clone, 3600, keeper_pid=0)
    return hooking.commands(scratch, rules)


def _fire(context: Context, argv: Sequence[str], **payload: object) -> str:
    data = json.dumps({"cwd": str(context.paths.builder_clone), **payload}).encode()
    env = {"RELAY_ROOT": str(context.root)}
    try:
        done = subprocess.run(
            argv, input=data, capture_output=True, env=os.environ | env, timeout=_SECONDS, start_new_session=True
        )
    except subprocess.TimeoutExpired:
        raise _HookFailure(f"gave no answer in {_SECONDS} s") from None
    if done.returncode:
        raise _HookFailure(f"exited {done.returncode}: {one_line(done.stderr.decode(errors='replace')[-200:])}")
    return done.stdout.decode(errors="replace")


def _scripts(context: Context) -> Finding:
    if not _hooked(context):
        return _NO_HOOKS
    needed = [hooking.SCRIPT, *(hooking.SCRIPT.with_name(name) for name in ("main.py", "guard.py", "gate.py"))]
    if missing := next((path for path in needed if not os.access(path, os.R_OK)), None):
        return failed(f"{missing} is missing, and a CLI goes on without a hook that it cannot run.", _REINSTALL)
    return passed(f"They are in {hooking.SCRIPT.parent}.")


def _guard(context: Context) -> Finding:
    if not (words := _hooked(context)):
        return _NO_HOOKS
    ledger = str(context.paths.ledger.path)
    calls = {
        "a write to the ledger": (words.write, {words.write_argument: words.write_prefix + ledger}, True),
        "a read of a sealed file": (words.shell, {"command": 'cat "$RELAY_ROOT/gauntlet/sealed/check"'}, True),
        "an ordinary command": (words.shell, {"command": "git status"}, False),
    }
    guard = context.once(_armed).guard
    try:
        for what, (tool, arguments, is_barred) in calls.items():
            answer = _fire(context, guard, hook_event_name=words.guard_event, tool_name=tool, tool_input=arguments)
            if ('"deny"' in answer) != is_barred:
                raise _HookFailure(f"{'allowed' if is_barred else 'denied'} {what}")
    except _HookFailure as problem:
        return failed(f"The boundary guard {problem}.", _REINSTALL)
    return passed("It denied a write to the ledger and a read of a sealed file, and allowed ordinary work.")


def _gate(context: Context) -> Finding:
    if not (words := _hooked(context)):
        return _NO_HOOKS
    try:
        if '"block"' not in _fire(context, context.once(_armed).gate or (), hook_event_name=words.gate_event):
            raise _HookFailure("let a turn end with no round submitted")
    except _HookFailure as problem:
        return failed(f"The stop gate {problem}.", _REINSTALL)
    return passed("It refused to end a turn with no round submitted.")


CHECKS = [
    Check("hook-scripts", "The hooks' scripts are present.", _scripts),
    Check("guard", "The boundary guard denies what it should.", _guard, ("hook-scripts",)),
    Check("gate", "The stop gate holds a turn that has no round.", _gate, ("hook-scripts", "lock")),
]
