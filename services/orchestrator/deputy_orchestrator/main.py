import math
from functools import partial

from deputy.bus import readings, streams
from deputy.leases import Leases
from deputy.messages.collections import NotesChanged
from deputy.messages.knowledge import EmbedQuery
from deputy.messages.privacy import UserErased
from deputy.messages.runs import (
    Embed,
    ExpressRunRequested,
    GetOffer,
    IsRunning,
    ListenerLeft,
    RunRequested,
    StopRun,
)
from deputy.providers import ModelSettings
from deputy.service import Service
from deputy.settings import ConcurrencySettings, OrchestratorSettings
from deputy.tasks import Tasks
from deputy_orchestrator import embedding, metrics, offers
from deputy_orchestrator.endpoints import Endpoints
from deputy_orchestrator.memory.knowledge import Queries
from deputy_orchestrator.models import default_backend
from deputy_orchestrator.runtime import Runtime
from deputy_orchestrator.speaker import Speaker
from deputy_orchestrator.worker import Worker


async def start(service: Service) -> None:
    bus, model = service.bus, ModelSettings.load()
    leases, speaker, upkeep = await Leases.open(bus), Speaker(bus), Tasks()
    endpoints = Endpoints(default_backend(model), leases, ConcurrencySettings.load())
    runtime = Runtime(bus, OrchestratorSettings.load(), model, endpoints, leases)
    worker = Worker(runtime, speaker)

    metrics.expect_models(model.model, model.embedding_model)
    service.readings.append(partial(readings.ages, bus.jetstream, streams.RUNS, streams.EXPRESS))
    upkeep.repeat(speaker.send_when_due, 0)
    service.cleanup.push_async_callback(endpoints.close)
    service.cleanup.push_async_callback(runtime.backends.close)
    service.cleanup.push_async_callback(upkeep.stop)
    service.cleanup.push_async_callback(speaker.send_due)
    await bus.listen(ListenerLeft, worker.hear)
    await bus.listen(NotesChanged, runtime.notes.hear)
    await bus.listen(StopRun, worker.hear)
    await bus.listen(UserErased, worker.hear_erasure)
    await bus.serve(IsRunning, worker.is_running, poll=True)
    await bus.serve(GetOffer, partial(offers.get_offer, runtime))
    await bus.serve(Embed, partial(embedding.embed, runtime))
    await bus.serve(EmbedQuery, Queries(runtime).embed)
    await bus.work(streams.RUNS, RunRequested, worker.handle, runtime.settings.max_runs)
    await bus.work(
        streams.EXPRESS, ExpressRunRequested, worker.handle, math.ceil(runtime.settings.max_runs / 4)
    )
