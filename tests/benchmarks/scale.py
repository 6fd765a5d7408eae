"""What sizing a deployment needs: each part's CPU, overload, open streams, more orchestrators, and a soak."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from rich.table import Table

from deputy_cli.defaults import SERVICES
from tests.benchmarks.chat import AGENT
from tests.benchmarks.measuring import as_root, fresh_deputy, load, set_apart
from tests.support.stack import scripted_model

PARTS = (*SERVICES, "nats-server", "mongod")
WORKLOADS = {"No tool": [], "One tool": AGENT, "One tool, stored": [*AGENT, "--dialect", "wolf"]}
STREAMS = 2000
SOAK_MINUTES = 15


@contextmanager
def loadable(*flags, **settings):
    """A Deputy, its model, and a function that puts it under load."""
    with (
        scripted_model() as model,
        fresh_deputy("--sample-data", *flags, **model.settings | settings) as stack,
    ):
        _, caller = as_root(stack)

        def drive(workload, seconds):
            path = "/wolf/ai-chat/chat" if "wolf" in workload else "/v1/chat/completions"
            return load(
                stack.url + path, [stack.process.pid], [*workload, *caller, "--model", "assistant"], seconds
            )

        yield stack, model, drive


def megabytes(stack):
    return {name: stack.child(name).memory_info().rss / 1e6 for name in SERVICES}


def bench_scale(options, console):
    _costs_and_overload(options.seconds, console)
    _open_streams(console)
    _more_orchestrators(options.seconds, console)


def _costs_and_overload(seconds, console):
    table = Table("CPU ms a turn", *PARTS, "All", box=None)
    with loadable() as (stack, _, drive):
        set_apart(stack.process.pid)
        for name, workload in WORKLOADS.items():
            before = _cpu_seconds(stack)
            total = drive(workload, seconds)["cpu_ms"]
            spent = [after - earlier for after, earlier in zip(_cpu_seconds(stack), before, strict=True)]
            table.add_row(name, *(f"{total * part / sum(spent):.2f}" for part in spent), f"{total:.2f}")
        console.print(table)
        peak = max(drive([*AGENT, "--clients", n], max(seconds, 10))["turns_per_s"] for n in (32, 128, 512))
        over = drive([*AGENT, "--rate", 3 * peak], max(seconds, 30))
    console.print(
        f"Offered three times its peak of {peak:.0f} turns a second, it completed {over['steady_per_s']:.0f} "
        f"({over['steady_per_s'] / peak:.0%}), in {over['total_p50_ms'] / 1000:.1f} s at the median. "
        f"It refused {over['refused']:,}, in {over['refusal_p50_ms']:.0f} ms at the median and "
        f"{over['refusal_p99_ms']:.0f} ms at the 99th percentile."
    )


def _open_streams(console):
    with loadable(DEPUTY_MAX_RUNS=str(STREAMS)) as (stack, model, drive), ThreadPoolExecutor() as pool:
        streaming = pool.submit(drive, ["--clients", STREAMS, "--tokens", 50, "--pace", 300], 30)
        samples = []
        while not streaming.done():
            samples.append((model.open_answers(), sum(megabytes(stack).values())))
            time.sleep(0.5)
        streaming.result()
    most, memory = map(max, zip(*samples, strict=True))
    console.print(f"With {most:,} streams open, the Python services took at most {memory:.0f} MB together.")


def _more_orchestrators(seconds, console):
    rates = {500: [], 2000: []}  # by the model's milliseconds
    for count in (1, 4):
        with loadable("--replicas", f"orchestrator={count}", DEPUTY_MAX_RUNS="20") as (_, _, drive):
            for wait, found in rates.items():
                workload = ["--directive", f"@wait {wait}", "--clients", 40 * count]
                found.append(drive(workload, max(seconds, 10))["turns_per_s"])
    for wait, (one, four) in rates.items():
        console.print(
            f"At 20 runs each and {wait} ms a model call, one orchestrator did {one:.1f} turns a second, "
            f"and four did {four:.1f} ({four / one:.2f} times as many)."
        )


def _cpu_seconds(stack):
    return [sum(stack.child(name).cpu_times()[:2]) for name in PARTS]


def bench_soak(_, console):
    table = Table("MB at minute", *SERVICES, box=None)
    with loadable() as (stack, _, drive), ThreadPoolExecutor() as pool:
        loads = [pool.submit(drive, [*w, "--rate", 10], SOAK_MINUTES * 60) for w in WORKLOADS.values()]
        for minute in range(1, SOAK_MINUTES + 1):
            time.sleep(60)
            table.add_row(str(minute), *(f"{size:.0f}" for size in megabytes(stack).values()))
        console.print(table)
        console.print(f"{sum(done.result()['turns'] for done in loads):,} turns, and none failed.")
