"""Hand-made model streams, for the scripted model's `@raw`."""

import json


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def fragment(arguments=None, name=None, **where):
    return delta(tool_calls=[where | {"function": {"name": name, "arguments": arguments}}])


def raw(*chunks, done=True):
    frames = [*map(json.dumps, chunks), *(["[DONE]"] if done else [])]
    return f"@raw {json.dumps(''.join(f'data: {frame}' + chr(10) * 2 for frame in frames))}\n"
