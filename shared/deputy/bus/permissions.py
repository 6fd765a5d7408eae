"""What each service may do on NATS. `deputy up` and `deputy nats-config` both configure servers from this."""

from collections.abc import Callable

from deputy.bus import streams
from deputy.faults import Json
from deputy.messages import audit, collections, privacy, toolrunner

ADMINISTRATOR = "deputy"
INBOXES = "_INBOX"
# Whoever may declare a stream can have it record any subject. This one holds every key as it is.
DECLARER = "toolrunner"

_API = "$JS.API"
_TOOLRUNNERS_ALONE = [
    toolrunner.ResetRootPassword.subject,
    toolrunner.RotateMasterKey.subject,
    toolrunner.OtherMasterKey.subject,
    toolrunner.SetDefinitions.subject,
    toolrunner.Versions.subject,
    privacy.UserErased.subject,
    privacy.EraseMemory.subject,
    audit.EraseLog.subject,
    audit.EraseEntries.subject,
]
_OF_RUNS = [
    kind.subject
    for kind in (
        toolrunner.RunCalls,
        toolrunner.RunStep,
        toolrunner.HoldCalls,
        toolrunner.ResumePlan,
        toolrunner.NoteFlow,
    )
]


def _reading(stream: str) -> list[str]:
    return [f"{_API}.STREAM.MSG.GET.{stream}", f"{_API}.DIRECT.GET.{stream}", f"{_API}.DIRECT.GET.{stream}.>"]


def _bucket(name: str) -> list[str]:
    return [f"$KV.{name}.>", *_reading(f"KV_{name}")]


def _taking(queue: streams.Queue) -> list[str]:
    consumer = f"{queue.stream}.{queue.name}"
    acks = [f"$JS.ACK.{consumer}.>", f"$JS.ACK.*.*.{consumer}.>"]  # NATS has two forms
    return [f"{_API}.CONSUMER.MSG.NEXT.{consumer}", *acks, *_reading(queue.stream), f"dead.{queue.name}.>"]


def _working(queue: streams.Queue) -> list[str]:
    return [*_taking(queue), f"{_API}.STREAM.MSG.DELETE.{queue.stream}"]


_PARKED = f"OBJ_{streams.PAYLOADS}"
_EVERY_SERVICE = [
    f"{INBOXES}.>",
    toolrunner.LendKey.subject,
    f"{_API}.STREAM.INFO.*",
    f"{_API}.CONSUMER.INFO.>",
    f"$O.{streams.PAYLOADS}.>",
    *_reading(_PARKED),
    f"{_API}.STREAM.PURGE.{_PARKED}",
]
_FOR_TURNS = [
    *("ask.toolrunner.>", "ask.memory.>", "ask.orchestrator.>", "tell.*"),
    *(streams.RUNS.subject, "events.audit.>"),
    *_reading(streams.JOURNAL),
    *_bucket(streams.LEASES),
]


def _service(name: str, sends: list[str], *, but: list[str] | None = None, hears: str = "tell.*") -> Json:
    publish = {"allow": [*dict.fromkeys([*sends, *_EVERY_SERVICE])]} | ({"deny": but} if but else {})
    return {"publish": publish, "subscribe": [f"{INBOXES}.{name}.>", f"ask.{name}.>", f"ask.*.{name}", hears]}


PERMISSIONS: dict[str, Json] = {
    "gateway": _service(
        "gateway",
        [
            *_FOR_TURNS,
            *("ask.audit.>", "ask.ping.*", f"{privacy.ExportUser.subject}.*", streams.EXPRESS.subject),
            *_bucket(streams.REQUESTS),
        ],
        but=[*_TOOLRUNNERS_ALONE, *_OF_RUNS],
        hears="tell.>",
    ),
    "orchestrator": _service(
        "orchestrator",
        [
            *(*_FOR_TURNS, "tell.words.>", "events.turn.>", "journal.>"),
            *_working(streams.RUNS),
            *_working(streams.EXPRESS),
        ],
        but=_TOOLRUNNERS_ALONE,
    ),
    "toolrunner": _service("toolrunner", []) | {"publish": {"allow": [">"]}},
    "memory": _service(
        "memory", [streams.RUNS.subject, collections.NotesChanged.subject, *_taking(streams.MEMORY)]
    ),
    "audit": _service(
        "audit",
        [f"{streams.AI_EVENTS_SUBJECT}.>", f"{_API}.STREAM.*.{streams.AI_EVENTS}", *_taking(streams.AUDIT)],
    ),
    "sandbox": {"subscribe": ["ask.sandbox.>", "ask.ping.sandbox"], "allow_responses": True},
}


def users(password_of: Callable[[str], str]) -> list[Json]:
    """As a NATS server's configuration lists them."""
    services = (
        {"user": name, "password": password_of(name), "permissions": granted}
        for name, granted in PERMISSIONS.items()
    )
    return [{"user": ADMINISTRATOR, "password": password_of(ADMINISTRATOR)}, *services]
