"""Definitions folders for tests: a dict of contents by path, where a path with no suffix means JSON."""

import base64
import json


def as_files(definitions):
    files = {}
    for path, content in definitions.items():
        if isinstance(content, dict | list):
            path, content = path if "." in path else f"{path}.json", json.dumps(content)
        files[path] = content.encode() if isinstance(content, str) else content
    return files


def write_folder(root, definitions):
    for path, content in as_files(definitions).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
    return root


def apply(operator, definitions, profiles=(), **more):
    files = {path: base64.b64encode(content).decode() for path, content in as_files(definitions).items()}
    return operator.api("PUT", "definitions", files=files, profiles=list(profiles), **more)


def shared(**workflows):
    """Each becomes the model `default:NAME`, or just `NAME`."""
    return {f"Workflows/_shared/{name}/_DefaultWorkflow": nodes for name, nodes in workflows.items()}


def endpoint(url, name="Main", **settings):
    """An OpenAI-compatible endpoint."""
    api = {
        "type": "openAIChatCompletion",
        "streamPropertyName": "stream",
        "maxNewTokensPropertyName": "max_tokens",
    }
    address = {"endpoint": url, "apiTypeConfigFileName": "OpenAI", "modelNameToSendToAPI": name.lower()}
    return {"ApiTypes/OpenAI": api, f"Endpoints/{name}": address | settings}


def embedder(url):
    vectors = {"endpoint": url, "apiTypeConfigFileName": "Embed", "modelNameToSendToAPI": "org/mini"}
    return {"ApiTypes/Embed": {"type": "ollamaEmbeddings"}, "Endpoints/Vectors": vectors}


def declare(kind, name, **keys):
    """One declaration, such as `declare("Skills", "tickets", tools=[...])`."""
    needed = {"role": "Helper", "instructions": "Help."} if kind == "Agents" else {}
    return {f"{kind}/{name}": {"name": name, "label": name.title()} | needed | keys}


def record_action(name, mode, of="ticket", **keys):
    return declare("Actions", name, type="record", objectName=of, mode=mode, **keys)


def agent_with(*tools, name="helper", **keys):
    return declare("Agents", name, skills=[f"{name}_kit"], **keys) | declare(
        "Skills", f"{name}_kit", tools=tools
    )
