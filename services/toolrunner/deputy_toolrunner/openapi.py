"""What every operation takes and answers, for the gateway's OpenAPI document."""

from functools import cache

from deputy.faults import Json
from deputy.messages.toolrunner import Endpoint, Signature, Signatures
from deputy.shapes import COMPONENTS, Schemas
from deputy_toolrunner.arguments import RestSchema
from deputy_toolrunner.catalog import build_catalog
from deputy_toolrunner.operation import OPERATIONS


@cache
def signatures() -> Signatures:
    schemas = Schemas()
    return Signatures(
        [_signature(endpoint, schemas) for endpoint in build_catalog().endpoints], schemas.named
    )


def _signature(endpoint: Endpoint, schemas: Schemas) -> Signature:
    operation = OPERATIONS[endpoint.operation]
    assert not isinstance(operation.arguments, dict)  # declared tools share one route
    takes = operation.arguments.model_json_schema(
        ref_template=COMPONENTS + "{model}Input", schema_generator=RestSchema
    )
    schemas.add({f"{name}Input": schema for name, schema in takes.pop("$defs", {}).items()})
    answers = schemas.of(operation.answers or Json)
    return Signature(endpoint, operation.description, takes, answers, operation.permissions)
