"""The command line. Each command imports what it needs, so that a service loads none of the launcher."""

import importlib
import sys

from deputy.faults import StartupError
from deputy_cli.commands import parser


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

    package = "deputy_toolrunner.sandbox" if service == "sandbox" else f"deputy_{service}"
    run(service, importlib.import_module(f"{package}.main").start)
