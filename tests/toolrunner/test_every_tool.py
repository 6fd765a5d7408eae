"""Each access-control tool, called by a model and approved where it is held."""

from tests.support.people import code_in

APP = {"appID": "shop"}


class Assistant:
    def __init__(self, person):
        self.person, self.used = person, set()

    def __call__(self, tool, **arguments):
        self.used.add(tool)
        told = self.person.use_tool(tool, **arguments)
        if isinstance(told, dict):
            return told
        self.person.ask(f"approve {code_in(told)}")
        plan = self.person.api("GET", "ai/pending-actions", limit=1)["items"][0]
        assert plan["status"] == "executed"
        return plan["result"][0]


def test_an_application_is_built_changed_and_taken_down_with_tools_alone(root):
    use, mia = Assistant(root), root.add_user("mia")

    def names(tool, field, **more):
        return [row["name"] for row in use(tool, **APP, **more)[field]]

    use("create_application", id="shop", name="Store", secret="a-client-secret")
    use("update_application", id="shop", name="Shop", description="Sells")
    assert use("get_application", id="shop")["application"]["description"] == "Sells"
    assert root.wolf("GET", "application/secret", id="shop") == {"secret": "a-client-secret"}
    found = use("list_applications", key="-app", page=2, limit=1)
    assert (found["total"], [app["id"] for app in found["applications"]]) == (2, ["legacy-app"])

    category = use("create_category", **APP, name="Sales")["category"]["id"]
    use("update_category", id=category, name="Orders")
    use("create_permission", **APP, id="sell", name="Sale", categoryID=category)
    use("update_permission", **APP, id="sell", name="Sell")
    use("create_role", **APP, id="clerk", name="Aide")
    use("update_role", **APP, id="clerk", name="Clerk", permIDs=["sell"])
    rule = use("create_resource", **APP, matchType="prefix", name="/old", action="ALL", permID="sell")
    use("update_resource", id=rule["resource"]["id"], name="/orders")
    lists = {f"list_{kind}": kind for kind in ("categories", "permissions", "roles", "resources")}
    lists["list_categories"] = "categorys"  # as Wolf spells it
    assert [names(*listed) for listed in lists.items()] == [["Orders"], ["Sell"], ["Clerk"], ["/orders"]]

    hers = APP | {"userID": mia.id}
    use("update_user", id=mia.id, appIDs=["shop"], manager="admin")
    use("set_user_roles", **hers, roleIDs=["clerk"])
    assert use("get_user_roles", **hers)["userRole"]["roleIDs"] == ["clerk"]
    assert all(name in str(use("get_rbac_diagram", id="shop")).lower() for name in ("mia", "clerk", "sell"))
    in_shop = root.in_app("mia", "shop")
    assert in_shop.check("/orders/1") == 200
    use("set_user_roles", **hers, roleIDs=[], permIDs=[])
    assert in_shop.check("/orders/1") == 403
    use("set_user_roles", **hers, permIDs=["sell"])
    use("delete_user_roles", **hers)
    assert in_shop.check("/orders/1") == 403

    sam = use("create_user", username="sam", nickname="Sam", appIDs=["oa-app"])["userInfo"]["id"]
    assert [user["username"] for user in mia.use_tool("list_users")["userInfos"]] == ["mia"]
    use("delete_user", id=sam)
    assert [user["username"] for user in use("list_users")["userInfos"]] == ["mia", "root"]
    use("reset_user_password", id=mia.id)
    assert mia.request("GET", "/api/v1/keys").status_code == 401

    use("delete_resource", id=rule["resource"]["id"])
    use("delete_role", **APP, id="clerk")
    use("delete_permission", **APP, id="sell")
    use("delete_category", id=category)
    assert [names(*listed) for listed in lists.items()] == [[]] * 4
    use("delete_application", id="shop")
    assert use("query_access_logs", appID="ai-agent", resName="/wolf/role", action="PUT")["total"] == 1
    assert len(use.used) == 31


def test_the_log_tells_a_models_call_from_the_same_request_by_hand(root):
    role = {"appID": "oa-app", "id": "clerk", "name": "Clerk"}
    ada = root.add_user("ada", "admin")
    ada.use_tool("create_role", **role)
    ada.wolf("POST", "role", **role | {"id": "aide", "name": "Aide"})
    [by_model], [by_hand] = (
        root.log(name, username="ada", resName="/wolf/role") for name in ("ai-agent", "wolf-console")
    )
    facts = [(e["appID"], e["userID"], e["action"], e["body"]["id"]) for e in (by_model, by_hand)]
    assert facts == [
        ("ai-agent", str(ada.id), "POST", "clerk"),
        ("rbac-console", str(ada.id), "POST", "aide"),
    ]
    assert by_model["body"] == role
