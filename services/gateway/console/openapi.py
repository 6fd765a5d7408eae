"""Prints the OpenAPI document, with no server running."""

import json

from deputy_gateway.openapi import document
from deputy_toolrunner.openapi import signatures

print(json.dumps(document(signatures())))
