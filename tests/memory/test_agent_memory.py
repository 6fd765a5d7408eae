import json
import uuid

import pytest
from redis import Redis

from tests.support.definitions import shared
from tests.support.stack import eventually


@pytest.fixture
def agent(operator, define, model):
    """Defines the model `helper`, and gives a way to see what its model is sent."""

    def make(**memory):
        define(shared(helper=[{"type": "Agent", "agentName": uuid.uuid4().hex, "memory": memory}]))

        def ask(text, history=(), discussion=None, person=operator):
            headers = {"x-discussion-id": discussion} if discussion else {}
            person.ask(text, history, model="helper", extra_headers=headers)
            return [r for r in model.requests() if r["messages"][-1]["content"] == text][-1]["messages"]

        return ask

    return make


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


@pytest.mark.parametrize("store", ["vector", "database", "redis"])
def test_long_term_memory_carries_to_another_conversation_of_that_user_only(
    agent, operator, redis_url, store
):
    ask = agent(longTerm={"enabled": True, "store": store})
    ask("My parrot is called Admiral. My password is hunter22", discussion="first")
    sent = eventually(lambda: "Admiral" in (found := str(ask("What is my parrot called?"))) and found)
    assert "hunter22" not in sent
    assert "Admiral" not in str(
        ask("What is my parrot called?", person=operator.add_user(f"other-{store}", apps=()))
    )
    if store == "redis":
        with Redis.from_url(redis_url) as redis:
            rows = [row for key in redis.keys("*:rows:agent/*") for row in redis.hvals(key)]
        assert rows
        assert b"Admiral" not in b"".join(rows)


def test_the_vector_store_finds_by_likeness_and_keeps_within_its_cap(agent):
    ask = agent(longTerm={"enabled": True, "maxEntries": 1})
    ask("gardenia blossoms", discussion="a")
    eventually(lambda: "gardenia" in str(ask("garden?")))
    ask("telescopes", discussion="b")
    eventually(lambda: "telescopes" in str(ask("garden?")))
    assert "gardenia" not in str(ask("garden?"))


def test_a_request_that_stands_alone_is_not_remembered(agent):
    ask = agent(longTerm={"enabled": True, "store": "database"})
    ask("an aside")
    ask("on the record", discussion="a")
    assert "an aside" not in eventually(lambda: "on the record" in (found := str(ask("what?"))) and found)


def test_each_question_is_kept_when_the_node_has_a_prompt_or_the_client_sends_no_history(
    operator, define, model
):
    memory = {"longTerm": {"enabled": True, "store": "database"}}
    define(shared(helper=[{"type": "Agent", "agentName": "prompted", "prompt": "Greet", "memory": memory}]))
    for question in ("about herons", "about otters"):
        operator.ask(question, model="helper", extra_headers={"x-discussion-id": "a"})

    def recalls_both():
        operator.ask("well?", model="helper")
        told = model.requests("Greet")[-1]["messages"][0]["content"]
        return "User: about herons" in told and "User: about otters" in told

    eventually(recalls_both)


def test_exchanges_are_embedded_though_reflection_fails(agent):
    ask = agent(longTerm={"enabled": True}, reflectionInterval=1)
    ask("gardenia @say not the JSON of notes", discussion="a")
    eventually(lambda: "gardenia" in str(ask("garden?")))


def test_it_reflects_every_so_many_turns(agent, model):
    ask = agent(longTerm={"enabled": True, "store": "database"}, reflectionInterval=2)
    lesson = json.dumps({"add": [{"category": "preference", "content": "Wants short answers"}]})
    ask("be brief", discussion="a")
    ask(f"@say {lesson}", chat("be brief", "ok"), discussion="a")
    eventually(lambda: "Preference:\n- Wants short answers" in ask("hello")[0]["content"])
    assert len(model.requests("New messages")) == 1


def test_semantic_pruning_keeps_what_is_like_the_question(agent):
    ask = agent(shortTerm={"strategy": "semantic", "maxMessages": 2})
    sent = ask("about volcanoes", chat("volcanic ash", "cake", "trains", "weather"))
    assert [message["content"] for message in sent] == ["volcanic ash", "about volcanoes"]


def test_importance_follows_the_clients_marks(agent):
    history = chat("rule", "filler", "key fact", "more filler")
    history[0] |= {"pinned": True, "importance": 0}
    history[2] |= {"importance": 1}
    sent = agent(shortTerm={"strategy": "importance", "maxMessages": 3})("now", history)
    assert [message["content"] for message in sent] == ["rule", "key fact", "now"]


def test_a_summary_is_made_once_and_again_after_an_edit(agent, model):
    ask, said = agent(shortTerm={"strategy": "summary", "maxMessages": 6}), [f"m{n}" for n in range(10)]
    said[1] = "@say it began with cats"
    first = ask("next", chat(*said[:8]), "summed")
    assert first[0]["content"].endswith("it began with cats")
    assert [message["content"] for message in first[1:]] == ["m6", "m7", "next"]
    assert ask("later", chat(*said), "summed")[0] == first[0]
    assert len(model.requests("Summary so far")) == 1
    said[1] = "@say it began with dogs"
    assert ask("again", chat(*said), "summed")[0]["content"].endswith("dogs")


def test_if_the_summary_fails_the_oldest_messages_go(agent):
    sent = agent(shortTerm={"strategy": "summary", "maxMessages": 3})(
        "last", chat("@fail 400", "b", "c", "d")
    )
    assert [message["content"] for message in sent] == ["c", "d", "last"]
