"""The program that an `acp` session runs: a client of the Agent Client Protocol, for one session of one agent.

It takes its job from a file and the prompt from standard input, and prints JSON lines for the reader in acp.py. The
protocol has no hooks, so it puts permission requests to the guard, and asks the gate when a turn ends.

The protocol's Python SDK (1.2.0) is not used. Its typed answers drop `usage`, the only token count that most agents
give, and it passes over lines that are not protocol, which are often the only sign of a wrong command.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from math import inf
from pathlib import Path
from queue import Empty, Queue
from typing import Any

from relay.hooks.access import LIST, READ, SEARCH
from relay.hooks.calls import ToolCall
from relay.hooks.shell import TooComplex
from relay.supervisor.harness.base import Access, Event, Launch
from relay.supervisor.harness.fields import dig, items, obj, string
from relay.supervisor.harness.launching import HOOK_SECONDS
from relay.supervisor.harness.reading import parse, remember
from relay.supervisor.text import one_line

PROTOCOL_VERSION = 1
_LONGEST_LINE = 32 * 1024 * 1024
_MOST_STRAY_LINES = 100
_MOST_EXPLANATIONS = 10
_EXIT_SECONDS = 2
_READING = ("read", "search", "think")
_CHANGING = ("edit", "delete", "move")
_APPROVES_ITSELF = re.compile("accept|auto|yolo|bypass|full", re.IGNORECASE)
_ASKING_MODES = ("default", "ask")
_COPILOTS_NOTICE = re.compile("(Info|Warning|Error): ")


@dataclass(frozen=True)
class BridgeJob:
    argv: list[str]
    model: str | None = None
    access: Access = "none"
    servers: dict[str, list[str]] = field(default_factory=dict)
    """The command of each MCP server, by name."""
    hooks: dict[str, list[str] | None] = field(default_factory=dict)
    answer_seconds: float = 75
    """For any request but a prompt. It is under the time that the doctor gives a probe."""

    def launch(self, scratch: Path, prompt: str) -> Launch:
        path = scratch / "bridge.json"
        argv = [sys.executable, "-P", "-m", __name__, str(path)]
        return Launch(argv, prompt, files={path: json.dumps(asdict(self), indent=2)})


class AgentError(Exception):
    def __init__(self, message: str, code: object = None) -> None:
        super().__init__(message)
        self.code = code


class Cancelled(Exception):
    pass


class AgentProcess:
    """JSON-RPC over the agent's standard streams."""

    def __init__(self, argv: list[str]) -> None:
        pipe = subprocess.PIPE
        try:
            # In a group of its own, it does not get Ctrl+C, and lives to answer the cancellation with its spend.
            self._process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, process_group=0)
        except OSError as error:
            raise AgentError(f"{argv[0]} could not start: {error.strerror}. Correct harness.command") from None
        self._lines: Queue[bytes] = Queue(16)
        self._speaks_protocol = False
        self._stray_lines = 0
        self._first_stray = ""
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, **message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `receive` says how it ended.
            self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, awaited: str) -> Event:
        """The next message, or an empty one after a moment without any."""
        has_exited = self._process.poll() is not None
        try:
            line = self._lines.get(timeout=0.2)
        except Empty:
            if has_exited:
                raise self.fault(f"exited {self._process.returncode} before it answered {awaited}") from None
            return {}
        if len(line) == _LONGEST_LINE:
            raise self.fault(f"printed a line of more than {_LONGEST_LINE >> 20} MB")
        if (message := parse(line)).get("jsonrpc") == "2.0":
            self._speaks_protocol = True
            return message
        if text := one_line(line[:1000].decode(errors="replace"), 200):
            self._stray_lines += 1
            if not self._first_stray:
                self._first_stray = text
                _emit("warning", message=f"the agent printed a line that is not protocol: {text}")
            if self._stray_lines > _MOST_STRAY_LINES:
                raise self.fault("does not keep to the protocol")
        return {}

    def fault(self, what: str) -> AgentError:
        stray = f'. It printed "{self._first_stray}", which is not protocol' if self._first_stray else ""
        hint = "" if self._speaks_protocol else ". Check that harness.command starts its ACP mode"
        return AgentError(f"the agent {what}{stray}{hint}")

    def close(self) -> None:
        """An agent should exit when its input ends, and not all do."""
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)

    def _listen(self) -> None:
        assert self._process.stdout
        # A stream of its own, because Python cannot close one at exit while a thread still reads it.
        with open(os.dup(self._process.stdout.fileno()), "rb") as output:
            while line := output.readline(_LONGEST_LINE):
                self._lines.put(line)


