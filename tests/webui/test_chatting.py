"""Open WebUI with its defaults, background tasks and built-in tools included, and one person's key."""

import json
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.definitions import apply, shared
from tests.support.people import call, code_in
from tests.support.stack import eventually
from tests.support.streams import delta, raw
from tests.webui.server import ADMIN, open_webui
from tests.webui.window import SECONDS, Window

pytestmark = [pytest.mark.webui, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def signed_in(program, browser, dialect, operator, _model, tmp_path_factory):
    vectors = {"endpoint": _model.url, "apiTypeConfigFileName": "Embed", "modelNameToSendToAPI": "mini"}
    embedder = {"ApiTypes/Embed": {"type": "openAIEmbeddings"}, "Endpoints/Vectors": vectors}
    apply(operator, embedder | shared(greeter=[{"type": "StaticResponse", "content": "Good day."}]))
    key = operator.api("POST", "keys", name=dialect)["key"]
    with open_webui(program, tmp_path_factory.mktemp("webui"), dialect, operator.url, key) as url:
        yield (window := Window(browser, url, ADMIN))
        window.close()


@pytest.fixture
def window(signed_in, request):
    signed_in.new_chat()
    yield signed_in
    signed_in.picture(request.node.name)


@pytest.fixture
def app(operator):
    """It has the role `viewer`."""
    operator.wolf("POST", "application", id=(app := f"app-{uuid.uuid4().hex[:8]}"), name=app)
    operator.wolf("POST", "role", appID=app, id="viewer", name="Viewer")
    return app


def turns(model):
    """What the model was asked with tools on offer."""
    return [sent for sent in model.requests() if sent.get("tools")]


def test_the_picked_model_answers(window):
    window.new_chat("default:greeter")
    window.send("Hello")
    window.sees("Good day.")


def test_words_stream_until_stop_ends_the_model_call(window, model):
    window.send("@say Ready.")  # after which no title is being written
    window.sees("Ready.")
    window.send("@tokens 3000\n@pace 100")
    expect(window.last).to_contain_text("w0 w1 w2")
    window.press("Stop")
    eventually(lambda: model.open_answers() == 0, SECONDS)
    window.send("@say Again.")
    window.sees("Again.")


def test_background_tasks_get_their_answers(window, model):
    answer = {"title": "Cat names", "tags": ["Pets"], "follow_ups": ["What about dogs?"]}
    window.send(f"@say {json.dumps(answer)}")
    expect(window.page.get_by_role("heading", name="Cat names", exact=True)).to_be_visible()
    expect(window.page.get_by_role("button", name="What about dogs?")).to_be_visible()
    eventually(lambda: model.requests("broad tags"), SECONDS)
    assert len(turns(model)) == 1


def test_the_model_calls_deputys_tools_and_open_webuis_and_sees_both_results(window, operator, app):
    window.send(
        call("create_role", appID=app, id="new", name="New") + call("get_current_timestamp") + "@echo"
    )
    window.sees("current_iso")
    window.sees('"name":"New"')
    assert operator.ids("role", app) == ["new", "viewer"]


def test_a_delete_is_rejected_and_then_approved_by_its_code(window, operator, model, app):
    codes = []
    for word, answer, left in (("reject", "Nothing was changed", ["viewer"]), ("approve", "Gone.", [])):
        window.send(call("delete_role", appID=app, id="viewer") + "@say Gone.")
        codes.append(window.code())
        eventually(lambda: len(model.requests("follow_ups")) >= 2 * len(codes) - 1, SECONDS)
        assert operator.ids("role", app) == ["viewer"]
        window.send(f"{word} {codes[-1]}")
        window.sees(answer)
        assert operator.ids("role", app) == left
    window.press("Regenerate")
    window.press("Try Again")
    window.sees("no longer pending")
    plans = [plan for plan in operator.api("GET", "ai/pending-actions")["items"] if app in json.dumps(plan)]
    assert [plan["status"] for plan in plans] == ["executed", "rejected"]
    assert not any("### Task" in json.dumps(sent["messages"]) for sent in turns(model))
    assert not any(map(model.requests, codes))


def test_regenerating_and_editing_each_make_a_new_turn(window, model):
    window.send("@say First.")
    window.sees("First.")
    window.press("Regenerate")
    window.press("Try Again")
    window.sees("2/2")
    question = window.page.get_by_role("log").locator("[role=listitem]").first
    question.hover()
    question.get_by_role("button", name="Edit").click()
    question.get_by_role("textbox").fill("@say Second.")
    window.press("Send")
    window.sees("Second.")
    asked = [[message["content"] for message in sent["messages"][1:]] for sent in turns(model)]
    assert asked == [[".@say First."], [".@say First."], ["@say Second."]]


def test_an_image_reaches_the_model(window, model):
    window.attach({"name": "page.png", "mimeType": "image/png", "buffer": window.page.screenshot()})
    window.send("@say Seen.")
    window.sees("Seen.")
    image = turns(model)[0]["messages"][-1]["content"][-1]
    assert image["image_url"]["url"].startswith("data:image/png;base64,iVBOR")


def test_a_code_works_in_a_chat_with_a_document(window, operator, model, app):
    code = code_in(operator.ask(call("delete_role", appID=app, id="viewer") + "@say Gone."))
    window.attach({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"The cat is called Tom."})
    window.send("@say Read.")
    window.sees("Read.")
    assert "The cat is called Tom." in turns(model)[-1]["messages"][-1]["content"]
    window.send(f"approve {code}")
    window.sees("Gone.")
    window.sees("1 source")
    assert operator.ids("role", app) == []


def test_thinking_is_folded_away(window):
    window.send(raw(delta(reasoning_content="Six sevens."), delta(content="Forty-two."), delta("stop")))
    window.sees("Forty-two.")
    expect(window.last).not_to_contain_text("Six sevens.")
    window.last.get_by_text("Thought for").click()
    window.sees("Six sevens.")


def test_a_models_error_is_shown_before_and_after_the_stream_has_begun(window):
    window.send("@fail 400")
    window.sees("HTTP 400: scripted failure")
    window.send("@wait 6000\n@fail 422")
    window.sees("HTTP 422: scripted failure")


def test_the_connection_is_verified(window):
    page = window.page
    page.goto("/admin/settings/connections")
    page.get_by_role("button", name="Configure").first.click()
    window.press("Verify Connection")
    expect(page.get_by_text("Server connection verified")).to_be_visible()
    page.goto("/")
