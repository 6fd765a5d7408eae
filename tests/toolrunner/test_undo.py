import random

import pytest

from tests.support.people import PASSWORD, Person, call, code_in

TABLES = ("applications", "users", "roles", "permissions", "resources", "categories", "user_roles")


def last_change(person):
    return person.api("GET", "changes", limit=1)["items"][0]["id"]


def undo(person, change):
    response = person.request("POST", f"/api/v1/changes/{change}/undo")
    return (
        response.json()
        if response.is_success
        else (response.status_code, response.json()["error"]["message"])
    )


def random_write(chance):
    def some(*items):
        return chance.sample(items, chance.randint(0, 2))

    app, name, number = (
        chance.choice(["oa-app"] * 3 + ["legacy-app"]),
        chance.choice("abc"),
        chance.randint(1, 4),
    )
    role, permission = (
        chance.choice(["viewer", "editor", "a"]),
        chance.choice(["read_document", "delete_user", "a"]),
    )
    permissions = some("read_document", "write_document", "a")
    rule = {"matchType": "prefix", "name": f"/{name}", "action": "ALL", "permID": permission}
    return chance.choice(
        [
            ("POST", "application", {"id": app, "name": name}),
            ("PUT", "application", {"id": app, "name": name, "description": name}),
            ("DELETE", "application", {"id": app}),
            ("POST", "user", {"username": name, "nickname": name, "appIDs": [app]}),
            ("PUT", "user", {"id": number, "appIDs": some(app, app)[:1], "email": name}),
            ("DELETE", "user", {"id": number}),
            ("POST", "category", {"appID": app, "name": name}),
            ("DELETE", "category", {"id": number}),
            *(
                (
                    verb,
                    "permission",
                    {"appID": app, "id": permission, "name": name, "categoryID": chance.choice([None, 1])},
                )
                for verb in ("POST", "PUT", "DELETE")
            ),
            *(
                (verb, "role", {"appID": app, "id": role, "name": name, "permIDs": permissions})
                for verb in ("POST", "PUT", "PATCH", "DELETE")
            ),
            *(
                (verb, "resource", {"appID": app, "id": number} | rule)
                for verb in ("POST", "POST", "PUT", "DELETE")
            ),
            *[
                (
                    "POST",
                    "user-role/set",
                    {"appID": app, "userID": number, "roleIDs": some(role, "admin"), "permIDs": permissions},
                )
            ]
            * 3,
            ("DELETE", "user-role", {"appID": app, "userID": number}),
            (
                "POST",
                f"{chance.choice(['role', 'permission', 'category', 'resource'])}/delete_by_appID",
                {"appID": app},
            ),
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_undoing_random_writes_in_reverse_restores_every_earlier_state(root, stack, seed):
    chance, trail = random.Random(seed), []
    with stack.mongo() as client:

        def state(*hidden):
            shown = dict.fromkeys(("_id", "password", "secret", *hidden), False)
            rows = {
                name: client.deputy_toolrunner[name].find({"env": root.environment}, shown) for name in TABLES
            }
            return {name: sorted(str(sorted(row.items())) for row in found) for name, found in rows.items()}

        while len(trail) < 20:
            before, (method, path, given) = state("updateTime"), random_write(chance)
            root.request(method, f"/wolf/{path}", given)
            if state("updateTime") != before:
                trail.append((last_change(root), before))
        for change, before in reversed(trail):
            assert "summary" in (answer := undo(root, change)), answer
            assert state("updateTime") == before


def test_a_whole_plan_is_undone_by_anyone_entitled_and_access_returns(root):
    root.grant(member := root.add_user("mia"), "viewer")
    rule, signed_in = root.add_rule("/docs", "read_document"), root.in_app("mia")
    text = call("delete_user_roles", appID="oa-app", userID=member.id) + call("delete_resource", id=rule)
    root.ask(f"approve {code_in(root.ask(text + call('delete_role', appID='oa-app', id='viewer')))}")
    path = f"/api/v1/ai/pending-actions/{root.plans()[0]['id']}/undo"
    assert signed_in.check("/docs") == 403
    assert member.request("POST", path).status_code == 403
    assert root.add_user("out", "admin", ["legacy-app"]).request("POST", path).status_code == 403
    summary = root.add_user("ada", "admin").request("POST", path).json()["summary"]
    assert "1 person gains `read_document` in `oa-app`: `mia`" in summary
    assert signed_in.check("/docs") == 200
    assert root.request("POST", path).status_code == 409


def test_an_admin_neither_sees_nor_undoes_what_only_a_super_may_change(root):
    admin = root.add_user("ada", "admin")
    root.wolf("POST", "category", appID="legacy-app", name="Theirs")
    root.wolf("PUT", "user", id=admin.id, nickname="Demoted")
    assert undo(admin, last_change(root)) == (403, "Only a super user may do this.")
    assert {item["operation"] for item in admin.api("GET", "changes")["items"]} == {
        "create_role",
        "create_permission",
    }


@pytest.mark.parametrize(
    ("write", "later", "reason"),
    [
        (
            ("PUT", "role", {"id": "viewer", "name": "A"}),
            ("PUT", "role", {"id": "viewer", "name": "B"}),
            "role oa-app/viewer has another name",
        ),
        (("PUT", "role", {"id": "viewer", "name": "A"}), ("DELETE", "role", {"id": "viewer"}), "was deleted"),
        (
            ("DELETE", "role", {"id": "viewer"}),
            ("POST", "role", {"id": "other", "name": "Viewer"}),
            "has since taken the name",
        ),
        (
            ("DELETE", "role", {"id": "admin"}),
            ("DELETE", "permission", {"id": "delete_user"}),
            "'delete_user', which is gone",
        ),
        (
            ("POST", "role", {"id": "new", "name": "New"}),
            ("POST", "user-role/set", {"userID": 1, "roleIDs": ["new"]}),
            "now depends on a role",
        ),
    ],
)
def test_an_undo_is_refused_with_the_reason_when_things_have_moved_on(root, write, later, reason):
    root.wolf(*write[:2], appID="oa-app", **write[2])
    change = last_change(root)
    root.wolf(*later[:2], appID="oa-app", **later[2])
    status, message = undo(root, change)
    assert (status, reason in message) == (409, True), message


def test_no_credential_is_ever_restored(root):
    user = root.add_user("reg")
    root.wolf("PUT", "user/reset_pwd", id=root.add_user("other").id)
    assert "never restored" in undo(root, last_change(root))[1]
    root.wolf("DELETE", "user", id=user.id)
    assert undo(root, last_change(root))["notRestored"] == [f"the password of user {user.id}"]
    login = {"username": "reg", "password": PASSWORD, "environment": root.environment}
    assert Person(root.url).request("POST", "/api/v1/auth/login", login).status_code == 401
    assert user.request("GET", "/v1/models").status_code == 401


def test_an_undo_that_spans_applications_is_not_logged_to_the_admin_of_one(root):
    admin, user = root.add_user("ada", "admin"), root.add_user("sam", apps=["oa-app", "legacy-app"])
    root.grant(user, app="legacy-app")
    root.grant(user, "viewer")
    root.wolf("DELETE", "user", id=user.id)
    undo(root, last_change(root))
    root.wolf("DELETE", "role", appID="oa-app", id="admin")
    undo(root, last_change(root))
    undos = {"resName": "/api/v1/changes/{id}/undo"}
    root.log("rbac-console", 2, **undos)
    [entry] = admin.log("rbac-console", **undos)
    assert entry["result"]["summary"][0].startswith("Create role")


def test_an_applications_changes_include_those_to_itself(root):
    root.wolf("DELETE", "application", id="legacy-app")
    listed = root.api("GET", "changes", appID="legacy-app")["items"]
    assert [item["operation"] for item in listed] == ["delete_application", "create_application"]
