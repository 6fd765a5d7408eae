"""Wolf's `{ok, reason, errmsg, data}`, with the statuses that its clients expect."""

from urllib.parse import quote

from starlette.responses import Response

from deputy.faults import Problem
from deputy.identity import Caller
from deputy_gateway.web import json_response, problem_headers

_STATUSES = {
    (401, "ERR_PASSWORD_ERROR"): 200,
    (403, "ERR_USER_DISABLED"): 200,
    (404, "ERR_OBJECT_NOT_FOUND"): 200,
    (404, "ERR_USER_NOT_FOUND"): 200,
    (405, "ERR_METHOD_INVALID"): 404,
}


def success(data: object, caller: Caller | None = None) -> Response:
    headers = (
        {"x-rbac-userID": str(caller.user), "x-rbac-username": quote(caller.username, "@")} if caller else {}
    )
    return json_response({"ok": True, "reason": "", "data": data}, headers=headers)


def failure(problem: Problem) -> Response:
    status = _STATUSES.get((problem.status, problem.code), problem.status)
    body = {"ok": False, "reason": problem.code}
    if not problem.code.endswith(("_EXIST", "_NOT_FOUND")):
        body["errmsg"] = problem.rule or problem.message
    return json_response(body, status, problem_headers(problem) if status != 200 else None)
