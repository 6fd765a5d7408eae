"""Every command and its arguments. Each names its function as MODULE:FUNCTION, to be imported if it runs."""

import argparse
import re
from importlib.metadata import version
from pathlib import Path

from deputy_cli.defaults import DEFAULT_DATA, SERVICES
from deputy_cli.launcher.arguments import add_arguments

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Commands:
    def __init__(self, parent: argparse.ArgumentParser, called: str) -> None:
        self._parsers = parent.add_subparsers(required=True, metavar=called)

    def add(self, name: str, target: str, summary: str) -> argparse.ArgumentParser:
        added = self._parsers.add_parser(name, help=summary, description=summary)
        added.set_defaults(command=target)
        return added

    def group(self, name: str, summary: str) -> "Commands":
        return Commands(self._parsers.add_parser(name, help=summary), "ACTION")


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser("deputy", description="AI agents that act as the signed-in user.")
    made.add_argument("--version", action="version", version=version("deputy"))
    commands = Commands(made, "COMMAND")
    for add in (_running, _for_users, _knowledge, _for_supers, _on_the_host):
        add(commands)
    return made


def _running(commands: Commands) -> None:
    up = commands.add("up", "launcher.up:up", "Run NATS, MongoDB and every service on this machine.")
    add_arguments(up)
    check = commands.add("check", "definitions:check", "Check a definitions folder. This needs no server.")
    apply = commands.add("apply", "definitions:apply", "Put a definitions folder in force.")
    apply.add_argument("--dry-run", action="store_true", help="only show what would change")
    apply.add_argument("--environment", metavar="ID", help="another tenant's; for the operator")
    schemas = commands.add("schemas", "definitions:write_schemas", "Write JSON Schemas for editors.")
    init = commands.add("init", "definitions:init", "Write a definitions folder to start from.")
    manifests = commands.add(
        "manifests", "kubernetes:write_manifests", "Print a folder as Kubernetes resources."
    )
    commands.add("operator", "kubernetes:operator", "Keep a Kubernetes namespace's resources in force.")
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

    one = commands.add("serve", "main:serve", "Run one service, set up by environment variables.")
    one.add_argument("service", choices=SERVICES)

    commands.add("nats-config", "nats_config:show", "Print the users and permissions for your own NATS.")
    commands.add("asyncapi", "asyncapi:show", "Print an AsyncAPI document of the bus.")


def _for_users(commands: Commands) -> None:
    chat = commands.add("chat", "chat:chat", "Talk to the assistant.")
    chat.add_argument("message", nargs="*", help="ask this and leave")

    actions = commands.group("keys", "Create, list and revoke your API keys.")
    create = actions.add("create", "keys:create", "Print a new API key.")
    create.add_argument("name", nargs="?", default="command line")
    create.add_argument("--expires-in", type=_duration, metavar="TIME", help="such as 90m, 12h or 30d")
    create.add_argument("--delegate", action="store_true", help="for a front end that forwards its users")
    actions.add("list", "keys:show", "List your API keys.")
    actions.add("revoke", "keys:revoke", "Revoke an API key.").add_argument("id")

    actions = commands.group("files", "Keep the files that your workflows read and write.")
    actions.add("list", "files:show", "List your files.")
    put = actions.add("put", "files:put", "Store a file.")
    put.add_argument("file", type=Path)
    put.add_argument("path", nargs="?", help="as workflows write it (default: the file's name)")
    actions.add("get", "files:get", "Print a file.").add_argument("path")
    actions.add("delete", "files:delete", "Delete a file.").add_argument("path")


def _knowledge(commands: Commands) -> None:
    actions = commands.group("knowledge", "Keep the documents that agents search.")
    add = actions.add("add", "knowledge:add", "Add or replace Markdown, text, HTML and PDF files.")
    label = actions.add("set", "knowledge:label", "Create an index, or change its labels.")
    remove = actions.add("remove", "knowledge:remove", "Remove documents.")
    drop = actions.add("drop", "knowledge:drop", "Delete an index and all that is in it.")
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
    show = actions.add("list", "knowledge:show", "List the indexes, or one's documents.")
    show.add_argument("index", nargs="?", metavar="INDEX")
    search = actions.add("search", "knowledge:search", "Search as an agent would for you.")
    search.add_argument("query", nargs="+")
    search.add_argument("--index", dest="indexes", action="append", metavar="INDEX")


