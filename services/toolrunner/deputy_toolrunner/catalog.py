"""Every operation, as routes for the gateway."""

import importlib

from deputy.messages.toolrunner import Catalog, Endpoint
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
    "identity.limits",
    "sign_on.flow",
    "sign_on.accounts",
    "definitions.applying",
    "definitions.sources",
    "definitions.metadata",
    "definitions.choices",
    "definitions.outlines",
    "agents.flows",
    "records.forms",
    "records.records",
    "records.tools",
    "files.files",
    "knowledge.knowledge",
    "agents.ambient",
    "conversations.routes",
    "conversations.grants",
    "outside.steps",
    "outside.actions",
    "outside.assertions",
    "gate.pending_actions",
    "privacy.requests",
)


def build_catalog() -> Catalog:
    for feature in _FEATURES:
        importlib.import_module(f"deputy_toolrunner.{feature}")
    operations = sorted(OPERATIONS.values(), key=lambda op: (op.needs, op.name))
    return Catalog([Endpoint(op.name, verb, op.path, op.needs) for op in operations for verb in op.methods])
