"""What the gateway's own routes take and answer, for the OpenAPI document."""

from typing import Annotated, get_args

from msgspec import Meta
from msgspec.structs import fields

from deputy.faults import Json
from deputy.identity import Tier
from deputy.messages.collections import Category
from deputy.oidc_settings import FAILURE_PATH
from deputy.shapes import COUNT, Shape, page
from deputy_gateway.ai.conversations import CHAT_MODEL, Attach, Which
from deputy_gateway.ai.reply import CHAT_ANSWER, CHAT_EVENT
from deputy_gateway.ai.request import Chat
from deputy_gateway.discussions import DISCUSSION
from deputy_gateway.ollama.routes import OLLAMA
from deputy_gateway.openai_api.routes import OPENAI
from deputy_gateway.routing import Own
from deputy_gateway.traces import RUNS, TRACE
from deputy_gateway.wolf.conversations import Arguments
from deputy_gateway.wolf.memories import MEMORY
from deputy_gateway.wolf.messages import SESSION, SESSION_MESSAGE
from deputy_gateway.wolf.stream import WOLF_EVENT


def _wolf(route: str, name: str, description: str, takes: str, answers: Shape = Json) -> Own:
    """One type parses the arguments of all these, so each names those that it reads."""
    types = {found.name: found.type for found in fields(Arguments)}
    types["category"] = Category | None  # which is checked later, to refuse with Wolf's code
    shape = {name: types[name.rstrip("?")] for name in takes.split()}
    for required in (name for name in shape if not name.endswith("?")):
        shape[required] = get_args(shape[required])[0]  # without its None
    return Own(route.replace(" ", " /wolf/ai-chat/"), name, description, shape, answers)


