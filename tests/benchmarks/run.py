"""`make bench`: Deputy and its peers under the same load, and each feature at two sizes, in one table.

Where the system allows it, everything measured shares one core, and the load and the model share another.
"""

import argparse
from urllib.parse import urlsplit

import psutil
from rich.console import Console

from tests.benchmarks.access import access_rows
from tests.benchmarks.chat import agent_rows
from tests.benchmarks.console import bench_console
from tests.benchmarks.features import feature_rows, start_rows
from tests.benchmarks.measuring import CORES, Options, pin
from tests.benchmarks.recall import bench_recall
from tests.benchmarks.relay import relay_rows
from tests.benchmarks.scale import bench_scale, bench_soak
from tests.benchmarks.search import search_rows
from tests.benchmarks.table import print_table

PARTS = {
    "agent": agent_rows,
    "relay": relay_rows,
    "access": access_rows,
    "features": feature_rows,
    "search": search_rows,
    "start": start_rows,
}
STUDIES = {"recall": bench_recall, "console": bench_console, "scale": bench_scale, "soak": bench_soak}


def main(parts, **given):
    options = Options(**given)
    if chosen := [PARTS[name] for name in parts or PARTS if name in PARTS]:
        print_table(row for rows in chosen for row in rows(options))
    for name in filter(STUDIES.get, parts):
        pin(psutil.Process(), CORES)
        STUDIES[name](options, Console(width=110, highlight=False))


def part(name):
    if name not in PARTS | STUDIES:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(PARTS | STUDIES)}")
    return name


def on_loopback(url):
    if urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise argparse.ArgumentTypeError("load goes to loopback only")
    return url


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    names = f"{', '.join(PARTS)}; only if named: {', '.join(STUDIES)}"
    parser.add_argument("parts", nargs="*", type=part, help=names)
    parser.add_argument("--seconds", type=float, default=5, help="for each workload that has a peer")
    parser.add_argument(
        "--rounds", type=int, default=5, help="of each workload that has a target against a peer"
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="the features whose names hold this")
    parser.add_argument(
        "--wolf", type=on_loopback, metavar="URL", help="a running Wolf; set WOLF_ROOT_PASSWORD"
    )
    parser.add_argument("--wolf-pids", type=int, nargs="*", default=[], help="of its server and its database")
    parser.add_argument("--wilmer", type=on_loopback, metavar="URL", help="a WilmerAI that runs relay/")
    parser.add_argument("--wilmer-pids", type=int, nargs="*", default=[])
    main(**vars(parser.parse_args()))