class Bridge:
    def __init__(self, job: BridgeJob, agent: AgentProcess) -> None:
        self.job = job
        self.agent = agent
        self.is_interrupted = False
        self._requests = 0
        self._session = ""
        self._agent_name = ""
        self._calls: dict[str, Event] = {}
        """What has been said so far of each open tool call. A permission request may hold no more than its id."""
        self._denials: list[str] = []
        """The reasons that the model has not been told. An answer to a permission request has no room for one."""
        self._has_spoken = False
        """Since the latest denial."""
        self._has_failed = False
        self._trespass = ""

    def open(self) -> None:
        client = {"name": "relay", "version": version("relay-supervisor")}
        hello = self._request("initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=client)
        if (spoken := hello.get("protocolVersion")) != PROTOCOL_VERSION:
            raise AgentError(f"the agent speaks version {spoken} of the protocol, and Relay speaks {PROTOCOL_VERSION}")
        self._agent_name = string(dig(hello, "agentInfo.name"))
        _emit("agent", name=self._agent_name, version=dig(hello, "agentInfo.version"))
        # An agent may start its MCP servers with an empty environment, and Relay's need to know their session.
        names = [name for name in os.environ if name.startswith(("RELAY_", "XDG_")) or name in ("PATH", "HOME")]
        env = [{"name": name, "value": os.environ[name]} for name in names]
        servers = [
            {"name": name, "command": argv[0], "args": argv[1:], "env": env} for name, argv in self.job.servers.items()
        ]
        session = self._request("session/new", cwd=os.getcwd(), mcpServers=servers)
        self._session = string(session.get("sessionId"))
        self._make_it_ask(obj(session.get("modes")))
        _emit("session", id=self._session, model=self._choose_model(session))
        self._hook("start", {})
        self._hook("guard", {})  # At its first call, the guard notes which processes are the agent's own.

    def converse(self, prompt: str) -> None:
        """The gate bounds its own refusals."""
        explanations = 0
        while prompt:
            _emit("prompt")
            answer = self._request("session/prompt", sessionId=self._session, prompt=[{"type": "text", "text": prompt}])
            _emit("turn", stopReason=answer.get("stopReason"), usage=answer.get("usage"))
            if self._trespass:
                fix = "Set it to ask before it edits or runs anything, or choose another judge.harness"
                raise AgentError(f"the agent ran `{self._trespass}` without asking, in a read-only session. {fix}")
            if self.is_interrupted or self._has_failed or answer.get("stopReason") not in ("end_turn", "cancelled"):
                return
            denials, self._denials = " ".join(dict.fromkeys(self._denials)), []
            if denials and not self._has_spoken and explanations < _MOST_EXPLANATIONS:
                # Some agents end the turn at a denial, without asking the model again.
                explanations += 1
                prompt = f"{denials} Go on with your task without that call."
            else:
                refusal = string(self._hook("gate", {"hook_event_name": "Stop"}).get("reason"))
                prompt = refusal and f"{denials} {refusal}".strip()

    def _make_it_ask(self, modes: Event) -> None:
        """The guard can stop only those calls that the agent asks about."""
        offered = [obj(mode).get("id") for mode in items(modes.get("availableModes"))]
        wanted = list(_ASKING_MODES) if _APPROVES_ITSELF.search(string(modes.get("currentModeId"))) else []
        wanted[:0] = [] if self.job.access == "write" else ["read-only"]
        if mode := next((mode for mode in wanted if mode in offered), None):
            self._request("session/set_mode", sessionId=self._session, modeId=mode)

    def _choose_model(self, session: Event) -> object:
        options = map(obj, items(session.get("configOptions")))
        option = next((option for option in options if option.get("category") == "model"), {})
        current, model = option.get("currentValue") or dig(session, "models.currentModelId"), self.job.model
        if model in (None, current):
            return current
        if option:
            self._request("session/set_config_option", sessionId=self._session, configId=option.get("id"), value=model)
        elif current:
            self._request("session/set_model", sessionId=self._session, modelId=model)
        else:
            raise AgentError("the agent offers no choice of model. Remove harness.model, and use its own settings")
        return model

    def _request(self, method: str, **params: object) -> Event:
        is_prompt, has_cancelled = method == "session/prompt", False
        limit = time.monotonic() + (inf if is_prompt else self.job.answer_seconds)  # A prompt has the run's limits.
        self._requests += 1
        self._has_failed = False
        self.agent.send(id=self._requests, method=method, params=params)
        while True:
            if (self.is_interrupted or self._trespass) and not has_cancelled:
                if not is_prompt:
                    raise Cancelled
                self.agent.send(method="session/cancel", params={"sessionId": self._session})
                has_cancelled, limit = True, time.monotonic() + self.job.answer_seconds
            if time.monotonic() > limit:
                raise self.agent.fault(f"did not answer {method} in {self.job.answer_seconds:g} s")
            message = self.agent.receive(method)
            if "method" in message:
                self._serve(message)
            elif message.get("id") == self._requests:
                if error := obj(message.get("error")):
                    details = string(error.get("data")) or json.dumps(error.get("data") or "").strip('"')
                    raise AgentError(f"{string(error.get('message'))} {details}".strip(), error.get("code"))
                return obj(message.get("result"))

    def _serve(self, message: Event) -> None:
        params = obj(message.get("params"))
        if message["method"] == "session/update":
            self._update(obj(params.get("update")))
        elif message["method"] == "session/request_permission":
            self.agent.send(id=message.get("id"), result={"outcome": self._permit(params)})
        elif "id" in message:
            self.agent.send(id=message["id"], error={"code": -32601, "message": "Relay does not offer this method."})

    def _update(self, update: Event) -> None:
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                text = string(dig(update, "content.text"))
                # Copilot sends its own notices, errors included, as if the model had said them.
                is_notice = self._agent_name == "Copilot" and _COPILOTS_NOTICE.match(text)
                self._has_failed = bool(is_notice) and text.startswith("Error: ")
                self._has_spoken |= bool(text.strip()) and not is_notice
                _emit("notice" if is_notice else "text", text=text)
            case "tool_call" | "tool_call_update":
                call = self._merge(update)
                is_new = update["sessionUpdate"] == "tool_call"
                _emit("tool" if is_new else "tool_update", title=_title(call), status=call.get("status"))
                if call.get("status") in ("completed", "failed"):
                    del self._calls[string(call.get("toolCallId"))]
                if call.get("status") == "completed" and not call.get("was_asked"):
                    self._review_unasked(call)
            case "usage_update":
                _emit("usage", cost=update.get("cost"), meta=update.get("_meta"))
            case _:
                _emit("alive")

    def _merge(self, update: Event) -> Event:
        name = string(update.get("toolCallId"))
        known = self._calls.get(name, {})
        call = known | {key: value for key, value in update.items() if value}
        call["rawInput"] = obj(known.get("rawInput")) | obj(update.get("rawInput"))
        remember(self._calls, name, call)
        return call

    def _permit(self, params: Event) -> Event:
        call = self._merge(obj(params.get("toolCall")) | {"was_asked": True})
        if self.is_interrupted or self._trespass:
            return {"outcome": "cancelled"}
        reason = self._beyond_access(call) or self._guard(call)
        if reason:
            self._denials.append(reason)
            self._has_spoken = False
            _emit("notice", text=reason)
        # A lasting approval would keep later calls from the guard, and the agent might store it.
        wanted = "reject_once" if reason else "allow_once"
        option = next((one for one in map(obj, items(params.get("options"))) if one.get("kind") == wanted), None)
        if not option and not reason:
            _emit("warning", message=f"`{_title(call)}` was refused, as the agent offered no way to allow it once")
        return {"outcome": "selected", "optionId": option.get("optionId")} if option else {"outcome": "cancelled"}

    def _beyond_access(self, call: Event) -> str:
        kind, access = call.get("kind"), self.job.access
        words = re.split("[^A-Za-z0-9]+", string(call.get("title")))
        is_mcp = kind not in (*_CHANGING, "execute") and any(name in words for name in self.job.servers)
        if access == "write" or is_mcp or (access == "read" and kind in _READING):
            return ""
        allowed = "read and search files" if access == "read" else "use Relay's own tools"
        return f"Relay: `{_title(call)}` was refused, because this session may only {allowed}."

    def _guard(self, call: Event) -> str:
        return string(dig(self._hook("guard", _as_hook_payload(call)), "hookSpecificOutput.permissionDecisionReason"))

    def _review_unasked(self, call: Event) -> None:
        """It is too late to stop the call, but it must not pass unseen."""
        if self.job.access != "write" and _changes_files(call):
            self._trespass = _title(call)
        elif reason := self._guard(call):
            _emit("warning", message=f"the agent ran `{_title(call)}` without asking, against this rule: {reason}")

    def _hook(self, name: str, payload: Event) -> Event:
        if not (argv := self.job.hooks.get(name)):
            return {}
        given = json.dumps(payload).encode()
        try:
            return parse(subprocess.run(argv, input=given, capture_output=True, timeout=HOOK_SECONDS).stdout)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise AgentError(f"Relay's {name} hook failed: {error}") from None


def _title(call: Event) -> str:
    return one_line(string(dig(call, "rawInput.command")) or string(call.get("title")), 500)


def _as_hook_payload(call: Event) -> Event:
    """The guard knows the protocol's kinds of tool as verbs: read, search, edit, move and delete."""
    arguments = dict(obj(call.get("rawInput")))
    if call.get("kind") == "execute":
        arguments["command"] = arguments.get("command") or arguments.get("cmd") or call.get("title")
    else:
        places = [*items(call.get("locations")), *items(call.get("content"))]
        arguments["paths"] = [*items(arguments.get("paths")), *(obj(place).get("path") for place in places)]
        if call.get("kind") in (*_READING, *_CHANGING):
            arguments.pop("command", None)  # An editor's own verb, such as "create".
    return {"hook_event_name": "PreToolUse", "tool_name": call.get("kind"), "tool_input": arguments, "cwd": os.getcwd()}


def _changes_files(call: Event) -> bool:
    try:
        accesses = ToolCall(_as_hook_payload(call), os.getcwd()).accesses
    except TooComplex:
        return True
    changed = [path for kind, path in accesses if kind not in (READ, LIST, SEARCH) and not path.startswith("/dev/")]
    return call.get("kind") in _CHANGING or bool(changed)


def _emit(kind: str, **fields: Any) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


def main(job_file: str) -> int:
    """With no prompt, it only opens a session, which is the doctor's probe."""
    job = BridgeJob(**json.loads(Path(job_file).read_bytes()))
    prompt, agent = sys.stdin.buffer.read().decode(errors="replace"), None
    try:
        bridge = Bridge(job, agent := AgentProcess(job.argv))
        signal.signal(signal.SIGINT, lambda *_: setattr(bridge, "is_interrupted", True))
        bridge.open()
        bridge.converse(prompt)
    except Cancelled:
        pass
    except AgentError as error:
        _emit("error", message=str(error), code=error.code)
        return 1
    finally:
        _emit("end")
        if agent:
            agent.close()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
