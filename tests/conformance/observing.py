"""What an engine does with one request, less all that may differ between two right answers."""

import hashlib
import json
import re
from typing import NamedTuple

from tests.support.people import sse


class Outcome(NamedTuple):
    requests: list  # to the backend, in no order
    text: str | None  # none if it failed
    calls: list

    def unlike(self, other):
        """Where it first parts from `other`."""
        own, others = (
            json.dumps([[r for r in a.requests if r not in b.requests], *a[1:]])
            for a, b in ((self, other), (other, self))
        )
        start = next((at for at, (a, b) in enumerate(zip(own, others, strict=False)) if a != b), 0)
        return own[max(0, start - 200) : start + 300]


def echo(seen):
    """A reply that any change in the request changes."""
    return f"Reply {hashlib.sha256(_canonical(seen).encode()).hexdigest()[:10]}"


def observe(engine, backend, body, answer=echo):
    backend.forget()
    backend.usual = answer
    response, text, calls = engine.request("POST", "/v1/chat/completions", body), None, []
    if response.is_success:
        is_stream = "event-stream" in response.headers["content-type"]
        chunks = sse(response.text) if is_stream else [response.json()]
        choices = [c for chunk in chunks if chunk != "[DONE]" for c in chunk.get("choices", ())]
        parts = [choice.get("delta") or choice.get("message") or {} for choice in choices]
        text = "".join(part.get("content") or "" for part in parts)
        for function in (call["function"] for part in parts for call in part.get("tool_calls") or ()):
            calls += [[function["name"], ""]] if function.get("name") else []
            calls[-1][1] += function.get("arguments") or ""
    calls = [(name, json.loads(arguments)) for name, arguments in calls]
    return Outcome(sorted(map(_canonical, backend.seen)), text, calls)


def _canonical(seen):
    text = json.dumps([seen.path, seen.body], sort_keys=True)
    return re.sub(r"\b\d\d?:\d\d( [AP]M)?\b", "TIME", text)


def nodes_in(content):
    return content if isinstance(content, list) else content.get("nodes", ())
