from deputy.bus import Bus
from deputy.messages import knowledge as asked
from deputy.mongo import patient
from deputy.sealing import Keyring
from deputy_memory.collections.service import Collections
from deputy_memory.knowledge.documents import Documents
from deputy_memory.knowledge.indexes import Indexes


async def serve_knowledge(bus: Bus, collections: Collections, keys: Keyring) -> None:
    indexes = Indexes(collections)
    documents = Documents(collections, indexes, bus, keys)
    await bus.serve(asked.PutIndex, patient(indexes.put))
    await bus.serve(asked.DeleteIndex, patient(indexes.delete))
    await bus.serve(asked.ListIndexes, patient(indexes.listing))
    await bus.serve(asked.PutDocument, patient(documents.put))
    await bus.serve(asked.DeleteDocument, patient(documents.delete))
    await bus.serve(asked.ListDocuments, patient(documents.listing))
    await bus.serve(asked.SearchKnowledge, patient(documents.search))
