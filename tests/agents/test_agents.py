import openai
import pytest

from deputy.agents.personas import Condition
from tests.support.definitions import agent_with, apply, declare, record_action, write_folder
from tests.support.people import call, code_in
from tests.support.stack import deputy

NOTE = declare("Objects", "note", everyone=["create", "read_own"], fields=[{"name": "text"}])


def creates(name, of="note", **more):
    return record_action(name, "create", of, params=["text"], **more)


def sent(person, model, agent="helper", **context):
    body = {"agent": agent, "context": context, "messages": [{"role": "user", "content": "@say seen"}]}
    person.api("POST", "ai/chat", **body)
    request = model.requests("@say seen")[-1]
    return request, [tool["function"]["name"] for tool in request.get("tools", ())]


def test_an_agent_is_a_model_with_its_own_settings_in_its_own_environment(root, operator, model):
    apply(root, agent_with(instructions="Be a pirate.", model={"model": "other", "temperature": 0.3}))
    assert "helper" in [listed.id for listed in root.sdk.models.list()]
    assert root.ask("@say arr", model="helper") == "arr"
    [request] = model.requests("arr")
    assert (request["model"], request["temperature"]) == ("other", 0.3)
    assert request["messages"][0]["content"].startswith("Be a pirate.")
    with pytest.raises(openai.NotFoundError):
        operator.ask("hi", model="helper")


def test_a_wildcard_follows_rights_context_and_later_tools(root, model):
    other = declare("Objects", "memo", everyone=["create"], fields=[{"name": "text"}]) | creates(
        "add_memo", "memo"
    )
    guarded = creates("add_vip", requiredPermissions=["ai:read"])
    folder = agent_with("action_*", "create_*") | NOTE | creates("add_note") | guarded
    apply(root, folder)
    user = root.add_user("ann")
    assert sent(user, model)[1] == ["action_add_note"]
    assert not {"create_metadata", "create_object"} & {*sent(root, model)[1]}
    apply(root, folder | other)
    root.grant(user, permissions=["ai:read"], app="deputy")
    assert sent(user, model)[1] == ["action_add_memo", "action_add_note", "action_add_vip"]
    assert sent(user, model, objectName="memo")[1] == ["action_add_memo"]


def test_a_skill_is_active_by_context_and_by_real_roles(root, model):
    def skill(name, field, value):
        return declare(
            "Skills", name, tools=[], instructions=name, triggerConditions=[{"field": field, "value": value}]
        )

    skills = skill("onboard", "viewName", "board") | skill("forstaff", "userRole", "oa-app/editor")
    apply(root, declare("Agents", "helper", skills=["onboard", "forstaff"]) | skills)
    user = root.add_user("ann")
    prompt = sent(user, model, viewName="board", userRole="oa-app/editor")[0]["messages"][0]["content"]
    assert ("onboard" in prompt, "forstaff" in prompt) == (True, False)
    root.grant(user, "editor")
    prompt = sent(user, model)[0]["messages"][0]["content"]
    assert ("onboard" in prompt, "forstaff" in prompt) == (False, True)


@pytest.mark.parametrize(
    ("operator", "value", "found", "holds"),
    [
        ("neq", "a", None, True),
        ("in", ["a"], None, False),
        ("not_in", ["a"], "a", False),
        ("contains", "ick", "ticket", True),
        ("contains", ["a", "c"], ["a", "b"], False),
    ],
)
def test_conditions(operator, value, found, holds):
    assert Condition(field="key", operator=operator, value=value).holds({"key": found}) is holds


def test_who_may_chat_and_for_how_long(root):
    agents = declare("Agents", "off", active=False) | declare("Agents", "vip", access=["oa-app/admin"])
    apply(root, agents | agent_with("list_applications", guardrails={"maxTokensPerInvocation": 150}))
    user = root.add_user("ann")
    for name in ("off", "vip", "builder"):
        with pytest.raises(openai.PermissionDeniedError):
            user.ask("hi", model=name)
    root.grant(user, "admin")
    assert user.ask("@say in", model="vip") == "in"
    with pytest.raises(openai.UnprocessableEntityError, match="maxTokensPerInvocation"):
        user.ask(call("list_applications") + "@again", model="helper")