def _for_supers(commands: Commands) -> None:
    actions = commands.group("audit", "Export the audit log, and check an export.")
    actions.add("key", "audit:key", "Print the public key that signs the log. Keep it elsewhere.")
    actions.add("export", "audit:export", "Write the log as JSON Lines.").add_argument("file", type=Path)
    verify = actions.add("verify", "audit:verify", "Check an export. This needs no server.")
    verify.add_argument("file", type=Path)
    verify.add_argument(
        "--key", required=True, help="what `deputy audit key` printed, or a file that holds it"
    )

    actions = commands.group("users", "Export or erase everything held about a user.")
    export = actions.add("export", "users:export", "Write all that is held about a user as JSON Lines.")
    export.add_argument("file", type=Path)
    erase = actions.add("erase", "users:erase", "Erase a user and all their content, for good.")
    erase.add_argument("--confirm", metavar="USERNAME", help="do not ask; for a deleted user, their id")
    for takes_user in (export, erase):
        who = takes_user.add_mutually_exclusive_group()
        who.add_argument("--user", dest="username", metavar="USERNAME", help="default: yourself")
        who.add_argument("--id", type=int, metavar="N", help="also for a deleted user, or a guest")

    actions = commands.group("environments", "Create, list and delete tenants.")
    create = actions.add("create", "environments:create", "Make a tenant, and print its root's password.")
    create.add_argument("id")
    actions.add("list", "environments:show", "List the tenants.")
    delete = actions.add("delete", "environments:delete", "Delete a tenant and all it holds, for good.")
    delete.add_argument("id")
    delete.add_argument("--confirm", metavar="ID", help="do not ask")


def _on_the_host(commands: Commands) -> None:
    rotate = commands.add("rotate-master-key", "master_key:rotate", "Move all data to a new master key.")
    reset = commands.add("reset-root-password", "root_password:reset", "Print a new password for root.")
    reset.add_argument("--environment", default="default", metavar="ID")

    backup = commands.add("backup", "backup.taking:backup", "Write all data and keys to one file.")
    restore = commands.add("restore", "backup.restoring:restore", "Fill an empty Deputy from a backup.")
    for takes_file, summary in ((backup, "let anyone open it"), (restore, "trust a backup that has none")):
        takes_file.add_argument("file", type=Path, metavar="FILE")
        takes_file.add_argument("--no-passphrase", action="store_true", help=summary)
    restore.add_argument("--save-master-key", type=Path, metavar="FILE", help="write the backup's key here")

    actions = commands.group("dead-letters", "List, replay and drop messages that kept failing.")
    show = actions.add("list", "dead_letters:show", "List them, without their content.")
    replay = actions.add("replay", "dead_letters:replay", "Put them back in their queues.")
    drop = actions.add("drop", "dead_letters:drop", "Delete them for good.")
    for takes_ids in (replay, drop):
        takes_ids.add_argument("ids", type=int, nargs="*", metavar="ID")
        takes_ids.add_argument("--all", dest="every", action="store_true")
    replay.add_argument("--force", action="store_true", help="also runs whose journals have expired")
    for on_servers in (rotate, reset, backup, restore, show, replay, drop):
        on_servers.add_argument(
            "--data", type=Path, metavar="DIR", help=f"default: DEPUTY_NATS_URL's, or else ./{DEFAULT_DATA}"
        )


def _duration(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+)\s*([smhd])", text.strip().lower())):
        raise argparse.ArgumentTypeError("must be a number and s, m, h or d, such as 30d")
    return int(match[1]) * _SECONDS[match[2]]
