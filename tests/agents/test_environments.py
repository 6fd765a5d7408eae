import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.definitions import apply, embedder, endpoint, shared
from tests.support.people import PASSWORD, Person, call, sse
from tests.support.privacy import rows_of, with_new_key
from tests.support.stack import deputy, eventually

HELLO = {"model": "assistant", "messages": [{"role": "user", "content": "@say hello"}], "stream": False}


def turn(person, path="/v1/chat/completions", headers=None, **more):
    return person.request("POST", path, HELLO | {"message": "@say hello"} | more, headers)


def status_of(operator, environment):
    [row] = (row for row in operator.api("GET", "environments")["items"] if row["id"] == environment)
    return row["status"]


def mentioning(stack, environment):
    return {name for name, rows in rows_of(stack).items() if environment in repr(rows)}


def test_deleting_an_environment_ends_its_credentials_and_runs_and_leaves_no_row(stack, operator, root):
    name, far, neighbour = (
        root.environment,
        with_new_key(root).at(stack.second_url),
        operator.add_environment(),
    )
    root.api("PUT", "files/notes.txt", content="aGk=")
    neighbour.api("PUT", "files/notes.txt", content="aGk=")
    root.wolf("POST", "ai-chat/memory", category="preference", content="Likes tea")
    root.api("PUT", "limits/users", turnsPerMinute=100)
    far.chat(call("delete_role", appID="oa-app", id="viewer"))
    root.log("ai-chat")
    with stack.mongo() as client:
        client.deputy_audit.added_later.insert_many([{"env": name}, {"_id": {"env": name, "n": "x"}}])
    assert status_of(operator, name) == "active"

    slow = {"messages": [{"role": "user", "content": "@tokens 900\n@pace 100"}], "stream": True}
    with far.stream("/v1/chat/completions", HELLO | slow) as running:
        lines = running.iter_lines()
        next(lines)
        assert operator.api("DELETE", f"environments/{name}", confirm=name)["status"] == "deleting"
        assert any("error" in event for event in sse("\n".join(lines)))
    assert [turn(person).status_code for person in (root, far)] == [401, 401]
    login = {"username": "root", "password": PASSWORD, "environment": name}
    assert Person(stack.url).request("POST", "/api/v1/auth/login", login).status_code == 401

    eventually(lambda: status_of(operator, name) == "deleted")
    [entry] = operator.log("audit-erasure", resName=name)
    assert (entry["action"], entry["username"]) == ("DELETE_ENVIRONMENT", "root")
    tombstones = {"deputy_toolrunner.environments", "deputy_memory.erasures", "deputy_audit.batches"}
    eventually(lambda: mentioning(stack, name) == tombstones)
    assert set(rows_of(stack, env=name)) == {"deputy_memory.erasures"}
    assert {"deputy_toolrunner.file_owners", "deputy_toolrunner.keys"} < mentioning(
        stack, neighbour.environment
    )
    assert neighbour.ask("@say still here") == "still here"

    again = operator.request("POST", "/api/v1/environments", {"id": name, "rootPassword": PASSWORD})
    assert again.status_code == 409
    assert "never used again" in again.text
    assert operator.api("DELETE", f"environments/{name}", confirm=name)["status"] == "deleted"


def test_only_the_operator_deletes_and_only_another_environment_whose_id_is_repeated(operator, root):
    def delete(person, id, confirm):
        return person.request("DELETE", f"/api/v1/environments/{id}", {"confirm": confirm}).status_code

    assert delete(root, root.environment, root.environment) == 403
    assert root.request("GET", "/api/v1/environments").status_code == 403
    assert delete(operator, root.environment, "yes") == 400
    assert delete(operator, "default", "default") == 400
    assert delete(operator, "never-made", "never-made") == 404
    assert status_of(operator, root.environment) == "active"


