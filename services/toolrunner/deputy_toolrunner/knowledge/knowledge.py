import re
import unicodedata
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from pydantic import AfterValidator, Base64Bytes, BeforeValidator, Field

from deputy.agents.personas import Agent
from deputy.faults import Fault, Json, Unavailable, bad_argument
from deputy.identity import Tier
from deputy.messages import knowledge as asked
from deputy.shapes import Named, page
from deputy_toolrunner.access_lists import holds_of
from deputy_toolrunner.arguments import Arguments, Line, Name, Names, Number, RestOnly, from_commas
from deputy_toolrunner.definitions.store import library_of
from deputy_toolrunner.knowledge.reading import read
from deputy_toolrunner.operation import Context, Effect, operation

MAX_HITS = 20
EVERYONE = "*"
WRITE_SECONDS = 30
_INDEX = "/api/v1/knowledge/{index}"
_DOCUMENT = f"{_INDEX}/documents/{{name:path}}"
Mode = Literal["hybrid", "keyword", "semantic"]
_LABELS: Json = {"name": str, "topics": [str], "access?": list[str] | None}
_AN_INDEX = Named("KnowledgeIndex", _LABELS | {"description": str})
_A_DOCUMENT = Named(
    "KnowledgeDocument", _LABELS | dict.fromkeys(("size", "updateTime", "passages", "embedded"), int)
)
_DOCUMENTS = page(_A_DOCUMENT) | {"embeddingModel": str | None}
_STORED = _A_DOCUMENT.shape | {"pagesWithoutText": [int]}
_HITS = {"hits": [Named("KnowledgeHit", asked.Found)], "mode": Mode}


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def _index_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name := _folded(text)):
        raise ValueError(
            "must be 1 to 64 letters, digits, '_', '-' or '.', and start with none of the last two"
        )
    return name


def _access(names: list[str]) -> list[str] | None:
    names = [name.strip() for name in names]
    if EVERYONE in names and len(names) > 1:
        raise ValueError(f"{EVERYONE} means everyone, so it must stand alone")
    return None if names == [EVERYONE] else names


def _topics(names: list[str]) -> list[str]:
    return [*dict.fromkeys(map(_folded, names))]


def _listed(value: object) -> object:
    return [] if value == "" else from_commas(value)


IndexName = Annotated[Line, AfterValidator(_index_name)]
Few = Annotated[Names, Field(max_length=50)]
Topics = Annotated[Few, BeforeValidator(_listed), AfterValidator(_topics)]


class InIndex(Arguments):
    index: IndexName


class Labelled(InIndex):
    # A blank one is refused: it may be a variable that was not set, and must not open a document to all.
    access: Annotated[Few, BeforeValidator(from_commas), AfterValidator(_access)] | None = None
    topics: Topics = []

    model_config = {"extra": "forbid"}  # as is a misspelt name

    @property
    def change(self) -> asked.Relabel:
        given = self.given("index", "name", "content")
        return asked.Relabel(msgspec.convert(given, asked.Labels), frozenset(given))


class PutIndex(Labelled):
    description: Line = ""


class ByDocument(InIndex):
    # macOS spells accents in file names as two characters.
    name: Annotated[Name, AfterValidator(lambda name: unicodedata.normalize("NFC", name))]


class Placed(Labelled, ByDocument):
    pass


class PutDocument(Placed):
    content: Base64Bytes


class Query(Arguments):
    query: Annotated[str, Field(max_length=2000, pattern=r"\S")]
    sourceIds: Annotated[Topics, Field(description="Index names. Default: all")] = []
    topK: Number = 5
    topics: Annotated[Topics, Field(description="To favour")] = []
    mode: Annotated[Mode, RestOnly] = "hybrid"


@operation("GET /api/v1/knowledge", Tier.REGULAR, answers=page(_AN_INDEX))
async def list_indexes(_: Arguments, context: Context) -> Json:
    """List the indexes that the caller may read."""
    return _listing(await _readable_indexes(context), context)


@operation(f"PUT {_INDEX}", Tier.SUPER, Effect.OWN, answers=_AN_INDEX)
async def put_index(args: PutIndex, context: Context) -> Json:
    """Create an index, or change its labels."""
    question = asked.PutIndex(context.caller.environment, context.id, args.index, args.change)
    return msgspec.structs.asdict(await context.ledger.bus.ask(question))


@operation(f"DELETE {_INDEX}", Tier.SUPER, Effect.OWN, answers={"name": str})
async def delete_index(args: InIndex, context: Context) -> Json:
    """Delete an index and its documents."""
    await context.ledger.bus.ask(asked.DeleteIndex(context.caller.environment, context.id, args.index))
    return {"name": args.index}