_MEMORY = {"memory": MEMORY}
_WOLF_CHAT = (
    _wolf("POST chat", "session_chat", "Talk to the assistant.", "message sessionId? appID?"),
    _wolf("GET attach", "attach_session", "Follow the turn that is running.", "sessionId"),
    _wolf("POST stop", "stop_session", "Stop a conversation's running turns.", "sessionId", COUNT),
    _wolf(
        "GET sessions",
        "list_sessions",
        "Your conversations with the assistant.",
        "page? limit?",
        page(SESSION, "sessions"),
    ),
    _wolf(
        "POST createSession", "create_session", "Begin a conversation.", "title? appID?", {"session": SESSION}
    ),
    _wolf("PUT renameSession", "rename_session", "Rename a conversation.", "id title", COUNT),
    _wolf("POST autoRenameSession", "auto_rename_session", "Have a model name it.", "id", {"title": str}),
    _wolf("DELETE deleteSession", "delete_session", "Delete a conversation.", "id", COUNT),
    _wolf(
        "GET messages",
        "list_session_messages",
        "A conversation's messages.",
        "sessionId page? limit?",
        page(SESSION_MESSAGE, "messages"),
    ),
    _wolf(
        "GET memories",
        "list_memories",
        "What is remembered of you.",
        "category? page? limit?",
        page(MEMORY, "memories"),
    ),
    _wolf("POST memory", "create_memory", "Add a memory.", "category content", _MEMORY),
    _wolf("PUT memory", "update_memory", "Change a memory.", "id category? content?", _MEMORY),
    _wolf("DELETE memory", "delete_memory", "Forget a memory.", "id", COUNT),
)
_ASKED = {"action": str, "resName": str, "appID?": str, "clientIP?": str, "query?": str}
_WOLF = (
    Own("GET /wolf/rbac/access_check", "access_check", "Decide one request.", _ASKED, needs=Tier.APP),
    Own(
        "GET /wolf/rbac/user_info",
        "app_user_info",
        "You, to an application.",
        {"appID?": str},
        needs=Tier.APP,
    ),
    Own("GET /wolf/ping", "ping", "The server's time.", {}, {"server": str, "now": str}, Tier.PUBLIC),
)
_ACTION = "POST /api/v1/actions/{objectName}/{action}"
_SESSION, _SECRET = "/api/v1/auth/session", Annotated[str, Meta(extra_json_schema={"format": "password"})]
_LOGIN = {"username": str, "password": _SECRET, "environment?": str}
_CONVERSATION = "/api/v1/ai/conversations/{id}"
_NATIVE = (
    Own("POST /api/v1/ai/chat", "chat", "Talk to an agent or a workflow.", Chat, CHAT_ANSWER),
    Own(
        "POST /api/v1/ai/assistant/chat",
        "assistant_chat",
        "Talk to an app's default agent.",
        Chat,
        CHAT_ANSWER,
    ),
    Own("POST /api/v1/ai/agents/{name}/chat", "agent_chat", "Talk to this agent.", Chat, CHAT_ANSWER),
    Own(
        f"GET {_SESSION}", "get_sign_in", "What `whoami` says, or null.", {}, {"me": Json | None}, Tier.PUBLIC
    ),
    Own(f"POST {_SESSION}", "sign_in", "Set the console's cookie.", _LOGIN, needs=Tier.PUBLIC),
    Own(f"DELETE {_SESSION}", "sign_out", "End the console's cookie.", needs=Tier.PUBLIC),
    Own(
        f"GET {FAILURE_PATH}",
        "get_sign_on_failure",
        "Why this browser's single sign-on just failed.",
        {},
        {"message": str | None},
        Tier.PUBLIC,
    ),
    Own("GET /api/v1/ai/models", "list_chat_models", "Whom you can chat with.", {}, page(CHAT_MODEL)),
    Own(f"GET {_CONVERSATION}/attach", "attach_conversation", "Follow the turn that is running.", Attach),
    Own(f"POST {_CONVERSATION}/stop", "stop_conversation", "Stop its running turns.", Which, COUNT),
    Own(f"POST {_CONVERSATION}/title", "title_conversation", "Have a model name it.", Which, {"title": str}),
    Own("POST /api/v1/tools/{name}", "call_tool", "Call a tool that a definition declares.", Json),
    Own(_ACTION, "call_action", "Call an action.", Json),
    Own(_ACTION + "/{recordId}", "call_record_action", "Call an action on a record.", Json),
    Own("GET /api/v1/runs", "list_runs", "Your latest runs.", {}, RUNS),
    Own("GET /api/v1/runs/{id}", "get_run", "The trace of a run of yours.", {}, TRACE),
    Own(
        "GET /api/v1/discussions/{id}",
        "get_discussion",
        "What is remembered of a discussion.",
        {},
        DISCUSSION,
    ),
    Own(
        "DELETE /api/v1/discussions/{id}", "delete_discussion", "Forget it.", {}, {"id": str, "deleted": bool}
    ),
    Own("GET /healthz", "healthz", "Whether the process lives.", needs=Tier.PUBLIC),
    Own("GET /readyz", "readyz", "Whether a turn can be served.", needs=Tier.PUBLIC),
    Own("GET /openapi.json", "get_openapi", "This document.", needs=Tier.PUBLIC),
)
DIALECTS = (OPENAI, OLLAMA)
OWN_ROUTES = (*_WOLF_CHAT, *_WOLF, *_NATIVE, *(own for dialect in DIALECTS for own in dialect.routes))

UPLOADS = ("put_document",)  # whose `content` is the request's body
_EVENTS, _JSON = "text/event-stream", "application/json"
# By operation, status and media type. A stream's shape is that of one event. None takes JSON away.
_OTHERS: dict[str, dict[int, dict[str, Shape]]] = {
    "chat assistant_chat agent_chat": {200: {_EVENTS: CHAT_EVENT}},
    "attach_conversation": {200: {_EVENTS: CHAT_EVENT, _JSON: None}, 204: {}},
    "session_chat attach_session": {200: {_EVENTS: WOLF_EVENT, _JSON: None}},
    "call_tool call_action call_record_action": {
        200: {},
        202: {_JSON: {"pendingAction": {"id": str, "summary": [str]}}},
    },
    "export_log export_user": {200: {"application/jsonl": Json, _JSON: None}},
    "export_entries": {200: {"text/csv": str, _JSON: None}},
    "get_usage": {200: {"text/csv": str}},
    "app_logout": {302: {}},
    "healthz readyz": {200: {"text/plain": str, _JSON: None}},
}
OTHER_ANSWERS = {name: answers for names, answers in _OTHERS.items() for name in names.split()}
OTHER_ANSWERS |= {
    own.name: {200: {d.stream_type: Json}} for d in DIALECTS for own in d.routes if not own.serve
}
