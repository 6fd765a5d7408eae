import json

import pytest

from deputy.agents.check import check_declarations
from deputy.workflows.folder import Folder
from tests.support.definitions import agent_with, apply, as_files, declare, record_action
from tests.support.people import call, code_in
from tests.support.privacy import rows_of, wait_until_erased

FIELDS = [
    {"name": "subject", "required": True},
    {"name": "priority", "type": "select", "options": ["low", "normal", "high"], "defaultValue": "normal"},
    {"name": "tags", "type": "multiselect", "options": ["a", "b"]},
    {"name": "hours", "type": "number"},
    {"name": "due", "type": "datetime"},
    {"name": "account", "type": "lookup", "reference": "account"},
]


def ticket(fields=FIELDS, **keys):
    return declare("Objects", "ticket", fields=fields, everyone=["create", "read_own", "edit_own"], **keys)


def query(params=(), **selection):
    return declare("Queries", "find", objectName="ticket", params=params, query=selection)


ACCOUNT = declare("Objects", "account", fields=[{"name": "title"}])
DESK = {
    **ticket(),
    **ACCOUNT,
    **record_action(
        "open", "create", params=["subject", "priority"], set={"tags": ["a"]}, successMessage="Opened."
    ),
    **record_action("revise", "update", params=["subject", "priority"]),
    **record_action("remove", "delete"),
    **record_action("urge", "update", set={"priority": "high"}, requiredPermissions=["ticket:edit"]),
    **record_action("escalate", "update", set={"priority": "high"}, confirmText="Sure?"),
    **record_action("drop", "delete", ai={"requiresConfirmation": False}),
    **record_action("unseen", "update", set={"due": None}, ai={"exposed": False}),
    **query(
        ["subject", "priority", {"name": "most", "type": "integer"}],
        where={
            "$or": [{"subject": {"$contains": {"param": "subject"}}}, {"priority": {"param": "priority"}}]
        },
        fields=["subject"],
        orderBy=[{"field": "subject", "order": "asc"}],
        limit={"param": "most"},
    ),
    **agent_with("action_*", "query_*", "get_record", "aggregate_data"),
}


@pytest.fixture
def ann(root):
    apply(root, DESK)
    return root.add_user("ann")


def add(person, subject, **fields):
    return person.api("POST", "data/ticket", subject=subject, **fields)["id"]


def as_query(arguments):
    return {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in arguments.items()}


def subjects(person, **arguments):
    return [item["subject"] for item in person.api("GET", "data/ticket", **as_query(arguments))["items"]]


def totals(person, **arguments):
    return person.api("GET", "aggregates/ticket", **as_query(arguments))["items"]


def refusal(person, method, path, **arguments):
    response = person.request(
        method, f"/api/v1/{path}", as_query(arguments) if method == "GET" else arguments
    )
    return response.status_code, response.json()["error"]["message"]


def test_a_record_is_created_changed_and_deleted_with_typed_values(root, ann):
    id = add(ann, "$subject", due="2030-01-31T10:00:00+01:00", hours=0)
    record = ann.api("GET", f"data/ticket/{id}")
    wanted = {"subject": "$subject", "priority": "normal", "due": "2030-01-31T09:00:00.000Z", "hours": 0}
    assert record.items() >= (wanted | {"owner": ann.id, "tags": None}).items()
    assert ann.api("GET", "data/ticket") == {"items": [record], "total": 1}

    changed = ann.api("PATCH", f"data/ticket/{id}", due=None, tags=["b", "b"])
    assert (changed["due"], changed["tags"], changed["subject"]) == (None, ["b"], "$subject")
    for fields, cause in [
        ({"subject": ""}, "subject: is required"),
        ({"subject": {"$gt": ""}}, "subject: must be text"),
        ({"priority": "soon"}, "priority: must be one of low, normal, high"),
        ({"hours": True}, "hours: must be a number"),
        ({"due": "2030-01-31T10:00"}, "due: must be a time with its zone"),
        ({"owner": 1}, "'owner' is not one of the fields"),
    ]:
        status, message = refusal(ann, "PATCH", f"data/ticket/{id}", **fields)
        assert status == 400
        assert cause in message
    assert refusal(ann, "POST", "data/ticket", hours=1) == (400, "subject: is required")

    assert refusal(ann, "DELETE", f"data/ticket/{id}") == (403, "This needs the permission 'ticket:delete'.")
    root.grant(ann, permissions=["ticket:delete_own"], app="deputy")
    ann.api("DELETE", f"data/ticket/{id}")
    assert subjects(root) == []


