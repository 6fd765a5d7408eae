from functools import partial

from deputy.bus import readings, streams
from deputy.keys import borrowed_keys
from deputy.messages import audit as messages
from deputy.messages.memory import TurnEnded
from deputy.messages.privacy import EraseEnvironment, ExportUser, UserErased
from deputy.mongo import open_database, patient
from deputy.service import Service
from deputy.settings import AuditSettings
from deputy.tasks import Tasks
from deputy_audit import events, usage
from deputy_audit.checking import check
from deputy_audit.erasure import Erasure
from deputy_audit.export import export
from deputy_audit.log import AuditLog
from deputy_audit.migrations import MIGRATIONS
from deputy_audit.reading import Reader


async def start(service: Service) -> None:
    bus, database = service.bus, await open_database("audit", MIGRATIONS)
    keys, settings, upkeep = borrowed_keys(bus), AuditSettings.load(), Tasks()
    log, reader = AuditLog(database, keys, announces=bool(settings.event_hours)), Reader(database, keys)
    erasure = Erasure(database, log)
    await bus.serve(messages.QueryLog, patient(reader.query))
    await bus.serve(messages.QueryUsage, patient(partial(usage.totals, database)))
    await bus.serve(messages.GetSpent, patient(partial(usage.spent, database)))
    await bus.serve(messages.GetSigner, reader.public_key)
    await bus.serve(messages.Export, patient(reader.export))
    await bus.serve(messages.CheckChain, patient(partial(check, database, reader)))
    await bus.serve(messages.EraseLog, patient(log.erase))
    await bus.serve(messages.EraseEntries, patient(erasure.erase))
    await bus.serve(EraseEnvironment, patient(erasure.erase_environment), address=service.name)
    await bus.serve(ExportUser, patient(partial(export, database, reader)), address=service.name)
    await bus.listen(UserErased, keys.drop)
    await bus.consume(streams.AUDIT, [messages.Audited, TurnEnded], patient(log.append))
    if days := settings.audit_days:
        upkeep.repeat(patient(partial(log.expire, days)), min(3600, days * 86400))
    if settings.event_hours:
        await streams.declare_ai_events(bus.jetstream, settings.event_hours)
        upkeep.repeat(patient(partial(events.announce, database, bus.jetstream)), events.PAUSE_SECONDS)
    service.cleanup.push_async_callback(upkeep.stop)
    service.readings.append(partial(readings.ages, bus.jetstream, streams.AUDIT))
    service.checks.append(partial(database.command, "ping"))
