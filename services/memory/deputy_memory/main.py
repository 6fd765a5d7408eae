from functools import partial

from deputy.bus import streams
from deputy.messages import memory as messages
from deputy.mongo import open_database, patient
from deputy.service import Service
from deputy_memory.conversations import Conversations
from deputy_memory.migrations import MIGRATIONS


async def start(service: Service) -> None:
    bus, database = service.bus, await open_database("memory", MIGRATIONS)
    conversations = Conversations(database)
    await bus.serve(messages.OpenConversation, patient(conversations.open))
    await bus.serve(messages.ListConversations, patient(conversations.page))
    await bus.serve(messages.GetConversation, patient(conversations.get))
    await bus.serve(messages.RenameConversation, patient(conversations.rename))
    await bus.serve(messages.DeleteConversation, patient(conversations.delete))
    await bus.serve(messages.ListMessages, patient(conversations.messages))
    await bus.serve(messages.BeginTurn, patient(conversations.begin_turn))
    await bus.serve(messages.StoreTurn, patient(conversations.end_turn))
    await bus.serve(messages.GetTrace, patient(conversations.trace))
    await bus.consume(streams.MEMORY, [messages.TurnEnded], patient(conversations.store))
    service.checks.append(partial(database.command, "ping"))
