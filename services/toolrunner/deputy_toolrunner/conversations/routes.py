"""Conversations are kept by the memory service. What is put in one is not logged: it must not outlive it."""

from typing import Annotated, Literal

import msgspec
from pydantic import AfterValidator, Field

from deputy.chat import AssistantMessage, UserMessage
from deputy.faults import Json
from deputy.identity import Scope, Tier
from deputy.messages import memory
from deputy.messages.runs import GetOffer, StopRun
from deputy.sealing import Key
from deputy.shapes import Named, page
from deputy.views import USAGE, iso, message_shape, message_view, usage_view
from deputy_toolrunner.agents.ambient import choose
from deputy_toolrunner.agents.kits import agent_named
from deputy_toolrunner.arguments import Arguments, ByNumber, Line, Name, Number
from deputy_toolrunner.conversations.access import PATH, open_conversation, open_listing
from deputy_toolrunner.definitions.store import library_of
from deputy_toolrunner.operation import Context, Effect, operation
from deputy_toolrunner.rbac.listing import Page

MAX_METADATA_BYTES = 16 << 10
_TEXTS = dict.fromkeys(("title", "agent_id", "created_at", "updated_at"), str)
_CONVERSATION = Named(
    "Conversation", {"id": int, **_TEXTS, "user_id": int, "metadata": Json, "running": bool}
)
_MESSAGE = message_shape(
    "StoredMessage", id=int, turn_id=str, run_id=str, created_at=str, turn_usage=(USAGE, None)
)
_OPENED = _CONVERSATION.shape | {"messages": [_MESSAGE], "message_count": int}


def _small(metadata: Json) -> Json:
    if len(msgspec.json.encode(metadata)) > MAX_METADATA_BYTES:
        raise ValueError(f"must be at most {MAX_METADATA_BYTES >> 10} KB")
    return metadata


Metadata = Annotated[Json, AfterValidator(_small)]


class CreateConversation(Arguments):
    title: Line = ""
    agent: Name | None = None
    appName: Name | None = None  # chooses the agent, if none is named
    metadata: Metadata = {}


class ListConversations(Page):
    agent: Name | None = None
    userId: Number | None = None


class ReadConversation(Page, ByNumber):
    newestFirst: bool = False


class UpdateConversation(ByNumber):
    title: Line | None = None
    metadata: Metadata | None = None


class AddMessage(ByNumber):
    role: Literal["user", "assistant"]
    content: Annotated[str, Field(min_length=1, max_length=1_000_000)]


@operation(f"POST {PATH}", Tier.REGULAR, Effect.OWN, logged=False, answers=_CONVERSATION)
async def create_conversation(args: CreateConversation, context: Context) -> Json:
    """Start a conversation with an agent or a workflow."""
    caller, ledger, key = context.caller, context.ledger, await _own_key(context)
    library, rights = await library_of(ledger, caller), await context.rights()
    workflow = None
    if args.agent and not agent_named(library, args.agent):
        workflow = (await ledger.bus.ask(GetOffer(caller))).workflow(args.agent)
    partner = workflow or choose(library, rights, ledger, args.appName, args.agent)[0].name
    title, metadata = key.seal(args.title), key.seal(msgspec.json.encode(args.metadata))
    opening = memory.OpenConversation(caller, context.ip, context.id, title, None, partner, metadata)
    return _view(await ledger.bus.ask(opening), key)


@operation(f"GET {PATH}", Tier.REGULAR, logged=False, answers=page(_CONVERSATION))
async def list_conversations(args: ListConversations, context: Context) -> Json:
    """List the caller's conversations, or those of another user that they may read, latest first."""
    owner = Scope(context.caller.environment, context.caller.user if args.userId is None else args.userId)
    only = await open_listing(owner, context)
    found, total = await context.ledger.bus.ask(
        memory.ListConversations(owner, args.skip, args.limit, args.agent, only)
    )
    items = [_view(conversation, await context.ledger.keys.get(owner)) for conversation in found]
    return {"items": items, "total": total}


