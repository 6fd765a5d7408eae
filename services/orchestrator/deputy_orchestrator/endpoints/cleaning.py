"""Takes out of a reply what its endpoint and node do not want. How the text is split makes no difference."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

from deputy.workflows.endpoints import Endpoint
from deputy.workflows.nodes.models import Generation

_ECHOED_TIMESTAMP = "[Sent less than a minute ago]"


class _Stage(Protocol):
    is_done: bool  # from here on it would change nothing

    def feed(self, text: str, is_last: bool) -> str:
        """Returns as much as is settled."""


class Cleaner:
    def __init__(self, call: Generation, endpoint: Endpoint | None, say: Callable[[str], None]) -> None:
        self._say = say
        self._stages: list[_Stage] = [_Opening(_prefixes(call, endpoint))]
        if endpoint and endpoint.removeThinking and endpoint.startThinkTag and endpoint.endThinkTag:
            self._stages.insert(0, _Thinking(endpoint))
        if endpoint and endpoint.trimBeginningAndEndLineBreaks:
            self._stages.append(_Ending())
        if call.node.useGroupChatTimestampLogic and call.is_responder:
            self._stages += [_Cue(last.content.strip()) for last in call.conversation[-1:] if last.is_cue]

    def feed(self, text: str, is_last: bool = False) -> None:
        if self._stages:
            for stage in self._stages:
                text = stage.feed(text, is_last)
            self._stages = [stage for stage in self._stages if not stage.is_done]
        self._say(text)


def _prefixes(call: Generation, endpoint: Endpoint | None) -> list[list[str]]:
    node, profile, lists = call.node, call.shelf.profile, []
    if node.removeCustomTextFromResponseStart:
        lists.append(node.responseStartTextToRemove)
    if endpoint and endpoint.removeCustomTextFromResponseStartEndpointWide:
        lists.append([text.strip() for text in endpoint.responseStartTextToRemoveEndpointWide])
    if node.addDiscussionIdTimestampsForLLM:
        lists.append([_ECHOED_TIMESTAMP])
    if profile.chatCompleteAddUserAssistant and profile.chatCompletionAddMissingAssistantGenerator:
        lists.append(["Assistant:"])
    return lists


class _Thinking:
    """Removes the first block, if it opens early enough and closes."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.is_done = False
        self._start, self._end = endpoint.startThinkTag, endpoint.endThinkTag
        self._grace = endpoint.openingTagGracePeriod  # characters left in which it may open
        self._block: list[str] | None = [] if endpoint.expectOnlyClosingThinkTag else None
        self._held = ""  # what may grow into the next tag

    def feed(self, text: str, is_last: bool) -> str:
        text, said = self._held + text, ""
        if self._block is None:
            said, tag, text = _split_at(self._start, text)
            self._grace -= len(said)
            if self._grace < 0 or (is_last and not tag):
                self.is_done = True
                return said + tag + text
            if not tag:
                self._held = text
                return said
            self._block = [tag]
        inside, tag, self._held = _split_at(self._end, text)
        self._block.append(inside)
        self.is_done = bool(tag) or is_last
        return said + ("" if tag else "".join(self._block)) + self._held if self.is_done else said


def _split_at(tag: str, text: str) -> tuple[str, str, str]:
    """Like `partition`, ignoring case. Without the tag, the last part is an ending that may grow into it."""
    if not (found := _tag_or_its_beginning(tag).search(text)):
        return text, "", ""
    return text[: found.start()], found[1] or "", text[found.end() if found[1] else found.start() :]


@lru_cache(maxsize=256)
def _tag_or_its_beginning(tag: str) -> re.Pattern[str]:
    beginnings = (re.escape(tag[:length]) + r"\Z" for length in range(1, len(tag)))
    return re.compile("|".join((f"({re.escape(tag)})", *beginnings)), re.IGNORECASE)


class _Opening:
    """Removes the first prefix that fits from each list in turn, and the whitespace around it."""

    def __init__(self, lists: list[list[str]]) -> None:
        self.is_done = False
        self._lists = lists
        self._held = ""

    def feed(self, text: str, is_last: bool) -> str:
        text = (self._held + text).lstrip()
        while self._lists:
            for prefix in filter(None, self._lists[0]):
                if text.startswith(prefix):
                    text = text.removeprefix(prefix).lstrip()
                    break
                if prefix.startswith(text) and not is_last:
                    self._held = text
                    return ""
            del self._lists[0]
        self._held, self.is_done = "", bool(text)
        return text


class _Ending:
    """Holds whitespace back until something follows it."""

    def __init__(self) -> None:
        self.is_done = False
        self._held: list[str] = []

    def feed(self, text: str, is_last: bool) -> str:
        if not (said := text.rstrip()):
            self._held.append(text)
            return ""
        held, self._held = self._held, [text[len(said) :]]
        return "".join(held) + said


class _Cue:
    """Puts the speaker's name in front, unless the reply's first word is a name already."""

    def __init__(self, cue: str) -> None:
        self.is_done = False
        self._cue = cue
        self._held: list[str] = []

    def feed(self, text: str, is_last: bool) -> str:
        self._held.append(text)
        self.is_done = " " in text or is_last
        if not self.is_done:
            return ""
        text = "".join(self._held)
        return text if text.partition(" ")[0].endswith(":") else f"{self._cue} {text}"
