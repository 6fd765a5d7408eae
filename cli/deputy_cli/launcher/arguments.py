"""The arguments of `deputy up`. `flags` works out what they come to."""

import argparse
import re
from pathlib import Path

from deputy_cli.defaults import DEFAULT_DATA, DEFAULT_LOCAL_MODEL, DEFAULT_PORT, SERVICES


def add_arguments(up: argparse.ArgumentParser) -> None:
    up.add_argument("--data", type=Path, metavar="DIR", help=f"default: ./{DEFAULT_DATA}")
    up.add_argument(
        "--port", type=_port, metavar="N", help=f"default: {DEFAULT_PORT}, or with --User, its own"
    )
    up.add_argument("--listen", nargs="?", const="0.0.0.0", metavar="ADDRESS", help="serve beyond loopback")
    up.add_argument(
        "--config", "--ConfigDirectory", type=Path, metavar="DIR", help="definitions, reloaded on save"
    )
    up.add_argument("--concurrency", metavar="N", help="how many at a time (default: 0, no limit)")
    up.add_argument("--concurrency-timeout", metavar="SECONDS", help="how long others wait (default: 900)")
    up.add_argument(
        "--concurrency-level", choices=("wilmer", "endpoint"), help="limit requests, or model calls"
    )
    _add_wilmer_flags(up)
    up.add_argument(
        "--replicas",
        type=_replicas,
        action="append",
        default=[],
        metavar="SERVICE=N",
        help="processes for one service",
    )
    up.add_argument(
        "--local-model",
        nargs="?",
        const=DEFAULT_LOCAL_MODEL,
        metavar="NAME",
        help="download a Hugging Face model and serve it with Ollama (default: %(const)s)",
    )
    up.add_argument(
        "--sample-data", action="store_true", help="give a new data folder two applications to ask about"
    )


def _add_wilmer_flags(up: argparse.ArgumentParser) -> None:
    group = up.add_argument_group("as WilmerAI has them")
    group.add_argument("positional", nargs="*", metavar="DIR [NAME]", help="the same as --config and --User")
    group.add_argument(
        "--PublicDirectory", dest="public", type=Path, metavar="DIR", help="holds Configs, data and logs"
    )
    group.add_argument(
        "--LoggingDirectory", dest="logs", metavar="DIR", help="default: logs, in the data folder"
    )
    for flag, values, reason in (
        ("--file-logging", 0, "logs always go to files"),
        ("--DiscussionDirectory", 1, "all state is kept in the data folder"),
        ("--UserLevelSqlLiteDirectory", 1, "all state is kept in the data folder"),
    ):
        group.add_argument(
            flag,
            action=_Needless,
            nargs=values,
            const=reason,
            dest="needless",
            default=[],
            metavar="DIR",
            help=f"not needed: {reason}",
        )


class _Needless(argparse.Action):
    def __call__(self, parser: object, namespace: argparse.Namespace, *_: object, **__: object) -> None:
        namespace.needless = [*namespace.needless, (self.option_strings[0], self.const)]


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 65536):
        raise argparse.ArgumentTypeError("must be a number from 1 to 65535")
    return int(text)


def _replicas(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(rf"({'|'.join(SERVICES)})=([1-9]\d?)", text)):
        raise argparse.ArgumentTypeError(
            f"must be SERVICE=N, with N from 1 to 99 and one of {', '.join(SERVICES)}"
        )
    return match[1], int(match[2])
