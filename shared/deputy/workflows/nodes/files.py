"""Nodes that keep text in the user's own files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import Annotated, Literal, Self
from urllib.parse import quote

from pydantic import Field, model_validator

from deputy.faults import Fault, Json
from deputy.workflows import notices
from deputy.workflows.authorship import has_data, parts_of
from deputy.workflows.config import Folded, Name
from deputy.workflows.node import Child, Effectful, Node
from deputy.workflows.nodes.control import Parent
from deputy.workflows.scope import Scope
from deputy.workflows.templates import EMPTY, Template, text_of
from deputy.workflows.transcript import after_opening

SaveMode = Literal["overwrite", "append", "replace", "remove", "trim"]
ANCHOR_MESSAGES = 10


def place(scope: Scope, path: Template, name: str = "") -> Json:
    parts = parts_of(scope, path)
    return {"path": "/".join(filter(None, (text_of(parts), name))), "isFromData": has_data(parts)}


async def read(scope: Scope, file: Json) -> str | None:
    text: str | None = (await scope.host.perform(scope, "read_file", file, effect=False))["text"]
    return text


class GetCustomFile(Node):
    """Outputs a file's text."""

    filepath: Template
    delimiter: str = ""
    customReturnDelimiter: str = ""
    headCount: int | None = Field(None, ge=1)
    tailCount: int | None = Field(None, ge=1)
    chunkDelimiter: Annotated[str, Field(min_length=1)] = "\n"

    def warnings(self) -> Iterator[tuple[str, str]]:
        if self.headCount and self.tailCount:
            yield "tailCount", "It does nothing, since headCount is set."

    async def run(self, scope: Scope) -> str:
        if not (text := await read(scope, place(scope, self.filepath))):
            return notices.NO_FILE if text is None else notices.EMPTY_FILE
        if count := self.headCount or self.tailCount:
            pieces = text.split(self.chunkDelimiter)
            text = self.chunkDelimiter.join(pieces[:count] if self.headCount else pieces[-count:])
        if self.delimiter and self.customReturnDelimiter:
            return text.replace(self.delimiter, self.customReturnDelimiter)
        return text


class SaveCustomFile(Effectful):
    """Writes or edits a file, and outputs whether that worked."""

    filepath: Template
    content: Template = EMPTY
    mode: Annotated[SaveMode, Folded] = "overwrite"
    find: Template = EMPTY

    @model_validator(mode="after")
    def _has_something_to_find(self) -> Self:
        if self.mode in ("replace", "remove") and not self.find:
            raise ValueError(f"needs 'find' in the mode {self.mode}")
        return self

    async def run(self, scope: Scope) -> str:
        file = place(scope, self.filepath)
        edit = {"mode": self.mode, "content": scope.render(self.content), "find": scope.render(self.find)}
        try:
            saved = await scope.host.perform(scope, "save_file", file | edit, effect=True)
        except Fault as fault:
            if fault.problem.code != "ERR_FILE":
                raise
            return notices.FILE_NOT_SAVED.format(cause=fault)
        return (notices.FILE_SAVED if saved["isChanged"] else notices.FILE_UNCHANGED).format(
            path=file["path"]
        )


class ConversationChunkProcessor(Parent, Effectful):
    """Runs a workflow on each full group of messages that it has not seen."""

    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")]
    workflowName: Name
    cursorDirectory: Template = EMPTY
    chunkSize: int = Field(10, ge=1)
    lookbackMessages: int = Field(4, ge=0)
    returnFile: Template = EMPTY

    def children(self) -> list[Child]:
        return [self.child("workflowName", self.workflowName, own_inputs=1, is_certain=False)]

    async def run(self, scope: Scope) -> str:
        count = await self._process(scope) if scope.context.discussion else 0
        if self.returnFile:
            return await read(scope, place(scope, self.returnFile)) or ""
        return notices.CHUNKS_PROCESSED.format(count=count)

    async def _process(self, scope: Scope) -> int:
        name = f"chunk_cursor_{self.id}_{quote(scope.context.discussion, safe='')}.txt"
        cursor = place(scope, self.cursorDirectory, name)
        entries, size, seen = scope.context.conversation, self.chunkSize, await read(scope, cursor)
        hashes = [entry.fingerprint for entry in after_opening(entries)]  # system prompts change by the turn
        opening = len(entries) - len(hashes)
        first = 0 if seen is None else opening + resume_at(seen.split(), hashes)
        ends = range(first + size, len(entries) - self.lookbackMessages + 1, size)
        workflow = scope.shelf.workflow(self.workflowName, self.workflowUserFolderOverride)
        inputs = scope.render_all(self.scoped_variables)
        for end in ends:
            group = entries[end - size : end]
            text = "\n".join(entry.content for entry in group)
            await scope.play(workflow, [text, *inputs], context=replace(scope.context, conversation=group))
            moved = cursor | {"content": " ".join(hashes[: max(0, end - opening)])}
            await scope.host.perform(scope, "save_file", moved, effect=True)
        return len(ends)


def resume_at(seen: list[str], hashes: list[str]) -> int:
    """Where the unseen messages begin. A client may drop old ones, so that is never past where it was."""
    anchor = seen[-ANCHOR_MESSAGES:]
    unchanged = len([*takewhile(bool, map(eq, seen, hashes))])
    for end in range(min(len(seen), len(hashes)), unchanged, -1):
        if hashes[max(0, end - len(anchor)) : end] == anchor[-end:]:
            return end
    return unchanged