def test_the_command_line_creates_lists_and_deletes(stack, operator):
    def run(*arguments, input=None):
        done = deputy(
            "environments", *arguments, input=input, DEPUTY_URL=stack.url, DEPUTY_KEY=operator.token
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    # The schema's own row has this id too, and must stay.
    Person.sign_in(stack.url, "root", run("create", "version").strip(), "version")
    assert run("delete", "version", input="version\n") == "Deleted version.\n"
    assert ["version", "deleted"] in [line.split()[:2] for line in run("list").splitlines()]
    assert "deputy_audit.schema" in rows_of(stack, _id="version")


def test_a_rate_holds_for_one_user_on_both_gateways_and_in_every_dialect(stack, root):
    ann = root.add_user("ann")
    root.api("PUT", "limits/users", turnsPerMinute=2)
    root.api("PUT", "limits/1", turnsPerMinute=1000)
    first = turn(ann, headers={"idempotency-key": "first"})
    assert first.is_success
    assert turn(ann).is_success

    refused = turn(ann)
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "rate_limit_exceeded")
    assert 0 < int(refused.headers["retry-after"]) <= 60
    assert "x-should-retry" not in refused.headers
    assert "2 turns a minute" in turn(ann, "/api/chat").json()["error"]
    assert turn(ann, "/wolf/ai-chat/chat").json()["reason"] == "rate_limit_exceeded"
    assert ann.wolf("GET", "ai-chat/sessions")["total"] == 0
    assert turn(ann, "/v1/embeddings", input="text").status_code == 429
    assert all(turn(root).is_success for _ in range(3))

    assert [turn(ann, headers={"idempotency-key": "refused"}).status_code for _ in range(2)] == [429, 429]
    assert turn(ann, headers={"idempotency-key": "first"}).json()["choices"] == first.json()["choices"]
    time.sleep(1)  # asking sooner would use up the other gateway's own count
    assert turn(ann.at(stack.second_url)).status_code == 429

    root.api("PUT", "limits/users", turnsPerMinute=None)
    assert turn(ann).is_success
    assert root.api("GET", "limits")["items"] == [{"who": "1", "turnsPerMinute": 1000, "tokensPerDay": None}]


def test_a_budget_counts_the_whole_day_and_what_follows_an_early_answer(stack, operator, root, model):
    def node(text, **more):
        return {"type": "Standard", "endpointName": "Main", "prompt": text} | more

    nodes = [node("@say hi", returnToUser=True), node("@tokens 600")]
    files = endpoint(model.url) | embedder(model.url) | shared(early=nodes)
    files["ApiTypes/Embed"] = {"type": "openAIEmbeddings"}
    apply(operator, files, environment=root.environment)
    ann = root.add_user("ann")
    assert ann.ask("go", model="early") == "hi"
    eventually(lambda: sum(row["outputTokens"] for row in ann.api("GET", "ai/usage")["items"]) > 600)

    root.api("PUT", "limits/users", tokensPerDay=500)
    refused = turn(ann.at(stack.second_url))
    error, midnight = refused.json()["error"], datetime.now(UTC).date() + timedelta(days=1)
    assert (refused.status_code, error["code"]) == (429, "ai_quota_exhausted")
    assert error["resetAt"] == turn(ann, "/api/chat").json()["resetAt"] == f"{midnight}T00:00:00Z"
    assert refused.headers["x-should-retry"] == "false"
    assert 0 < int(refused.headers["retry-after"]) <= 86400
    assert turn(root, "/api/embed", model="vectors", input="text").is_success

    operator.api("PUT", "limits/environment", environment=root.environment, tokensPerDay=500)
    assert "This environment's budget" in turn(root, "/api/embed", model="vectors", input="text").text


@pytest.mark.parametrize(
    ("who", "arguments", "status"),
    [
        ("environment", {"tokensPerDay": None}, 403),
        ("users", {"tokensPerDay": 5, "environment": "default"}, 403),
        ("users", {"turnsPerMinute": 0}, 400),
        ("users", {"turnsAMinute": 5}, 400),
        ("everyone", {"tokensPerDay": 5}, 400),
        ("guests", {"tokensPerDay": 5}, 400),
        ("99", {"tokensPerDay": 5}, 404),
    ],
)
def test_a_tenants_super_user_is_refused(tenant, who, arguments, status):
    assert tenant.request("PUT", f"/api/v1/limits/{who}", arguments).status_code == status
    assert tenant.api("GET", "limits")["items"] == []
