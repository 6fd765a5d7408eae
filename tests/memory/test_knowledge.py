"""Knowledge indexes, through the API, the assistant and the command line."""

import asyncio
import struct

import pytest

from deputy.bus import Bus
from deputy.identity import Scope
from deputy.messages.collections import Collection, Read, Write
from tests.support.documents import add, is_embedded, pdf, search, sources, upload
from tests.support.stack import deputy, eventually

LEAVE = "# Leave\n\n## Holidays\nYou get 25 days.\n\n## Sickness\nSend a doctor's note on the fourth day.\n"


def test_the_assistant_finds_a_passage_with_its_source(root):
    add(root, "HR", "people/leave.md", LEAVE)
    add(root, "hr", "travel.pdf", pdf("Trains are booked in advance.", "Taxis need a receipt."))
    user = root.add_user("reg")
    hit = user.use_tool("search_knowledge", query="doctor's note", topK=1)["hits"][0]
    assert (hit["sourceId"], hit["source"]) == ("hr", "people/leave.md, Leave > Sickness")
    assert hit["snippet"] == "Send a doctor's note on the fourth day."
    assert sources(user, "taxi", sourceIds=["HR"], topK=0) == ["travel.pdf, page 2"]
    assert "Choose from: hr" in user.use_tool("search_knowledge", query="taxi", sourceIds="other")
    assert upload(user, "hr", "mine.md", "Mine").status_code == 403
    assert user.request("DELETE", "/api/v1/knowledge/hr").status_code == 403


def test_adding_again_replaces_and_a_failure_leaves_what_was_there(root):
    add(root, "hr", "leave.md", LEAVE)
    eventually(lambda: is_embedded(root, "hr"))
    stored = add(root, "hr", "leave.md", LEAVE.replace("25 days", "thirty days"))
    assert (stored["passages"], stored["embedded"]) == (2, 1)  # the unchanged passage kept its vector
    assert "is not UTF-8" in upload(root, "hr", "leave.md", LEAVE.encode("utf-16")).text
    assert sources(root, "25", mode="keyword") == []
    assert sources(root, "thirty", mode="keyword") == ["leave.md, Leave > Holidays"]
    root.api("DELETE", "knowledge/hr/documents/leave.md")
    assert sources(root, "thirty") == []
    assert root.request("DELETE", "/api/v1/knowledge/hr/documents/leave.md").status_code == 404


def test_rights_as_they_stand_now_decide_what_is_found(root, operator):
    ann, posing = root.add_user("ann"), root.add_user("oa-app/write_document")
    add(root, "docs", "open.txt", "The tea budget is small.")
    many = "".join(f"# Budget {n}\nBudget, budget.\n" for n in range(30))
    add(root, "docs", "editors.md", many, access="oa-app/write_document")
    add(root, "docs", "ann.txt", "Your own budget.", access="bob, ann")
    add(root, "docs", "supers.txt", "A secret budget.", access="[]")
    assert sources(posing, "budget") == ["open.txt"]
    assert sorted(sources(ann, "budget", topK=2)) == ["ann.txt", "open.txt"]
    listed = ann.api("GET", "knowledge/docs/documents")["items"]
    assert [(one["name"], "access" in one) for one in listed] == [("ann.txt", False), ("open.txt", False)]
    root.grant(ann, "editor")
    assert len(sources(ann, "budget", topK=99)) == 20
    root.grant(ann, "viewer")
    assert len(sources(ann, "budget", topK=99)) == 2
    assert sources(operator.add_environment(), "budget") == []


def test_a_restriction_is_lifted_only_on_purpose(root):
    user = root.add_user("reg")
    add(root, "docs", "pay.txt", "Salaries", access="root")
    assert add(root, "docs", "pay.txt", "New salaries")["access"] == ["root"]
    for slip in ({"access": ""}, {"acces": "root"}, {"access": "*,root"}):
        assert upload(root, "docs", "other.txt", "Salaries", **slip).status_code == 400
    assert sources(user, "salaries") == []
    add(root, "docs", "pay.txt", "New salaries", access="*")
    assert sources(user, "salaries") == ["pay.txt"]


def test_an_index_that_may_not_be_read_looks_like_a_missing_one(root):
    user = root.add_user("reg")

    def seen():
        named = user.request("POST", "/api/v1/knowledge/search", {"query": "merger", "sourceIds": ["board"]})
        listed = user.request("GET", "/api/v1/knowledge/board/documents")
        return named.text, listed.text, sources(user, "merger"), user.api("GET", "knowledge")

    missing = seen()
    root.api("PUT", "knowledge/board", access=["someone"])
    add(root, "board", "plan.txt", "The merger is in May.")
    assert seen() == missing
    root.api("PUT", "knowledge/board", access=["reg"])
    assert sources(user, "merger") == ["plan.txt"]
    root.api("DELETE", "knowledge/board")
    assert seen() == missing
    root.api("PUT", "knowledge/board")
    assert sources(root, "merger") == []


