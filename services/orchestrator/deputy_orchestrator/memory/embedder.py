"""The default embedding model, as an endpoint like any other."""

import msgspec

from deputy.providers import ModelSettings
from deputy.workflows.library import IMPLICIT_PROFILE, Library, Shelf
from deputy.workflows.snapshot import Snapshot
from deputy_orchestrator.models.connecting import route

Embedder = tuple[Shelf, str]


def default_embedder(settings: ModelSettings) -> Embedder | None:
    if not settings.embedding_model:
        return None
    usual = route(settings.provider, settings.embedding_model, None, "openai-completions")[2]
    url = settings.embedding_url or settings.base_url or usual
    key = settings.embedding_key.get_secret_value() if settings.embedding_key else None
    endpoint = {
        "endpoint": str(url).rstrip("/"),
        "apiTypeConfigFileName": "embeddings",
        "modelNameToSendToAPI": settings.embedding_model,
        "apiKey": key or (None if settings.embedding_url else settings.key_for(settings.provider)),
    }
    files = {
        "Endpoints/AI_EMBEDDING_MODEL.json": endpoint,
        "ApiTypes/embeddings.json": {"type": "openAIEmbeddings"},
    }
    library = Library(Snapshot({path: msgspec.json.encode(content) for path, content in files.items()}))
    return library.shelf(IMPLICIT_PROFILE), "AI_EMBEDDING_MODEL"
