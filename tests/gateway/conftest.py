import pytest

from tests.support.backend import recording_backend
from tests.support.definitions import embedder, endpoint, shared


@pytest.fixture(scope="session")
def recorder():
    with recording_backend() as backend:
        yield backend


@pytest.fixture
def backend(recorder, define):
    """It is behind the workflow `relay`, and behind `Vectors`, which embeds a text as its length and 0.5."""
    relay = {"endpointName": "Main", "systemPrompt": "{chat_system_prompt}", "acceptImages": True}
    define(endpoint(recorder.url, maxContextTokenSize=9000) | shared(relay=[relay]) | embedder(recorder.url))
    recorder.forget()
    recorder.usual = lambda seen: (
        {"embeddings": [[len(text), 0.5] for text in seen.body["input"]], "prompt_eval_count": 3}
        if seen.path == "/api/embed"
        else "Fine."
    )
    return recorder
