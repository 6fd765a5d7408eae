"""The four protocols as their providers publish them: what a request may hold, and how a reply streams."""

import base64
import json
import re
from dataclasses import dataclass, field
from typing import ClassVar

from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
PLACEHOLDER = b"skip_thought_signature_validator"


class Refused(Exception):
    pass


def need(condition, message):
    if not condition:
        raise Refused(message)


def only(fields, allowed):
    need(set(fields) <= set(allowed), f"Unknown fields: {set(fields) - set(allowed)}")


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if text else []


@dataclass
class Reply:
    """Every reply reads 100 tokens, 60 of them from the cache, and writes 20."""

    text: str = ""
    calls: list = field(default_factory=list)  # names and arguments
    thought: str = ""
    cut: bool = False


class Chat:
    path = "/v1/chat/completions"
    overload: ClassVar = {"error": {"message": "Overloaded", "type": "server_error"}}

    @staticmethod
    def check(body):
        vendors = ("thinking", "reasoning", "random_seed")
        only(body, [*CompletionCreateParamsStreaming.__annotations__, *vendors])
        need("tools" in body or not {"tool_choice", "parallel_tool_calls"} & set(body), "no tools to choose")
        for tool in body.get("tools", ()):
            need(TOOL_NAME.fullmatch(tool["function"]["name"]), "invalid function name")
        waiting = []
        for position, message in enumerate(body["messages"]):
            need(message["role"] != "system" or position == 0, "the system message must come first")
            if message["role"] == "tool":
                need(message["tool_call_id"] in waiting, "a tool message must answer a call")
                waiting.remove(message["tool_call_id"])
                continue
            need(not waiting, "tool_calls must be followed by tool messages")
            waiting = [call["id"] for call in message.get("tool_calls", ())]
            need(all(len(id) <= 40 for id in waiting), "tool call id is too long")

    @staticmethod
    def events(reply):
        deltas = [{"reasoning_content": part} for part in halves(reply.thought)]
        deltas += [{"content": part} for part in halves(reply.text)]
        for index, (name, arguments) in enumerate(reply.calls):
            deltas.append(
                {"tool_calls": [{"index": index, "id": f"chat_{index}", "function": {"name": name}}]}
            )
            for part in halves(json.dumps(arguments)):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
        yield from ({"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
        finish = "length" if reply.cut else "tool_calls" if reply.calls else "stop"
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
        usage = {
            "prompt_tokens": 100,
            "completion_tokens": 20,
            "prompt_tokens_details": {"cached_tokens": 60},
        }
        yield {"choices": [], "usage": usage}


class Responses:
    path = "/v1/responses"
    overload: ClassVar = {
        "type": "error",
        "code": "server_error",
        "message": "Overloaded",
        "sequence_number": 0,
    }

    @staticmethod
    def check(body):
        only(body, ResponseCreateParamsStreaming.__annotations__)
        need(body["store"] is False, "this organisation keeps no data")
        if body["model"].startswith("gpt-4"):
            need(not {"reasoning", "include"} & set(body), "reasoning is not supported with this model")
        elif body.get("reasoning", {}).get("effort") != "none":
            need("temperature" not in body, "temperature is not supported with this model")
        need(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below its minimum")
        for tool in body.get("tools", ()):
            need(TOOL_NAME.fullmatch(tool["name"]) and "strict" in tool, "invalid tool")
        items, reasoned = body["input"], False
        for item in items:
            if item.get("type") == "reasoning":
                need(item.get("encrypted_content") == "sealed-by-openai", "bad encrypted content")
                reasoned = True
            need("id" not in item or reasoned, "an item was provided without its reasoning item")
            need(len(item.get("call_id", "")) <= 64, "call_id is too long")
        calls, outputs = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        need(calls == outputs, "No tool output found for function call")

    @staticmethod
    def events(reply):
        def done(**item):
            return {"type": "response.output_item.done", "output_index": 0, "item": item}

        yield {
            "type": "response.created",
            "response": {"id": "resp_1", "status": "in_progress", "output": []},
        }
        if reply.thought:
            for part in halves(reply.thought):
                yield {"type": "response.reasoning_summary_text.delta", "delta": part}
            summary = [{"type": "summary_text", "text": reply.thought}]
            yield done(type="reasoning", id="rs_1", summary=summary, encrypted_content="sealed-by-openai")
        if reply.text:
            yield from ({"type": "response.output_text.delta", "delta": part} for part in halves(reply.text))
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            yield done(type="message", id="msg_1", role="assistant", status="completed", content=content)
        for n, (name, arguments) in enumerate(reply.calls):
            text = json.dumps(arguments)
            yield done(type="function_call", id=f"fc_{n}", call_id=f"call_{n}", name=name, arguments=text)
        status = "incomplete" if reply.cut else "completed"
        response = {
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if reply.cut else None,
            "usage": {
                "input_tokens": 100,
                "output_tokens": 20,
                "input_tokens_details": {"cached_tokens": 60},
            },
        }
        yield {"type": f"response.{status}", "response": response}


class Messages:
    path = "/v1/messages"
    overload: ClassVar = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    @staticmethod
    def check(body):
        only(body, [*MessageCreateParamsStreaming.__annotations__, "temperature", "top_p"])
        need(json.dumps(body).count('"cache_control"') <= 4, "too many cache breakpoints")
        need(body.get("temperature", 0) <= 1 and not {"temperature", "top_p"} <= set(body), "bad sampling")
        if (thinking := body.get("thinking", {})).get("type") in ("enabled", "adaptive"):
            need(not body["model"].startswith("claude-3-5"), "this model does not support thinking")
            need("temperature" not in body, "temperature may only be 1 when thinking is enabled")
        if budget := thinking.get("budget_tokens"):
            need(1024 <= budget < body["max_tokens"], "max_tokens must be greater than the budget")
            need(
                body.get("tool_choice", {}).get("type") not in ("any", "tool"), "thinking with a forced tool"
            )
        for tool in body.get("tools", ()):
            need(
                TOOL_NAME.fullmatch(tool["name"]) and tool["input_schema"]["type"] == "object", "invalid tool"
            )
        waiting, seen = [], []
        for position, message in enumerate(body["messages"]):
            blocks = message["content"]
            need(blocks and message["role"] == ("user", "assistant")[position % 2], "roles must alternate")
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            need(answered == waiting, "tool_use ids were found without tool_result blocks immediately after")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            seen += waiting
            for block in blocks:
                need(block.get("text", "x").strip(), "text content blocks must contain non-whitespace text")
                need(
                    block.get("signature", "signed-by-anthropic") == "signed-by-anthropic",
                    "Invalid signature",
                )
        need(len(seen) == len(set(seen)), "tool_use ids must be unique")
        need(all(TOOL_NAME.fullmatch(id) for id in seen), "tool_use.id does not match its pattern")

    @staticmethod
    def events(reply):
        usage = {"input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10}
        yield {"type": "message_start", "message": {"content": [], "usage": usage | {"output_tokens": 1}}}
        yield {"type": "ping"}
        blocks = []
        if reply.thought:
            deltas = [{"type": "thinking_delta", "thinking": part} for part in halves(reply.thought)]
            deltas.append({"type": "signature_delta", "signature": "signed-by-anthropic"})
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
            blocks.append(({"type": "redacted_thinking", "data": "redacted-by-anthropic"}, []))
        if reply.text:
            deltas = [{"type": "text_delta", "text": part} for part in halves(reply.text)]
            blocks.append(({"type": "text", "text": ""}, deltas))
        for n, (name, arguments) in enumerate(reply.calls):
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in halves(json.dumps(arguments))]
            blocks.append(({"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": {}}, deltas))
        for index, (block, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        reason = "max_tokens" if reply.cut else "tool_use" if reply.calls else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}
        yield {"type": "message_stop"}


class GenerateContent:
    path = "/v1beta/models/{model}:streamGenerateContent"
    overload: ClassVar = {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}
    signature = b"\xfb\xffsigned-by-google"

    @classmethod
    def check(cls, body):
        config = body.get("generationConfig", {})
        need(not {"presencePenalty", "frequencyPenalty"} & set(config), "Penalty is not enabled")
        need(not (body["model"].startswith("gemini-1") and "thinkingConfig" in config), "no thinking")
        waiting = []
        for position, content in enumerate(body["contents"]):
            parts = content["parts"]
            need(parts and content["role"] == ("user", "model")[position % 2], "turns must alternate")
            answered = [part["functionResponse"]["name"] for part in parts if "functionResponse" in part]
            need(answered == waiting, "function response parts must match the function call parts")
            calls = [part for part in parts if "functionCall" in part]
            waiting = [part["functionCall"]["name"] for part in calls]
            if calls and body["model"].startswith("gemini-3"):
                signature = base64.urlsafe_b64decode(calls[0].get("thoughtSignature", ""))
                need(
                    signature in (cls.signature, PLACEHOLDER), "Function call is missing a thought_signature"
                )

    @classmethod
    def events(cls, reply):
        parts = [{"text": part, "thought": True} for part in halves(reply.thought)]
        parts += [{"text": part} for part in halves(reply.text)]
        calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.calls]
        ending = calls or [{"text": ""}]
        if reply.thought:
            ending[0]["thoughtSignature"] = base64.b64encode(cls.signature).decode()
        yield from ({"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts)
        last = {
            "content": {"role": "model", "parts": ending},
            "finishReason": "MAX_TOKENS" if reply.cut else "STOP",
        }
        usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60}
        yield {
            "candidates": [last],
            "usageMetadata": usage | {"candidatesTokenCount": 15, "thoughtsTokenCount": 5},
        }


PROTOCOLS = {
    "openai-completions": Chat,
    "openai-responses": Responses,
    "anthropic-messages": Messages,
    "google-generative-ai": GenerateContent,
}
