"""Expected failures. Services raise them; each dialect renders them in its own shape."""

from typing import Any

from msgspec import Struct

Json = dict[str, Any]


class Problem(Struct, frozen=True, omit_defaults=True):
    """A failure as data, so that it can cross the bus."""

    status: int
    code: str
    message: str
    field: str | None = None
    rule: str | None = None  # which access rule refused
    retry_after: int | None = None
    reset_at: str | None = None  # when a budget that is spent begins again
    before_start: bool = False  # of a job in the sandbox: it has changed nothing


class Fault(Exception):
    def __init__(self, status: int, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.problem = Problem(status, code, message, **details)

    @staticmethod
    def of(problem: Problem) -> "Fault":
        fault = Fault(problem.status, problem.code, problem.message)
        fault.problem = problem
        return fault


class Unavailable(Fault):
    """A part of Deputy is out of reach for now. Queued work that meets this is tried again."""

    def __init__(self, part: str) -> None:
        super().__init__(503, "ERR_UNAVAILABLE", f"Deputy cannot reach its {part}. Try again shortly.")


class Full(Unavailable):
    def __init__(self) -> None:
        message = "Deputy's message bus has no room left. Try again later."
        Fault.__init__(self, 503, "ERR_STORAGE_FULL", message, retry_after=30)


class StartupError(Exception):
    """Something the operator must put right. Its text is one sentence, shown with no traceback."""


ERASED = "ERR_USER_ERASED"
INTERNAL = Problem(500, "ERR_SERVER_ERROR", "Deputy met an internal error. Its log has the details.")


def bad_argument(field: str | None, message: str) -> Fault:
    return Fault(400, "ERR_ARGS_ERROR", f"{field}: {message}" if field else message, field=field)


def denied(rule: str, message: str) -> Fault:
    return Fault(403, "ERR_ACCESS_DENIED", message, rule=rule)


def user_erased() -> Fault:
    return Fault(410, ERASED, "Everything about this user was erased.")


def no_environment(id: str) -> Fault:
    return Fault(404, "ERR_ENVIRONMENT_NOT_FOUND", f"There is no environment {id!r}.")


def bad_credential(rule: str = "ERR_TOKEN_INVALID") -> Fault:
    message = "Send a current API key or login token as 'Authorization: Bearer ...'."
    return Fault(401, "ERR_TOKEN_INVALID", message, rule=rule)
