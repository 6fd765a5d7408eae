"""How a dialect declares its routes. Both the route table and the OpenAPI document are made from that."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from starlette.requests import Request
from starlette.responses import Response

from deputy.faults import Json, Problem
from deputy.identity import Tier
from deputy.messages.toolrunner import Endpoint, Signature
from deputy.shapes import Named, Schemas, Shape
from deputy_gateway.turns import Turns

Serve = Callable[[Turns, Request], Awaitable[Response]]


@dataclass
class Own:
    """A route that the gateway answers itself, as the OpenAPI document describes it."""

    route: str
    name: str
    description: str
    takes: Shape = field(default_factory=dict)
    answers: Shape = Json
    needs: Tier = Tier.REGULAR
    serve: Serve | None = None  # in a dialect; with none, what it `takes` is an `Asking`, which begins a turn

    def signature(self, schemas: Schemas) -> Signature:
        verb, path = self.route.split()
        takes = schemas.inline(self.takes, self.name.title().replace("_", ""))
        if self.takes is Json:
            takes["additionalProperties"] = True
        endpoint = Endpoint(self.name, verb, path, self.needs)
        return Signature(endpoint, self.description, takes, schemas.of(self.answers))


@dataclass
class Dialect:
    """Another product's API, whose clients hold the history."""

    routes: Sequence[Own]
    refuse: Callable[[Problem], Response]
    error: Named  # the shape of a refusal
    stream_type: str = "text/event-stream"
    optional_prefix: str = ""  # that its clients may leave out of a path
