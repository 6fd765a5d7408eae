"""Makes a prompt one that a given model accepts, before any protocol spells it out."""

import hashlib
import re
from functools import lru_cache
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from deputy.chat import AssistantMessage, ChatMessage, ToolCall, ToolResult
from deputy.faults import Json, bad_argument
from deputy_orchestrator.history import repaired
from deputy_orchestrator.models.base import Prompt
from deputy_orchestrator.models.profiles import Profile

_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


class _Named(Struct):
    name: str


class _Choice(Struct):
    function: _Named


class _Schema(Struct):
    schema: Json


class _Format(Struct):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _Schema | None = None


class _Options(Struct):
    tool_choice: Literal["none", "auto", "required"] | _Choice = "auto"
    response_format: _Format | None = None


def fitted(prompt: Prompt, profile: Profile, origin: str | None) -> tuple[Prompt, dict[str, str]]:
    """Keeps only the replay state from `origin`. Also returns the real names of tools that got an alias."""
    tools = [*map(_aliased_tool, prompt.tools)]
    options, level = dict(prompt.options), (profile.level or "default") if prompt.thinking else "off"
    instructions = [prompt.instructions]
    if not tools:
        options.pop("tool_choice", None)
        options.pop("parallel_tool_calls", None)
    try:
        asked = msgspec.convert(options, _Options)
    except msgspec.ValidationError as error:
        raise bad_argument(None, str(error)) from None

    if asked.tool_choice not in ("none", "auto"):
        name = _alias(asked.tool_choice.function.name) if isinstance(asked.tool_choice, _Choice) else None
        if profile.forces_tools == "no":
            options["tool_choice"] = "auto"
            instructions.append(f"Reply by calling {name or 'one of the tools'}.")
        elif name:
            options["tool_choice"] = {"type": "function", "function": {"name": name}}
        if profile.forces_tools == "without thinking":
            level = "off"
    if asked.response_format:
        instructions.append(_fit_format(asked.response_format, options, profile))

    fit = Prompt(
        "\n\n".join(filter(None, instructions)),
        _history(prompt.messages, profile, origin),
        [definition for definition, _ in tools],
        _accepted(options, profile) | profile.thinking.get(level, {}),
    )
    return fit, {_alias(name): name for _, name in tools if name}


def _fit_format(wanted: _Format, options: Json, profile: Profile) -> str:
    """A format that the server cannot enforce is asked for in words, which this returns."""
    if wanted.type == "json_schema" and not wanted.json_schema:
        raise bad_argument("response_format.json_schema", "is required")
    if wanted.type in profile.formats:
        return ""
    del options["response_format"]
    if wanted.type == "text":
        return ""
    if "json_object" in profile.formats:
        options["response_format"] = {"type": "json_object"}
    schema = wanted.json_schema and msgspec.json.encode(wanted.json_schema.schema).decode()
    return "Answer with JSON only, and no code fence." + (f" Follow this schema: {schema}" if schema else "")


def _accepted(options: Json, profile: Profile) -> Json:
    if isinstance(options.get("stop"), str):
        options["stop"] = [options["stop"]]
    if "max_completion_tokens" in options:
        options["max_tokens"] = options.pop("max_completion_tokens")
    names = profile.options or {name: name for name in options}
    return {
        names[name]: value for name, value in options.items() if name in names and name not in profile.refused
    }


def _history(messages: list[ChatMessage], profile: Profile, origin: str | None) -> list[ChatMessage]:
    fit: list[ChatMessage] = []
    taken: set[str] = set()
    open_calls: list[ToolCall] = []
    for message in repaired(messages):  # so each call's result comes straight after it
        if isinstance(message, AssistantMessage):
            if message.replay and message.replay.origin != origin:
                message = replace(message, replay=None)
            if message.calls:
                open_calls = _calls(message, profile, taken)
                message = replace(message, calls=tuple(open_calls))
        elif isinstance(message, ToolResult):
            call = open_calls.pop(0)
            text = message.text if message.text.strip() else "(empty)"
            message = ToolResult(call.id, call.name, text, message.is_error)
        elif profile.needs_reply_to_results and fit and isinstance(fit[-1], ToolResult):
            fit.append(AssistantMessage("OK."))
        fit.append(message)
    return fit


def _calls(message: AssistantMessage, profile: Profile, taken: set[str]) -> list[ToolCall]:
    """Ids must be unique, and the same in every request so that the provider's cache holds."""
    calls = []
    for position, call in enumerate(message.calls):
        id = message.replay.call_ids[position] if message.replay else ""
        id = id or fitted_id(call.id, profile)
        while id in taken:
            id = _digest(f"{id} {len(taken)}")
        taken.add(id)
        calls.append(ToolCall(id, _alias(call.name), call.arguments))
    return calls


def fitted_id(id: str, profile: Profile) -> str:
    return id if re.fullmatch(profile.call_id, id) else _digest(id)


@lru_cache(maxsize=512)
def _aliased_tool(definition: bytes) -> tuple[bytes, str | None]:
    tool = msgspec.json.decode(definition, type=Json)
    if (alias := _alias(tool["name"])) == tool["name"]:
        return definition, None
    return msgspec.json.encode(tool | {"name": alias}), tool["name"]


def _alias(name: str) -> str:
    if _TOOL_NAME.fullmatch(name):
        return name
    return f"_{re.sub('[^A-Za-z0-9_-]', '_', name)[-53:]}_{_digest(name)}"


def _digest(text: str) -> str:
    """Nine letters and digits: the one form of id that every provider takes."""
    return hashlib.sha256(text.encode()).hexdigest()[:9]