def test_what_you_may_not_read_looks_missing(root, ann):
    account = root.api("POST", "data/account", title="Acme")["id"]
    theirs, mine = add(root, "secret", hours=5), add(ann, "mine", hours=1)
    root.api("PATCH", f"data/ticket/{mine}", account=account)

    for method, fields in (("GET", {}), ("PATCH", {"hours": 2}), ("DELETE", {})):
        assert refusal(ann, method, f"data/ticket/{theirs}", **fields) == (
            404,
            f"There is no ticket {theirs!r}.",
        )
    assert subjects(ann, where={"$or": [{"owner": root.id}, {"$not": {"owner": root.id}}]}) == ["mine"]
    assert totals(ann, aggregations=[{"function": "sum", "field": "hours"}]) == [{"sum_hours": 1}]
    assert refusal(ann, "GET", "data/account") == (
        404,
        "There is no object 'account' that you may use. You may read: ticket.",
    )
    pointing = refusal(ann, "POST", "data/ticket", subject="x", account=account)
    assert pointing == (400, f"account: there is no account {account!r}")
    assert ann.api("GET", "data/ticket", expand="account")["items"][0]["account"] == {"id": account}

    root.grant(ann, permissions=["ticket:read", "account:read"], app="deputy")
    assert ann.api("GET", "data/ticket", expand="account")["items"][0]["account"]["title"] == "Acme"
    assert subjects(ann) == ["mine", "secret"]
    assert refusal(ann, "PATCH", f"data/ticket/{theirs}", hours=2)[0] == 403


def test_only_a_super_user_sees_and_undoes_changes_to_records(root, ann):
    admin = root.add_user("adam", "admin", apps=["deputy"])
    root.api("DELETE", f"data/ticket/{add(ann, 'mine')}")
    change = root.api("GET", "changes")["items"][0]["id"]
    assert admin.api("GET", "changes")["items"] == []
    root.log("rbac-console", action="DELETE")
    seen = admin.request("GET", "/wolf/access-log/list", {"appID": "rbac-console", "limit": 100})
    assert "mine" not in seen.text
    assert refusal(admin, "POST", f"changes/{change}/undo")[0] == 403
    root.api("POST", f"changes/{change}/undo")
    assert subjects(ann) == ["mine"]


def test_records_are_filtered_sorted_paged_and_totalled(ann):
    assert totals(ann) == [{"count": 0}]
    add(ann, "Printer (jam)", priority="high", hours=2, tags=["a", "b"])
    add(ann, "Printer ink", priority="low", hours=3, tags=["a"])
    add(ann, "VPN")

    assert subjects(ann, orderBy="-priority") == ["Printer (jam)", "VPN", "Printer ink"]
    assert subjects(ann, search="(JAM printer") == ["Printer (jam)"]
    assert subjects(ann, search=".*") == subjects(ann, where={"subject": {"$contains": "\0"}}) == []
    assert subjects(ann, where={"tags": "a", "hours": {"$gt": 2}}) == ["Printer ink"]
    assert subjects(ann, where={"hours": {"$null": True}, "subject": {"$endsWith": "pn"}}) == ["VPN"]
    page = ann.api("GET", "data/ticket", limit=1, offset=1, fields="hours")
    assert page == {"items": [{"id": page["items"][0]["id"], "hours": 3}], "total": 3}

    sums = [
        {"function": "avg", "field": "hours", "alias": "mean"},
        {"function": "count_distinct", "field": "id"},
    ]
    assert totals(ann, groupBy="tags", aggregations=sums, having={"mean": {"$gt": 0}}, orderBy="mean") == [
        {"tags": "b", "mean": 2, "count_distinct_id": 1},
        {"tags": "a", "mean": 2.5, "count_distinct_id": 2},
    ]
    assert [row["priority"] for row in totals(ann, groupBy="priority")] == ["low", "normal", "high"]
    for arguments, cause in [
        ({"where": {"$where": "1"}}, "'$where' is not one of the fields"),
        ({"where": {"subject": {"$regex": "."}}}, "'$regex' is not one of"),
        ({"where": {"subject": {"$eq": {"$ne": 1}}}}, "where.subject: must be text"),
        ({"orderBy": "env"}, "'env' is not one of the fields"),
        ({"limit": 0}, "limit: must be at least 1"),
        ({"priority": "low"}, "priority: Extra inputs"),
    ]:
        status, message = refusal(ann, "GET", "data/ticket", **arguments)
        assert status == 400
        assert cause in message


