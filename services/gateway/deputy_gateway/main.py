from functools import partial

from deputy.bus import streams
from deputy.messages.base import Ping
from deputy.messages.runs import RunEvents
from deputy.messages.toolrunner import Versions
from deputy.service import Service
from deputy.tasks import Tasks
from deputy_gateway.app import build_app
from deputy_gateway.callers import Callers
from deputy_gateway.operations import Operations
from deputy_gateway.resends import Resends
from deputy_gateway.turns import Turns
from deputy_gateway.wolf.access import LOG_SECONDS, AccessChecks


async def start(service: Service) -> None:
    bus = service.bus
    callers = Callers(bus)
    turns = Turns(bus, callers, Resends(await bus.jetstream.key_value(streams.REQUESTS)))
    await bus.listen(Versions, callers.hear)
    await bus.listen(RunEvents, turns.hear, turns.inbox)
    bus.on_reconnect.append(turns.ask_again)

    async def require(other: str) -> None:
        if not await bus.ask(Ping(), other, patience=1):
            raise RuntimeError(f"{other} is not ready")

    service.checks += [partial(require, other) for other in ("orchestrator", "toolrunner", "memory", "audit")]
    checks, upkeep = AccessChecks(bus, callers), Tasks()
    upkeep.repeat(checks.send_log, LOG_SECONDS)
    service.cleanup.push_async_callback(checks.send_log)
    service.cleanup.push_async_callback(upkeep.stop)
    await service.serve_http(
        build_app(service, Operations(bus, callers), turns, checks), service.settings.port
    )
