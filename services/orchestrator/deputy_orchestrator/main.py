import os

from deputy.bus import streams
from deputy.messages.runs import ASSISTANT, GetOffer, IsRunning, ListenerLeft, Offer, RunRequested
from deputy.service import Service
from deputy.settings import ModelSettings, OrchestratorSettings
from deputy.tasks import Tasks
from deputy_orchestrator.assistant import assistant
from deputy_orchestrator.models.openai_chat import OpenAIChat
from deputy_orchestrator.speaker import Speaker
from deputy_orchestrator.worker import NOT_CONFIGURED, Worker


def default_backend(settings: ModelSettings) -> OpenAIChat | None:
    key = settings.api_key.get_secret_value() if settings.api_key else os.getenv("OPENAI_API_KEY")
    if not settings.model or not (key or settings.base_url):
        return None
    return OpenAIChat(settings.model, str(settings.base_url or "") or None, key, settings.thinking_level)


async def start(service: Service) -> None:
    bus, settings = service.bus, ModelSettings.load()
    backend, speaker, upkeep = default_backend(settings), Speaker(bus), Tasks()
    workflows = {ASSISTANT: assistant(bus, backend, settings)} if backend else {}
    worker = Worker(bus, speaker, workflows, settings.max_history)

    async def offer(_: GetOffer) -> Offer:
        return Offer([ASSISTANT], None if backend else NOT_CONFIGURED)

    upkeep.repeat(speaker.send_when_due, 0)
    if backend:
        service.cleanup.push_async_callback(backend.close)
    service.cleanup.push_async_callback(upkeep.stop)
    service.cleanup.push_async_callback(speaker.send_due)
    await bus.listen(ListenerLeft, worker.listener_left)
    await bus.serve(IsRunning, worker.is_running, poll=True)
    await bus.serve(GetOffer, offer)
    await bus.work(streams.RUNS, RunRequested, worker.handle, OrchestratorSettings.load().max_runs)
