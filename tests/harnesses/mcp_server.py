"""An MCP server with one tool, which answers with the role that it inherited.

Given a path, it is slow: it stays silent until that file shows that the CLI went on without it, or until the CLI has
waited twice as long as the least patient one does by itself.
"""

import json
import os
import sys
import time

PATIENCE_SECONDS = 4

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] == "initialize" and sys.argv[1:]:
        limit = time.monotonic() + PATIENCE_SECONDS
        while not os.path.exists(sys.argv[1]) and time.monotonic() < limit:
            time.sleep(0.05)
    results = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "lab", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "ping", "description": "Ping.", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"pong for {os.environ.get('RELAY_ROLE')}"}]},
    }
    result = results.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method."}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
