from functools import partial

from deputy.bus import streams
from deputy.messages.memory import OpenConversation, RecallConversation, StoreTurn, TurnEnded
from deputy.mongo import open_database, patient
from deputy.service import Service
from deputy_memory.conversations import Conversations
from deputy_memory.migrations import MIGRATIONS


async def start(service: Service) -> None:
    bus, database = service.bus, await open_database("memory", MIGRATIONS)
    conversations = Conversations(database)
    await bus.serve(OpenConversation, patient(conversations.open))
    await bus.serve(RecallConversation, patient(conversations.recall))
    await bus.serve(StoreTurn, patient(conversations.store_now))
    await bus.consume(streams.MEMORY, [TurnEnded], patient(conversations.store))
    service.checks.append(partial(database.command, "ping"))
