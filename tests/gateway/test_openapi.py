import json
import re
import runpy
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from deputy_gateway.wolf.envelope import spelling
from deputy_toolrunner.catalog import build_catalog
from deputy_toolrunner.operation import OPERATIONS
from tests.support.people import Person
from tests.support.walking import gateway_routes

SCRIPT = Path(__file__).parents[2] / "services/gateway/console/openapi.py"


@pytest.fixture
def document(stack):
    return Person(stack.url).request("GET", "/openapi.json").json()


def operations(document):
    return [(verb.upper(), path, op) for path, verbs in document["paths"].items() for verb, op in verbs.items()]


def test_anyone_gets_the_document_that_the_script_prints(document, capsys):
    runpy.run_path(str(SCRIPT))
    assert json.loads(capsys.readouterr().out) == document


def test_the_document_is_compressed_and_sent_only_if_it_has_changed(stack):
    def get(headers):
        return Person(stack.url).request("GET", "/openapi.json", None, headers)

    packed, plain = get({"accept-encoding": "gzip"}), get({"accept-encoding": "identity"})
    assert (packed.headers["content-encoding"], plain.headers.get("content-encoding")) == ("gzip", None)
    assert packed.json() == plain.json()
    assert get({"if-none-match": packed.headers["etag"]}).status_code == 304
