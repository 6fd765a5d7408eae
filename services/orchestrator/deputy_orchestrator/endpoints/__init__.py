"""Calls to the endpoints that definitions describe, and to the default model."""

from deputy_orchestrator.endpoints.assembly import chat_turns
from deputy_orchestrator.endpoints.calling import NOT_CONFIGURED, Endpoints

__all__ = ["NOT_CONFIGURED", "Endpoints", "chat_turns"]
