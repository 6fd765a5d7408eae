"""What can be told of the operator with no cluster."""

import base64
import subprocess
import sys

import pytest
import yaml

from deputy.faults import StartupError
from deputy.workflows.folder import Folder
from deputy.workflows.snapshot import read_folder
from deputy_operator import crds
from deputy_operator.kinds import KINDS
from deputy_operator.manifests import manifests
from deputy_operator.yaml_text import as_yaml
from tests.support.definitions import as_files
from tests.support.stack import ROOT

BY_NAME = {kind.name: kind for kind in KINDS}


def test_the_charts_resource_definitions_are_those_of_the_models():
    stored = {file.name: file.read_text() for file in (ROOT / "deploy/helm/deputy/crds").iterdir()}
    assert stored == crds.files(), "Run: python -m deputy_operator.crds deploy/helm/deputy/crds"


@pytest.mark.parametrize("example", ["helpdesk", "workflows"])
def test_an_example_comes_back_from_its_manifests(example):
    folder = Folder(read_folder(ROOT / "examples" / example).files)
    resources = [yaml.safe_load(as_yaml(resource)) for resource in manifests(folder)]
    assert "File" not in {resource["kind"] for resource in resources}
    items = [BY_NAME[resource["kind"]].item(resource) for resource in resources]
    back = Folder({item["path"]: base64.b64decode(item["content"]) for item in items})
    assert back.named.keys() == folder.named.keys()
    for name, [path] in folder.named.items():
        content = folder.content(path)
        if name.startswith("workflows/"):
            content = {"access": None} | (content if isinstance(content, dict) else {"nodes": content})
        assert back.content(back.named[name][0]) == content


def test_what_kubernetes_would_refuse_or_alter_goes_as_a_file():
    odd = {
        "Users/_current-user": {"currentUser": "a"},
        "Users/a": {"allowSharedWorkflows": "true"},
        "Users/b": {"access": None},
        "Workflows/a/settings": {"chunkSize": 3},
        "Scripts/a_b.py": "pass\n",
        "Scripts/a-b.py": b"\xff",
    }
    resources = [*manifests(Folder(as_files(odd)))]
    items = [BY_NAME["File"].item(resource) for resource in resources]
    assert {item["path"]: base64.b64decode(item["content"]) for item in items} == as_files(odd)
    assert len({resource["metadata"]["name"] for resource in resources}) == len(odd)


def test_a_key_that_is_written_in_a_file_is_not_printed():
    headers = {"Authorization": "Bearer hush", "X-Api-Key": {"secret": "NAMED"}, "Accept": "text/plain"}
    files = {
        "Endpoints/hosted": {"apiKey": "hush"},
        "Endpoints/local": {"apiKey": "", "apiKeySecret": "NAMED"},
        "MCPServers/far": {"headers": headers},
        "MCPServers/near": {"env": {"GITHUB_TOKEN": "hush", "MAX_TOKENS": "5"}},
    }
    with pytest.raises(StartupError, match="apiKeySecret") as raised:
        next(manifests(Folder(as_files(files))))
    assert str(raised.value).splitlines()[1:] == [
        "Endpoints/hosted.json: apiKey",
        "MCPServers/far.json: headers.Authorization",
        "MCPServers/near.json: env.GITHUB_TOKEN",
    ]


def test_text_stays_text_in_the_yaml_that_kubectl_reads():
    texts = [
        "no",
        "On",
        "12:30",
        "0o7",
        "1_000",
        "~",
        "",
        " a\n b\n\n",
        "a\r\nb",
        "a\n\tb",
        "日本語",
        "a: #b",
        "=",
    ]
    assert yaml.safe_load(as_yaml({"texts": texts})) == {"texts": texts}


def test_without_the_extra_the_command_says_what_to_install():
    program = "import sys; sys.modules['kopf'] = None; from deputy_cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "operator"], capture_output=True, text=True)
    assert (done.returncode, "pip install '.[operator]'" in done.stderr) == (1, True)
