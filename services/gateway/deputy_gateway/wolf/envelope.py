"""Wolf's `{ok, reason, errmsg, data}`, with the statuses and spellings that its clients expect."""

from functools import lru_cache
from urllib.parse import quote

from starlette.responses import Response

from deputy.faults import Json, Problem
from deputy.identity import Caller
from deputy_gateway.web import json_response, problem_details, problem_headers

_STATUSES = {
    (401, "ERR_PASSWORD_ERROR"): 200,
    (401, "ERR_LDAP_CONFIG_NOT_FOUND"): 200,
    (403, "ERR_USER_DISABLED"): 200,
    (404, "ERR_OBJECT_NOT_FOUND"): 200,
    (404, "ERR_USER_NOT_FOUND"): 200,
    (405, "ERR_METHOD_INVALID"): 404,
}
ENVELOPE: Json = {"ok": bool, "reason": str, "errmsg?": str}  # `ok` can be false with status 200


def envelope(reason: str, data: object, status: int = 200, caller: Caller | None = None) -> Response:
    response = json_response({"ok": not reason, "reason": reason, "data": data}, status)
    if caller:
        response.raw_headers += _identity(caller.user, caller.username)
    return response


def success(data: object, caller: Caller | None = None) -> Response:
    return envelope("", data, 200, caller)


def failure(problem: Problem, status: int | None = None, **more: object) -> Response:
    status = status or _STATUSES.get((problem.status, problem.code), problem.status)
    body = {"ok": False, "reason": problem.code} | problem_details(problem) | more
    if not problem.code.endswith(("_EXIST", "_NOT_FOUND")):
        body["errmsg"] = problem.rule or problem.message
    return json_response(
        body, status, problem_headers(problem) if status != 200 or problem.retry_after else None
    )


@lru_cache(maxsize=1024)
def spelling(path: str) -> str:
    """`reset_pwd`, `resetPwd` and `reset-pwd` are one name."""
    return path[:200].rstrip("/").lower().translate(str.maketrans("", "", "_-."))


@lru_cache(maxsize=4096)
def _identity(user: int, username: str) -> tuple[tuple[bytes, bytes], ...]:
    return (b"x-rbac-userid", b"%d" % user), (b"x-rbac-username", quote(username, "@").encode())
