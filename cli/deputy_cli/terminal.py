"""What commands share in showing a list, and in asking before they destroy something."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

WAIT_SECONDS = 30


def print_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(*headings, box=None, pad_edge=False)
    table.columns[0].overflow = "fold"  # it names the row to other commands
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console().print(table)


def when(seconds: int | None) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M}" if seconds else "never"


def typed_to_confirm(warning: str, wanted: str) -> str:
    print(f"{warning}\nTo go on, type {wanted}: ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def still_erasing(services: list[str], look_again: Callable[[], list[str]]) -> list[str]:
    """Those that have rows left after a fair wait."""
    deadline = time.monotonic() + WAIT_SECONDS
    while services and time.monotonic() < deadline:
        time.sleep(0.2)
        services = look_again()
    return services