@operation(f"GET {PATH}/{{id}}", Tier.REGULAR, logged=False, answers=_OPENED)
async def get_conversation(args: ReadConversation, context: Context) -> Json:
    """Show a conversation, with a page of its messages."""
    conversation, owner = await open_conversation(args.id, context)
    page = await _messages(args, owner, context)
    shown = _view(conversation, await context.ledger.keys.get(owner))
    return shown | {"messages": page["items"], "message_count": page["total"]}


@operation(f"GET {PATH}/{{id}}/messages", Tier.REGULAR, logged=False, answers=page(_MESSAGE))
async def list_conversation_messages(args: ReadConversation, context: Context) -> Json:
    """List a conversation's messages, oldest first unless `newestFirst`."""
    _, owner = await open_conversation(args.id, context)
    return await _messages(args, owner, context)


@operation(f"PATCH {PATH}/{{id}}", Tier.REGULAR, Effect.OWN, logged=False, answers=_CONVERSATION)
async def update_conversation(args: UpdateConversation, context: Context) -> Json:
    """Replace the title or the metadata of one of the caller's conversations."""
    key = await _own_key(context)
    title = None if args.title is None else key.seal(args.title)
    metadata = None if args.metadata is None else key.seal(msgspec.json.encode(args.metadata))
    change = memory.ChangeConversation(context.caller.scope, args.id, title, metadata)
    return _view(await context.ledger.bus.ask(change), key)


@operation(f"DELETE {PATH}/{{id}}", Tier.REGULAR, Effect.OWN, answers={"id": int})
async def delete_conversation(args: ByNumber, context: Context) -> Json:
    """Delete one of the caller's conversations, and stop its turns."""
    bus, scope = context.ledger.bus, context.caller.scope
    for run in (await bus.ask(memory.GetConversation(scope, args.id))).turns:
        await bus.tell(StopRun(run, scope))
    await bus.ask(memory.DeleteConversation(scope, args.id))
    return {"id": args.id}


@operation(f"POST {PATH}/{{id}}/messages", Tier.REGULAR, Effect.OWN, logged=False, answers=_MESSAGE)
async def add_conversation_message(args: AddMessage, context: Context) -> Json:
    """Add a message to one of the caller's conversations. No agent answers it."""
    key = await _own_key(context)
    sealed = key.seal(UserMessage(args.content) if args.role == "user" else AssistantMessage(args.content))
    added = await context.ledger.bus.ask(memory.AddMessage(context.caller.scope, args.id, context.id, sealed))
    return _message(added, key)


async def _own_key(context: Context) -> Key:
    return await context.ledger.keys.get(context.caller.scope)


async def _messages(args: ReadConversation, owner: Scope, context: Context) -> Json:
    question = memory.ListMessages(owner, args.id, args.skip, args.limit, newest_first=args.newestFirst)
    rows, total = await context.ledger.bus.ask(question)
    key = await context.ledger.keys.get(owner)
    return {"items": [_message(row, key) for row in rows], "total": total}


def _message(row: memory.StoredMessage, key: Key) -> Json:
    about: Json = {"id": row.id, "turn_id": row.turn or row.run, "run_id": row.run, "created_at": iso(row.at)}
    about["turn_usage"] = row.spent and usage_view(row.spent)
    return about | message_view(key.open_message(row.content))


def _view(conversation: memory.Conversation, key: Key) -> Json:
    return {
        "id": conversation.id,
        "title": key.open(conversation.title, str),
        "agent_id": conversation.agent,
        "user_id": conversation.user,
        "metadata": msgspec.Raw(key.open(conversation.metadata, bytes) if conversation.metadata else b"{}"),
        "running": bool(conversation.turns),
        "created_at": iso(conversation.created),
        "updated_at": iso(conversation.updated),
    }
