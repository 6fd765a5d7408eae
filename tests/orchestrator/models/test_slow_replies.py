import json
import time

from deputy_orchestrator.beat import BEAT_SECONDS
from deputy_orchestrator.models.http import Server, new_pool, read_stream
from deputy_orchestrator.models.words import Words


async def test_a_slow_reply_is_read_whole_in_fewer_parts_and_frees_its_connection(model):
    body = {"stream": True, "messages": [{"role": "user", "content": "@tokens 150\n@pace 4"}]}
    ports = set()
    async with new_pool() as pool:
        for _ in range(2):
            words, parts, began = Words(lambda *_: None, "begun"), [], time.monotonic()
            async with Server(model.url, pool).post(
                "/v1/chat/completions", {}, json.dumps(body).encode()
            ) as response:
                ports.add(response.connection.transport.get_extra_info("sockname"))
                await read_stream(response, parts.append, words)
            assert b"".join(parts).count(b'"content":"w') == 150
            beats = (time.monotonic() - began) / BEAT_SECONDS
            assert len(parts) < 60 + 2 * beats  # the first 50 words or so are read as they come
    assert len(ports) == 1
