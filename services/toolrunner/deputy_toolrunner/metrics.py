"""What a toolrunner measures."""

import time

from prometheus_client import Counter, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily

from deputy.metrics import Names
from deputy.mongo import Database
from deputy_toolrunner.call import Call
from deputy_toolrunner.ledger import Outcome
from deputy_toolrunner.operation import OPERATIONS

PLANS_HELD = Counter("deputy_plans_held", "Plans put to a person")
_DECIDED = Counter("deputy_plans_decided", "Plans decided", ["status"])
_DECISION_SECONDS = Histogram(
    "deputy_plan_decision_seconds",
    "From holding a plan to a person's decision",
    buckets=(5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600, 7 * 24 * 3600),
)
_CALLS = Counter("deputy_operations", "Operations executed", ["operation", "by", "status"])
_SECONDS = Histogram(
    "deputy_operation_seconds", "Operations", ["operation"], buckets=(0.005, 0.025, 0.1, 0.5, 2, 10, 60)
)
_DECLARED = Names()
for _status in ("executed", "failed", "rejected", "expired"):
    _DECIDED.labels(_status)


def count(call: Call, outcome: Outcome) -> None:
    by = "workflow" if call.is_step else "model" if call.origin else "person"
    _CALLS.labels(_name(call), by, call.status(outcome)).inc()


def time_call(call: Call, started: float) -> None:
    _SECONDS.labels(_name(call)).observe(time.monotonic() - started)


def count_ending(status: str, waited: float) -> None:
    _DECIDED.labels(status).inc()
    if status != "expired":
        _DECISION_SECONDS.observe(max(0, waited))


async def waiting_plans(database: Database) -> list[Metric]:
    pending = {"status": "pending"}
    waiting = await database.plans.count_documents(pending)
    oldest = await database.plans.find_one(pending, ["proposed_at"], sort=[("expires_at", 1)])
    age = max(0, time.time() - oldest["proposed_at"]) if oldest else 0
    return [
        GaugeMetricFamily("deputy_plans_waiting", "Plans that wait for a decision", waiting),
        GaugeMetricFamily("deputy_plan_age_seconds", "How long the oldest has waited", age),
    ]


def _name(call: Call) -> str:
    if not call.operation:
        return "unknown"
    return call.name if call.name in OPERATIONS else _DECLARED(call.name)
