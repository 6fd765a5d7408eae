from concurrent.futures import ThreadPoolExecutor

from hypothesis import given, settings
from hypothesis import strategies as st

from deputy.chat import AssistantMessage
from deputy.messages.runs import Ended, Ending, Said, Words
from deputy_gateway.following import Follower, Restarted

pieces = st.lists(st.text("ab", min_size=1, max_size=3), max_size=5)


def spoken(step, parts):
    return [Words(step, len("".join(parts[:n])), part) for n, part in enumerate(parts)]


@settings(derandomize=True, max_examples=300)
@given(lost=pieces, final=pieces, dropped=st.sets(st.integers(0, 4)), replays=st.integers(1, 2))
async def test_a_client_ends_with_the_final_text_whatever_was_lost_or_replayed(lost, final, dropped, replays):
    follower, message = Follower(), AssistantMessage("".join(final))
    heard = [words for n, words in enumerate(spoken(0, final)) if n not in dropped]
    for event in [*spoken(0, lost), *([*heard, Said(0, message)] * replays)]:
        follower.hear(event)
    shown = ""
    for event in await follower.take(0):
        shown = "" if isinstance(event, Restarted) else shown + getattr(event, "text", "")
    assert shown == message.text


@settings(derandomize=True, max_examples=50)
@given(dropped=st.sets(st.integers(0, 3), min_size=1))
async def test_a_turn_with_a_lost_message_ends_only_with_its_replay(dropped):
    follower = Follower()
    events = [*(Said(step, AssistantMessage(text)) for step, text in enumerate("abc")), Ended(Ending(), 3)]
    for number, event in enumerate(events):
        if number not in dropped:
            follower.hear(event)
    assert not follower.ended
    for event in events:
        follower.hear(event)
    assert [event for event in follower.arrived() if isinstance(event, Said | Ended)] == events


def test_a_stream_that_is_sent_to_two_gateways_at_once_is_answered_once(stack, root, model):
    def send(number):
        body = {"model": "assistant", "stream": True, "messages": [{"role": "user", "content": "@pace 25"}]}
        person = root.at((stack.url, stack.second_url)[number % 2])
        return person.request(
            "POST", "/v1/chat/completions", body, {"idempotency-key": f"pair-{number // 2}"}
        )

    with ThreadPoolExecutor(40) as pool:
        assert [answer.text for answer in pool.map(send, range(40)) if "ERR_" in answer.text] == []
    assert len(model.requests()) == 20
