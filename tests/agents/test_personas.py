"""What an agent's own keys do: its skills, knowledge, model and memory."""

import json

import pytest

from deputy.agents.personas import Agent
from tests.support.definitions import apply, declare
from tests.support.people import call
from tests.support.stack import eventually

SUPPORT = """
name: support
label: Support
role: Help desk
instructions: |
  Check who is asking first.
skills: [cases, lookups]
knowledge: {topics: [faq, policies], indexes: [docs]}
model: {provider: openai, model: gpt-4o, temperature: 0.3}
memory: {shortTerm: {maxMessages: 30}}
"""


def action(name, of, **more):
    return declare("Actions", name, type="record", objectName=of, mode="create", params=["text"], **more)


DESK = (
    {"Agents/support.yaml": SUPPORT, "Knowledge/docs/old.txt": "Refunds take a week."}
    | declare("Agents", "night", skills=["cases", "audits"])
    | declare("Agents", "tutor", memory={"longTerm": {"enabled": True}})
    | declare("Skills", "cases", tools=["open_case", "action_*"], instructions="Confirm the subject.")
    | declare("Skills", "lookups", tools=["search_knowledge"])
    | declare("Skills", "audits", tools=["list_users"], instructions="Audit.", permissions=["ai:read"])
    | declare("Objects", "case", everyone=["create", "read_own"], fields=[{"name": "text"}])
    | action("open_case", "case", confirmText="Open it?")
    | action("note_case", "case")
)


@pytest.fixture(scope="module")
def owner(operator):
    apply(root := operator.add_environment(), DESK)
    return root


@pytest.fixture(scope="module")
def ann(owner):
    return owner.add_user("ann")


def say(person, agent, text):
    """In a new conversation, whose id is returned."""
    id = person.api("POST", "ai/conversations", agent=agent)["id"]
    person.api("POST", "ai/chat", conversationId=id, messages=[{"role": "user", "content": text}])
    return id


def sent(person, model, agent, text="@say seen"):
    person.ask(text, model=agent)
    request = model.requests(text)[-1]
    return request["messages"][0]["content"], [tool["function"]["name"] for tool in request.get("tools", ())]


def test_one_file_gives_an_agent_its_prompt_skills_model_and_knowledge(owner, ann, model):
    prompt, tools = sent(ann, model, "support")
    assert prompt.startswith("Check who is asking first.\n\n## Cases\nConfirm the subject.")
    assert tools == ["search_knowledge", "action_open_case", "action_note_case"]
    assert [(request["model"], request["temperature"]) for request in model.requests()] == [("gpt-4o", 0.3)]
    path = "/api/v1/knowledge/docs/documents/new.txt?topics=faq"
    assert owner.request("PUT", path, content="Refunds take a week or so.").is_success
    search = {"query": "refunds week", "topK": 1}
    firsts = [
        ann.use_tool("search_knowledge", agent, **search)["hits"][0] for agent in ("assistant", "support")
    ]
    assert [hit["document"] for hit in firsts] == ["old.txt", "new.txt"]


def test_a_skill_serves_several_agents_and_only_users_who_hold_its_permissions(owner, ann, model):
    shared = ["action_open_case", "action_note_case"]
    prompt, tools = sent(ann, model, "night")
    assert ("Confirm the subject." in prompt, "Audit." in prompt, tools) == (True, False, shared)
    owner.grant(rita := owner.add_user("rita"), permissions=["ai:read"], app="deputy")
    prompt, tools = sent(rita, model, "night")
    assert ("Audit." in prompt, tools) == (True, [*shared, "list_users"])


def test_defining_needs_ai_author(ann):
    skill = {"definition": {"name": "mine", "label": "Mine", "tools": []}}
    for method, path in (("POST", "skill"), ("PUT", "skill/cases"), ("DELETE", "agent/night")):
        refused = ann.request(method, f"/api/v1/ai/metadata/{path}", None if method == "DELETE" else skill)
        assert (refused.status_code, "ai:author" in refused.text) == (403, True)


def test_the_memory_blocks_defaults():
    memory = Agent(name="plain", label="Plain", role="Helper", instructions="").memory
    window, lasting = memory.shortTerm, memory.longTerm
    assert (window.maxMessages, window.maxTokens, window.strategy) == (50, None, "sliding_window")
    assert (lasting.enabled, lasting.store, memory.reflectionInterval) == (False, "vector", None)


def test_only_an_agent_that_asks_remembers_earlier_conversations(ann, model):
    for agent in ("night", "tutor"):
        say(ann, agent, "My parrot is called Admiral.")
    eventually(lambda: "Admiral" in sent(ann, model, "tutor", "What is my parrot called?")[0])
    assert "Admiral" not in sent(ann, model, "night", "What is my parrot called?")[0]


def test_calls_and_plans_point_back_to_their_conversation(owner):
    id = say(owner, "night", call("action_note_case", text="a") + call("action_open_case", text="b"))
    [plan] = owner.api("GET", "ai/pending-actions", conversationId=id)["items"]
    [noted], [held] = (
        owner.log("ai-agent", resName="/api/v1/tools/action_note_case"),
        owner.log("ai-approval"),
    )
    assert (plan["tool_name"], noted["sessionID"], held["sessionID"]) == ("action_open_case", id, id)
    assert (noted["body"], json.dumps(noted["result"]).count('"a"')) == ({"text": "a"}, 1)
