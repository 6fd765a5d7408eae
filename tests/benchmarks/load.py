"""Drive a chat endpoint on loopback that is backed by scripted_model.py; print one JSON line.

A turn counts only if its last word arrives. cpu_ms is the CPU time of the process trees named
by --pids (name the broker and the database too), divided by the turns that counted. It includes
--settle seconds after the load, so that work put off until after the reply is charged as well.
With --rate, turns arrive whether or not earlier ones have ended, and a refusal for overload is no failure.
"""

import argparse
import asyncio
import statistics
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import orjson
import psutil
import uvloop


def processes(pids: list[int]) -> set[psutil.Process]:
    roots = [psutil.Process(pid) for pid in pids]
    return {p for root in roots for p in (root, *root.children(recursive=True))}


def cpu_seconds(pids: list[int]) -> float:
    total = 0.0
    for process in processes(pids):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def request_body(args: argparse.Namespace) -> bytes:
    prompt = "\n".join([*args.directive, f"@tokens {args.tokens}", f"@pace {args.pace}"])
    if args.dialect == "wolf":
        return orjson.dumps({"message": prompt})
    history = [
        {"role": ("user", "assistant")[i % 2], "content": f"Message {i}. " + "Some earlier talk. " * 12}
        for i in range(args.history)
    ]
    messages = [*history, {"role": "user", "content": prompt}]
    return orjson.dumps({"model": args.model, "messages": messages, "stream": not args.whole})


class Load:
    def __init__(self, args: argparse.Namespace, http: aiohttp.ClientSession) -> None:
        self.args, self.http = args, http
        self.body, self.last_word = request_body(args), f"w{args.tokens - 1}".encode()
        self.headers = {"content-type": "application/json", **dict(h.split(": ", 1) for h in args.header)}
        self.start = time.perf_counter()
        self.turns: list[tuple[float, float, float]] = []  # seconds to the first word and the last, and when
        self.refusals: list[float] = []
        self.failures: list[str] = []

    async def turn(self) -> None:
        start, first, parts = time.perf_counter(), 0.0, []
        try:
            async with self.http.post(self.args.url, data=self.body, headers=self.headers) as response:
                async for part in response.content.iter_any():
                    parts.append(part)
                    if not first and b"w0" in part:
                        first = time.perf_counter() - start
        except (aiohttp.ClientError, TimeoutError) as error:
            self.failures.append(repr(error))
            await asyncio.sleep(0.1)
            return
        reply, end = b"".join(parts), time.perf_counter()
        if response.status == 200 and self.last_word in reply:
            self.turns.append((first, end - start, end - self.start))
        elif self.args.rate and response.status == 503 and b"ERR_OVERLOADED" in reply:
            self.refusals.append(end - start)
        else:
            self.failures.append(f"{response.status} {reply[-160:]!r}")

    async def from_clients(self, clients: int, seconds: float) -> None:
        async def client(delay: float) -> None:
            await asyncio.sleep(delay)
            while time.perf_counter() < self.start + seconds:
                await self.turn()

        spread = self.args.tokens * self.args.pace / 1000 / clients
        await asyncio.gather(*(client(i * spread) for i in range(clients)))

    async def at_rate(self, rate: float, seconds: float) -> None:
        async with asyncio.TaskGroup() as turns:
            for number in range(int(rate * seconds)):
                await asyncio.sleep(self.start + number / rate - time.perf_counter())
                turns.create_task(self.turn())


def milliseconds(name: str, seconds: Sequence[float]) -> dict[str, float]:
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return {f"{name}_p50_ms": cuts[49] * 1000, f"{name}_p99_ms": cuts[98] * 1000}


async def measure(args: argparse.Namespace) -> dict[str, Any]:
    connector, timeout, seconds = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=60), args.seconds
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as http:
        await Load(args, http).from_clients(min(args.clients, 4), 1.5)
        await asyncio.sleep(args.settle)
        cpu, load = cpu_seconds(args.pids), Load(args, http)
        await (load.at_rate(args.rate, seconds) if args.rate else load.from_clients(args.clients, seconds))
        elapsed = time.perf_counter() - load.start
        await asyncio.sleep(args.settle)
        cpu = cpu_seconds(args.pids) - cpu

    result: dict[str, Any] = {
        "turns": len(load.turns),
        "failed": len(load.failures),
        "refused": len(load.refusals),
    }
    if load.failures:
        result["first_failure"] = load.failures[0]
    if len(load.turns) > 1:
        first_words, totals, ends = zip(*load.turns, strict=True)
        result |= milliseconds("first_word", first_words) | milliseconds("total", totals)
        result |= {
            "turns_per_s": len(totals) / elapsed,
            # Leaves out the first half of the load, when queues fill, and the time after it, when they empty.
            "steady_per_s": sum(seconds / 2 < end <= seconds for end in ends) * 2 / seconds,
            "cpu_ms": cpu / len(totals) * 1000,
            "rss_mb": sum(p.memory_info().rss for p in processes(args.pids)) / 2**20,
        }
    if len(load.refusals) > 1:
        result |= milliseconds("refusal", load.refusals)
    return {k: round(v, 2) if isinstance(v, float) else v for k, v in result.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--dialect", choices=["openai", "wolf"], default="openai")
    parser.add_argument("--model", default="scripted")
    parser.add_argument("--header", action="append", default=[], help="'Name: value'")
    parser.add_argument("--directive", action="append", default=[], help="e.g. '@call list_roles {}'")
    parser.add_argument("--tokens", type=int, default=100)
    parser.add_argument("--pace", type=float, default=0, help="milliseconds between words")
    parser.add_argument("--history", type=int, default=10, help="earlier messages sent along")
    parser.add_argument("--whole", action="store_true", help="do not stream")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--rate", type=float, default=0, help="turns a second, instead of --clients")
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--settle", type=float, default=1)
    parser.add_argument("--pids", type=int, nargs="*", default=[])
    arguments = parser.parse_args()
    if urlsplit(arguments.url).hostname not in {"127.0.0.1", "localhost", "::1"}:
        parser.error("load goes to loopback only")
    print(orjson.dumps(uvloop.run(measure(arguments))).decode())
