"""The two memory users that come with WilmerAI hold a 60-message conversation on both engines."""

import hashlib
import json
import re
import uuid
from functools import partial

import pytest

from tests.conformance.observing import Outcome, observe
from tests.support.chats import messages
from tests.support.definitions import apply, write_folder

pytestmark = [pytest.mark.conformance, pytest.mark.timeout(900)]

USERS = ["_example_game_bot_with_file_memory", "_example_assistant_with_vector_memory"]
LENGTHS = {"short": 10, "long": 700}  # long messages fill enough chunks to be condensed
TURNS = 30
NOTICE = re.compile(r"(?im)^(?=.{,80}$).*\b(no|not)\b.*$")


@pytest.mark.parametrize("user", USERS)
def test_prompts_carry_the_same_memories(user, configs, run_wilmer, operator, backend, tmp_path, capsys):
    apply(operator, configs, [user])
    plain = partial(_plain, {*re.split(r'\\n|(?<!\\)"', json.dumps(configs))})
    with run_wilmer(write_folder(tmp_path, configs), user) as wilmer:
        for label, length in LENGTHS.items():
            theirs, ours = ([*_converse(e, backend, user, length, plain)] for e in (wilmer, operator))
            for turn, (a, b) in enumerate(zip(theirs, ours, strict=True), 1):
                assert a == b, f"{label}, turn {turn}:\n{a.unlike(b)}\n{b.unlike(a)}"
            counts = [len(outcome.requests) for outcome in ours]
            upkeep = sum(counts) - TURNS * min(counts)
            with capsys.disabled():
                print(f"\n{user}, {label} messages: same in {sum(counts)} requests, {upkeep} of them upkeep")
            assert upkeep
            assert all(outcome.text for outcome in ours)


def _converse(engine, backend, user, length, plain):
    chat = [f"s:Play along. [DiscussionId]{uuid.uuid4().hex}[/DiscussionId]"]
    for turn in range(TURNS):
        chat.append(f"u:Turn {turn}. {'More words. ' * length}")
        body = {"model": user, "messages": messages(*chat), "stream": turn % 2 == 1}
        text = observe(engine, backend, body, lambda seen: _answer(plain(seen))).text
        yield Outcome(sorted(map(plain, backend.seen)), text, [])
        chat.append(f"a:Answer {turn}. {'Other words. ' * length}")


def _answer(request):
    """Any change in the request changes it. As keywords, it finds every fact."""
    digest = hashlib.sha256(request.encode()).hexdigest()[:10]
    if "key_phrases" not in request:
        return f"Reply {digest}; topic"
    return json.dumps([{"title": "A", "summary": f"Fact {digest}", "entities": [], "key_phrases": ["topic"]}])


def _plain(authored, seen):
    """Without the clock, each engine's own notices, and the Python list that WilmerAI puts a summary in."""

    def plain(text):
        text = re.sub(r"\b\d\d?:\d\d( [AP]M)?\b(\W*\[[^]]* ago\.])?", "TIME", text)
        text = re.sub(r"\[Sent [^]]* ago]", "[SENT]", text)
        text = re.sub(r"\['(Reply [^']*)']", r"\1", re.sub(r"(?m)^\[]$", "NOTICE", text))
        return NOTICE.sub(lambda line: line[0] if json.dumps(line[0])[1:-1] in authored else "NOTICE", text)

    turns = [turn | {"content": plain(turn["content"])} for turn in seen.body["messages"]]
    return json.dumps([seen.path, seen.body | {"messages": turns}], sort_keys=True)
