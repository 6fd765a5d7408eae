import asyncio
import base64
import io

from pydantic import Base64Bytes

from deputy.faults import Fault, Json
from deputy.identity import Tier
from deputy.shapes import page
from deputy.workflows.nodes.files import SaveMode
from deputy.workflows.paths import MAX_FILE_BYTES, Place, as_text, bad_file
from deputy_toolrunner.arguments import Arguments
from deputy_toolrunner.definitions.store import library_of
from deputy_toolrunner.files.store import Files
from deputy_toolrunner.operation import Context, Effect, operation, step


class ByPath(Arguments):
    path: str


class PutFile(ByPath):
    content: Base64Bytes


class Written(ByPath):
    """A path in a workflow."""

    isFromData: bool

    @property
    def place(self) -> Place:
        return Place.of(self.path, is_from_data=self.isFromData)

    async def read_shared(self, context: Context) -> bytes | None:
        library = await library_of(context.ledger, context.caller)
        return await asyncio.to_thread(self.place.read, library.folder)


class SaveFile(Written):
    content: str
    mode: SaveMode = "overwrite"
    find: str = ""


@operation("GET /api/v1/files", Tier.REGULAR, answers=page({"path": str, "size": int, "updateTime": int}))
async def list_files(_: Arguments, context: Context) -> Json:
    """List the caller's files."""
    files = await (await Files.of(context)).listing()
    return {"items": files, "total": len(files)}


@operation("GET /api/v1/files/{path:path}", Tier.REGULAR, answers={"path": str, "content": str})
async def get_file(args: ByPath, context: Context) -> Json:
    """Get one of the caller's files, as base64."""
    path = Place.of(args.path).path
    if (data := await (await Files.of(context)).get(path)) is None:
        raise _missing(path)
    return {"path": path, "content": base64.b64encode(data).decode()}


@operation(
    "PUT /api/v1/files/{path:path}",
    Tier.REGULAR,
    Effect.OWN,
    hides=("content",),
    answers={"path": str, "size": int},
)
async def put_file(args: PutFile, context: Context) -> Json:
    """Create or replace one of the caller's files, given as base64."""
    path = Place.of(args.path).path

    async def put(files: Files) -> Json:
        await files.put(path, args.content)
        return {"path": path, "size": len(args.content)}

    return await (await Files.of(context)).change(args, put)


@operation("DELETE /api/v1/files/{path:path}", Tier.REGULAR, Effect.OWN, answers={"path": str})
async def delete_file(args: ByPath, context: Context) -> Json:
    """Delete one of the caller's files."""
    path = Place.of(args.path).path

    async def delete(files: Files) -> Json:
        if not await files.delete(path):
            raise _missing(path)
        return {"path": path}

    return await (await Files.of(context)).change(args, delete)


@step(Effect.READ)
async def read_file(args: Written, context: Context) -> Json:
    """The caller's own file, or else the definitions folder's, or else a mount's."""
    return {"text": await _text(args, await Files.of(context))}


@step(Effect.OWN, hides=("content", "find"))
async def save_file(args: SaveFile, context: Context) -> Json:
    """Write the caller's own file. An edit starts from whatever a read would give."""

    async def save(files: Files) -> Json:
        before = None if args.mode == "overwrite" else await _text(args, files)
        if before is None and args.mode not in ("overwrite", "append"):
            raise bad_file(args.path, "does not exist", 404)
        if (after := _edited(before or "", args)) != before:
            await files.put(args.place.path, after.encode())
        return {"isChanged": after != before}

    return await (await Files.of(context)).change(args, save)


async def _text(file: Written, files: Files) -> str | None:
    if (data := await files.get(file.place.path)) is None:
        data = await file.read_shared(files.context)
    return None if data is None else as_text(file.path, data)


def _edited(text: str, edit: SaveFile) -> str:
    if edit.mode in ("overwrite", "append"):
        return text + edit.content
    if edit.mode == "trim":
        return "".join(line for line in io.StringIO(text) if line.strip())
    if not edit.find:
        raise bad_file(edit.path, "cannot be searched for an empty text")
    if edit.mode == "remove":
        return "".join(line for line in io.StringIO(text) if edit.find not in line)
    if text.count(edit.find) * (len(edit.content) - len(edit.find)) > MAX_FILE_BYTES:
        raise bad_file(edit.path, f"would be over {MAX_FILE_BYTES >> 20} MB", 413)
    return text.replace(edit.find, edit.content)


def _missing(path: str) -> Fault:
    return Fault(404, "ERR_FILE_NOT_FOUND", f"You have no file {path!r}.")
