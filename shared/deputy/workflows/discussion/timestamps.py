"""When each message was sent, as models are told it."""

from datetime import datetime

from msgspec.structs import replace

from deputy.workflows import notices
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.transcript import Entry


def age(seconds: float) -> str:
    hours, minutes = divmod(max(0, int(seconds)) // 60, 60)
    counts = zip((*divmod(hours, 24), minutes), ("day", "hour", "minute"), strict=True)
    return ", ".join(f"{n} {unit}{'s' * (n > 1)}" for n, unit in counts if n) or "less than a minute"


def stamped(thread: Thread, conversation: list[Entry], *, relative: bool) -> list[Entry]:
    def with_time(entry: Entry) -> Entry:
        if not (entry.content and (time := thread.times.get(id(entry)))):
            return entry
        if relative:
            return replace(entry, content=f"[Sent {age(thread.now - time)} ago] {entry.content}")
        moment = datetime.fromtimestamp(time).astimezone()
        return replace(entry, content=f"({moment:%A, %Y-%m-%d %H:%M:%S}) {entry.content}")

    return [*map(with_time, conversation)]


def time_context(thread: Thread | None) -> str:
    if not (thread and thread.is_timed and thread.began and thread.times):
        return ""
    first, last = (age(thread.now - time) for time in (thread.began, max(thread.times.values())))
    return notices.TIME_CONTEXT.format(first=first, last=last)