@operation(f"GET {_INDEX}/documents", Tier.REGULAR, answers=_DOCUMENTS)
async def list_documents(args: InIndex, context: Context) -> Json:
    """List an index's documents that the caller may read."""
    _, model = await _embed(context)
    holds = await holds_of(context.ledger, context.caller)
    question = asked.ListDocuments(context.caller.environment, holds, args.index, model or "")
    return _listing(await context.ledger.bus.ask(question), context) | {"embeddingModel": model or None}


@operation(f"PUT {_DOCUMENT}", Tier.SUPER, Effect.OWN, hides=("content",), answers=_STORED)
async def put_document(args: PutDocument, context: Context) -> Json:
    """Add or replace a document. The body is the file, and the other arguments are in the query string."""
    passages, blank = await read(args.name, args.content, context.ledger.settings.bwrap)
    stored = await store_document(args, len(args.content), passages, context)
    return msgspec.structs.asdict(stored) | {"pagesWithoutText": blank}


async def store_document(
    at: Placed, size: int, passages: list[asked.Passage], context: Context
) -> asked.Document:
    _, model = await _embed(context)
    where = context.caller.environment, context.id, at.index, at.name
    question = asked.PutDocument(*where, size, passages, at.change, model)
    return await context.ledger.bus.ask(question, takes=WRITE_SECONDS)


@operation(f"DELETE {_DOCUMENT}", Tier.SUPER, Effect.OWN, answers={"name": str})
async def delete_document(args: ByDocument, context: Context) -> Json:
    """Remove a document."""
    question = asked.DeleteDocument(context.caller.environment, context.id, args.index, args.name)
    await context.ledger.bus.ask(question)
    return {"name": args.name}


@operation("POST GET /api/v1/knowledge/search", Tier.REGULAR, tool=True, answers=_HITS)
async def search_knowledge(args: Query, context: Context) -> Json:
    """Search the organisation's documents. Answer from the hits that fit, and cite the source of each."""
    indexes, topics = await _within_agent(args, context)
    if indexes is None:
        return {"hits": [], "mode": "keyword"}
    vector, model = (b"", "") if args.mode == "keyword" else await _embed(context, args.query)
    if args.mode == "semantic" and not vector:
        cause = "The embedding model does not answer." if model != "" else "Set AI_EMBEDDING_MODEL."
        raise Fault(409, "ERR_NO_EMBEDDING", f"Semantic search is not possible. {cause}")
    question = asked.SearchKnowledge(
        context.caller.environment,
        await holds_of(context.ledger, context.caller),
        indexes,
        min(max(args.topK, 1), MAX_HITS),
        "" if args.mode == "semantic" else args.query,
        vector,
        model or "",
        topics,
    )
    return {"hits": await context.ledger.bus.ask(question), "mode": args.mode if vector else "keyword"}


async def _readable_indexes(context: Context) -> list[asked.Index]:
    holds = await holds_of(context.ledger, context.caller)
    return await context.ledger.bus.ask(asked.ListIndexes(context.caller.environment, holds))


async def _within_agent(args: Query, context: Context) -> tuple[list[str] | None, list[str]]:
    """A declared agent searches only its own indexes, which a call may narrow. None if it has none."""
    agent = (await library_of(context.ledger, context.caller)).declared.get(Agent, context.agent)
    if not agent:
        return args.sourceIds, args.topics
    own = {index.name for index in await _readable_indexes(context)} & {*_topics(agent.indexes)}
    if outside := set(args.sourceIds) - own:
        raise bad_argument(
            "sourceIds", f"{min(outside)!r} is not one of your indexes: {', '.join(sorted(own))}"
        )
    return args.sourceIds or sorted(own) or None, _topics([*agent.knowledge.topics, *args.topics])


async def _embed(context: Context, text: str = "") -> tuple[bytes, str | None]:
    """Only the orchestrator has model keys. Knowledge goes on working without it."""
    with suppress(Unavailable):
        question = asked.EmbedQuery(context.id, context.caller, context.ip, text)
        return await context.ledger.bus.ask(question, patience=0.5, takes=6)
    return b"", None


def _listing(found: list[asked.Index] | list[asked.Document], context: Context) -> Json:
    """Who else may read something is for those who manage it."""
    items = [msgspec.structs.asdict(one) for one in found]
    for item in items if context.caller.tier < Tier.SUPER else ():
        del item["access"]
    return {"items": items, "total": len(items)}
