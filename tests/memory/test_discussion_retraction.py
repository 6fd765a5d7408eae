"""Whatever a client does to its history, memory is of the messages that stand, each of them once."""

import asyncio
from collections import defaultdict
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deputy.messages.collections import Contents, Item, Read
from deputy.workflows.discussion.chunks import unlearned
from deputy.workflows.discussion.facts import facts_in
from deputy.workflows.discussion.part import Part
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.discussion.timestamps import stamped, time_context
from deputy.workflows.transcript import Entry


class Store:
    """Collections as the memory service keeps them. It counts the characters that pass."""

    def __init__(self):
        self.items, self.states, self.versions = defaultdict(dict), defaultdict(bytes), defaultdict(int)
        self.traffic, self.clock = 0, count(1000)

    def collection(self, kind, label, part):
        return part

    async def ask(self, question):
        name = question.collection
        if isinstance(question, Read):
            items = sorted(self.items[name].values(), key=lambda item: item.at)[-(question.newest or 0) :]
            items = [item for item in items if question.ids is None or item.id in question.ids]
            self.traffic += len(repr(items)) + len(self.states[name])
            return Contents(self.versions[name], self.states[name], items, len(self.items[name]))
        if question.expects != self.versions[name]:
            return False
        self.traffic += len(repr(question))
        for id in question.drop:
            self.items[name].pop(id, None)
        self.items[name] |= {item.id: item for item in question.put}
        self.states[name], self.versions[name] = question.state, self.versions[name] + 1
        return True

    def thread(self, entries, now=None):
        return Thread(self, "id", entries, now or next(self.clock))

    async def turn(self, entries, now=None):
        """Notes each new message word for word, and gives all that the request may see."""
        entries = [Entry(entry.role, entry.content) for entry in entries]
        part = Part(self.thread(entries, now), "notes")
        for chunk in await unlearned(part, entries, 0, 5, 1):
            note = Item(str(chunk.reach.end), chunk.text, chunk.reach.end)
            assert await part.write(await part.read(), chunk.reach, [note])
        return [line for item in (await part.read(None)).items for line in item.text.split("\n")]


