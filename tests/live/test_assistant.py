import re

import pytest

from deputy_cli.launcher.programs import cache_folder
from tests.support.people import code_in

pytestmark = [pytest.mark.live, pytest.mark.timeout(3600)]


def ask(person, text, history=()):
    print(f"\n> {text}", flush=True)
    answer = person.ask(text, history, timeout=900)
    print(answer, flush=True)
    return answer


def applications(person):
    return [app["id"] for app in person.wolf("GET", "application/list")["applications"]]


def test_the_local_model_answers_from_a_real_tool(live_root):
    answer = ask(live_root, "How many roles does oa-app have?")
    [entry] = live_root.log("ai-agent", resName="/wolf/role/list")
    print(f"(ai-agent log: {entry['action']} {entry['resName']} {entry['body']} -> {entry['status']})")
    assert (entry["username"], entry["body"]["appID"], entry["status"]) == ("root", "oa-app", 200)
    assert re.search(r"\b(3|three)\b", answer, re.IGNORECASE)


def test_a_deletion_waits_for_confirmation(live_root):
    question = "Delete the legacy-app application"
    held = ask(live_root, question)
    assert "Delete application `legacy-app`" in held
    assert "legacy-app" in applications(live_root)
    history = [{"role": "user", "content": question}, {"role": "assistant", "content": held}]
    ask(live_root, f"approve {code_in(held)}", history)
    assert applications(live_root) == ["oa-app"]


@pytest.mark.usefixtures("live_stack")
def test_only_the_converted_weights_are_kept():
    files = [file for name in ("ollama", "downloads") for file in (cache_folder() / name).rglob("*")]
    assert 1.5e9 < sum(file.stat().st_size for file in files) < 2.5e9


def test_a_held_conversation_streams_with_real_usage_and_gets_a_title(live_root):
    events = live_root.chat("How many roles does oa-app have?")
    assert "tool_execution_end" in [event["type"] for event in events]
    assert events[-1]["tokenUsage"]["input"] > 1000
    title = live_root.wolf("POST", "ai-chat/autoRenameSession", id=events[0]["sessionId"])["title"]
    print(f"\n(usage {events[-1]['tokenUsage']}, title {title!r})")
    assert "role" in title.lower()
