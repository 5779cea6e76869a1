"""The supervisor's side of the hooks: the facts that they read and the marks that they leave."""

import json
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from relay.hooks import gate, session
from relay.hooks.session import HookSession
from relay.supervisor.budget.log import Gate
from relay.supervisor.harness.base import HookCommands, Progress
from relay.supervisor.process.policy import Policy
from relay.supervisor.store import files

SCRIPT = Path(session.__file__).resolve().with_name("fire.py")
_LAST_SECONDS = 60
_LAST_SHARE = 0.1


@dataclass(frozen=True)
class GateRules:
    outbox: Path
    """The file that gets a line for each submission."""
    remedy: str
    """A sentence that says what to run when it has none."""
    markers: Sequence[tuple[Path, str]] = ()
    """Files that mean half-written work, each with its refusal."""


@dataclass(frozen=True)
class Rules(Policy):
    """A session's policy, and what it must have done before its turn may end."""

    gate: GateRules | None = None


def commands(scratch: Path, rules: Rules) -> HookCommands:
    def command(hook: str) -> list[str]:
        return [sys.executable, "-I", "-S", str(SCRIPT), hook, str(_folder(scratch))]

    return HookCommands(command("start"), command("guard"), command("gate") if rules.gate else None)


def arm(scratch: Path, rules: Rules, cwd: Path, deadline: float, keeper_pid: int, *, is_confined: bool = False) -> None:
    """Write the session's facts. `deadline` is in seconds from now."""
    facts: dict[str, object] = {
        "v": session.VERSION,
        "cwd": os.path.realpath(cwd),
        "deny_read": [os.path.realpath(path) for path in rules.deny_read],
        "deny_write": [os.path.realpath(path) for path in rules.deny_write],
        "protect": list(rules.protect),
        "keeper_pid": keeper_pid,
        "is_confined": is_confined,
        "give_way_at": time.monotonic() + deadline - min(_LAST_SECONDS, deadline * _LAST_SHARE),
    }
    if rules.gate:
        facts |= {
            "outbox": str(rules.gate.outbox),
            "remedy": rules.gate.remedy,
            "markers": {str(path): refusal for path, refusal in rules.gate.markers},
        }
    files.replace(_folder(scratch) / session.FACTS, json.dumps(facts), durable=False)


def ask_gate(scratch: Path) -> str | None:
    """For a CLI with no stop hook, once it has exited: the refusal to resume it with."""
    armed = HookSession.load(str(_folder(scratch)))
    if not armed:
        return None
    armed.is_confined = False  # This process is outside, where the first process is the machine's own.
    return gate.refusal(armed, {})


def has_fired(scratch: Path, hook: str) -> bool:
    """`hook` is start, guard or gate."""
    armed = HookSession.load(str(_folder(scratch)))
    return bool(armed and armed.has_marks(hook))


def read_marks(scratch: Path, rules: Rules, progress: Progress, ended_its_turn: bool) -> tuple[Gate, list[str]]:
    """What the gate did, and a warning for each hook that should have fired and did not."""
    armed = HookSession.load(str(_folder(scratch)))
    if not armed:
        return "not_fired", ["the hooks' file of facts was removed or damaged, so they allowed everything"]
    guarded, gated = armed.marks("guard"), armed.marks("gate")
    answers = [mark for mark in gated if mark[0] != "error"]
    refusals = sum(mark[0] == "refused" for mark in answers)
    # The model is asked again only after a tool call or a refusal, and only a tool call can submit.
    used_a_tool = armed.has_submitted() or progress.turns > 1 + refusals
    if progress.error or not progress.was_answered:  # Its turns may be retries, and its turn had no end.
        used_a_tool, ended_its_turn = armed.has_submitted(), False
    warnings = []
    for name, marks, was_due in (
        ("boundary guard", guarded, used_a_tool),
        ("stop gate", gated, bool(rules.gate) and ended_its_turn),
    ):
        if was_due and not marks:
            cause = "" if armed.has_marks("start") else ": the CLI may not have loaded the hooks"
            warnings.append(f"the {name} hook never fired{cause}; run `relay doctor`")
        if errors := [mark[-1] for mark in marks if mark[0] == "error"]:
            warnings.append(
                f"the {name} hook failed ({errors[-1]}) and let {len(errors)} of {len(marks)} calls through"
            )
    if not answers:
        return "not_fired", warnings
    if answers[-1][0] == "gave_way":
        return "gave_way", [*warnings, f"the stop gate gave way {answers[-1][-1]}"]
    return "held" if refusals else "own_accord", warnings


def _folder(scratch: Path) -> Path:
    return scratch.resolve() / "relay-hooks"
