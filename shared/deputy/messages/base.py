import secrets
import time
from typing import Any, ClassVar, Generic, TypeVar, get_args

from msgspec import Struct

A = TypeVar("A")


class Message(Struct, frozen=True, omit_defaults=True):
    """Adding a field with a default keeps `version`. A change that old readers would misread raises it."""

    subject: ClassVar[str]
    addressed_to: ClassVar[str] = ""  # what senders add to the subject
    version: ClassVar[int] = 1

    @property
    def is_shredded(self) -> bool:
        """As queued work, it is overwritten in the stream's files when over, and its dead letter is empty."""
        return False


class Question(Message, Generic[A], frozen=True):
    """Answered with an `A`. It is asked again if no answer comes, so answering twice must be harmless."""

    @classmethod
    def answer_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Ping(Question[bool], frozen=True):
    """Is the addressed service ready?"""

    subject = "ask.ping"
    addressed_to = "{service}"


def new_id() -> str:
    """Starts with the time, which keeps database indexes appending."""
    return f"{int(time.time()):08x}{secrets.token_hex(8)}"


def time_of(id: str) -> int:
    return int(id[:8], 16)
