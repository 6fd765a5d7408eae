import json
import subprocess
import sys
import tarfile

import jsonschema
import pytest

from tests.support.stack import ROOT, deputy

pytestmark = pytest.mark.deploy


def test_the_printed_document_meets_the_official_schema(tmp_path):
    npm = [sys.executable, ROOT / "services/gateway/console/node.py"]
    subprocess.run([*npm, "pack", "@asyncapi/specs@6.11.1", "--pack-destination", tmp_path], check=True)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as package:
        official = json.load(package.extractfile("package/schemas/3.0.0-without-$id.json"))
    validator, document = jsonschema.Draft7Validator(official), json.loads(deputy("asyncapi").stdout)
    validator.validate(document)
    document["components"]["schemas"]["Problem"]["type"] = "nonsense"
    assert not validator.is_valid(document)
