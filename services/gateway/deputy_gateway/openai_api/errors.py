from starlette.responses import Response

from deputy.faults import Json, Problem
from deputy.shapes import Named
from deputy_gateway.web import json_response, problem_details, problem_headers

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
ERROR = Named(
    "Error", {"error": {"message": str, "type": str, "param": str | None, "code": str, "resetAt?": str}}
)


def error_body(problem: Problem) -> Json:
    kind = _TYPES.get(problem.status, "invalid_request_error" if problem.status < 500 else "server_error")
    error = {"message": problem.message, "type": kind, "param": problem.field, "code": problem.code}
    return {"error": error | problem_details(problem)}


def error_response(problem: Problem, *, wrote: bool = False) -> Response:
    final = {"x-should-retry": "false"} if wrote or problem.status == 409 else {}
    return json_response(error_body(problem), problem.status, problem_headers(problem) | final)
