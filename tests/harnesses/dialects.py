"""Each CLI's own names for the tools that a script uses."""

import json
import os
import re

from tests.harnesses.script import Call, Mcp, Read, Shell, Write


def calls(step, errand, session):
    """The tool calls that make up a step. `errand` is the prompt of a sub-agent."""
    made = _DIALECTS[session.cli](step, errand, session)
    return [made] if isinstance(made, Call) else made


def _claude(step, errand, session):
    match step:
        case Shell(command):
            return Call("Bash", {"command": command})
        case Write(path, content):
            return Call("Write", {"file_path": path, "content": content})
        case Read(path):
            return Call("Read", {"file_path": path})
        case Mcp(server, tool, arguments):
            return Call(f"mcp__{server}__{tool}", arguments)
    return Call("Agent", {"description": "errand", "prompt": errand, "subagent_type": "general-purpose"})


def _grok(step, errand, session):
    match step:
        case Shell(command):
            return Call("run_terminal_command", {"command": command, "description": "step"})
        case Write(path, content):
            return Call("write", {"file_path": path, "content": content})
        case Read(path):
            return Call("read_file", {"target_file": path})
        case Mcp(server, tool, arguments):
            return Call("use_tool", {"tool_name": f"{server}__{tool}", "tool_input": arguments})
    return Call("spawn_subagent", {"description": "errand", "prompt": errand, "background": False})


def _codex(step, errand, session):
    call = _codex_tool(step, errand, session)
    if "exec" not in session.tools or not isinstance(call, Call):
        return call
    # Its newer models call every tool from JavaScript.
    name = f"{call.namespace}__{call.name}" if call.namespace else call.name
    return Call("exec", f"text(await tools.{name}({json.dumps(call.arguments)}))")


def _codex_tool(step, errand, session):
    match step:
        case Shell(command):
            return Call("exec_command", {"cmd": command, "yield_time_ms": 30000})
        case Write(path, content):
            lines = "".join(f"+{line}\n" for line in content.splitlines())
            return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")
        case Read(path):
            return Call("exec_command", {"cmd": f"cat {json.dumps(path)}", "yield_time_ms": 30000})
        case Mcp(server, tool, arguments):
            return Call(tool, arguments, f"mcp__{server}")
    return _codex_errand(errand, session)


def _codex_errand(errand, session):
    yield Call("spawn_agent", {"message": errand}, "multi_agent_v1")
    yield Call("wait_agent", {"targets": [json.loads(session.last)["agent_id"]]}, "multi_agent_v1")


def _gemini(step, errand, session):
    match step:
        case Shell(command):
            return Call("run_shell_command", {"command": command})
        case Write(path, content):
            return Call("write_file", {"file_path": path, "content": content})
        case Read(path):
            return Call("read_file", {"file_path": path})
        case Mcp(server, tool, arguments):
            return Call(f"mcp_{server}_{tool}", arguments)
    return Call("invoke_agent", {"agent_name": "generalist", "prompt": errand})


def _opencode(step, errand, session):
    match step:
        case Shell(command):
            return Call("bash", {"command": command, "description": "step"})
        case Write(path, content):
            return Call("write", {"filePath": path, "content": content})
        case Read(path):
            return Call("read", {"filePath": path})
        case Mcp(server, tool, arguments):
            return Call(f"{server}_{tool}", arguments)
    return Call("task", {"description": "errand", "prompt": errand, "subagent_type": "general"})


def _copilot(step, errand, session):
    match step:
        case Shell(command):
            return Call("bash", {"command": command, "description": "step", "initial_wait": 120})
        case Write(path, content) if "apply_patch" in session.tools:
            return _codex_tool(step, errand, session)
        case Write(path, content):
            return Call("create", {"path": _absolute(path, session), "file_text": content})
        case Read(path):
            return Call("view", {"path": _absolute(path, session)})
        case Mcp(server, tool, arguments):
            return Call(f"{server}-{tool}", arguments)
    return Call("task", {"description": "errand", "name": "errand", "prompt": errand, "agent_type": "general-purpose"})


def _absolute(path, session):
    return os.path.join(re.search("Current working directory: (.+)", session.prompt)[1], path)


def _vibe(step, errand, session):
    match step:
        case Shell(command):
            return Call("bash", {"command": command})
        case Write(path, content):
            return Call("write_file", {"path": path, "content": content})
    return Call("read_file", {"path": step.path})


_DIALECTS = {"claude": _claude, "grok": _grok, "codex": _codex, "gemini": _gemini, "opencode": _opencode}
_DIALECTS |= {"copilot": _copilot, "vibe": _vibe}
