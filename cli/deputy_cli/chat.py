"""A terminal client: streamed Markdown, tool calls, and y/n confirmations."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec
from prompt_toolkit import PromptSession
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.panel import Panel
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from deputy.faults import Json, StartupError
from deputy_cli.client import Client, signed_in

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HINT = "/new starts afresh, Ctrl-C stops an answer, Ctrl-D leaves."
_VERBS = {"y": "approve", "yes": "approve", "n": "reject", "no": "reject"}
_WAITING = Spinner("dots", style="dim")


def chat(message: list[str]) -> None:
    with signed_in() as client:
        conversation = Conversation(client, Console(highlight=False))
        try:
            if not message:
                conversation.converse()
            elif not conversation.ask(" ".join(message)):
                sys.exit(1)
        except UnicodeError:
            sys.exit("deputy: Messages, and the terminal, must use UTF-8.")


class Conversation:
    def __init__(self, client: Client, console: Console) -> None:
        self._client = client
        self._console = console
        self._session: int | None = None

    def converse(self) -> None:
        user = self._client.call("GET", "/wolf/user/info")["data"]["userInfo"]["username"]
        self._console.print(Text.assemble((f"Deputy, acting as {user}. ", "bold"), (_HINT, "dim")))
        read: Callable[[str], str] = PromptSession[str]().prompt if sys.stdin.isatty() else input
        with suppress(EOFError):
            while True:
                with suppress(KeyboardInterrupt):
                    text = read("\n> ").strip()
                    if text == "/new":
                        self._session = None
                        self._console.print("This is a new conversation.", style="dim")
                    elif re.fullmatch(r"/\w*", text):
                        self._console.print(_HINT, style="dim")
                    elif text:
                        self.ask(text)

    def ask(self, text: str) -> bool:
        """Plays a turn and those that its confirmations lead to. False if one failed."""
        while True:
            try:
                last = self._show(
                    self._client.events("/wolf/ai-chat/chat", {"message": text, "sessionId": self._session})
                )
            except StartupError as error:
                last = {"error": str(error)}
            if "error" in last:
                Console(stderr=True).print(Text(_printable(last["error"]), "red"))
                return False
            if action := last.get("revealAction"):
                self._reveal(action)
            if not (plan := _to_confirm(last)) or (verb := self._confirm(plan)) is None:
                return True
            text = f"{verb} {plan['code']}"

    def _show(self, events: Iterator[Json]) -> Json:
        """Draws a turn as it arrives and returns its last event."""
        text, notice = "", ""
        with Live(_WAITING, console=self._console, transient=True, refresh_per_second=12) as live:
            for event in events:
                match event:
                    case {"type": "session_created"}:
                        self._session = event["sessionId"]
                    case {"type": "message_start", "message": {"role": "assistant"}}:
                        text = ""
                        self._print(notice)
                        notice = ""
                    case {"event": {"type": "text_delta", "delta": delta}}:
                        text += delta
                        live.update(_Tail(text))
                    case {"type": "message_end", "message": {"role": "assistant", "model": model}}:
                        live.update(_WAITING)
                        # The server's own words may be a plan, or how to see a password. We do both better.
                        notice = "" if model or text.endswith("/reveal`") else text
                        self._print(text if model else "")
                    case {"type": "tool_execution_start"}:
                        arguments = " ".join(
                            f"{k}={msgspec.json.encode(v).decode()}" for k, v in event["args"].items()
                        )
                        line = Text.assemble(
                            ("● ", "cyan"),
                            _printable(event["toolName"]),
                            (f" {_printable(arguments)}", "dim"),
                        )
                        self._console.print(line)
                    case {
                        "type": "message_end",
                        "message": {"role": "toolResult", "isError": True} as result,
                    }:
                        self._console.print(Text(f"  {_printable(result['content'][0]['text'])}", "yellow"))
                    case {"type": "done" | "error"}:
                        self._print("" if _to_confirm(event) else notice)
                        return event
        return {"error": "The connection closed before the answer was complete."}

    def _confirm(self, plan: Json) -> str | None:
        steps = Group(*(_markdown(f"• {line}") for line in plan["summary"]))
        self._console.print(
            Panel(steps, title="Needs your confirmation", title_align="left", border_style="yellow")
        )
        answer = ""
        try:
            while answer not in _VERBS:
                answer = self._console.input(Text("Go ahead? [y/n] ", "bold")).strip().lower()
        except (EOFError, KeyboardInterrupt):
            self._console.print(f"\nLeft pending. To go ahead, reply: approve {plan['code']}")
            return None
        return _VERBS[answer]

    def _reveal(self, action: str) -> None:
        for item in self._client.call("POST", f"/api/v1/ai/pending-actions/{action}/reveal")["items"]:
            whose = item["tool_input"].get("username") or f"user {item['tool_input'].get('id')}"
            self._console.print(
                Text.assemble(
                    f"New password for {_printable(whose)}, shown once: ", (item["password"], "bold")
                )
            )

    def _print(self, text: str) -> None:
        if text:
            self._console.print(_markdown(text))


class _Tail:
    """The end of an unfinished answer. It is parsed only when drawn, not for every word."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(_markdown(self._text), options, pad=False)
        yield SegmentLines(lines[-(console.height - 2) :], new_lines=True)


def _markdown(text: str) -> Markdown:
    return Markdown(_printable(text), hyperlinks=False)


def _printable(text: str) -> str:
    """A model's words, or stored data, must not steer the terminal."""
    return _CONTROL.sub("", text)


def _to_confirm(last: Json) -> Json | None:
    """A plan with no code waits for an approver."""
    plan: Json | None = last.get("pendingAction")
    return plan if plan and plan["code"] else None
