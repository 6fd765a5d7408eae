"""What a model's server sends, however it is cut up and whatever is wrong with it."""

import copy
import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from deputy.chat import AssistantMessage
from deputy.faults import Fault
from deputy_orchestrator.endpoints.wires import claude, kobold, ollama
from deputy_orchestrator.models.base import Draft
from deputy_orchestrator.models.chat_chunks import ChunkReader
from deputy_orchestrator.models.failures import refusal, stream_error
from tests.parsers.kit import cut, cuts, quick, texts, values

CALL = {"index": 0, "id": "c", "function": {"name": "f", "arguments": "{}"}}
STREAMS = {
    "openai": [
        {"choices": [{"delta": {"content": "<think>a</think>é", "reasoning_details": [{"type": "x"}]}}]},
        {"choices": [{"delta": {"content": "字", "tool_calls": [CALL]}, "finish_reason": "stop"}]},
        {"usage": {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3, "cost": 1}},
    ],
    "ollama": [
        {"message": {"thinking": "a", "content": "é"}},
        {"message": {"content": "字", "tool_calls": [CALL]}, "done": True, "eval_count": 2},
    ],
    "kobold": [{"token": "é"}, {"token": "字", "finish_reason": "stop"}],
    "claude": [
        {"type": "message_start", "message": {"usage": {"input_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "é"}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "字"}},
        {"type": "content_block_start", "content_block": {"type": "tool_use", "id": "c", "name": "f"}},
        {"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": "{}"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
    ],
}
READERS = {"ollama": ollama._Reader, "kobold": kobold._Reader, "claude": claude._Reader}


def read(kind, pieces):
    def hear(words, *_):
        assert isinstance(words, str)

    draft = Draft(hear)
    reader = READERS[kind](draft) if kind in READERS else ChunkReader(draft, reads_cost=True)
    for piece in pieces:
        reader.feed(piece)
    reader.finish()
    draft.check_complete()
    return msgspec.msgpack.decode(msgspec.msgpack.encode(draft.finished("c")), type=AssistantMessage)


def sent(events, ending="\n\n"):
    return "".join(f"data: {json.dumps(event, ensure_ascii=False)}{ending}" for event in events).encode()


def places(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


@quick
@given(st.sampled_from([*STREAMS]), st.sampled_from(["\n", "\r\n\r\n", "\n: ping\n\nevent: x\n"]), cuts)
def test_a_stream_gives_the_same_reply_wherever_it_is_cut(kind, ending, edges):
    stream = sent(STREAMS[kind], ending) + b"data: [DONE]\n\n"
    if kind == "openai":
        stream += sent(STREAMS[kind])
    whole = read(kind, [stream])
    assert whole.text == "é字"
    assert read(kind, cut(stream, edges)) == read(kind, cut(stream, range(len(stream)))) == whole


@pytest.mark.parametrize("kind", STREAMS)
def test_any_value_in_any_place_gives_a_reply_that_can_be_stored_or_a_fault(kind):
    for *path, last in places(STREAMS[kind]):
        for wrong in (None, True, -1, 1.5, 1e308, 2**64, 10**400, "", "x", [], ["x"], {}, {"x": 2**64}):
            holder = events = copy.deepcopy(STREAMS[kind])
            for key in path:
                holder = holder[key]
            holder[last] = wrong
            with suppress(Fault):
                read(kind, [sent(events)])


@pytest.mark.parametrize("kind", STREAMS)
def test_a_line_with_no_end_is_refused_before_it_fills_memory(kind):
    with pytest.raises(Fault, match="a line of over 32 MB"):
        read(kind, [b"x" * 4096] * 100_000)


@quick
@given(
    values("error", "message", "code", "type", "429"),
    texts("Mon, ", "01 Jan ", "99999999999 ", "2030 ", "10:00:00 ", "GMT", "+9999", "."),
)
@example({"code": "9" * 5000}, "01 Jan 99999999999 10:00:00 GMT")
def test_any_error_from_a_server_becomes_a_fault(error, wait):
    assert stream_error(error).problem.status in (400, 429, 502)
    for body in (json.dumps(error).encode(), b"[" * 60_000, b'"\xff"'):
        assert 0 <= refusal(429, body, {"retry-after": wait}).problem.retry_after <= 300
