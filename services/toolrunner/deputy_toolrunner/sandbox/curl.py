"""Runs curl with no network. Its one way out is a SOCKS socket, where the guard vets each connection."""

import asyncio
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from deputy.faults import Fault, Json
from deputy.messages.sandbox import Curl, after_start, refusal
from deputy.tasks import Tasks
from deputy_toolrunner.sandbox.bubblewrap import CERTIFICATES
from deputy_toolrunner.sandbox.fetch import CONNECT_SECONDS, MAX_REDIRECTS, address, checked, not_sent
from deputy_toolrunner.sandbox.guard import Guard
from deputy_toolrunner.sandbox.processes import Launch, Processes, job_folder

OLDEST = (7, 84)  # the first to take a proxy on a Unix socket
_BY_NAME, _IPV4 = 3, 1
_CONNECTED = b"\5\0\0\1" + bytes(6)


@cache
def _program() -> Path:
    if found := shutil.which("curl"):
        version = re.search(
            rb"\b(\d+)\.(\d+)", subprocess.run([found, "--version"], capture_output=True).stdout
        )
        if version and (int(version[1]), int(version[2])) >= OLDEST:
            return Path(found).resolve()
    raise refusal("ERR_PROGRAM_FAILED", "CurlCommand needs curl 7.84 or later on the sandbox's PATH.")


async def run_curl(job: Curl, guard: Guard, processes: Processes) -> Json:
    for url in job.behind_proxy:
        await guard.vet_behind_proxy(*address(url if "://" in url else f"http://{url}")[1:])
    curl, relay = _program(), Relay(guard.for_proxy() if job.behind_proxy else guard)
    with job_folder() as folder:
        options = [
            ("preproxy", f"socks5h://localhost{folder}/out"),
            *([("proxy", job.proxy)] if job.proxy else []),
        ]
        options += [("header", f"{name}: {value}") for name, value in checked(job.headers).items()]
        command = [
            *(str(curl), "--disable", "--config", "-", "--silent", "--show-error", "--globoff"),
            *("--proto-redir", "=http,https", "--max-redirs", str(MAX_REDIRECTS), *job.args),
            *(() if job.redirects else ("--max-redirs", "0")),
        ]
        sees = [str(folder), str(curl), str(curl.parents[1] / "lib"), *CERTIFICATES]
        launch = Launch("curl", command, job.seconds, sees, proc=False)  # /proc would show data its arguments
        server = await asyncio.start_unix_server(relay.accept, folder / "out")
        try:
            (folder / "out").chmod(0o666)
            status, output, errors = await processes.run(launch, _config(options), job.max_bytes)
        finally:
            server.close()
            await relay.connections.stop()
    if status and relay.fault:
        raise after_start(relay.fault) if relay.has_connected else relay.fault
    return {"stdout": _text(output), "stderr": _text(errors), "returncode": status}


def _config(options: list[tuple[str, str]]) -> bytes:
    """These go by standard input, where other users of the host cannot see them."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
    return "".join(f'{name} = "{value.translate(escapes)}"\n' for name, value in options).encode()


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


class Relay:
    """As much of SOCKS5 as curl uses."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self.connections = Tasks()
        self.has_connected = False
        self.fault: Fault | None = None

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections.spawn(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(b"\5\0")
            kind = (await reader.readexactly(4))[3]
            if kind == _BY_NAME:
                host = _text(await reader.readexactly((await reader.readexactly(1))[0]))
            else:
                family, size = (socket.AF_INET, 4) if kind == _IPV4 else (socket.AF_INET6, 16)
                host = socket.inet_ntop(family, await reader.readexactly(size))
            far_reader, far_writer = await self._connect(host, int.from_bytes(await reader.readexactly(2)))
            self.has_connected = True
            writer.write(_CONNECTED)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        except Fault as fault:
            self.fault = fault
        except (EOFError, OSError):
            pass  # curl says what that meant for it
        finally:
            writer.close()

    async def _connect(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        for vetted in await self._guard.vet(host, port):
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(vetted, port), CONNECT_SECONDS)
        raise not_sent(f"The request to {host}:{port} failed: nothing there takes a connection.")


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while (chunk := await reader.read(1 << 16)) and not writer.is_closing():
            writer.write(chunk)
            await writer.drain()
    finally:
        writer.close()
