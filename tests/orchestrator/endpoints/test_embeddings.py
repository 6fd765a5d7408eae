import struct

import pytest

from deputy.faults import Fault
from tests.orchestrator.endpoints.kit import files_for, shelf_of

OUT_OF_ORDER = [{"index": 1, "embedding": [3, 4]}, {"index": 0, "embedding": [0.5, -2]}]


@pytest.mark.parametrize(
    ("protocol", "path", "reply"),
    [
        ("openAIEmbeddings", "/v1/embeddings", {"data": OUT_OF_ORDER, "usage": {"prompt_tokens": 9}}),
        ("ollamaEmbeddings", "/api/embed", {"embeddings": [[0.5, -2], [3, 4]], "prompt_eval_count": 9}),
    ],
)
async def test_texts_go_in_one_request_and_come_back_in_order(endpoints, backend, protocol, path, reply):
    backend.will(503, reply)
    done = await endpoints.embed(
        shelf_of(files_for(backend.url, protocol, apiKey="k")), "Main", ["a", "b"], 2
    )
    seen = backend.seen[-1]
    assert (seen.path, seen.headers["authorization"]) == (path, "Bearer k")
    assert seen.body == {"model": "main", "input": ["a", "b"], "dimensions": 2}
    assert [struct.unpack("<2f", vector) for vector in done.vectors] == [(0.5, -2), (3, 4)]
    assert (done.model, done.tokens) == ("Main", 9)


async def test_a_missing_vector_is_an_error(endpoints, backend):
    backend.will({"data": OUT_OF_ORDER})
    with pytest.raises(Fault, match="Endpoint 'Main' sent 2 embeddings for 3 texts"):
        await endpoints.embed(shelf_of(files_for(backend.url, "openAIEmbeddings")), "Main", ["a", "b", "c"])


async def test_each_kind_of_endpoint_refuses_the_other_kind_of_work(endpoints, ask, backend):
    with pytest.raises(Fault, match="makes text, not embeddings"):
        await endpoints.embed(shelf_of(files_for(backend.url)), "Main", ["a"])
    with pytest.raises(Fault, match="makes embeddings, not text"):
        await ask(files_for(backend.url, "ollamaEmbeddings"))
