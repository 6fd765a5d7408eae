"""OpenAI's and Ollama's embeddings, which differ only in their names."""

import re
import struct

import msgspec

from deputy.workflows.endpoints import Endpoint
from deputy.workflows.transcript import estimate
from deputy_orchestrator.endpoints.wires.base import model_of
from deputy_orchestrator.models.failures import decoded, failure

_VERSIONED = re.compile(r"/v(?!1$)\d\w{0,9}(/openai)?$")


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Count(msgspec.Struct):
    prompt_tokens: int | None = None


class _Embeddings(msgspec.Struct):
    """OpenAI's fields, then Ollama's."""

    data: list[_Item] = []
    usage: _Count | None = None
    embeddings: list[list[float]] = []
    prompt_eval_count: int | None = None


_EMBEDDINGS = msgspec.json.Decoder(_Embeddings)


def path(api: str, url: str) -> str:
    """To follow `url`, less any /v1 that ends it."""
    if api == "ollamaEmbeddings":
        return "/api/embed"
    return "/embeddings" if _VERSIONED.search(url) else "/v1/embeddings"


def body(endpoint: Endpoint, texts: list[str], dimensions: int | None) -> bytes:
    size = {"dimensions": dimensions} if dimensions else {}
    return msgspec.json.encode({**model_of(endpoint), "input": texts, **size})


def read(data: bytes, texts: list[str]) -> tuple[list[bytes], int]:
    """The vectors, as little-endian 32-bit floats, and the tokens that they took."""
    reply = decoded(_EMBEDDINGS, data)
    vectors = reply.embeddings or [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
    if len(vectors) != len(texts) or not all(vectors):
        raise failure(f"sent {sum(map(bool, vectors))} embeddings for {len(texts)} texts.")
    tokens = reply.prompt_eval_count or (reply.usage.prompt_tokens if reply.usage else None)
    return [struct.pack(f"<{len(v)}f", *v) for v in vectors], tokens or sum(map(estimate, texts))