def test_the_builder_queues_one_plan_with_a_diff_that_is_live_once_approved(root):
    made = agent_with("action_add_note") | creates("add_note")
    calls = call("create_object", name="note", label="Note", fields=[{"name": "text"}]) + "".join(
        call("create_metadata", kind=path.split("/")[0][:-1].lower(), definition=body)
        for path, body in made.items()
    )
    notice = root.ask(calls, model="builder")
    assert "Create agent `helper`" in notice
    assert "Create object `note`" in notice
    assert root.api("GET", "ai/metadata")["total"] == 0
    root.ask(f"approve {code_in(notice)}", model="builder")
    assert root.use_tool("action_add_note", model="helper", text="hello")["result"]["text"] == "hello"


def test_the_builder_calls_its_users_actions_and_takes_as_many_as_fit(root, model):
    many = {path: body for n in range(128) for path, body in creates(f"more_{n}").items()}
    apply(root, NOTE | creates("add_note") | creates("add_vip", requiredPermissions=["ai:read"]) | many)
    root.grant(author := root.add_user("ann"), permissions=["ai:author"], app="deputy")
    assert author.use_tool("action_add_note", model="builder", text="tried")["result"]["owner"] == author.id
    tools = sent(author, model, "builder")[1]
    assert (len(tools), "create_object" in tools, "action_add_vip" in tools) == (128, True, False)


def test_the_builder_is_told_what_is_wrong(root):
    wrong = {"name": "a", "label": "A", "role": "R", "instructions": "", "skils": []}
    assert "Did you mean 'skills'?" in root.use_tool(
        "create_metadata", model="builder", kind="agent", definition=wrong
    )


def test_a_tenant_cannot_define_what_runs_a_command(root, operator):
    curl = declare("Flows", "fetch", nodes=[{"type": "CurlCommand", "args": ["--version"]}])
    refused = root.request("POST", "/api/v1/ai/metadata/flow", {"definition": curl["Flows/fetch"]})
    assert "only the deployment's operator" in refused.json()["error"]["message"]
    apply(operator, curl, environment=root.environment)
    assert apply(root, curl | agent_with())["changes"]


def test_apply_shows_a_diff_keeps_edits_and_refuses_an_invalid_folder_whole(root, tmp_path):
    def run(*flags):
        return deputy("apply", tmp_path, *flags, DEPUTY_URL=root.url, DEPUTY_KEY=root.token)

    def instructions():
        return root.api("GET", "ai/metadata/agent", name="helper")["definition"]["instructions"]

    python = "from deputy.agents.personas import Skill\nmade = [Skill(name='extra', label='Extra', tools=[])]"
    write_folder(tmp_path, agent_with() | {"Skills/more.py": python})
    assert "Create skill `extra`" in run("--dry-run").stdout
    assert root.api("GET", "ai/metadata")["total"] == 0
    apply(root, agent_with())
    root.api("PUT", "ai/metadata/agent/helper", definition={"instructions": "Edited."})
    apply(root, agent_with())
    assert instructions() == "Edited."
    done = apply(root, agent_with(instructions="From the file."))
    assert done["changes"] == ["Change agent `helper`: `instructions` from `Edited.` to `From the file.`"]
    write_folder(tmp_path, agent_with(planning={"maxIterations": 0}))
    assert "Agents/helper.json: planning.maxIterations: error" in run().stderr
    root.api("POST", f"changes/{done['id']}/undo")
    assert instructions() == "Edited."


def test_init_writes_a_folder_that_checks_clean(tmp_path):
    deputy("init", tmp_path / "mine")
    assert deputy("check", tmp_path / "mine").stdout == "0 errors, 0 warnings.\n"
    assert "is not empty" in deputy("init", tmp_path / "mine").stderr
