"""An agent for the `command` harness. Each session takes the next step from steps.json, over plain JSON-RPC."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

notes, prompt = Path(sys.argv[1]), sys.stdin.read()
step, *rest = json.loads((notes / "steps.json").read_text())
(notes / "steps.json").write_text(json.dumps(rest))
print(json.dumps({"type": "usage", "input_tokens": 900, "output_tokens": 100, "cost_usd": 0.01}), flush=True)
for name, content in step.get("write", {}).items():
    Path(name).write_text(content)
if "shell" in step:
    subprocess.run(step["shell"], shell=True, check=True, stdout=sys.stderr)

if word := step.get("say"):
    server = subprocess.Popen(["relay", "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
    arguments = {"taskId": re.findall('taskId is "(.+?)"', prompt)[-1], "content": f"I say {word}.", "reason": "Moot."}
    tool = {"engineer": "submit_report", "architect": "submit_directive"}[os.environ["RELAY_ROLE"]]
    call = {"name": "cancel_task" if word == "cancel" else tool, "arguments": arguments}
    arguments |= {"decision": word, "status": word}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "agent", "version": "1"}}
    for message in (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin)
        if message.get("id") == 2 and step.get("impatient"):
            while not (notes / "checking").exists():
                time.sleep(0.02)
        elif "id" in message:
            assert "result" in json.loads(server.stdout.readline())
    server.communicate()

if "error" in step:
    print(json.dumps({"type": "error", "kind": step["error"], "resets_at": time.time() + 1}))
elif step.get("hang"):
    (notes / "hanging").write_text(str(os.getpid()))
    time.sleep(600)
else:
    print(json.dumps({"type": "result", "text": "The task is approved and finished."}))
