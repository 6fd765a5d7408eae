"""Workflows on the real local model, through Ollama's own API."""

import json

import pytest

from deputy.workflows.snapshot import read_folder
from tests.support.definitions import apply, shared
from tests.support.stack import ROOT

pytestmark = [pytest.mark.live, pytest.mark.timeout(3600)]
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "continent": {"enum": ["Africa", "Asia", "Europe"]}},
    "required": ["city", "continent"],
    "additionalProperties": False,
}


def play(person, model, text):
    messages = [{"role": "user", "content": text}]
    reply = person.sdk.chat.completions.create(model=model, messages=messages, timeout=900)
    nodes = person.api("GET", f"runs/{reply.id}")["nodes"]
    print(f"\n> [{model}] {text}")
    for node in nodes:
        print(f"  {node['workflow']}, {node['seconds']:.1f} s: {node['output'][:150]!r}", flush=True)
    return reply.choices[0].message.content, nodes


def test_the_router_example_sends_code_to_the_coding_workflow(live_root):
    apply(live_root, read_folder(ROOT / "examples/workflows").files)
    answer, nodes = play(live_root, "router", "Write a Python function that adds two numbers.")
    assert nodes[-1]["workflow"] == "Workflows/router/coding.yaml"
    assert "def " in answer


def test_a_node_is_pinned_to_a_schema(live_stack, live_root):
    settings = live_stack.child("orchestrator").environ()
    ollama = {
        "endpoint": settings["AI_BASE_URL"].removesuffix("/v1"),
        "modelNameToSendToAPI": settings["AI_MODEL"],
        "apiTypeConfigFileName": "Ollama",
    }
    api = {
        "type": "ollamaApiChat",
        "maxNewTokensPropertyName": "num_predict",
        "structuredOutput": {"field": "format"},
    }
    node = {"endpointName": "Local", "prompt": "{chat_user_prompt_last_one}", "structuredOutputFile": "city"}
    definitions = {"Endpoints/Local": ollama, "ApiTypes/Ollama": api, "StructuredOutputs/city": CITY}
    apply(live_root, definitions | shared(city=[node]))
    answer, _ = play(live_root, "city", "What is the capital of France, and where is it?")
    assert json.loads(answer) == {"city": "Paris", "continent": "Europe"}
