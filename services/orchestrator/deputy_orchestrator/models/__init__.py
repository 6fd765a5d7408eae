"""Model backends."""

from deputy_orchestrator.models.base import Backend
from deputy_orchestrator.models.connecting import connect, default_backend

__all__ = ["Backend", "connect", "default_backend"]
