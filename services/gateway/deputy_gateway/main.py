import asyncio
from functools import partial

from deputy.bus import readings, streams
from deputy.faults import Unavailable
from deputy.leases import Leases
from deputy.messages.base import Ping
from deputy.messages.privacy import UserErased
from deputy.messages.runs import RunBuried, RunEvents, StopRun, TurnsBegun
from deputy.messages.toolrunner import Versions
from deputy.service import Service
from deputy.settings import ClientSettings, ConcurrencySettings
from deputy.tasks import Tasks
from deputy_gateway.app import build_app
from deputy_gateway.backlog import LOOK_SECONDS, Backlog
from deputy_gateway.callers import Callers
from deputy_gateway.chats import Chats
from deputy_gateway.limits import SHARE_SECONDS
from deputy_gateway.operations import Operations
from deputy_gateway.resends import Resends
from deputy_gateway.slots import Slots
from deputy_gateway.turns import Turns
from deputy_gateway.wolf.access import LOG_SECONDS, AccessChecks


async def start(service: Service) -> None:
    bus, settings = service.bus, ClientSettings.load()
    callers, backlog = Callers(bus, settings), Backlog(bus, settings.max_queued)
    slots = Slots(await Leases.open(bus), ConcurrencySettings.load(), settings.max_queued)
    turns = Turns(bus, callers, Resends(bus, await bus.bucket(streams.REQUESTS)), slots, backlog)
    await bus.listen(StopRun, slots.hear)
    await bus.listen(TurnsBegun, turns.limits.hear)
    await bus.listen(Versions, callers.hear)
    await bus.listen(UserErased, callers.keys.drop)
    await bus.listen(RunEvents, turns.hear, turns.inbox)
    await bus.listen(RunBuried, turns.hear_burial)

    async def require(other: str) -> None:
        if not await bus.ask(Ping(), other, patience=1):
            raise Unavailable(f"{other} service")

    async def let_go_after_draining() -> None:
        asyncio.get_running_loop().call_later(service.settings.drain_seconds, turns.let_go)

    service.before_stop.append(let_go_after_draining)
    service.checks += [partial(require, other) for other in ("orchestrator", "toolrunner", "memory", "audit")]
    service.readings.append(partial(readings.depths, bus.jetstream))
    checks, upkeep = AccessChecks(bus, callers), Tasks()
    upkeep.repeat(turns.limits.share, SHARE_SECONDS)
    upkeep.repeat(backlog.look, LOOK_SECONDS)
    upkeep.repeat(turns.recover_lost, 1)
    upkeep.repeat(checks.send_log, LOG_SECONDS)
    service.cleanup.push_async_callback(checks.send_log)
    service.cleanup.push_async_callback(upkeep.stop)
    app = build_app(
        service,
        Operations(bus, callers, backlog),
        turns,
        Chats(turns, settings.side_task_patterns),
        checks,
    )
    await service.serve_http(app, service.settings.port)
