"""Putting a whole folder in force. What was changed through the API stays until its own file changes."""

import asyncio
import hashlib
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace
from pydantic import Base64Bytes

from deputy.agents.kinds import Declared, declared_in, kind_of
from deputy.faults import Fault, Json, bad_argument, denied, no_environment
from deputy.identity import DEFAULT_ENVIRONMENT, Caller, Tier
from deputy.messages.audit import Log, audited
from deputy.messages.toolrunner import SetDefinitions
from deputy.workflows.check import blocking
from deputy.workflows.folder import Folder
from deputy.workflows.library import Library
from deputy.workflows.snapshot import MAX_BYTES, Snapshot
from deputy_toolrunner.arguments import Arguments, Name
from deputy_toolrunner.definitions import diffs, rows, source_files, store
from deputy_toolrunner.definitions.documents import Documents, is_document
from deputy_toolrunner.directory import Change
from deputy_toolrunner.images import save_images
from deputy_toolrunner.ledger import Ledger, Transaction
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rights import AUTHOR, is_operator
from deputy_toolrunner.tables import DECLARATIONS

MAX_LINES = 500
_INERT = (".md", ".txt")  # notes at the top of a folder, which nothing reads
_APPLIED = {"id": str | None, "digest": str, "changes": [str]}


class Definitions(Arguments):
    files: dict[Name, Base64Bytes]
    profiles: list[Name] = []
    environment: Name | None = None  # another's, for the operator
    dryRun: bool = False


class Rehearsed(Exception):
    def __init__(self, result: Json) -> None:
        self.result = result


@operation(
    "PUT /api/v1/definitions",
    Tier.REGULAR,
    Effect.OWN,
    hides=("files",),
    permissions=(AUTHOR,),
    answers=_APPLIED,
)
async def apply_definitions(args: Definitions, context: Context) -> Json:
    """Replace the definitions folder, given as base64 by path, and say what that changes."""
    author, by_operator = author_in(args.environment, context.caller), is_operator(context.caller)
    if sum(map(len, args.files.values())) > MAX_BYTES:
        raise bad_argument("files", f"hold over {MAX_BYTES >> 20} MB")
    snapshot = Snapshot(args.files, tuple(args.profiles))
    installation = Installation(context.id, snapshot, author, by_operator, "api", args.dryRun)
    return await installation.run(context.ledger)


async def set_from_host(ledger: Ledger, request: SetDefinitions) -> None:
    stored = await ledger.database.environments.find_one({"_id": DEFAULT_ENVIRONMENT}) or {}
    if request.snapshot or (stored.get("definedBy") == "host" and stored["definitions"]):
        host = Caller.anonymous(DEFAULT_ENVIRONMENT)
        await Installation(request.id, request.snapshot or Snapshot({}), host, True, "host").run(ledger)


