"""An ACP agent that misbehaves as its argument says. A prompt is a JSON list of the tool calls to make."""

import json
import sys
import time

FAULT = sys.argv[1] if sys.argv[1:] else ""
OPTIONS = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_always", "allow_once", "reject_once")]
MODELS = {"id": "m", "category": "model", "currentValue": "small"}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def ask(method, params):
    send(id="mine", method=method, params=params)
    return json.loads(sys.stdin.readline())


def turn(prompt):
    """Says which answer each call got."""
    if FAULT == "crashes":
        sys.exit("out of memory")
    answers = [ask("fs/write_text_file", {})["error"]["code"]]
    for number, call in enumerate(json.loads(prompt) if prompt.startswith("[") else []):
        name = {"toolCallId": str(number)}
        update("tool_call", **name, **call)
        if FAULT != "never-asks":
            answer = ask("session/request_permission", {"toolCall": name, "options": OPTIONS})
            answers.append(answer["result"]["outcome"]["optionId"])
        update("tool_call_update", **name, status="failed" if answers[-1] == "reject_once" else "completed")
    update("usage_update", used=150_000, size=200_000)
    update("agent_message_chunk", content={"type": "text", "text": json.dumps(answers[1:])})
    return {"stopReason": "end_turn"}


if FAULT in ("banner", "silent", "flood"):
    print("Welcome to the agent!\n" * (500 if FAULT == "flood" else 1), flush=True)
if FAULT in ("silent", "flood"):
    time.sleep(600)
for line in sys.stdin:
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            send(id=request["id"], result={"protocolVersion": 7 if FAULT == "future" else 1})
        case "session/new" if FAULT == "logged-out":
            send(id=request["id"], error={"code": -32000, "message": "Authentication required"})
        case "session/new":
            send(id=request["id"], result={"sessionId": "s", "configOptions": [MODELS]})
        case "session/set_config_option" if request["params"]["value"] == "large":
            send(id=request["id"], result={})
        case "session/set_config_option":
            send(id=request["id"], error={"code": -32602, "message": "Invalid params", "data": "no such model"})
        case "session/prompt":
            send(id=request["id"], result=turn(request["params"]["prompt"][0]["text"]))
