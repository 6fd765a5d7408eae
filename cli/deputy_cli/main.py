"""The command line. Each command imports what it needs, so that a service loads none of the launcher."""

import argparse
import importlib
import re
import sys
from importlib.metadata import version
from pathlib import Path

from deputy.faults import StartupError

SERVICES = ("toolrunner", "sandbox", "memory", "audit", "orchestrator", "gateway")
DEFAULT_PORT = 12180
DEFAULT_DATA = Path("deputy-data")
DEFAULT_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def main() -> None:
    arguments = vars(_parser().parse_args())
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("deputy", description="AI agents that act as the signed-in user.")
    parser.add_argument("--version", action="version", version=version("deputy"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        group: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, target: str, summary: str
    ) -> argparse.ArgumentParser:
        added = group.add_parser(name, help=summary, description=summary)
        added.set_defaults(command=target)
        return added

    up = command(commands, "up", "launcher.up:up", "Run NATS, MongoDB and every service on this machine.")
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

    check = command(
        commands, "check", "definitions:check", "Check a definitions folder. This needs no server."
    )
    apply = command(commands, "apply", "definitions:apply", "Put a definitions folder in force.")
    apply.add_argument("--dry-run", action="store_true", help="only show what would change")
    apply.add_argument("--environment", metavar="ID", help="another tenant's; for the operator")
    schemas = command(commands, "schemas", "definitions:write_schemas", "Write JSON Schemas for editors.")
    init = command(commands, "init", "definitions:init", "Write a definitions folder to start from.")
    manifests = command(
        commands, "manifests", "kubernetes:write_manifests", "Print a folder as Kubernetes resources."
    )
    command(commands, "operator", "kubernetes:operator", "Keep a Kubernetes namespace's resources in force.")
    for takes_folder in (check, apply, schemas, init, manifests):
        takes_folder.add_argument("folder", type=Path, metavar="DIR")
    for takes_profiles in (up, check, apply):
        takes_profiles.add_argument(
            "--User",
            "--profile",
            dest="profiles",
            action="append",
            default=[],
            metavar="NAME",
            help="a profile to load",
        )

    one = command(commands, "serve", "main:serve", "Run one service, set up by environment variables.")
    one.add_argument("service", choices=SERVICES)

    command(commands, "nats-config", "nats_config:show", "Print the users and permissions for your own NATS.")
    command(commands, "asyncapi", "asyncapi:show", "Print an AsyncAPI document of the bus.")

    chat = command(commands, "chat", "chat:chat", "Talk to the assistant.")
    chat.add_argument("message", nargs="*", help="ask this and leave")

    keys = commands.add_parser("keys", help="Create, list and revoke your API keys.")
    actions = keys.add_subparsers(required=True, metavar="ACTION")
    create = command(actions, "create", "keys:create", "Print a new API key.")
    create.add_argument("name", nargs="?", default="command line")
    create.add_argument("--expires-in", type=_duration, metavar="TIME", help="such as 90m, 12h or 30d")
    create.add_argument("--delegate", action="store_true", help="for a front end that forwards its users")
    command(actions, "list", "keys:show", "List your API keys.")
    command(actions, "revoke", "keys:revoke", "Revoke an API key.").add_argument("id")

    files = commands.add_parser("files", help="Keep the files that your workflows read and write.")
    actions = files.add_subparsers(required=True, metavar="ACTION")
    command(actions, "list", "files:show", "List your files.")
    put = command(actions, "put", "files:put", "Store a file.")
    put.add_argument("file", type=Path)
    put.add_argument("path", nargs="?", help="as workflows write it (default: the file's name)")
    command(actions, "get", "files:get", "Print a file.").add_argument("path")
    command(actions, "delete", "files:delete", "Delete a file.").add_argument("path")

    knowledge = commands.add_parser("knowledge", help="Keep the documents that agents search.")
    actions = knowledge.add_subparsers(required=True, metavar="ACTION")
    add = command(actions, "add", "knowledge:add", "Add or replace Markdown, text, HTML and PDF files.")
    label = command(actions, "set", "knowledge:label", "Create an index, or change its labels.")
    remove = command(actions, "remove", "knowledge:remove", "Remove documents.")
    drop = command(actions, "drop", "knowledge:drop", "Delete an index and all that is in it.")
    for takes_index in (add, label, remove, drop):
        takes_index.add_argument("index", metavar="INDEX")
    for takes_labels in (add, label):
        takes_labels.add_argument(
            "--access", action="append", metavar="WHO", help="a username, APP/PERMISSION, or * for everyone"
        )
        takes_labels.add_argument("--topic", dest="topics", action="append", metavar="TOPIC")
    add.add_argument("paths", type=Path, nargs="+", metavar="FILE-OR-FOLDER")
    label.add_argument("--description")
    remove.add_argument("names", nargs="+", metavar="DOCUMENT")
    show = command(actions, "list", "knowledge:show", "List the indexes, or one's documents.")
    show.add_argument("index", nargs="?", metavar="INDEX")
    search = command(actions, "search", "knowledge:search", "Search as an agent would for you.")
    search.add_argument("query", nargs="+")
    search.add_argument("--index", dest="indexes", action="append", metavar="INDEX")

    audit = commands.add_parser("audit", help="Export the audit log, and check an export.")
    actions = audit.add_subparsers(required=True, metavar="ACTION")
    command(actions, "key", "audit:key", "Print the public key that signs the log. Keep it elsewhere.")
    command(actions, "export", "audit:export", "Write the log as JSON Lines.").add_argument("file", type=Path)
    verify = command(actions, "verify", "audit:verify", "Check an export. This needs no server.")
    verify.add_argument("file", type=Path)
    verify.add_argument(
        "--key", required=True, help="what `deputy audit key` printed, or a file that holds it"
    )

    users = commands.add_parser("users", help="Export or erase everything held about a user.")
    actions = users.add_subparsers(required=True, metavar="ACTION")
    export = command(actions, "export", "users:export", "Write all that is held about a user as JSON Lines.")
    export.add_argument("file", type=Path)
    erase = command(actions, "erase", "users:erase", "Erase a user and all their content, for good.")
    erase.add_argument("--confirm", metavar="USERNAME", help="do not ask; for a deleted user, their id")
    for takes_user in (export, erase):
        who = takes_user.add_mutually_exclusive_group()
        who.add_argument("--user", dest="username", metavar="USERNAME", help="default: yourself")
        who.add_argument("--id", type=int, metavar="N", help="also for a deleted user, or a guest")

    environments = commands.add_parser("environments", help="Create, list and delete tenants.")
    actions = environments.add_subparsers(required=True, metavar="ACTION")
    create = command(
        actions, "create", "environments:create", "Make a tenant, and print its root's password."
    )
    create.add_argument("id")
    command(actions, "list", "environments:show", "List the tenants.")
    delete = command(actions, "delete", "environments:delete", "Delete a tenant and all it holds, for good.")
    delete.add_argument("id")
    delete.add_argument("--confirm", metavar="ID", help="do not ask")

    rotate = command(commands, "rotate-master-key", "master_key:rotate", "Move all data to a new master key.")
    reset = command(commands, "reset-root-password", "root_password:reset", "Print a new password for root.")
    reset.add_argument("--environment", default="default", metavar="ID")
    for on_host in (rotate, reset):
        on_host.add_argument(
            "--data", type=Path, default=DEFAULT_DATA, metavar="DIR", help="default: ./%(default)s"
        )

    backup = command(commands, "backup", "backup.taking:backup", "Write all data and keys to one file.")
    restore = command(commands, "restore", "backup.restoring:restore", "Fill an empty Deputy from a backup.")
    for takes_file, summary in ((backup, "let anyone open it"), (restore, "trust a backup that has none")):
        takes_file.add_argument("file", type=Path, metavar="FILE")
        takes_file.add_argument("--no-passphrase", action="store_true", help=summary)
    restore.add_argument("--save-master-key", type=Path, metavar="FILE", help="write the backup's key here")

    letters = commands.add_parser("dead-letters", help="List, replay and drop messages that kept failing.")
    actions = letters.add_subparsers(required=True, metavar="ACTION")
    show = command(actions, "list", "dead_letters:show", "List them, without their content.")
    replay = command(actions, "replay", "dead_letters:replay", "Put them back in their queues.")
    drop = command(actions, "drop", "dead_letters:drop", "Delete them for good.")
    for takes_ids in (replay, drop):
        takes_ids.add_argument("ids", type=int, nargs="*", metavar="ID")
        takes_ids.add_argument("--all", dest="every", action="store_true")
    replay.add_argument("--force", action="store_true", help="also runs whose journals have expired")
    for on_servers in (backup, restore, show, replay, drop):
        on_servers.add_argument(
            "--data", type=Path, metavar="DIR", help=f"default: DEPUTY_NATS_URL's, or else ./{DEFAULT_DATA}"
        )
    return parser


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


def _duration(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+)\s*([smhd])", text.strip().lower())):
        raise argparse.ArgumentTypeError("must be a number and s, m, h or d, such as 30d")
    return int(match[1]) * _SECONDS[match[2]]
