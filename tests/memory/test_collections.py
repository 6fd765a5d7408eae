"""The store behind every kind of memory, asked over the bus as the other services ask it."""

import asyncio
import struct
import uuid
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deputy.bus import Bus
from deputy.identity import Scope
from deputy.messages.collections import Collection, Forget, Item, Read, Search, Write
from deputy.providers import ModelSettings
from deputy_orchestrator.memory.access import MemoryAccess
from deputy_orchestrator.memory.embedder import default_embedder


@pytest.fixture(scope="module")
def ask(stack):
    with asyncio.Runner() as runner:
        bus = runner.run(Bus.connect(stack.nats_url, "test"))
        yield lambda question: runner.run(bus.ask(question))
        runner.run(bus.close())


def fresh(store="database"):
    return Collection(Scope("default", 1), f"test/{uuid.uuid4().hex}", store)


def put(ask, collection, *texts, **how):
    items = [text if isinstance(text, Item) else Item(text, text, n) for n, text in enumerate(texts)]
    return ask(Write(collection, uuid.uuid4().hex, items, **how))


def found(ask, collection, text="", **how):
    return [hit.item.id for hit in ask(Search([collection], 3, text, **how))]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("When is it invoiced?", "Invoices go out monthly"),
        ("CAFE", "Meet at the café"),
        ("怎么重置密码", "如何重置用户的密码"),
        ("パスワードを忘れた", "パスワードの再設定について"),
        ("猫", "我家有一只猫"),
        ('title:"x" AND (café*', "Meet at the café"),
    ],
)
def test_keyword_search_in_three_languages(ask, query, best):
    texts = [
        "Invoices go out monthly",
        "Meet at the café",
        "如何重置用户的密码",
        "パスワードの再設定について",
        "我家有一只猫",
    ]
    put(ask, collection := fresh(), *texts)
    assert found(ask, collection, query)[0] == best


def test_rights_are_applied_before_ranking(ask):
    secret = [Item(f"secret{n}", "budget budget", n, readers=("board",)) for n in range(20)]
    items, vector = [*secret, Item("open", "the office budget for tea", 0)], struct.pack("<2f", 1, 0)
    vectors = {item.id: vector for item in secret} | {"open": struct.pack("<2f", 1, 1)}
    put(ask, collection := fresh(), *items, vectors=vectors, model="m")
    assert found(ask, collection, "budget") == found(ask, collection, vector=vector, model="m") == ["open"]
    assert "open" not in found(ask, collection, "budget", holds=frozenset({"board"}))


@pytest.mark.parametrize("store", ["database", "redis"])
def test_replicas_agree_and_a_write_happens_once(ask, store):
    collection = fresh(store)
    for number in range(8):
        write = Write(
            collection, f"w{number}", [Item(f"n{number}", "word", number)], keep=3, state=b"%d" % number
        )
        assert ask(write)
        assert ask(write)
        contents = ask(Read(collection))
        assert (contents.version, contents.state) == (number + 1, b"%d" % number)
        assert sorted(found(ask, collection, "word")) == [f"n{n}" for n in range(number + 1)][-3:]
    assert not put(ask, collection, "late", expects=3)
    ask(Forget(collection.scope, collection.name))
    put(ask, collection, "anew")
    assert {tuple(item.id for item in ask(Read(collection)).items) for _ in range(8)} == {("anew",)}


def test_order_and_the_cap_hold_as_items_move_and_go(ask):
    collection, times, random = fresh(), {}, Random(1)
    for _ in range(25):
        item, gone = (
            Item(random.choice("abcdefg"), "word", random.randrange(5)),
            random.choice("abcdefghijkl"),
        )
        put(ask, collection, item, drop=[gone], keep=4)
        others = sorted((at, id) for id, at in times.items() if id not in (gone, item.id))[-3:]
        times = {id: at for at, id in sorted([*others, (item.at, item.id)])}
        assert [item.id for item in ask(Read(collection, 3)).items] == [*times][-3:]
        assert ask(Read(collection, 0)).total == len(times)


def test_an_item_that_changes_while_it_is_embedded_does_not_get_the_old_vector(ask):
    put(ask, collection := fresh(), "changed", "same")

    class Overtaken(MemoryAccess):
        async def ask(self, question):
            return await asyncio.to_thread(ask, question)

        async def embed(self, texts, embedder):
            await self.ask(Write(collection, "edit", [Item("changed", "other words", 0)]))
            return [struct.pack("<2f", 1, 0)] * len(texts)

    embedder = default_embedder(ModelSettings.model_construct(embedding_model="m"))
    asyncio.run(Overtaken(None, None).fill_vectors(collection, 10, embedder))
    assert [item.id for item in ask(Read(collection, lacking="m")).items] == ["changed"]


def test_forgetting_in_one_store_leaves_the_other_alone(ask):
    put(ask, collection := fresh("redis"), "kept")
    ask(Forget(collection.scope, collection.name, "database"))
    assert ask(Read(collection)).total == 1


OWNERS = st.tuples(st.sampled_from(["one", "two"]), st.integers(1, 2))


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    st.lists(
        st.tuples(OWNERS, st.sampled_from(["put", "put", "drop", "forget"]), st.sampled_from("abc")),
        max_size=8,
    )
)
def test_no_user_or_environment_sees_or_changes_anothers(ask, steps):
    name, expected = f"test/{uuid.uuid4().hex}", {}
    for owner, action, id in steps:
        collection, mine = Collection(Scope(*owner), name), expected.setdefault(owner, {})
        if action == "put":
            put(ask, collection, Item(id, mine.setdefault(id, f"shared {owner}"), 0))
        elif action == "drop":
            put(ask, collection, drop=[id])
            mine.pop(id, None)
        else:
            ask(Forget(collection.scope, name))
            mine.clear()
    for owner, mine in expected.items():
        hits = ask(Search([Collection(Scope(*owner), name)], 10, "shared"))
        assert {hit.item.id: hit.item.text for hit in hits} == mine


def test_hybrid_search_trusts_an_exact_code_and_not_one_word_of_many(ask):
    texts = {"code": "Error E-1101", "near": "Error E-1110", "aside": "A car", "meant": "Mileage"}
    alike = {"code": 0.8, "near": 0.9, "aside": 0.7, "meant": 1}
    vectors = {id: struct.pack("<2f", cosine, (1 - cosine**2) ** 0.5) for id, cosine in alike.items()}
    items = [Item(id, text, 0) for id, text in (texts | {"new": "Not embedded yet"}).items()]
    put(ask, collection := fresh(), *items, vectors=vectors, model="m")
    how = {"vector": struct.pack("<2f", 1, 0), "model": "m"}
    assert found(ask, collection, "e-1101", **how)[0] == "code"
    assert found(ask, collection, "refund when driving own private car", **how)[0] == "meant"
    assert found(ask, collection, "embedded", **how)[0] == "new"
