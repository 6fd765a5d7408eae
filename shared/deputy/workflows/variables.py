"""The built-in variables. Each is worked out only when a template names it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from deputy.chat import ToolCall
from deputy.faults import Json
from deputy.workflows.config import Category, Config, Profile
from deputy.workflows.endpoints import PromptTemplate
from deputy.workflows.transcript import Entry, after_opening, last, newest, wrapped

CLOCK: dict[str, Callable[[datetime], str]] = {
    "todays_date_pretty": lambda now: f"{now:%B %d, %Y}",
    "todays_date_iso": lambda now: f"{now:%Y-%m-%d}",
    "YYYY_MM_DD": lambda now: f"{now:%Y_%m_%d}",
    "current_time_12h": lambda now: f"{now:%I:%M %p}".lstrip("0"),
    "current_time_24h": lambda now: f"{now:%H:%M}",
    "current_month_full": lambda now: f"{now:%B}",
    "current_day_of_week": lambda now: f"{now:%A}",
    "current_day_of_month": lambda now: f"{now:%d}",
}
_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10, "twenty": 20}
_WINDOWS = (*(f"last_{word}" for word in _COUNTS), "n_messages", "estimated_token_limit", "min_n_max_tokens")
_PARTS = ("system_prompt", *(f"user_prompt_{window}" for window in (*_WINDOWS, "without_system")))
CONVERSATION = {"messages", *(f"{style}_{part}" for style in ("chat", "templated") for part in _PARTS)}
_LABELS = {"user": "User: ", "assistant": "Assistant: ", "system": "System: ", "tool": "Tool Result: "}
_SHOWN_ARGUMENT = 200


class WindowSettings(Config):
    """Keys that any node may have."""

    nMessagesToIncludeInVariable: int = 5
    estimatedTokensToIncludeInVariable: int = 2048
    minMessagesInVariable: int = 5
    maxEstimatedTokensInVariable: int = 2048
    addUserAssistantTags: bool = False
    includeToolCallsInConversation: bool = False


class Clamp(NamedTuple):
    window: int | None  # the tokens that a prompt may take, if the endpoint says
    scale: float  # by which estimates are known to run high


@dataclass
class View:
    """The conversation as one node's variables show it."""

    entries: list[Entry]
    node: WindowSettings
    profile: Profile
    templates: tuple[PromptTemplate, PromptTemplate] | None = None  # the profile's, and a text backend's
    clamp: Clamp | None = None

    def variable(self, name: str) -> object:
        if name == "messages":
            return [entry.as_json() for entry in self.entries]
        style, _, part = name.partition("_")
        template = self.templates[style == "templated"] if self.templates else None
        if part == "system_prompt":
            return self._system(template)
        window, entries = part.removeprefix("user_prompt_"), self.entries
        if self.node.includeToolCallsInConversation and window != "without_system":
            entries = _with_calls(entries)
        spoken = [entry for entry in entries if entry.role != "system"]
        if style == "chat" and window != "without_system":
            return self._transcript(window, spoken if template else after_opening(entries))
        chosen = spoken if window == "without_system" else self._chosen(window, spoken)
        return wrapped(chosen, template) if template else "".join(entry.content for entry in chosen)

    def _system(self, template: PromptTemplate | None) -> str:
        pick = filter if template else takewhile
        text = " ".join(entry.content for entry in pick(lambda e: e.role == "system", self.entries))
        return wrapped([Entry("system", text)], template) if template else text

    def _transcript(self, window: str, entries: list[Entry]) -> str:
        labels, profile = _LABELS if self.node.addUserAssistantTags else {}, self.profile
        gap = profile.conversationSeparationDelimiter if profile.separateConversationInVariables else "\n"
        return gap.join(labels.get(entry.role, "") + entry.content for entry in self._chosen(window, entries))

    def _chosen(self, window: str, entries: list[Entry]) -> list[Entry]:
        node, (room, scale) = self.node, self.clamp or (None, 1)
        if window == "estimated_token_limit":
            chosen = newest(entries, node.estimatedTokensToIncludeInVariable * scale)
        elif window == "min_n_max_tokens":
            at_least = node.minMessagesInVariable if room is None else 1
            chosen = newest(entries, node.maxEstimatedTokensInVariable * scale, at_least=at_least)
        else:
            chosen = last(
                entries, _COUNTS.get(window.removeprefix("last_"), node.nMessagesToIncludeInVariable)
            )
        return chosen if room is None else newest(chosen, room)


def category_variables(categories: dict[str, Category]) -> Json:
    described = [f"{name}: {category.description}" for name, category in categories.items()]
    return {
        "category_list": list(categories),
        "category_descriptions": [category.description for category in categories.values()],
        "categoriesSeparatedByOr": " or ".join(categories),
        "categoryNameBulletpoints": "".join(f"\n- {name}" for name in categories),
        "category_colon_descriptions": "; ".join(described),
        "category_colon_descriptions_newline_bulletpoint": "".join(f"\n- {line}" for line in described),
    }


def _with_calls(entries: list[Entry]) -> list[Entry]:
    shown, calls = [], dict[str, ToolCall]()
    for entry in entries:
        calls |= {call.id: call for call in entry.calls}
        lines = [entry.content, *(f"[Tool Call: {call.name}] {_gist(call)}" for call in entry.calls)]
        call = calls.get(entry.call_id)
        source = f"{call.name} {_gist(call)}".rstrip() if call else entry.name or "unknown_tool"
        label = f"[Tool Result: {source}] " if entry.role == "tool" else ""
        shown.append(replace(entry, content=label + "\n".join(filter(None, lines))))
    return shown


def _gist(call: ToolCall) -> str:
    with suppress(msgspec.DecodeError, RecursionError, StopIteration):
        values = msgspec.json.decode(call.arguments, type=Json).values()
        return next(value for value in values if isinstance(value, str))[:_SHOWN_ARGUMENT]
    return call.arguments[:_SHOWN_ARGUMENT]
