"""A request's messages as the conversation that a profile's workflows see."""

from msgspec.structs import replace

from deputy.chat import SystemMessage
from deputy.messages.runs import Request
from deputy.workflows.config import Profile
from deputy.workflows.transcript import Entry, entry_of
from deputy_orchestrator import liveness, notices

NO_TOOLS = ""  # which Open WebUI reads as choosing none
_LABELS = {"user": "User: ", "assistant": "Assistant: "}
_OPEN_WEBUI_TOOL_CHOICE = "choose and return the correct tool(s) from the list of available tools"


def is_intercepted(request: Request, profile: Profile) -> bool:
    systems = (message.text for message in request.messages if isinstance(message, SystemMessage))
    return profile.interceptOpenWebUIToolRequests and any(_OPEN_WEBUI_TOOL_CHOICE in text for text in systems)


def conversation_of(request: Request, profile: Profile) -> list[Entry]:
    entries = [*map(entry_of, notices.without_notices(request.messages))]
    if profile.livenessToolCall:
        entries = liveness.tidied(entries, profile.livenessToolCall)
    if profile.chatCompleteAddUserAssistant and not request.is_prompt:
        entries = [replace(entry, content=_LABELS.get(entry.role, "") + entry.content) for entry in entries]
        if profile.chatCompletionAddMissingAssistantGenerator and entries and entries[-1].role != "assistant":
            entries.append(Entry("assistant", "Assistant:"))
    return [entry for entry in entries if not entry.is_blank]