@dataclass
class Installation:
    id: str
    folder: Snapshot
    author: Caller
    by_operator: bool
    by: Literal["host", "api"]
    is_dry: bool = False

    async def run(self, ledger: Ledger) -> Json:
        self._declared, _ = await asyncio.to_thread(declared_in, Folder(self.folder.files))
        context = await authors_context(ledger, self.id, self.author, self.by_operator)
        if not self.by_operator:  # first, since checking compiles templates and looks in the mounts
            await self._refuse_privileged(context)
        if self.by == "api" and (errors := await asyncio.to_thread(blocking, Library(self.folder))):
            raise Fault(422, "ERR_DEFINITION", "\n".join(["Nothing was changed.", *map(str, errors)]))
        documents = Documents(context, {p: data for p, data in self.folder.files.items() if is_document(p)})
        self._lines = await documents.prepare()
        try:
            result = await ledger.transact(self.author.environment, self._write)
        except Rehearsed as rehearsed:
            return rehearsed.result
        await documents.load()
        return result

    async def _refuse_privileged(self, context: Context) -> None:
        await self._files(context.transaction)
        stored = await rows.by_id(context.directory)
        for id, one in self._declared.items():
            if (change := self._change(stored.get(id), one)) and "body" in change.fields:
                rows.refuse_privileged(id, one.body)

    async def _files(self, transaction: Transaction) -> tuple[dict[str, bytes], list[str]]:
        """Those that are kept as files, and how they change."""
        before = await store.in_force(transaction)
        files = {
            path: content
            for path, content in self.folder.files.items()
            if not (kind_of(path) or is_document(path)) and ("/" in path or not path.lower().endswith(_INERT))
        }
        files |= await self._of_sources(transaction, files)
        lines = _file_changes(before.files, files)
        if not self.by_operator and (lines or self.folder.profiles != before.profiles):
            what = lines[0].partition(" file ")[2] if lines else "The choice of profiles"
            raise rows.needs_operator(what, "such files can run commands and name secrets")
        return files, lines

    async def _of_sources(self, transaction: Transaction, files: dict[str, bytes]) -> dict[str, bytes]:
        """Their files stay, and the folder may not define the same."""
        paths = [*files, *(source_files.File.declaring(id, "").path for id in self._declared)]
        own, theirs = {*map(source_files.identity, paths)}, {}
        for source, kept in (await source_files.by_source(transaction)).items():
            for key, file in kept.items():
                if source_files.identity(file.path) in own:
                    message = f"{file.path} is defined by {key} of the source {source}. Nothing was changed."
                    raise Fault(409, "ERR_DEFINITION_EXIST", message)
                if not file.declared:
                    theirs[file.path] = file.content
        return theirs

    async def _write(self, transaction: Transaction) -> Json:
        directory, (files, lines) = transaction.directory(), await self._files(transaction)
        stored = await rows.by_id(directory)
        changes = (
            self._change(stored.get(id), self._declared.get(id)) for id in sorted({*stored, *self._declared})
        )
        await directory.apply(DECLARATIONS, [change for change in changes if change])
        for change in directory.changes[:MAX_LINES]:
            lines += await diffs.describe(change, directory)
        digest = await rows.settle(
            transaction, directory, files, self.folder.profiles, self.by_operator, definedBy=self.by
        )
        result = {
            "id": self.id if directory.changes else None,
            "digest": digest,
            "changes": [*lines, *self._lines][:MAX_LINES],
        }
        if self.is_dry:
            raise Rehearsed(result | {"id": None})
        await record(transaction, self.author, directory.changes, self.id, "apply_definitions", digest)
        return result

    def _change(self, row: Json | None, one: Declared | None) -> Change | None:
        if not one:
            if not (row and row["fromFile"]):
                return None
            kept = row | {"file": None, "fromFile": None} if _is_edited(row) else None
            return Change(DECLARATIONS, row, kept)
        digest = _digest(one.body)
        if row and row["fromFile"] == digest and (row["trusted"] or not self.by_operator or _is_edited(row)):
            return None if row["file"] == one.file else Change(DECLARATIONS, row, row | {"file": one.file})
        return rows.change_to(row, one, file=one.file, fromFile=digest, trusted=self.by_operator)


async def record(
    transaction: Transaction, author: Caller, changes: list[Change], id: str, operation: str, digest: str
) -> None:
    await save_images(transaction, author, changes, call=id, operation=operation, plan=None, step=0)
    if author.user < 0:  # or it is in the log as the caller's request
        key, body = await transaction.ledger.keys.get(author.scope), {"digest": digest}
        transaction.audit(
            audited(id, author, key, body, log=Log.CONSOLE, action="HOST", resource="definitions", status=200)
        )


def author_in(environment: str | None, caller: Caller) -> Caller:
    if environment in (None, caller.environment):
        return caller
    if not is_operator(caller):
        raise denied("ERR_NEED_OPERATOR", "Only the deployment's operator may define another environment.")
    return Caller.anonymous(str(environment))


async def authors_context(ledger: Ledger, id: str, author: Caller, by_operator: bool) -> Context:
    """The operator counts as a super user of whichever environment is being defined."""
    if not await ledger.version(author.environment):
        raise no_environment(author.environment)
    caller = replace(author, tier=Tier.SUPER) if by_operator else author
    return Context(id, caller, ledger.directory(author.environment), ledger, "")


def _is_edited(row: Json) -> bool:
    return bool(row["fromFile"] != _digest(row["body"]))


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:16]


def _file_changes(before: dict[str, bytes], after: dict[str, bytes]) -> list[str]:
    return [
        f"{'Create' if path not in before else 'Change' if path in after else 'Delete'} file {path}"
        for path in sorted({*before, *after})
        if before.get(path) != after.get(path)
    ]
