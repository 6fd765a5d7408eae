"""Chooses a prompt's history. It keeps the order, the live turn, pinned messages and calls with results."""

from collections.abc import Sequence

from deputy.chat import AssistantMessage, ChatMessage, ToolResult, UserMessage
from deputy.words import terms, tokens
from deputy.workflows.agent_memory import ShortTerm

Unit = list[ChatMessage]  # a message, with the results of its calls


def units_of(messages: Sequence[ChatMessage]) -> tuple[list[Unit], int]:
    """Also says how many come before the live turn."""
    units: list[Unit] = []
    live = None
    for message in messages:
        if isinstance(message, ToolResult) and units:
            units[-1].append(message)
        else:
            live = len(units) if isinstance(message, UserMessage) else live
            units.append([message])
    return units, max(0, len(units) - 1) if live is None else live


def pruned(
    messages: list[ChatMessage], limits: ShortTerm, likeness: Sequence[float] = (), reserved: int = 0
) -> list[ChatMessage]:
    """`likeness` scores the units before the live turn, for `semantic`. `reserved` tokens are spent."""
    floor = limits.minImportanceScore or limits.semanticThreshold
    if len(messages) <= limits.maxMessages and not (limits.maxTokens or floor):
        return messages
    units, live = units_of(messages)
    scores = (
        [*map(_importance, units[:live])] if limits.strategy == "importance" else likeness or [1.0] * live
    )
    sizes = [*map(size_of, units)] if limits.maxTokens else [0] * len(units)
    excess = sum(sizes) + reserved - limits.maxTokens if limits.maxTokens else 0
    spare = 0 if limits.strategy == "fifo" and limits.maxTokens else len(messages) - limits.maxMessages
    dropped = set()
    for position in sorted(range(live), key=scores.__getitem__):
        if is_pinned(units[position]):
            continue
        if not (scores[position] < floor or excess > 0 or spare >= len(units[position])):
            break
        dropped.add(position)
        excess, spare = excess - sizes[position], spare - len(units[position])
    return [message for position, unit in enumerate(units) if position not in dropped for message in unit]


def is_pinned(unit: Unit) -> bool:
    return not isinstance(unit[0], ToolResult) and unit[0].pinned


def text_of(unit: Unit) -> str:
    calls = unit[0].calls if isinstance(unit[0], AssistantMessage) else ()
    return "\n".join([unit[0].text, *(f"{c.name} {c.arguments}" for c in calls), *(m.text for m in unit[1:])])


def size_of(unit: Unit) -> int:
    return tokens(text_of(unit)) + 4 * len(unit)


def overlap(question: str, texts: list[str]) -> list[float]:
    """The share of the question's words that each text has, with rare words counting for more."""
    wanted = set(terms(question))
    found = [wanted.intersection(terms(text)) for text in texts]
    weights = {word: 1 / (1 + sum(word in words for words in found)) for word in wanted}
    return [sum(weights[word] for word in words) / (sum(weights.values()) or 1) for words in found]


def _importance(unit: Unit) -> float:
    first = unit[0]
    if not isinstance(first, ToolResult) and first.importance is not None:
        return first.importance
    if any(isinstance(message, ToolResult) and message.wrote for message in unit):
        return 0.8
    return 0.3 if len(unit) > 1 else 0.6 if isinstance(first, UserMessage) else 0.5
