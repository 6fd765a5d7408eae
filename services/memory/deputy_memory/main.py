from functools import partial

from deputy.bus import readings, streams
from deputy.faults import StartupError
from deputy.keys import borrowed_keys
from deputy.messages import memory as messages
from deputy.messages.collections import ChangeNotes, Forget, Read, Search, Store, Write
from deputy.messages.privacy import EraseEnvironment, EraseMemory, ExportUser, UserErased
from deputy.mongo import open_database, patient
from deputy.service import Service
from deputy.settings import MemorySettings
from deputy.tasks import Tasks
from deputy_memory.collections.service import Collections
from deputy_memory.collections.storage import MongoStorage, Storage
from deputy_memory.conversations import Conversations
from deputy_memory.erasure import Erasure
from deputy_memory.export import export
from deputy_memory.knowledge.serving import serve_knowledge
from deputy_memory.learning import Learning
from deputy_memory.migrations import MIGRATIONS
from deputy_memory.notes import change_notes
from deputy_memory.retention import drop_old_turns
from deputy_memory.traces import get_trace, list_traces


async def start(service: Service) -> None:
    bus, database = service.bus, await open_database("memory", MIGRATIONS)
    settings, keys, upkeep = MemorySettings.load(), borrowed_keys(bus), Tasks()
    collections = Collections({"database": MongoStorage(database), **_redis(service, settings)}, keys)
    conversations = Conversations(database, collections)
    learning = Learning(database, conversations, bus, keys)
    upkeep.repeat(collections.close_idle, 10)
    if days := settings.turn_days:
        upkeep.repeat(patient(partial(drop_old_turns, database, days)), min(3600, days * 86400))
    service.cleanup.push_async_callback(upkeep.stop)
    await bus.serve(Read, patient(collections.read))
    await bus.serve(Write, patient(collections.write))
    await bus.serve(Search, patient(collections.search))
    await bus.serve(Forget, patient(collections.forget))
    await serve_knowledge(bus, collections, keys)
    await bus.serve(ChangeNotes, patient(partial(change_notes, database, collections, bus)))
    await bus.serve(messages.GetUnread, patient(learning.unread))
    await bus.serve(messages.MarkRead, patient(learning.mark))
    await bus.serve(messages.GetTitles, patient(conversations.titles))
    await bus.serve(
        messages.OpenConversation, patient(learning.open if settings.learn else conversations.open)
    )
    await bus.serve(messages.ListConversations, patient(conversations.page))
    await bus.serve(messages.GetConversation, patient(conversations.get))
    await bus.serve(messages.FindConversation, patient(conversations.find))
    await bus.serve(messages.ChangeConversation, patient(conversations.change))
    await bus.serve(messages.AddMessage, patient(conversations.add))
    await bus.serve(messages.DeleteConversation, patient(conversations.delete))
    await bus.serve(messages.ListMessages, patient(conversations.messages))
    await bus.serve(messages.BeginTurn, patient(conversations.begin_turn))
    await bus.serve(messages.StoreTurn, patient(conversations.end_turn))
    await bus.serve(messages.GetTrace, patient(partial(get_trace, database)))
    await bus.serve(messages.ListTraces, patient(partial(list_traces, database)))
    erasure = Erasure(database, conversations, collections)
    await bus.serve(EraseMemory, patient(erasure.erase))
    await bus.serve(EraseEnvironment, patient(erasure.erase_environment), address=service.name)
    await bus.serve(ExportUser, patient(partial(export, database, collections, keys)), address=service.name)
    await bus.listen(UserErased, keys.drop)
    await bus.listen(UserErased, collections.hear_erasure)
    await bus.consume(streams.MEMORY, [messages.TurnEnded], patient(erasure.store))
    service.readings.append(partial(readings.ages, bus.jetstream, streams.MEMORY))
    service.checks.append(partial(database.command, "ping"))


def _redis(service: Service, settings: MemorySettings) -> dict[Store, Storage]:
    if not settings.redis_url:
        return {}
    try:
        from deputy_memory.collections.redis_storage import RedisStorage

        storage = RedisStorage(settings.redis_url.get_secret_value())
    except ImportError:
        raise StartupError("DEPUTY_REDIS_URL needs the redis extra: pip install '.[redis]'.") from None
    except ValueError:
        raise StartupError("DEPUTY_REDIS_URL cannot be used: it is not a valid Redis URL.") from None
    service.cleanup.push_async_callback(storage.close)
    return {"redis": storage}
