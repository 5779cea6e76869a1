"""The four wire protocols: how a request reads, and how a reply or an error is written."""

import json
import time
from dataclasses import replace

from tests.harnesses.script import CACHE_WRITE, REASONING, REPLY, Request, Say

_SAID = ("text", "content", "output", "parts", "functionResponse", "response", "error")


def _text(value):
    if isinstance(value, dict):
        value = [value[key] for key in _SAID if key in value]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    return value if isinstance(value, str) else ""


def _split(messages, is_reply):
    """What was said before the first reply, and after the latest."""
    replies = [index for index, message in enumerate(messages) if is_reply(message)]
    first, latest = (replies[0], replies[-1]) if replies else (len(messages), -1)
    return _text(messages[:first]), _text(messages[latest + 1 :])


def _events(*events, named=True):
    return "".join((f"event: {one['type']}\n" if named else "") + f"data: {json.dumps(one)}\n\n" for one in events)


def _openai_error(fail):
    error = {"message": f"scripted {fail.status}", "type": "scripted"}
    if fail.resets_in:
        error |= {"type": "usage_limit_reached", "resets_at": int(time.time()) + fail.resets_in}
    return {"error": error}


class Messages:
    """Anthropic's, for Claude Code."""

    cost = replace(REPLY, cache_write=CACHE_WRITE)

    def read(self, path, headers, body):
        prompt, last = _split(body["messages"], lambda message: message["role"] == "assistant")
        tools = [tool["name"] for tool in body.get("tools", [])]
        key = headers.get("x-claude-code-session-id") or json.dumps(body.get("metadata"))
        return Request("claude", key, prompt, last, tools, body["model"])

    def reply(self, step, name, request, cost):
        if isinstance(step, Say):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
        else:
            block = {"type": "tool_use", "id": f"toolu_{name}", "name": step.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        usage = {"input_tokens": cost.input, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": cost.cache_read, "cache_creation_input_tokens": cost.cache_write}
        message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": request.model, "content": []}
        stop = {"stop_reason": "end_turn" if isinstance(step, Say) else "tool_use", "stop_sequence": None}
        return _events(
            {"type": "message_start", "message": {**message, "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": cost.output}},
            {"type": "message_stop"},
        )

    def error(self, fail):
        kind = {401: "authentication_error", 429: "rate_limit_error"}.get(fail.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": f"scripted {fail.status}"}}


class Responses:
    """OpenAI's newer one, for Codex and Grok Build."""

    cost = REPLY
    error = staticmethod(_openai_error)

    def read(self, path, headers, body):
        def is_reply(item):
            return item.get("role") == "assistant" or item.get("type", "").endswith("_call")

        prompt, last = _split(body["input"], is_reply)
        # Codex's newer models get their tools as part of the input.
        offered = [tool for holder in (body, *body["input"]) for tool in holder.get("tools") or []]
        tools = [one.get("name", one["type"]) for tool in offered for one in tool.get("tools") or [tool]]
        cli = "grok" if "x-grok-conv-id" in headers else "codex"
        key = headers.get("x-grok-conv-id") or headers.get("thread-id") or body.get("prompt_cache_key", "")
        return Request(cli, key, prompt, last, tools, body["model"], is_aside=tools == ["session_title"])

    def reply(self, step, name, request, cost):
        if isinstance(step, Say):
            content = [{"type": "output_text", "text": step.text, "annotations": []}]
            item = {"type": "message", "role": "assistant", "content": content}
        elif isinstance(step.arguments, str):
            item = {"type": "custom_tool_call", "call_id": f"call_{name}", "name": step.name, "input": step.arguments}
        else:
            item = {"type": "function_call", "call_id": f"call_{name}", "name": step.name}
            item |= {"arguments": json.dumps(step.arguments)} | (
                {"namespace": step.namespace} if step.namespace else {}
            )
        item |= {"id": f"item_{name}", "status": "completed"}
        usage = {
            "input_tokens": cost.input + cost.cache_read,
            "input_tokens_details": {"cached_tokens": cost.cache_read},
            "output_tokens": cost.output,
            "output_tokens_details": {"reasoning_tokens": min(REASONING, cost.output)},
            "total_tokens": cost.total,
            "cost_in_usd_ticks": 10**8,
        }
        response = {"id": f"resp_{name}", "object": "response", "created_at": 1, "model": request.model}
        events = [{"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}]
        if request.cli == "codex":
            events.append({"type": "response.output_item.done", "output_index": 0, "item": item})
        elif isinstance(step, Say):
            place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
            events.append({"type": "response.output_text.delta", **place, "delta": step.text, "logprobs": []})
        done = {**response, "status": "completed", "output": [item], "usage": usage}
        events.append({"type": "response.completed", "response": done})
        numbered = [{**event, "sequence_number": number} for number, event in enumerate(events)]
        return _events(*numbered) + ("data: [DONE]\n\n" if request.cli == "grok" else "")


class Chat:
    """OpenAI's chat completions, for opencode, Copilot and Vibe."""

    cost = REPLY
    error = staticmethod(_openai_error)

    def read(self, path, headers, body):
        prompt, last = _split(body["messages"], lambda message: message["role"] == "assistant")
        tools = [tool[tool["type"]]["name"] for tool in body.get("tools", [])]
        cli = "copilot" if "x-initiator" in headers else "vibe" if "x-affinity" in headers else "opencode"
        key = headers.get("x-session-affinity") or headers.get("x-affinity") or prompt
        is_title = "You are a title generator" in prompt
        return Request(cli, key, prompt, last, tools, body["model"], is_aside=is_title)

    def reply(self, step, name, request, cost):
        if isinstance(step, Say):
            delta, reason = {"content": step.text}, "stop"
        elif isinstance(step.arguments, str):
            call = {"index": 0, "id": f"call_{name}", "type": "custom"}
            delta = {"tool_calls": [call | {"custom": {"name": step.name, "input": step.arguments}}]}
            reason = "tool_calls"
        else:
            function = {"name": step.name, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": f"call_{name}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        usage = {
            "prompt_tokens": cost.input + cost.cache_read,
            "prompt_tokens_details": {"cached_tokens": cost.cache_read},
            "completion_tokens": cost.output,
            "completion_tokens_details": {"reasoning_tokens": min(REASONING, cost.output)},
            "total_tokens": cost.total,
        }
        chunk = {"id": f"chat_{name}", "object": "chat.completion.chunk", "created": 1, "model": request.model}
        first = {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
        last = {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
        return _events(first, last, named=False) + "data: [DONE]\n\n"


class Generate:
    """Google's, for Gemini CLI. It names no conversation, but the opening names the session's own folders."""

    cost = REPLY

    def read(self, path, headers, body):
        prompt, last = _split(body["contents"], lambda message: message["role"] == "model")
        tools = [one["name"] for tool in body.get("tools", []) for one in tool.get("functionDeclarations", [])]
        model, method = path.rpartition("/")[2].split(":")
        return Request("gemini", prompt, prompt, last, tools, model, is_aside=not method.startswith("stream"))

    def reply(self, step, name, request, cost):
        is_text = isinstance(step, Say)
        part = {"text": step.text} if is_text else {"functionCall": {"name": step.name, "args": step.arguments}}
        thoughts = min(REASONING, cost.output)
        usage = {"promptTokenCount": cost.input + cost.cache_read, "cachedContentTokenCount": cost.cache_read}
        usage |= {"candidatesTokenCount": cost.output - thoughts, "thoughtsTokenCount": thoughts}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        answer = {"candidates": [candidate], "usageMetadata": {**usage, "totalTokenCount": cost.total}}
        return json.dumps(answer) if request.is_aside else _events(answer, named=False)

    def error(self, fail):
        error = {"code": fail.status, "message": f"scripted {fail.status}"}
        if fail.resets_in:
            kind = "type.googleapis.com/google.rpc."
            error["details"] = [
                {"@type": f"{kind}ErrorInfo", "reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"},
                {"@type": f"{kind}RetryInfo", "retryDelay": f"{fail.resets_in}s"},
            ]
        return {"error": error}


def wire_for(path):
    endings = {"/messages": Messages, "/responses": Responses, "/completions": Chat, "enerateContent": Generate}
    return next((wire() for ending, wire in endings.items() if path.endswith(ending)), None)