def talk(*texts):
    return [Entry(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]


def said(entries):
    return [entry.content for entry in entries]


def numbered(length):
    return talk(*(f"message {n}" for n in range(length)))


ACTION = st.sampled_from(["say", "say", "ok", "ok", "edit", "branch", "regenerate", "aside", "shrink"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(ACTION, max_size=30), st.sampled_from([12, 30, 1000]), st.randoms(use_true_random=False))
def test_memory_follows_truncation_edits_and_repeats(actions, window, random):
    store, history, words = Store(), numbered(11), (f"word {n}" for n in count())

    def send(size=window):
        shown = history[-size:]
        shown.insert(random.randrange(len(shown)), Entry("system", next(words)))
        return asyncio.run(store.turn(shown))

    send()
    for action in actions:
        at = random.randrange(max(0, len(history) - window) + 5, len(history))
        if action == "aside":
            assert asyncio.run(store.turn(talk(random.choice(["ok", "Name this chat."])))) == said(history)
        elif action == "regenerate":
            seen = asyncio.run(store.turn(history[:at][-window:]))
            assert seen == said(history)[: len(seen)]
            assert at - 3 <= len(seen) <= at
        elif action in ("edit", "branch"):
            history[at] = Entry(history[at].role, next(words))
            if action == "branch":
                history[at + 1 :] = talk(*(next(words) for _ in range(6)))
        else:
            history += [
                Entry("assistant", next(words)),
                Entry("user", "ok" if action == "ok" else next(words)),
            ]
        assert send(8 if action == "shrink" else window) == said(history)


async def test_messages_are_learned_early_if_the_client_would_drop_them_first():
    store, chat = Store(), numbered(40)
    await store.turn(chat[:10])
    for length in range(12, 16, 2):
        part = Part(store.thread(window := chat[:length][-10:]), "notes")
        assert await unlearned(part, window, 2, 1000, 100) == []
    [chunk] = await unlearned(Part(store.thread(window := chat[6:16]), "notes"), window, 2, 1000, 100)
    assert chunk.text.split("\n") == said(chat[10:14])


async def test_a_conversation_of_one_repeated_word_loses_none_of_it():
    store = Store()
    for length in range(3, 260, 8):
        assert await store.turn(talk(*["ok"] * length)) == ["ok"] * length


@pytest.mark.parametrize(
    "shaped",
    [
        lambda chat: chat[:1] + chat[1:][-10:],
        lambda chat: chat[:4] + chat[4:][-10:],
        lambda chat: [*chat[:2], Entry("user", f"Summary of {len(chat)}"), *chat[2:][-10:]],
        lambda chat: [Entry(chat[-10].role, f"…{chat[-10].content[4:]}"), *chat[-9:]],
        *(lambda chat, n=n: [*chat[-12:-n], Entry("user", "[A note]"), *chat[-n:]] for n in (1, 2, 4)),
    ],
    ids=["first kept", "examples kept", "middle summarised", "oldest cut", "note 1", "note 2", "note 4"],
)
async def test_a_client_that_makes_room_loses_nothing(shaped):
    store, chat = Store(), numbered(201)
    await store.turn(chat[:13])
    for length in range(15, 202, 2):
        seen = await store.turn(shaped(chat[:length]))
    assert [line for line in seen if line.startswith("message")] == said(chat)


@pytest.mark.parametrize(
    "side",
    [talk("Hello"), talk("a", "b", "c", "d", "e"), [*numbered(30)[10:20], Entry("user", "Summarise.")]],
)
async def test_a_side_prompt_retracts_nothing(side):
    store, chat = Store(), numbered(300)
    await store.turn(chat)
    await store.turn(side)
    assert await store.turn(chat[-6:]) == said(chat)


async def test_a_branch_far_back_is_hidden_at_once_and_dropped_when_it_goes_on():
    store, chat = Store(), numbered(600)
    await store.turn(chat)
    branch = talk("message 0", "message 1", "changed", "reply", "more")
    assert await store.turn(branch[:3]) == said(branch[:2])
    assert await store.turn(branch) == said(branch)
    assert "message 2" not in str(store.items)


async def test_a_turn_that_was_overtaken_does_not_undo_an_edit():
    store, chat = Store(), numbered(9)
    edited = [*chat[:4], Entry("user", "changed"), *chat[5:]]
    await store.turn(edited, now=20)
    assert await store.turn(chat, now=10) == said(chat[:3])  # the fourth was noted with the edited one
    assert await store.turn(edited[-4:], now=30) == said(edited)


async def test_an_edit_goes_back_to_a_version_not_long_before_it():
    store, chat = Store(), numbered(400)
    part = Part(thread := store.thread(chat), "summary")
    await thread.join()
    for passage in thread.passages(chat, 0, 0):
        assert await part.revise(await part.read(), passage.reach, passage.entry.content)
    assert len(store.items["summary"]) < 40
    for at in (398, 350, 150):
        held = await Part(
            store.thread([*chat[:at], *talk(*(f"{n} after {at}" for n in range(3)))]), "summary"
        ).read()
        assert at - (400 - at) // 2 <= held.end <= at
        assert held.text == f"message {held.end - 1}"


async def test_a_turn_costs_the_same_however_much_is_stored():
    async def traffic(length):
        store, chat = Store(), numbered(length + 2)
        await store.turn(chat[:length])
        store.traffic, part = 0, Part(store.thread(window := chat[-20:]), "notes")
        [chunk] = await unlearned(part, window, 0, 1000, 1)
        await part.write(await part.read(3), chunk.reach, [Item("new", chunk.text, length + 2)])
        return store.traffic

    assert await traffic(64 * 32) < 1.1 * await traffic(64 * 4)


async def test_messages_keep_the_time_that_they_were_first_seen():
    store = Store()
    await store.thread(talk("ok"), 1000).join()
    await store.thread(talk("ok", "Yes?", "ok"), 1000 + 3600).join()
    thread = store.thread(chat := talk("ok", "Yes?", "ok", "Well?", "Bye", "Ann:"), 1000 + 26 * 3600 + 60)
    thread.is_timed = True
    await thread.join()
    assert said(stamped(thread, chat, relative=True)) == [
        "[Sent 1 day, 2 hours, 1 minute ago] ok",
        "[Sent 1 day, 2 hours, 1 minute ago] Yes?",
        "[Sent 1 day, 1 hour, 1 minute ago] ok",
        "[Sent 1 day, 1 hour, 1 minute ago] Well?",
        "[Sent less than a minute ago] Bye",
        "Ann:",
    ]
    assert "began 1 day, 2 hours, 1 minute ago" in time_context(thread)


@pytest.mark.parametrize(
    ("reply", "facts"),
    [
        ('See [1]:\n```json\n[{"summary": "a", "entities": "Ann"}, {"summary": "b"}, 3]\n```', ["a", "b"]),
        ('<think>{"summary": "no"}</think> {"summary": "a", "title": null}', ["a"]),
        ('{"memories": [{"summary": "a"}]}', ["a"]),
        ("Nothing: []", []),
        ('[{"summary": "a", "entities": []}, {"summ', None),
        ('{"title": "no summary", "entities": []}', None),
        ("I cannot.", None),
        ("[" * 100_000, None),
    ],
    ids=range(8),
)
def test_facts_are_found_in_a_reply(reply, facts):
    found = facts_in(reply)
    assert (found and [fact.text for fact in found]) == facts
