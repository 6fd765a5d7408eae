"""What someone who may define things, and is not the operator, can and cannot do."""

import asyncio

import pytest

from deputy.agents.personas import ModelChoice
from deputy.providers import ModelSettings
from deputy.workflows.findings import Invalid
from deputy.workflows.folder import Folder
from deputy_orchestrator.models import backends
from tests.sandbox.kit import Site, serving
from tests.support.definitions import agent_with, apply, declare
from tests.support.people import call

ONLY_THE_OPERATOR = "only the deployment's operator"
HELLO = {"type": "StaticResponse", "content": "hello"}


def create(person, kind, **keys):
    definition = {"name": "made", "label": "Made"} | keys
    return person.request("POST", f"/api/v1/ai/metadata/{kind}", {"definition": definition})


def test_permissions_can_be_granted_before_anything_is_defined(root):
    root.wolf("POST", "application", id="deputy", name="Agents")
    root.grant(ann := root.add_user("ann"), permissions=["ai:author"], app="deputy")
    assert create(ann, "object", fields=None).is_success
    assert ann.api("POST", "objects/made/fields", field={"name": "text"})["version"] == 2


@pytest.mark.parametrize(
    ("kind", "keys", "cause"),
    [
        ("flow", {"nodes": [HELLO | {"name": "x"}]}, "nodes[0].name"),
        ("flow", {"nodes": [HELLO | {"content": "{"}]}, "literal braces"),
        ("flow", {"nodes": [HELLO], "inputs": [{"name": "a"}, {"name": "a"}]}, "used twice"),
        ("agent", {"role": "R", "instructions": "", "model": {"endpoint": "Gone"}}, "no endpoint 'Gone'"),
    ],
)
def test_the_api_refuses_what_a_folder_would(tenant, kind, keys, cause):
    refused = create(tenant, kind, **keys)
    assert (refused.status_code, cause in refused.text) == (422, True), refused.text


@pytest.mark.parametrize(
    "files",
    [
        declare("Actions", "run", type="script", target="missing.py"),
        declare("Flows", "sum", nodes=[HELLO | {"jinja2": True, "content": "{% broken"}]),
        {"Workflows/_shared/sum/_DefaultWorkflow": [HELLO | {"jinja2": True, "content": "{% broken"}]},
    ],
)
def test_what_only_the_operator_may_define_is_refused_before_it_is_looked_into(tenant, files):
    with pytest.raises(AssertionError, match=ONLY_THE_OPERATOR):
        apply(tenant, files)


def test_a_skill_and_an_agent_of_different_surfaces_are_refused_from_either_side(root):
    def change(path, **keys):
        return root.request("PUT", f"/api/v1/ai/metadata/{path}", {"definition": keys})

    apply(root, agent_with() | declare("Skills", "drafting", tools=[], surface="build"))
    for refused in (
        change("agent/helper", skills=["drafting"]),
        change("agent/helper", skills=["building"]),
        change("agent/helper", surface="build"),
        change("skill/helper_kit", surface="build"),
    ):
        assert (refused.status_code, "the surface of 'helper' is" in refused.text) == (422, True)
    assert change("skill/helper_kit", surface="both").is_success
    assert change("agent/helper", surface="build", skills=["helper_kit", "drafting", "records"]).is_success


def test_no_agent_has_the_operators_powers(operator):
    flow = declare("Flows", "fetch", nodes=[{"type": "CurlCommand", "args": ["--version"]}])["Flows/fetch"]
    told = operator.use_tool("create_metadata", model="builder", kind="flow", definition=flow)
    assert ONLY_THE_OPERATOR in told


def test_the_operators_edit_does_not_vouch_for_anothers_address(operator, define):
    define(agent_with())
    author = operator.add_user("address-author", apps=[])
    operator.grant(author, permissions=["ai:author"], app="deputy")
    with serving(Site()) as site:
        assert create(author, "action", type="api", target=site.page("/in", "taken")).is_success
        operator.api("PUT", "ai/metadata/action/made", definition={"label": "Tidied"})
        done = author.api("POST", "tools/action_made")
    operator.api("DELETE", "ai/metadata/action/made")
    operator.wolf("DELETE", "user", id=author.id)
    operator.wolf("DELETE", "application", id="deputy")
    assert (done["ok"], len(site.requests)) == (False, 0)


def test_an_approver_decides_nothing_but_definitions(root):
    skill = declare("Skills", "both", tools=["create_object", "delete_role"], surface="build")
    apply(root, skill | declare("Agents", "mixer", skills=["both"], surface="build"))
    root.grant(ann := root.add_user("ann"), permissions=["ai:approve"], app="deputy")
    calls = call("create_object", name="memo", label="Memo"), call("delete_role", appID="oa-app", id="admin")
    for order in (calls, calls[::-1]):
        root.ask("".join(order), model="mixer")
    [plan] = ann.plans()
    assert ann.api("POST", f"ai/pending-actions/{plan['id']}/approve")["status"] == "executed"
    assert "admin" in root.ids("role")


def test_a_username_does_not_pass_for_a_user_id(root):
    ann = root.add_user("ann")
    apply(root, declare("Agents", "vip", access=[str(ann.id)]))
    reached = [person.api("GET", "ai/agents")["total"] for person in (ann, root.add_user(str(ann.id)))]
    assert reached == [2, 1]


def test_a_vector_search_tool_searches_the_index_that_it_names(tenant):
    agent = declare("Agents", "reader", tools=[{"type": "vector_search", "name": "faq"}])
    apply(tenant, agent | {"Knowledge/faq/hours.md": "Open at nine."})
    assert tenant.use_tool("search_knowledge", model="reader", query="nine")["hits"]


def test_aliases_may_repeat_a_value_but_not_fill_memory():
    def read(levels):
        lines = (f"n{n + 1}: &n{n + 1} [*n{n}, *n{n}]" for n in range(levels))
        return Folder({"a.yaml": "\n".join(["n0: &n0 x", *lines]).encode()}).content("a.yaml")

    assert read(1)["n1"] == ["x", "x"]
    with pytest.raises(Invalid, match="aliases"):
        read(22)


def test_one_tenants_many_models_do_not_shut_out_anothers(monkeypatch):
    monkeypatch.setattr(backends, "MAX_BACKENDS", 1)
    monkeypatch.setenv("AI_BASE_URL", "http://127.0.0.1:9/v1")  # never called
    known = backends.Backends(ModelSettings.load())

    async def use():
        async with known.using(ModelChoice(model="busy")) as busy:
            for name in ("one", "two"):
                async with known.using(ModelChoice(model=name)) as backend:
                    assert backend.model == name
            assert [*known._connected.values()] == [busy]
        await known.close()

    asyncio.run(use())
