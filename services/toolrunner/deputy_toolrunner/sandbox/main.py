from deputy.faults import Json
from deputy.messages import sandbox as messages
from deputy.service import Service
from deputy.settings import SandboxSettings
from deputy_toolrunner.sandbox.desk import Desk
from deputy_toolrunner.sandbox.fetch import fetch
from deputy_toolrunner.sandbox.guard import Guard


async def start(service: Service) -> None:
    settings, bus = SandboxSettings.load(), service.bus

    async def work(job: messages.Job) -> Json:
        if isinstance(job, messages.Fetch):
            return await fetch(job, Guard(job.reach, settings.allowed_hosts))
        raise messages.failure("ERR_NOT_SUPPORTED", "The pool runs only requests.")

    desk = Desk(work, settings.sandbox_jobs)
    service.cleanup.push_async_callback(desk.jobs.stop)
    await bus.serve(messages.HandIn, desk.hand_in, address=desk.address)
    await bus.serve(messages.Collect, desk.collect, address=desk.address)
    await bus.serve(messages.Release, desk.release, address=desk.address)
    await bus.serve(messages.Reserve, desk.reserve)
