from hypothesis import given, settings
from hypothesis import strategies as st

from deputy.chat import AssistantMessage, ToolCall, ToolResult, UserMessage
from deputy.workflows.agent_memory import ShortTerm
from deputy_orchestrator.memory.pruning import overlap, pruned, size_of, units_of

TEXT = st.text("ab 你", min_size=1, max_size=40)
MARKS = {"pinned": st.sampled_from([False, False, False, True]), "importance": st.none() | st.floats(0, 1)}


def with_results(text, count):
    calls = tuple(ToolCall(f"call{n}", "tool", "{}") for n in range(count))
    return [AssistantMessage(text, calls), *(ToolResult(call.id, "tool", text) for call in calls)]


UNIT = st.builds(UserMessage, TEXT, **MARKS).map(lambda m: [m]) | st.builds(
    with_results, TEXT, st.integers(0, 3)
)
LIMITS = st.builds(
    lambda **given: ShortTerm(**given),
    maxMessages=st.integers(1, 12),
    maxTokens=st.none() | st.integers(1, 200),
    strategy=st.sampled_from(["sliding_window", "fifo", "importance", "semantic", "summary"]),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(UNIT, max_size=12), LIMITS, st.randoms())
def test_every_strategy_keeps_order_calls_pins_and_the_live_turn_and_meets_the_budget(units, limits, chance):
    messages = [
        *(message for unit in units for message in unit),
        UserMessage("now"),
        *with_results("live", 1),
    ]
    before, likeness = (
        list(messages),
        [chance.random() for _ in units] if limits.strategy == "semantic" else [],
    )
    kept = pruned(messages, limits, likeness)
    ids = [*map(id, kept)]
    assert messages == before
    assert ids == [id(message) for message in messages if id(message) in ids]
    assert kept[-3:] == messages[-3:]
    assert all(len({id(message) in ids for message in unit}) == 1 for unit in units)
    assert all(id(unit[0]) in ids for unit in units if unit[0].pinned)
    if spare := [unit for unit in units if id(unit[0]) in ids and not unit[0].pinned]:
        assert sum(map(size_of, units_of(kept)[0])) <= (limits.maxTokens or 10**9)
        is_counted = limits.strategy != "fifo" or not limits.maxTokens
        assert not is_counted or len(kept) < limits.maxMessages + max(map(len, spare))


def texts(limits, *said, likeness=()):
    return [message.text for message in pruned([*map(UserMessage, said)], limits, likeness)]


def test_fifo_drops_only_for_tokens_where_a_window_also_counts():
    assert texts(ShortTerm(strategy="fifo", maxMessages=1, maxTokens=10), "a", "b", "c") == ["b", "c"]
    assert texts(ShortTerm(maxMessages=1, maxTokens=10), "a", "b", "c") == ["c"]


def test_with_no_embeddings_likeness_is_shared_words():
    said = ["the weather today", "发票的截止日期", "the train"]
    limits = ShortTerm(strategy="semantic", semanticThreshold=0.1)
    assert texts(limits, *said, "发票日期", likeness=overlap("发票日期", said)) == [
        "发票的截止日期",
        "发票日期",
    ]
