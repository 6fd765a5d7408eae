import pytest
from playwright.sync_api import expect

from deputy.workflows.snapshot import read_folder
from tests.support.definitions import apply, shared
from tests.support.people import call
from tests.support.stack import ROOT, eventually

pytestmark = pytest.mark.browser

HELPDESK = {
    p: text for p, text in read_folder(ROOT / "examples/helpdesk").files.items() if "Knowledge" not in p
}
DROP = """(zone) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["Payday is the 25th."], "pay #1.txt"));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def stored(root, kind, name):
    return root.api("GET", f"ai/metadata/{kind}", name=name)["definition"]


def test_an_agent_is_made_in_a_form_and_talked_to(console, root, model):
    page = console.go("/build/definitions")
    expect(page.get_by_role("link", name="AI Builder")).to_have_attribute("href", "/ai/chat?agent=builder")
    console.inspect("agents-empty")
    apply(root, HELPDESK)
    page.get_by_role("link", name="New agent").click()
    console.fill(
        {"Display name": "Tier1 support", "Role": "Night desk", "Instructions": "Be brief at night."}
    )
    page.get_by_role("group", name="Skills").get_by_label("faq").check()
    page.get_by_role("group", name="Tools").get_by_label("query/tickets").check()
    console.inspect("agent-new")
    page.get_by_text("More settings").click()
    console.fill({"Temperature": "0.2"})
    with console.refused(409):
        console.press("Create")
    expect(page.get_by_role("alert")).to_contain_text("The agent 'tier1_support' exists already.")
    console.inspect("agent-more")
    console.fill({"Display name": "Night owl"})
    console.press("Create")

    page.get_by_role("main").get_by_role("link", name="Chat").click()
    page.get_by_role("textbox", name="Message").fill("@say Good evening")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Good evening", exact=True).first).to_be_visible()
    asked = model.requests("Be brief at night")[0]
    assert asked["temperature"] == 0.2
    assert {tool["function"]["name"] for tool in asked["tools"]} == {"search_knowledge", "query_tickets"}

    console.go("/build/definitions/agent")
    console.inspect("agents")
    console.press("Night owl")
    console.press("Delete")
    console.press("Delete", page.get_by_role("dialog"))
    expect(page.locator("tbody tr")).to_have_count(1)


def test_other_kinds_have_forms_and_one_from_a_file_says_so(console, root):
    apply(root, HELPDESK)
    page = console.go("/build/definitions/skill/tickets")
    expect(page.get_by_text("This came from Skills/tickets.yaml")).to_be_visible()
    page.get_by_role("searchbox", name="Tools").fill("mcp_*")
    page.keyboard.press("Enter")
    page.get_by_role("searchbox", name="Tools").clear()
    console.press("Save")
    eventually(lambda: stored(root, "skill", "tickets")["tools"][-2:] == ["flow_escalate", "mcp_*"])
    console.inspect("skill")

    root.api("POST", "data/ticket", subject="VPN", details="It drops.")
    console.go("/build/definitions/object/ticket")
    page.get_by_text("details textarea").click()
    console.press("Remove")
    console.press("Add")
    console.fill({"Name": "team", "Default": "desk"})
    console.press("Save")
    expect(page.get_by_text("Removing `ticket.details` hides")).to_be_visible()
    assert stored(root, "object", "ticket")["fields"][-1] == {"name": "team", "defaultValue": "desk"}
    console.inspect("object")

    console.go("/build/definitions/action/new-one")
    console.fill({"Display name": "Reopen", "Fixed values": '{"status": "open"}'})
    page.get_by_label("Object", exact=True).select_option("Ticket")
    page.get_by_label("Mode", exact=True).select_option("update")
    console.inspect("action-new")
    page.get_by_text("More settings").click()
    for choice in ("false", ""):  # left unset, a delete still waits for a confirmation
        page.get_by_label("Needs confirmation").select_option(choice)
    console.press("Create")
    expect(page.get_by_role("heading", name="Reopen")).to_be_visible()
    action = stored(root, "action", "reopen")
    assert (action["set"], "ai" in action) == ({"status": "open"}, False)

    console.go("/build/definitions/flow/escalate")
    expect(page.get_by_role("img", name="Graph of Escalate")).to_be_visible()
    console.inspect("flow")


def test_each_upload_has_its_own_result_and_is_then_found(console, open_console, root):
    page = console.go("/build/knowledge")
    console.inspect("knowledge-empty")
    console.press("New index")
    console.fill({"Name": "Handbook", "Description": "How things are done here"})
    console.inspect("index-new")
    console.press("Create")
    expect(page.get_by_text("No documents yet")).to_be_visible()
    console.inspect("index-empty")
    faq = (ROOT / "examples/helpdesk/Knowledge/faq/faq.md").read_bytes()
    files = {"broken.txt": b"\xff\xfe\xfa", "faq.md": faq}
    results = page.get_by_role("list", name="Uploads").get_by_role("listitem")
    with console.refused(422):
        page.get_by_label("Drop files here").set_input_files(
            [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
        )
        page.get_by_text("Restrict who may read").click()
        console.fill({"Who may read": "root"})
        page.get_by_text("Drop files here").evaluate(DROP)
        expect(results).to_contain_text(["UTF-8", "Added faq.md", "Added pay #1.txt"])
    page.get_by_role("searchbox").fill("vpn protocol")
    page.keyboard.press("Enter")
    expect(page.get_by_role("article").first).to_contain_text("The VPN drops")
    console.inspect("index")

    hers = open_console(root.add_user("ann")).go("/build/knowledge/handbook")
    expect(hers.locator("tbody tr")).to_contain_text(["faq.md"])
    expect(hers.get_by_text("pay #1").or_(hers.get_by_text("Drop files"))).to_have_count(0)
    expect(hers.get_by_role("link", name="Agents and apps")).to_have_count(0)

    console.press("Delete: pay #1.txt")
    console.press("Delete", page.get_by_role("dialog"))
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("main").get_by_role("link", name="Knowledge").click()
    console.inspect("knowledge")
    console.press("handbook")
    console.press("Delete")
    console.press("Delete", page.get_by_role("dialog"))
    expect(page.get_by_text("No indexes yet")).to_be_visible()


def test_a_workflow_is_drawn_and_its_run_is_laid_out_in_time(console, operator, root):
    page = console.go("/build/workflows")
    console.inspect("workflows-empty")
    console.go("/build/runs")
    console.inspect("runs-empty")
    triage = [
        {"title": 'Name the "mood" [1]', "prompt": "@wait 60\n@say calm"},
        {"title": "Pick a topic", "prompt": "@wait 100\n@say access"},
        {
            "type": "ConditionalCustomWorkflow",
            "conditionalKey": "{agent2Output}",
            "scoped_variables": ["{agent1Output}"],
            "conditionalWorkflows": {"access": "look_up", "default": "chat"},
        },
    ]
    children = {
        "Workflows/default/look_up": [{"type": "Agent", "title": "Look it up", "tools": ["list_*"]}],
        "Workflows/default/chat": [{"title": "Draft"}, {"title": "Polish", "prompt": "{agent1Output}"}],
    }
    apply(operator, shared(triage=triage) | children | HELPDESK, environment=root.environment)
    root.ask(call("list_users") + "@say There is one user.", model="triage")
    console.go("/build/workflows")
    expect(page.get_by_role("img", name="Graph of default:triage")).to_be_visible()
    console.inspect("workflows")

    eventually(lambda: root.api("GET", "runs")["items"])
    page.get_by_role("link", name="Runs").click()
    console.inspect("runs")
    console.press("default:triage")
    rows = page.get_by_role("table", name="Timeline").get_by_role("row")
    expect(rows).to_contain_text(
        ["mood", "Pick a topic", "ConditionalCustomWorkflow", "Look it up", "list_users"]
    )
    expect(rows).to_have_count(10)
    console.inspect("run")
    console.press("Look it up")
    expect(page.get_by_role("dialog")).to_contain_text("There is one user.")
    console.inspect("run-node")


def test_a_form_says_what_keeps_it_from_saving(console):
    page = console.go("/build/definitions/agent/new-one")
    console.fill({"Display name": "客服", "Role": "Helper", "Instructions": "Help."})
    console.press("Create")
    expect(page.get_by_role("alert")).to_contain_text("Type a name too.")

    console.fill({"Display name": "24h desk"})
    page.get_by_text("More settings").click()
    console.fill({"Temperature": "-1"})
    page.get_by_text("More settings").click()
    console.press("Create")
    expect(page.get_by_label("Temperature")).to_be_focused()
    console.fill({"Temperature": "1"})
    console.press("Create")
    expect(page.get_by_role("heading", level=1)).to_have_text("24h desk")

    console.go("/build/definitions/agent/new-one")
    console.fill({"Display name": "24h desk", "Role": "Helper", "Instructions": "Help."})
    with console.refused(409):
        console.press("Create")
    expect(page.get_by_role("alert")).to_contain_text("The agent 'h_desk' exists already.")
