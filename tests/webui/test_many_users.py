"""Open WebUI with one key that acts as each of its users, and the settings that docs/clients.md suggests."""

import json

import httpx2
import pytest

from tests.support.people import PASSWORD, call
from tests.support.stack import eventually
from tests.webui.server import ADMIN, open_webui
from tests.webui.window import SECONDS, Window

pytestmark = [pytest.mark.webui, pytest.mark.timeout(900)]


def add_account(url, email):
    signed_in = httpx2.post(
        f"{url}/api/v1/auths/signin", json={"email": ADMIN, "password": PASSWORD}, timeout=SECONDS
    )
    account = {"name": email, "email": email, "password": PASSWORD, "role": "user"}
    headers = {"Authorization": f"Bearer {signed_in.json()['token']}"}
    httpx2.post(f"{url}/api/v1/auths/add", json=account, headers=headers, timeout=SECONDS).raise_for_status()


def test_each_person_acts_as_themselves(program, browser, dialect, root, model, tmp_path):
    """Open WebUI's own admin is nobody in Deputy."""
    root.wolf("PUT", "user", id=root.add_user("ann", "admin").id, email="ann@example.com")
    made = root.api("POST", "keys", name="open-webui", delegates=True)
    settings = {
        "ENABLE_FORWARD_USER_INFO_HEADERS": "true",
        "FORWARD_USER_INFO_HEADER_JWT_SECRET": made["signingSecret"],
        "BYPASS_MODEL_ACCESS_CONTROL": "true",
        "DEFAULT_MODEL_METADATA": json.dumps({"capabilities": {"builtin_tools": False}}),
    }
    with open_webui(program, tmp_path, dialect, root.url, made["key"], **settings) as url:
        add_account(url, "ann@example.com")
        ann = Window(browser, url, "ann@example.com")
        ann.new_chat()
        ann.send(call("delete_role", appID="oa-app", id="viewer") + "@say Gone.")
        code = ann.code()

        stranger = Window(browser, url, ADMIN)
        stranger.new_chat()
        stranger.send(f"approve {code}")
        stranger.sees(ADMIN)
        stranger.picture(f"stranger-{dialect}")
        stranger.close()
        assert "viewer" in root.ids("role")

        ann.send(f"approve {code}")
        ann.sees("Gone.")
        eventually(lambda: model.requests("broad tags"), SECONDS)
        ann.close()
    assert "viewer" not in root.ids("role")
    assert {(entry["username"], entry["viaKeyID"]) for entry in root.log("ai-chat", 3)} == {
        ("ann", made["id"])
    }
    assert "get_current_timestamp" not in json.dumps(model.requests())
