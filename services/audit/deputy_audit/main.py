from functools import partial

from deputy.bus import streams
from deputy.keys import borrowed_keys
from deputy.messages.audit import Audited, QueryLog
from deputy.messages.memory import TurnEnded
from deputy.mongo import open_database, patient
from deputy.service import Service
from deputy_audit.log import AuditLog
from deputy_audit.migrations import MIGRATIONS


async def start(service: Service) -> None:
    bus, database = service.bus, await open_database("audit", MIGRATIONS)
    log = AuditLog(database, borrowed_keys(bus))
    await bus.serve(QueryLog, patient(log.query))
    await bus.consume(streams.AUDIT, [Audited, TurnEnded], patient(log.append))
    service.checks.append(partial(database.command, "ping"))
