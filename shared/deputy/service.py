"""What running any service involves: logging, the bus, probes, metrics and a clean stop."""

import asyncio
import gc
import logging
import math
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager

import uvicorn
import uvloop
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from deputy import metrics
from deputy.bus import Bus
from deputy.faults import StartupError
from deputy.logs import start_logging
from deputy.messages.base import Ping
from deputy.settings import ServiceSettings
from deputy.tasks import Tasks
from deputy.telemetry import start_tracing

STALL_SECONDS = 60
MAX_HEADER_BYTES = 1 << 20


class Service:
    def __init__(self, name: str, settings: ServiceSettings, bus: Bus, cleanup: AsyncExitStack) -> None:
        self.name = name
        self.settings = settings
        self.bus = bus
        self.cleanup = cleanup
        self.stopping = asyncio.Event()
        self.checks: list[Callable[[], Awaitable[object]]] = []  # each raises unless its part is ready
        self.before_stop: list[Callable[[], Awaitable[object]]] = []  # while it still answers
        self.readings: list[metrics.Reading] = []

    async def serve_http(self, app: ASGIApp, port: int, host: str | None = None) -> None:
        host = host or self.settings.host
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family, backlog=4096)
        except OSError as error:
            raise StartupError(f"Port {port} on {host} cannot be used: {error.strerror}.") from None
        if sys.platform == "linux":  # cuts off a client that has stopped reading
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALL_SECONDS * 1000)
        config = uvicorn.Config(
            app,
            http=_BoundedHeaders,
            backlog=4096,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(self.settings.trusted_proxies),
            forwarded_allow_ips=[*map(str, self.settings.trusted_proxies)],
            timeout_keep_alive=75,
            timeout_graceful_shutdown=math.ceil(self.settings.drain_seconds) + 1,
        )
        server = _EmbeddedServer(config)
        serving = asyncio.create_task(server.serve([listener]))

        async def stop() -> None:
            server.should_exit = True
            await serving

        self.cleanup.push_async_callback(stop)

    async def healthz(self, _: Request) -> Response:
        return PlainTextResponse("the bus is closed", 503) if self.bus.closed else PlainTextResponse("ok")

    async def readyz(self, request: Request) -> Response:
        """With `?alone`, it takes no account of the services and stores that this one uses."""
        is_alone = "alone" in request.query_params
        is_ready = not self.stopping.is_set() and (self.bus.connected if is_alone else await self._ready())
        return PlainTextResponse("ok") if is_ready else PlainTextResponse("not ready", 503)

    async def _ready(self, _: Ping | None = None) -> bool:
        try:
            async with asyncio.timeout(3):
                await asyncio.gather(*(check() for check in self.checks))
        except Exception as error:
            logging.getLogger(__name__).info("Not ready: %s", error)
            return False
        return self.bus.connected

    async def open_for_work(self) -> None:
        async def scrape(_: Request) -> Response:
            return Response(await metrics.scrape(self.readings), media_type=CONTENT_TYPE_LATEST)

        metrics.CONNECTED.set_function(lambda: self.bus.connected)
        (timing := Tasks()).repeat(metrics.measure_lag, 0)
        self.cleanup.push_async_callback(timing.stop)
        routes = [Route("/healthz", self.healthz), Route("/readyz", self.readyz), Route("/metrics", scrape)]
        await self.serve_http(Router(routes), self.settings.metrics_port, self.settings.metrics_host)
        await self.bus.serve(Ping, self._ready, address=self.name)


class _BoundedHeaders(HttpToolsProtocol):
    """uvicorn would keep any amount, before anyone is signed in."""

    _held = 0  # bytes since the parser last passed something on

    def data_received(self, data: bytes) -> None:
        self._held += len(data)
        super().data_received(data)
        if self._held > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The request's headers are over {MAX_HEADER_BYTES >> 20} MB.")

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._held = 0
        super().on_message_complete()


class _EmbeddedServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the service decides the order in which its parts stop


def run(name: str, start: Callable[[Service], Awaitable[None]]) -> None:
    try:
        uvloop.run(_run(name, start))
    except StartupError as error:
        sys.exit(f"{name}: {error}")
    except Exception as error:  # of starting or stopping, which handle no content
        logging.getLogger(__name__).critical("%s", f"{type(error).__name__}: {error}", exc_info=error)
        sys.exit(1)


async def _run(name: str, start: Callable[[Service], Awaitable[None]]) -> None:
    settings = ServiceSettings.load()
    start_logging(name, settings.log_level)
    start_tracing(name)
    async with AsyncExitStack() as cleanup:
        bus = await Bus.connect(settings.nats_url.get_secret_value(), name, stores=name != "sandbox")
        cleanup.push_async_callback(bus.close)
        service = Service(name, settings, bus, cleanup)
        await start(service)
        await service.open_for_work()
        cleanup.push_async_callback(bus.finish_work, settings.drain_seconds)
        # What start-up made lives for good, and turns make little cyclic garbage: collect less often.
        gc.freeze()
        gc.set_threshold(20_000)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, service.stopping.set)
        await service.stopping.wait()
        await asyncio.gather(*(finish() for finish in service.before_stop))
