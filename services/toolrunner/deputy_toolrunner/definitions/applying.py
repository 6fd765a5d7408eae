import asyncio

from pydantic import Base64Bytes

from deputy.faults import Fault, Json, bad_argument, denied
from deputy.identity import DEFAULT_ENVIRONMENT, Tier
from deputy.workflows.check import blocking
from deputy.workflows.library import Library
from deputy.workflows.snapshot import MAX_BYTES, Snapshot
from deputy_toolrunner.arguments import Arguments, Name
from deputy_toolrunner.definitions import store
from deputy_toolrunner.operation import Context, Effect, operation


class Definitions(Arguments):
    files: dict[Name, Base64Bytes]
    profiles: list[Name] = []


@operation("PUT /api/v1/definitions", Tier.SUPER, Effect.WRITE, hides=("files",))
async def apply_definitions(args: Definitions, context: Context) -> Json:
    """Replace the definitions folder, given as base64 by path. For super users of the default environment."""
    if context.caller.environment != DEFAULT_ENVIRONMENT:  # they can run commands and name secrets
        raise denied("ERR_NEED_DEFAULT_ENVIRONMENT", "Only the default environment has definitions.")
    if sum(map(len, args.files.values())) > MAX_BYTES:
        raise bad_argument("files", f"hold over {MAX_BYTES >> 20} MB")
    snapshot = Snapshot(args.files, tuple(args.profiles))
    if errors := await asyncio.to_thread(blocking, Library(snapshot)):
        raise Fault(422, "ERR_DEFINITION", "\n".join(["Nothing was changed.", *map(str, errors)]))
    digest = await store.replace(context.transaction, snapshot, "api")
    return {"digest": digest, "files": sorted(args.files)}
