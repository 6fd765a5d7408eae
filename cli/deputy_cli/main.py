"""The command line. Each command imports what it needs, so that a service loads none of the launcher."""

import importlib
import os
import sys

from deputy.faults import StartupError
from deputy_cli.commands import parser

DATABASE_THREADS = 64


def main() -> None:
    arguments = vars(parser().parse_args())
    module, function = arguments.pop("command").split(":")
    try:
        getattr(importlib.import_module(f"deputy_cli.{module}"), function)(**arguments)
    except StartupError as error:
        sys.exit(f"deputy: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def serve(service: str) -> None:
    from deputy.service import run

    # Motor's own five threads a core would let concurrent queries through a few at a time.
    os.environ.setdefault("MOTOR_MAX_WORKERS", str(DATABASE_THREADS))
    package = "deputy_toolrunner.sandbox" if service == "sandbox" else f"deputy_{service}"
    run(service, importlib.import_module(f"{package}.main").start)
