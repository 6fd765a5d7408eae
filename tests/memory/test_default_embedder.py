import pytest

from deputy.providers import ModelSettings
from deputy_orchestrator.endpoints.wires.embeddings import path
from deputy_orchestrator.memory.embedder import default_embedder


@pytest.mark.parametrize(
    ("settings", "address"),
    [
        ({"provider": "openai"}, "https://api.openai.com/v1/embeddings"),
        ({"provider": "google"}, "https://generativelanguage.googleapis.com/v1beta/openai/embeddings"),
        ({"base_url": "http://127.0.0.1:1/api/v4/"}, "http://127.0.0.1:1/api/v4/embeddings"),
        ({"base_url": "http://127.0.0.1:1/v2/v1"}, "http://127.0.0.1:1/v2/v1/embeddings"),
        ({"embedding_url": "http://127.0.0.1:1"}, "http://127.0.0.1:1/v1/embeddings"),
    ],
)
def test_embeddings_are_asked_for_under_the_servers_own_version(settings, address):
    shelf, name = default_embedder(ModelSettings(embedding_model="mini", **settings))
    url = shelf.endpoint(name).endpoint
    assert url.removesuffix("/v1") + path("openAIEmbeddings", url) == address