def test_an_agent_creates_and_updates_at_once_and_a_delete_waits(root, ann):
    opened = ann.use_tool("action_open", model="helper", subject="Jam", priority="low")
    id = opened["recordId"]
    about = {"ok": True, "action": "open", "objectName": "ticket", "recordId": id, "message": "Opened."}
    assert opened == about | {
        "result": ann.use_tool("get_record", "helper", objectName="ticket", recordId=id)
    }
    revised = ann.use_tool("action_revise", model="helper", recordId=id, subject="Big jam")["result"]
    assert (revised["subject"], revised["priority"], revised["tags"]) == ("Big jam", "low", ["a"])
    for withheld in ("action_remove", "action_urge", "action_unseen"):
        assert "ERR_TOOL_NOT_FOUND" in ann.use_tool(withheld, model="helper", recordId=id)

    answer = root.ask(call("action_remove", recordId=id), model="helper")
    assert f"Delete ticket `{id}`: subject `Big jam`" in answer
    assert subjects(ann) == ["Big jam"]
    root.ask(f"approve {code_in(answer)}", model="helper")
    assert subjects(ann) == []


def test_an_action_may_ask_for_a_confirmation_or_waive_it(root, ann):
    id = add(ann, "Jam", hours=1)
    apply(root, DESK | ticket([field for field in FIELDS if field["name"] != "hours"]))
    answer = ann.ask(call("action_escalate", recordId=id), model="helper")
    assert f"Change ticket `{id}`: priority from `normal` to `high`" in answer
    (plan,) = ann.plans()
    assert "hours" not in json.dumps(plan)
    ann.ask(f"approve {code_in(answer)}", model="helper")
    assert subjects(ann, where={"priority": "high", "owner": {"user": "id"}}) == ["Jam"]

    assert root.use_tool("action_drop", model="helper", recordId=id)["ok"]
    assert subjects(ann) == []


def test_a_saved_querys_arguments_are_only_values(root, ann):
    add(ann, "a.c", priority="low"), add(ann, "abc"), add(ann, "z", priority="high"), add(root, "a.c too")

    def found(**arguments):
        return [item["subject"] for item in ann.use_tool("query_find", "helper", **arguments)["items"]]

    assert found(most=2) == ["a.c", "abc"]
    assert found(subject="a.c") == ["a.c"]
    assert found(subject="b", priority="high") == ["abc", "z"]
    assert "ERR_ARGS_ERROR" in ann.use_tool("query_find", "helper", subject={"$ne": ""})


def test_the_readers_are_offered_only_to_those_who_may_read_something(root):
    apply(root, ACCOUNT | agent_with("query_records"))
    assert "ERR_TOOL_NOT_FOUND" in root.add_user("ann").use_tool(
        "query_records", "helper", objectName="account"
    )
    assert root.use_tool("query_records", "helper", objectName="account") == {"items": [], "total": 0}