def test_a_small_index_competes_with_a_large_one_and_topics_are_favoured(root):
    filler = "".join(f"# Part {n}\nNothing to see in part {n}.\n" for n in range(200))
    add(root, "manual", "manual.md", f"{filler}# Last\nThe refund policy and the travel policy differ.")
    add(root, "faq", "faq.txt", "Refund policy: ask within a week.")
    assert sources(root, "refund policy week", mode="keyword") == ["faq.txt", "manual.md, Last"]
    add(root, "faq", "shop.txt", "Refund policy: ask within a week or so.", topics="Shop")
    assert sources(root, "refund week", mode="keyword", topK=1) == ["faq.txt"]
    assert sources(root, "refund week", mode="keyword", topK=1, topics=["shop"]) == ["shop.txt"]


def test_embedding_goes_on_after_a_failure_and_search_does_without_it(root):
    add(root, "docs", "a.txt", f"Reimbursement takes a week. @refuse {root.environment}")
    assert sources(root, "reimbursement") == ["a.txt"]
    assert sources(root, "reimagine", mode="keyword") == []
    eventually(lambda: sources(root, "reimagine"))  # which the scripted vectors find alike
    found = search(root, f"week @refuse {root.environment}")
    assert (found["mode"], len(found["hits"])) == ("keyword", 1)
    assert search(root, "week")["mode"] == "hybrid"


def test_vectors_of_another_model_are_made_again(root, stack):
    async def age():
        bus, scope = await Bus.connect(stack.nats_url, "test"), Scope(root.environment)
        [index] = (await bus.ask(Read(Collection(scope, "knowledge/indexes")))).items
        passages = Collection(scope, f"knowledge/{index.about['passages']}")
        vectors = {item.id: struct.pack("<2f", 1, 0) for item in (await bus.ask(Read(passages))).items}
        await bus.ask(Write(passages, "older", vectors=vectors, model="older"))
        await bus.close()

    add(root, "hr", "leave.md", LEAVE)
    eventually(lambda: root.log("ai-chat", action="UPKEEP"))
    asyncio.run(age())
    assert sources(root, "doctrine", mode="semantic") == []
    assert eventually(lambda: sources(root, "doctrine", mode="semantic"))[0] == "leave.md, Leave > Sickness"


def test_the_log_names_the_file_and_does_not_hold_it(root):
    add(root, "hr", "leave.md", LEAVE)
    entries = root.log("rbac-console", resName="/api/v1/knowledge/{index}/documents/{name:path}")
    assert entries[0]["body"] == {"index": "hr", "name": "leave.md", "content": "[hidden]"}


def test_the_command_names_what_it_cannot_read_and_adds_the_rest(root, tmp_path):
    (tmp_path / "sub dir").mkdir()
    files = {
        "sub dir/休暇 #1?%.md": "# 休暇\n有給休暇は年に二十日です。".encode(),
        "mixed.PDF": pdf("Typed text", ""),
        "locked.pdf": pdf("Secret", password="pw"),
        "logo.png": b"\x89PNG",
        ".hidden.md": b"Hidden",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    def run(*arguments):
        return deputy("knowledge", *arguments, DEPUTY_URL=root.url, DEPUTY_KEY=root.token)

    done = run("add", "docs", tmp_path, tmp_path / "gone.md", "--topic", "a,b", "--access", "root")
    assert (done.returncode, done.stdout) == (1, "Added 2 of 4 files to docs.\n")
    assert "locked.pdf was not added: it is encrypted" in done.stderr
    assert "gone.md was not added: no such file" in done.stderr
    assert "mixed.PDF has pages with no text, perhaps scans: 2." in done.stderr
    assert run("search", "有給は何日？").stdout.startswith("[docs] sub dir/休暇 #1?%.md, 休暇\n")
    assert "no document '..'" in run("remove", "docs", "mixed.PDF", "..").stderr
    listed = root.api("GET", "knowledge/docs/documents")["items"]
    assert [(one["topics"], one["access"]) for one in listed] == [(["a,b"], ["root"])]
    assert "休暇" in run("list", "docs").stdout
    assert "ann" in run("set", "docs", "--access", "ann").stdout
    assert run("drop", "docs").returncode == root.api("GET", "knowledge")["total"] == 0


@pytest.mark.parametrize(
    ("path", "arguments", "cause"),
    [
        ("knowledge/search", {"query": " "}, "query"),
        ("knowledge/search", {"query": "x", "topK": "many"}, "topK"),
        ("knowledge/two words/documents", {}, "index: must be"),
    ],
)
def test_bad_arguments_are_named(operator, path, arguments, cause):
    assert operator.request("GET", f"/api/v1/{path}", arguments).json()["error"]["message"].startswith(cause)
