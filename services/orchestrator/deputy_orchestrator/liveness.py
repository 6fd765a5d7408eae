"""Keeps a client's agent loop going by adding a harmless tool call, and keeps those calls from models."""

from itertools import groupby

import msgspec
from msgspec.structs import replace

from deputy.chat import ToolCall
from deputy.messages.runs import Ending
from deputy.workflows import notices
from deputy.workflows.config import LivenessCall
from deputy.workflows.scope import Scope
from deputy.workflows.transcript import Entry

_COLLAPSED_FROM = 3
_ID = "wilmer_liveness_"  # how WilmerAI marks them, so that a conversation begun there goes on here


def kept_alive(ending: Ending, scope: Scope, answer: object, run: str) -> Ending:
    wanted = scope.shelf.profile.livenessToolCall
    if not wanted or ending.client_calls:
        return ending
    if str("" if answer is None else answer).strip() and not scope.node.injectLivenessToolCall:
        return ending
    return Ending(
        "tool_calls", client_calls=(ToolCall(_ID + run[-20:], wanted.toolName, _arguments(wanted)),)
    )


def tidied(conversation: list[Entry], liveness: LivenessCall) -> list[Entry]:
    """Without liveness calls but a closing one, and with one of each run of identical calls."""
    groups: list[list[Entry]] = []  # a message, with the results that follow it
    for entry in conversation:
        if entry.role == "tool" and groups and groups[-1][0].calls:
            groups[-1].append(entry)
        else:
            groups.append([entry])
    groups[:-1] = [kept for group in groups[:-1] if (kept := _without_liveness(group, liveness))]
    tidy: list[Entry] = []
    for _, same in groupby(groups, _exchange):
        if len(repeats := [*same]) >= _COLLAPSED_FROM:
            *start, result = repeats[0]
            notice = notices.REPEATED_CALL.format(count=len(repeats))
            repeats = [[*start, replace(result, content=f"{result.content}\n\n{notice}")]]
        tidy += [entry for group in repeats for entry in group]
    return tidy


def _without_liveness(group: list[Entry], liveness: LivenessCall) -> list[Entry]:
    first, *results = group
    dropped = {call.id for call in first.calls if _is_liveness(call, liveness)}
    first = replace(first, calls=tuple(call for call in first.calls if call.id not in dropped))
    return [entry for entry in (first, *results) if entry.call_id not in dropped and not entry.is_blank]


def _exchange(group: list[Entry]) -> object:
    calls = [(call.name, call.arguments) for call in group[0].calls]
    return (calls, [entry.content for entry in group[1:]]) if calls and len(group) > 1 else object()


def _is_liveness(call: ToolCall, liveness: LivenessCall) -> bool:
    is_same = "".join(call.arguments.split()) == "".join(_arguments(liveness).split())
    is_marked = call.id.startswith(_ID) or "[Wilmer]" in call.arguments
    return is_marked or (call.name == liveness.toolName and is_same)


def _arguments(liveness: LivenessCall) -> str:
    given = liveness.arguments
    return given if isinstance(given, str) else msgspec.json.encode(given).decode()
