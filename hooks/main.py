"""From a CLI's payload on stdin to an answer on stdout. Silence allows."""

import json
import sys

from relay.hooks import gate, guard
from relay.hooks.session import HookSession


def main(hook: str = "", folder: str = "") -> None:
    data = sys.stdin.buffer.read()
    session = HookSession.load(folder)
    if not session:
        return
    try:
        answer = _answer(hook, session, data)
    except Exception as error:
        # Some CLIs take a crash for a denial, which would stop all work. The mark becomes a warning instead.
        session.mark(hook, "error", type(error).__name__)
        return
    if answer:
        print(json.dumps(answer))


def _answer(hook: str, session: HookSession, data: bytes) -> object:
    if hook == "start":
        session.mark(hook, "loaded")
        return None
    payload = json.loads(data.decode("utf-8-sig", "replace"))
    if hook == "gate":
        reason = gate.refusal(session, payload)
        return reason and {"decision": "block", "reason": reason}

    reason = guard.denial(session, payload)
    if payload.get("hook_event_name") == "BeforeTool":
        return reason and {"decision": "deny", "reason": reason}
    verdict = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return reason and {"hookSpecificOutput": verdict}
