from deputy.bus import streams
from deputy.messages.runs import (
    ASSISTANT,
    TITLE,
    GetOffer,
    IsRunning,
    ListenerLeft,
    Offer,
    RunRequested,
    StopRun,
)
from deputy.providers import ModelSettings
from deputy.service import Service
from deputy.settings import OrchestratorSettings
from deputy.tasks import Tasks
from deputy_orchestrator.assistant import assistant
from deputy_orchestrator.engine import Workflow
from deputy_orchestrator.models import default_backend
from deputy_orchestrator.speaker import Speaker
from deputy_orchestrator.titles import Title
from deputy_orchestrator.worker import NOT_CONFIGURED, Worker


async def start(service: Service) -> None:
    bus, settings = service.bus, ModelSettings.load()
    backend, speaker, upkeep = default_backend(settings), Speaker(bus), Tasks()
    workflows = (
        {ASSISTANT: assistant(bus, backend, settings), TITLE: Workflow([Title(backend)])} if backend else {}
    )
    worker = Worker(bus, speaker, workflows, settings.max_history)

    async def offer(_: GetOffer) -> Offer:
        return Offer([ASSISTANT], None if backend else NOT_CONFIGURED)

    upkeep.repeat(speaker.send_when_due, 0)
    if backend:
        service.cleanup.push_async_callback(backend.close)
    service.cleanup.push_async_callback(upkeep.stop)
    service.cleanup.push_async_callback(speaker.send_due)
    await bus.listen(ListenerLeft, worker.hear)
    await bus.listen(StopRun, worker.hear)
    await bus.serve(IsRunning, worker.is_running, poll=True)
    await bus.serve(GetOffer, offer)
    await bus.work(streams.RUNS, RunRequested, worker.handle, OrchestratorSettings.load().max_runs)
