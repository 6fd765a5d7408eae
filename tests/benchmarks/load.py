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


async def measure(args: argparse.Namespace) -> dict[str, Any]:
    body, last_word = request_body(args), f"w{args.tokens - 1}".encode()
    headers = {"content-type": "application/json", **dict(h.split(": ", 1) for h in args.header)}
    first_words: list[float] = []
    totals: list[float] = []
    ends: list[float] = []
    refusals: list[float] = []
    failures: list[str] = []

    async def turn(http: aiohttp.ClientSession) -> None:
        start, first, parts = time.perf_counter(), 0.0, []
        try:
            async with http.post(args.url, data=body, headers=headers) as response:
                async for part in response.content.iter_any():
                    parts.append(part)
                    if not first and b"w0" in part:
                        first = time.perf_counter() - start
        except (aiohttp.ClientError, TimeoutError) as error:
            failures.append(repr(error))
            return await asyncio.sleep(0.1)
        reply = b"".join(parts)
        if response.status == 200 and last_word in reply:
            first_words.append(first)
            totals.append(time.perf_counter() - start)
            ends.append(time.perf_counter())
        elif args.rate and response.status == 503 and b"ERR_OVERLOADED" in reply:
            refusals.append(time.perf_counter() - start)
        else:
            failures.append(f"{response.status} {reply[-160:]!r}")
        return None

    async def client(http: aiohttp.ClientSession, delay: float, until: float) -> None:
        await asyncio.sleep(delay)
        while time.perf_counter() < until:
            await turn(http)

    async def arrive(http: aiohttp.ClientSession) -> None:
        start = time.perf_counter()
        async with asyncio.TaskGroup() as turns:
            for number in range(int(args.rate * args.seconds)):
                await asyncio.sleep(start + number / args.rate - time.perf_counter())
                turns.create_task(turn(http))

    async def run(http: aiohttp.ClientSession, clients: int, seconds: float) -> None:
        until, spread = time.perf_counter() + seconds, args.tokens * args.pace / 1000 / clients
        await asyncio.gather(*(client(http, i * spread, until) for i in range(clients)))

    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=60)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as http:
        await run(http, min(args.clients, 4), 1.5)
        await asyncio.sleep(args.settle)
        for warm_up_results in (first_words, totals, ends, failures):
            warm_up_results.clear()
        cpu, start = cpu_seconds(args.pids), time.perf_counter()
        await (arrive(http) if args.rate else run(http, args.clients, args.seconds))
        elapsed = time.perf_counter() - start
        await asyncio.sleep(args.settle)
        cpu = cpu_seconds(args.pids) - cpu

    result: dict[str, Any] = {"turns": len(totals), "failed": len(failures)}
    if failures:
        result["first_failure"] = failures[0]
    if len(totals) > 1:
        result |= {
            "turns_per_s": len(totals) / elapsed,
            # Leaves out the first half of the load, when queues fill, and the time after it, when they empty.
            "steady_per_s": sum(0.5 < (end - start) / args.seconds <= 1 for end in ends) * 2 / args.seconds,
            "cpu_ms": cpu / len(totals) * 1000,
            "first_word_p50_ms": statistics.median(first_words) * 1000,
            "first_word_p99_ms": statistics.quantiles(first_words, n=100, method="inclusive")[98] * 1000,
            "total_p50_ms": statistics.median(totals) * 1000,
            "rss_mb": sum(p.memory_info().rss for p in processes(args.pids)) / 2**20,
        }
    if len(refusals) > 1:
        cuts = statistics.quantiles(refusals, n=100, method="inclusive")
        result |= {
            "refused": len(refusals),
            "refusal_p50_ms": cuts[49] * 1000,
            "refusal_p99_ms": cuts[98] * 1000,
        }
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
