"""To the sandbox pool. It may not use the object store, so a job and its result travel in parts."""

from msgspec import Struct
from msgspec.structs import replace

from deputy.faults import Fault, Json, Problem
from deputy.messages.base import Question

PART_BYTES = 800 << 10
MAX_RESULT_BYTES = 20_000_000
FAILED = 424  # the status of whatever a node's `onError` covers


def failure(code: str, message: str) -> Fault:
    return Fault(FAILED, code, message)


def refusal(code: str, message: str) -> Fault:
    """A failure before anything was sent or run."""
    return Fault(FAILED, code, message, before_start=True)


def after_start(fault: Fault) -> Fault:
    return Fault.of(replace(fault.problem, before_start=False))


def may_have_begun(problem: Problem) -> bool:
    """The toolrunner's own refusals come before the work. The sandbox says which of its failures do."""
    return problem.status >= 500 or (problem.status == FAILED and not problem.before_start)


class Reach(Struct, frozen=True):
    """Where a request may go, besides public addresses."""

    written: list[tuple[str, int]] = []  # hosts and ports that the author wrote
    allowed: list[str] = []  # patterns that the author listed
    only: list[str] = []  # if there are any, it may go nowhere else
    public_only: bool = False


class Http(Struct, frozen=True, kw_only=True):
    seconds: float
    reach: Reach
    headers: dict[str, str] = {}
    proxy: str = ""
    max_bytes: int = MAX_RESULT_BYTES
    redirects: bool = True


class Fetch(Http, frozen=True, tag=True):
    """Results in `{status_code, headers, body}`."""

    url: str
    method: str = "GET"
    body: str | None = None
    verify: bool = True
    authorities: str = ""  # PEM
    strip_html: bool = False


class Curl(Http, frozen=True, tag=True):
    """Results in `{stdout, stderr, returncode}`."""

    args: list[str]
    behind_proxy: list[str] = []  # URLs that the guard would not see curl connect to


class Program(Struct, frozen=True, tag=True):
    command: str  # or, for Deputy's own Python, one of `files`
    files: dict[str, bytes]  # a script and its neighbours
    variables: dict[str, str]
    network: bool
    args: list[str] = []
    folder: str = ""


class Script(Struct, frozen=True, tag=True):
    """Results in `{value}`, or in `{raised}` if its function did."""

    seconds: float
    program: Program
    args: list[str]
    kwargs: Json


class McpAddress(Struct, frozen=True, tag=True):
    url: str
    headers: dict[str, str]
    is_sse: bool


class McpCall(Struct, frozen=True, tag=True):
    """Results in `{text, isError}`."""

    seconds: float
    tool: str
    arguments: Json
    server: Program | McpAddress
    meta: dict[str, str] = {}


class McpList(Struct, frozen=True, tag=True):
    """Results in `{methods}`, each a `{name, description, parameters}` that is fit for a model."""

    seconds: float
    server: Program | McpAddress


Job = Fetch | Curl | Script | McpCall | McpList


class Finished(Struct, frozen=True):
    data: bytes = b"{}"  # JSON
    problem: Problem | None = None


class Ticket(Struct, frozen=True, array_like=True):
    """Good for one job, in one life of one replica. So handing a job in again cannot run it again."""

    replica: str
    id: str


class Reserve(Question[Ticket | None], frozen=True):
    """A replica with no room answers with none."""

    subject = "ask.sandbox.reserve"

    is_process: bool


class HandIn(Question[None], frozen=True):
    """The job starts with its last part."""

    subject = "ask.sandbox.hand-in"
    addressed_to = "{replica}"

    ticket: str
    number: int
    parts: int
    data: bytes


class Collect(Question[bytes | None], frozen=True):
    """A part of the job's `Finished`, the last being short. None while it runs."""

    subject = "ask.sandbox.collect"
    addressed_to = "{replica}"

    ticket: str
    number: int


class Release(Question[None], frozen=True):
    subject = "ask.sandbox.release"
    addressed_to = "{replica}"

    ticket: str
