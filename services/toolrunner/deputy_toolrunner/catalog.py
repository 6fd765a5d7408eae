"""Every operation, as routes for the gateway and tools for the orchestrator."""

import importlib

import msgspec

from deputy.messages.toolrunner import Catalog, Endpoint, Tool
from deputy_toolrunner.operation import OPERATIONS

_FEATURES = (
    "rbac.applications",
    "rbac.diagram",
    "rbac.users",
    "rbac.roles",
    "rbac.permissions",
    "rbac.resources",
    "rbac.categories",
    "rbac.user_roles",
    "rbac.explanations",
    "rbac.console",
    "rbac.undo",
    "rbac.access_log",
    "rbac.usage",
    "identity.app_login",
    "identity.login",
    "identity.api_keys",
    "identity.environments",
    "definitions.applying",
    "files.files",
    "knowledge.knowledge",
    "outside.steps",
    "gate.pending_actions",
    "privacy.requests",
)


def build_catalog() -> Catalog:
    for feature in _FEATURES:
        importlib.import_module(f"deputy_toolrunner.{feature}")
    # A fixed order, with each tier's tools leading the next one's, lets models reuse their prompt cache.
    operations = sorted(OPERATIONS.values(), key=lambda op: (op.needs, op.name))
    endpoints = [Endpoint(op.name, verb, op.path, op.needs) for op in operations for verb in op.methods]
    tools = [
        Tool(
            op.name,
            op.needs,
            msgspec.json.encode({"name": op.name, "description": op.description, "parameters": op.schema}),
        )
        for op in operations
        if op.is_tool
    ]
    return Catalog(endpoints, tools)
