"""Nodes that make, cut and pick out text."""

import json
import re
from typing import Annotated, Literal

from pydantic import Field

from deputy.workflows.config import Folded
from deputy.workflows.folder import read_json
from deputy.workflows.node import Node
from deputy.workflows.scope import Scope
from deputy.workflows.templates import EMPTY, Template


def unfenced(text: str) -> str:
    text = text.strip()
    if len(text) >= 6 and text.startswith("```") and text.endswith("```"):
        return re.sub(r"(?i)^json", "", text[3:-3]).strip()
    return text


class StaticResponse(Node):
    """Outputs its content."""

    content: Template = EMPTY

    async def run(self, scope: Scope) -> str:
        return scope.render(self.content)


class StringConcatenator(Node):
    """Joins texts."""

    strings: list[Template] = []
    delimiter: str = ""

    async def run(self, scope: Scope) -> str:
        scope.context.text.spend(len(self.delimiter) * len(self.strings))
        return self.delimiter.join(map(scope.render, self.strings))


class JsonExtractor(Node):
    """Outputs one field of a JSON object, or nothing."""

    jsonToExtractFrom: Template
    fieldToExtract: Template

    async def run(self, scope: Scope) -> str:
        text, field = scope.render(self.jsonToExtractFrom), scope.render(self.fieldToExtract)
        try:
            value = read_json(unfenced(text))[field]
        except (ValueError, LookupError, TypeError, RecursionError):
            return ""
        if isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        return "" if value is None else str(value)


class TagTextExtractor(Node):
    """Outputs what stands between the first pair of a tag."""

    tagToExtractFrom: Template
    fieldToExtract: Template
    defaultText: Template = EMPTY

    async def run(self, scope: Scope) -> str:
        text, tag = scope.render(self.tagToExtractFrom), scope.render(self.fieldToExtract)
        inside, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
        return (closed and inside.strip()) or scope.render(self.defaultText)


class DelimitedChunker(Node):
    """Outputs the first or last pieces of a text."""

    content: Template
    delimiter: Template
    mode: Annotated[Literal["head", "tail"], Folded]
    count: Annotated[int, Field(ge=1)]

    async def run(self, scope: Scope) -> str:
        content, delimiter = scope.render(self.content), scope.render(self.delimiter)
        pieces = content.split(delimiter) if delimiter else [content]
        return delimiter.join(pieces[: self.count] if self.mode == "head" else pieces[-self.count :])
