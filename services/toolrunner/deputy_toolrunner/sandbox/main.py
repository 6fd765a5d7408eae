import asyncio
import os
from functools import partial
from importlib import import_module

from deputy.faults import Json
from deputy.messages import sandbox as messages
from deputy.service import Service
from deputy.settings import SandboxSettings
from deputy_toolrunner.sandbox.curl import run_curl
from deputy_toolrunner.sandbox.desk import Desk
from deputy_toolrunner.sandbox.fetch import fetch
from deputy_toolrunner.sandbox.guard import Guard
from deputy_toolrunner.sandbox.processes import Processes
from deputy_toolrunner.sandbox.scripts import run_script


async def start(service: Service) -> None:
    settings, bus = SandboxSettings.load(), service.bus
    processes = Processes(settings)
    os.umask(0o022)  # the confined user reads the scripts and packages that are written here

    async def work(job: messages.Job) -> Json:
        match job:
            case messages.Fetch():
                return await fetch(job, Guard(job.reach, settings.allowed_hosts))
            case messages.Curl():
                return await run_curl(job, Guard(job.reach, settings.allowed_hosts), processes)
            case messages.Script():
                return await run_script(job, processes)
            case messages.McpCall() | messages.McpList():  # the SDK is slow to load, and most never need it
                calls = await asyncio.to_thread(import_module, "deputy_toolrunner.sandbox.mcp_calls")
                result: Json = await calls.ask_server(job, processes)
                return result

    desk = Desk(work, settings.sandbox_jobs)
    service.checks.append(desk.check_open)
    service.before_stop.append(partial(desk.close, service.settings.drain_seconds))
    service.cleanup.push_async_callback(desk.jobs.stop)
    await bus.serve(messages.HandIn, desk.hand_in, address=desk.address)
    await bus.serve(messages.Collect, desk.collect, address=desk.address)
    await bus.serve(messages.Release, desk.release, address=desk.address)
    await bus.serve(messages.Reserve, desk.reserve)
