"""The commands that talk to a running Deputy."""

import re

import pytest

from tests.support.people import PASSWORD, Person, call
from tests.support.stack import deputy, eventually

DELETE = call("delete_application", id="legacy-app").strip()


def run_as(person, *arguments, input=None):
    return deputy(*arguments, input=input, DEPUTY_URL=person.url, DEPUTY_KEY=person.token)


def applications(root):
    return [app["id"] for app in root.wolf("GET", "application/list")["applications"]]


def test_a_key_is_created_with_a_password_then_listed_and_revoked(root):
    settings = {"DEPUTY_URL": root.url, "DEPUTY_ENVIRONMENT": root.environment}
    created = deputy("keys", "create", "[ci]", "--expires-in", "2d", input=f"root\n{PASSWORD}\n", **settings)
    holder = Person(root.url, created.stdout.removesuffix("\n"))
    [key] = holder.api("GET", "keys")["items"]
    assert key["expiresAt"] - key["createTime"] == pytest.approx(2 * 86400, abs=5)
    assert run_as(holder, "keys", "list").stdout.splitlines()[1].split()[:2] == [key["id"], "[ci]"]
    assert run_as(root, "keys", "revoke", key["id"]).stdout == "Revoked.\n"
    assert "mistyped, expired or revoked" in run_as(holder, "keys", "list").stderr


def test_a_command_says_when_deputy_is_not_there(closed_url):
    done = run_as(Person(closed_url, "key"), "keys", "list")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"Deputy does not answer at {closed_url}" in done.stderr


def test_a_malformed_address_is_named(closed_url):
    done = run_as(Person(f"{closed_url}x", "key"), "keys", "list")
    assert done.stderr.startswith("deputy: DEPUTY_URL cannot be used")


def test_a_lost_root_password_is_replaced_from_the_host(stack, root):
    done = deputy("reset-root-password", "--data", stack.data, "--environment", root.environment)
    assert Person.sign_in(stack.url, "root", done.stdout.strip(), root.environment).ids("role")
    old = {"username": "root", "password": PASSWORD, "environment": root.environment}
    assert Person(stack.url).request("POST", "/api/v1/auth/login", old).status_code == 401
    assert eventually(lambda: root.request("GET", "/api/v1/keys").status_code == 401)


@pytest.mark.parametrize("command", ["reset-root-password", "rotate-master-key"])
def test_a_data_folder_that_is_named_comes_before_the_environments_nats(command, tmp_path, closed_url):
    done = deputy(command, "--data", tmp_path, DEPUTY_NATS_URL=closed_url.replace("http", "nats"))
    assert f"No Deputy is running on the data folder {tmp_path}" in done.stderr


def test_a_reset_says_what_it_could_not_find(stack, tmp_path):
    assert "No Deputy is running" in deputy("reset-root-password", "--data", tmp_path).stderr
    done = deputy("reset-root-password", "--data", stack.data, "--environment", "absent")
    assert (done.returncode, done.stdout) == (1, "")
    assert "absent" in done.stderr


def test_chat_shows_tool_calls_and_renders_markdown(root):
    done = run_as(root, "chat", call("list_roles", appID="oa-app") + "@say It has **three**\x1b[2J roles.")
    assert [line.strip() for line in done.stdout.strip().splitlines()] == [
        '● list_roles appID="oa-app"',
        "It has three[2J roles.",
    ]


def test_chat_remembers_the_conversation_until_told_to_start_afresh(root, model):
    run_as(root, "chat", input="first\nsecond\n/new\nthird\n")
    asked = [[m["content"] for m in r["messages"] if m["role"] == "user"] for r in model.requests()]
    assert asked == [["first"], ["first", "second"], ["third"]]


@pytest.mark.parametrize(("replies", "is_kept"), [("maybe\nY\n", False), ("n\n", True), ("", True)])
def test_chat_deletes_only_after_a_yes(root, replies, is_kept):
    done = run_as(root, "chat", input=f"{DELETE}\n{replies}")
    assert "Needs your confirmation" in done.stdout
    assert ("Left pending" in done.stdout) == (not replies)
    assert ("legacy-app" in applications(root)) == is_kept


def test_chat_shows_a_new_users_password(root):
    done = run_as(root, "chat", call("create_user", username="bob", nickname="Bob"), input="y\n")
    password = re.search(r"New password for bob, shown once: (\S+)", done.stdout)[1]
    assert Person.sign_in(root.url, "bob", password, root.environment).token
    assert "/reveal" not in done.stdout


def test_chat_fails_when_the_answer_does(root):
    done = run_as(root, "chat", "@fail 400")
    assert done.returncode == 1
    assert "scripted failure" in done.stderr


def test_a_failed_chat_says_why_and_still_signs_out(root):
    where = {"DEPUTY_URL": root.url, "DEPUTY_ENVIRONMENT": root.environment}
    done = deputy("chat", "caf\udce9", input=f"root\n{PASSWORD}\n", **where)
    assert (done.returncode, done.stderr.endswith("must use UTF-8.\n")) == (1, True)
    assert root.log("rbac-console", resName="/wolf/user/logout")