def test_removing_a_field_or_an_object_says_what_it_hides_and_can_be_undone(root):
    apply(root, ticket() | ACCOUNT)
    id, _ = add(root, "one", hours=1.5), add(root, "two", priority="high")

    stricter = [
        FIELDS[0],
        FIELDS[1] | {"options": ["normal"]},
        FIELDS[3] | {"type": "integer", "required": True},
    ]
    changes = apply(root, ticket(stricter) | ACCOUNT, dryRun=True)["changes"]
    assert {"`ticket.priority` no longer fits 1 record", "`ticket.hours` no longer fits 2 records"} < {
        *changes
    }

    removed = root.api("DELETE", "objects/ticket/fields/hours")
    assert removed["effects"] == ["Removing `ticket.hours` hides its value in 1 record"]
    assert "hours" not in root.api("PATCH", f"data/ticket/{id}", subject="first")
    assert refusal(root, "GET", "data/ticket", where={"hours": 1.5})[0] == 400
    root.api("POST", f"changes/{removed['changeID']}/undo")
    assert root.api("GET", f"data/ticket/{id}")["hours"] == 1.5

    applied = apply(root, ACCOUNT)
    assert applied["changes"] == ["Delete object `ticket`", "Removing `ticket` hides 2 records"]
    assert refusal(root, "GET", f"data/ticket/{id}")[0] == 404
    root.api("POST", f"changes/{applied['id']}/undo")
    assert subjects(root) == ["two", "first"]

    misfit = record_action("bad", "update", params=["huors"])["Actions/bad"]
    assert refusal(root, "POST", "ai/metadata/action", definition=misfit)[0] == 422


def test_an_erased_users_records_are_kept_or_deleted_as_their_object_says(stack, root):
    apply(root, ticket(onErasure="delete") | declare("Objects", "account", everyone=["create"]))
    ann = root.add_user("ann")
    add(root, "kept"), add(ann, "gone")
    change = root.api("GET", "changes")["items"][0]["id"]
    assert [*ann.api("POST", "data/account")] == ["id"]

    root.api("POST", f"users/{ann.id}/erasure", confirm="ann")
    wait_until_erased(root, ann.id)
    left = rows_of(stack, env=root.environment, owner=ann.id)["deputy_toolrunner.records"]
    assert [row["object"] for row in left] == ["account"]
    assert subjects(root) == ["kept"]
    assert refusal(root, "POST", f"changes/{change}/undo")[0] == 404


@pytest.mark.parametrize(
    ("definitions", "field", "cause"),
    [
        (declare("Objects", "sys_user"), "name", "reserved"),
        (declare("Objects", "ai"), "name", "reserved"),
        (ticket([{"name": "owner"}]), "fields", "'owner' is reserved"),
        (ticket([{"name": "a"}, {"name": "a"}]), "fields", "used twice"),
        (ticket([{"name": "a", "type": "date", "defaultValue": "soon"}]), "fields", "must be a date"),
        (record_action("a", "create", params=["subjet"]), "params", "'subjet' is not one of"),
        (record_action("a", "create", params=["hours"]), "params", "'subject' gets no value"),
        (record_action("a", "update", set={"priority": "x"}), "set.priority", "must be one of"),
        (record_action("a", "delete", params=["hours"]), "", "neither params nor set"),
        (query(where={"stats": {"param": "x"}}), "query.where", "'stats' is not one of"),
        (query(where={"subject": {"param": "x"}}), "query.where.subject", "no parameter 'x'"),
        (query(["subject"], where={"hours": {"param": "subject"}}), "query.where.hours", "needs a number"),
        (query(["hours"]), "params", "'hours' is never used"),
        (query(expand=["subject"]), "query.expand", "not a lookup"),
        (
            query(aggregations=[{"function": "sum", "field": "subject"}]),
            "query.aggregations",
            "does not apply",
        ),
    ],
)
def test_a_check_names_what_is_wrong(definitions, field, cause):
    (finding,), _ = check_declarations(Folder(as_files(ticket() | ACCOUNT | definitions)))
    assert finding.is_error
    assert finding.field.startswith(field)
    assert cause in finding.message


def test_anyone_is_told_the_fields_of_the_objects_that_they_may_use_and_what_they_may_do(root):
    apply(root, ticket() | ACCOUNT | declare("Objects", "tip", everyone=["create", "edit"]))
    ann = root.add_user("ann")
    mine, tip = ann.api("GET", "data")["items"]
    assert mine["may"] == {"read": "own", "create": "all", "edit": "own", "delete": "none"}
    assert tip["may"] == {"read": "none", "create": "all", "edit": "none", "delete": "none"}
    assert (mine["titleField"], mine["lookups"]) == ("subject", {"account": "account"})
    assert mine["schema"]["required"] == ["subject"]
    assert mine["schema"]["properties"]["priority"]["enum"] == ["low", "normal", "high"]
    assert [one["may"]["delete"] for one in root.api("GET", "data")["items"]] == ["all"] * 3
