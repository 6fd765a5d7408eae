"""To the toolrunner, about agents. It has both the definitions and the caller's rights."""

from msgspec import Struct

from deputy.faults import Problem
from deputy.identity import Credential
from deputy.messages.base import Question


class Tool(Struct, frozen=True):
    name: str
    definition: bytes  # JSON: {name, description, parameters}
    flow: str | None = None  # the orchestrator plays this one, once the call has been allowed
    only_reads: bool = False


class ListAgents(Question[dict[str, Problem | None]], frozen=True):
    """Answered with every agent, and why the caller cannot use it, if that is so."""

    subject = "ask.toolrunner.agents"

    credential: Credential


class Chosen(Struct, frozen=True):
    agent: str
    app: str | None


class ChooseAgent(Question[Chosen], frozen=True):
    """Refuses an `agent` that the caller cannot reach. With none, it picks one for the app."""

    subject = "ask.toolrunner.choose"

    credential: Credential
    app: str | None
    agent: str | None


class Kit(Struct, frozen=True):
    """An agent as one caller gets it in one context."""

    tools: list[Tool]
    instructions: str = ""
    skills: list[str] = []
    agent: str = "{}"  # its declaration, in JSON
    is_whole: bool = True  # false while an attached server is down, so that it is not kept


class GetKit(Question[Kit], frozen=True):
    subject = "ask.toolrunner.kit"

    credential: Credential
    definitions: str
    agent: str | None  # with none, just the tools that `patterns` name
    context: bytes = b"{}"  # JSON, from the client: it selects, and never authorises
    skill: str | None = None  # use this one alone
    patterns: tuple[str, ...] = ()
    only_lists: bool = False  # no model is shown them, so there may be any number
