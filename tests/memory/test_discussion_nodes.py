"""Memory nodes on the real services. The model's notes repeat what it is shown, so that tests can see it."""

import json
import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from deputy.workflows import notices
from deputy.workflows.check import check
from deputy.workflows.library import Library
from deputy.workflows.snapshot import Snapshot
from deputy.workflows.transcript import estimate
from tests.support.backend import Reply, recording_backend
from tests.support.definitions import as_files, embedder, endpoint
from tests.support.people import Person
from tests.support.stack import eventually

MAIN = {"endpointName": "Main"}
LEARN, EVERY_NOTE = {"type": "QualityMemory"}, {"type": "GetCurrentMemoryFromFile", "customDelimiter": "|"}
DOCUMENT = {"type": "GetCurrentStateDocument"}
NOTES = MAIN | {"prompt": "note [TextChunk]", "lookbackStartTurn": 1, "maxMessagesBetweenChunks": 2}
FACTS = {
    "useVectorForQualityMemory": True,
    "vectorMemoryEndpointName": "Main",
    "vectorMemoryMaxMessagesBetweenChunks": 2,
    "lookbackStartTurn": 1,
}
STATE = FACTS | {"useStateDocument": True, "stateDocumentWorkflowName": "revise"}
SUMMARIZER = MAIN | {"type": "chatSummarySummarizer", "prompt": "sum [CHAT_SUMMARY] [LATEST_MEMORIES]"}
HELPERS = {
    "revise": [MAIN | {"prompt": "sum {agent2Input} {agent1Input}"}],
    "summarise": [SUMMARIZER | {"minMemoriesPerSummary": 1}],
}


def answer(seen):
    """Notes and summaries are the capitals in their prompt. A fact is a line that begins with a name."""
    if seen.path == "/api/embed":
        return {
            "embeddings": [[1.0, 0] if re.search("parrot|bird", t) else [0, 1.0] for t in seen.body["input"]]
        }
    prompt = seen.body["messages"][-1]["content"]
    if "key_phrases" in prompt:
        lines = re.findall(r"(?m)^([A-Z]\w+ (?:has|knows|likes) .*)$", prompt)
        return json.dumps([{"summary": line, "entities": re.findall(r"[A-Z]\w+", line)} for line in lines])
    return f"({' '.join(re.findall(r'[A-Z]{2,}|{.*?}', prompt))})"


def folder(url, nodes, settings, helpers=None, **profile):
    names = {"discussionIdMemoryFileWorkflowSettings": "settings", "chatSummaryToolWorkflow": "summarise"}
    own = HELPERS | (helpers or {}) | {"_DefaultWorkflow": nodes, "settings": settings}
    files = {f"Workflows/me/{name}": content for name, content in own.items()}
    return endpoint(url) | embedder(url) | files | {"Users/me": names | profile}


def search(input, **more):
    return {"type": "VectorMemorySearch", "input": input} | more


def text(content, **more):
    return {"type": "StaticResponse", "content": content} | more


@pytest.fixture
def backend():
    with recording_backend() as backend:
        backend.usual = answer
        yield backend


class Chat:
    def __init__(self, person, load):
        self.person, self.load, self.id = person, load, uuid.uuid4().hex

    def __call__(self, *texts, person=None, id=None):
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
        headers = {"x-discussion-id": self.id if id is None else id}
        body = {"model": "me", "messages": messages}
        response = (person or self.person).request("POST", "/v1/chat/completions", body, headers)
        assert response.is_success, response.text
        return response.json()["choices"][0]["message"]["content"]

    def through(self, *texts):
        """Turn by turn. Gives the last answer."""
        return [self(*texts[:end]) for end in range(1, len(texts) + 1, 2)][-1]

    @property
    def kept(self):
        return self.person.api("GET", f"discussions/{self.id}")


@pytest.fixture
def chat(operator, define, backend):
    return Chat(operator, lambda *parts, **profile: define(folder(backend.url, *parts, **profile)))


def test_a_fact_from_turn_3_is_in_the_prompt_of_turn_500_until_it_is_edited(chat, backend):
    prompt = "{agent2Output}\n{agent3Output}\n{chat_user_prompt_last_ten}"
    nodes = [LEARN, DOCUMENT, search("parrot"), MAIN | {"prompt": prompt}]
    chat.load(nodes, STATE | {"vectorMemoryMaxMessagesBetweenChunks": 40, "lookbackStartTurn": 3})
    said = [
        f"Ann likes pastime {n}" if n % 50 == 0 else "ok" if n % 6 == 0 else f"line {n}" for n in range(999)
    ]
    said[4] = "Ann has a parrot called ADMIRAL"
    for end in range(5, 1000, 14):  # every seventh turn, from a client with room for 30 turns
        chat(*said[max(0, end - 61) : end])
    prompt = backend.sent["messages"][-1]["content"]
    assert prompt.startswith("(ADMIRAL)\nAnn has a parrot called ADMIRAL\n")
    assert prompt.endswith("line 998")
    assert estimate(prompt) < 100

    said[4] = "Ann has a parrot called CAPTAIN"
    chat(*said)
    assert backend.sent["messages"][-1]["content"].startswith("(CAPTAIN)\nAnn has a parrot called CAPTAIN\n")
    assert "ADMIRAL" not in str(chat.kept)
    assert len(chat.kept["facts"]) == 21


def test_notes_are_condensed_and_summarised_and_an_edit_takes_back_only_what_follows_it(chat, backend):
    condensing = {"condenseMemories": True, "memoriesBeforeCondensation": 3, "memoryCondensationBuffer": 1}
    nodes = [{"type": "FullChatSummary"}, EVERY_NOTE, text("{agent1Output} from {agent2Output}")]
    chat.load(nodes, NOTES | condensing)
    said = ["AA", "a", "BB", "b", "CC", "c", "DD", "d", "EE", "e", "?"]
    assert chat.through(*said) == "(AA BB CC DD) from (AA BB CC)|(DD)|(EE)"
    said[4] = "XX"
    chat.load([{"type": "GetCurrentSummaryFromFile"}, *nodes[1:]], NOTES)
    assert chat(*said[2:]) == "(AA BB) from (AA)|(BB)"
    chat.load(nodes, NOTES)
    assert chat(*said[2:]) == "(AA BB) from (AA)|(BB)|(XX DD EE)"
    assert chat(*said, "f", "?") == "(AA BB XX DD EE) from (AA)|(BB)|(XX DD EE)|()"


def test_regenerating_an_old_reply_hides_what_came_after_it(chat):
    chat.load([LEARN, DOCUMENT, search("Ann", limit=1), text("{agent2Output} {agent3Output}")], STATE)
    said = ["Ann has a very old CAT", "a", "Ann has DOGS", "b", "Ann has FISH", "c", "?"]
    assert chat.through(*said).startswith("(CAT DOGS FISH)")
    assert chat(*said[:3]) == "(CAT) Ann has a very old CAT"


def test_memory_is_never_read_as_a_template(chat, backend):
    chat.load([LEARN, EVERY_NOTE], NOTES | {"prompt": "[TextChunk] [Memory_file] {Discussion_Id}"})
    chat.through("{Discussion_Id} [Memory_file]", "{", "x", "y", "?")
    assert [seen.body["messages"][-1]["content"] for seen in backend.seen] == [
        f"{{Discussion_Id}} [Memory_file]\n{{ {notices.NO_MEMORIES} {chat.id}",
        f"x\ny ({{Discussion_Id}}) {chat.id}",
    ]


def test_a_chunk_with_no_facts_is_done_and_an_unreadable_reply_loses_nothing(chat, backend):
    chat.load([LEARN, search("Bob")], FACTS)
    said = ["hello", "hi", "Bob has a boat", "nice", "Bob likes tea", "good", "?"]
    chat(*said[:3]), chat(*said[:3])
    assert len(backend.seen) == 1
    backend.will("Sorry.")
    assert [chat(*said[:5]) for _ in range(2)] == [notices.NO_MATCHES, "Bob has a boat"]
    backend.will(*["Sorry."] * 3)
    assert ["Bob likes tea" in chat(*said) for _ in range(3)] == [False, False, True]


def test_the_state_document_survives_a_failure_and_a_reply_that_shrinks_it(chat, backend):
    chat.load([LEARN, DOCUMENT], STATE)
    said, whole = ["Ann has AA", "a", "Ann has BB", "b", "?"], f"(AA {'Z' * 600})"
    backend.will('{"summary": "AA"}', whole, '{"summary": "BB"}', 400, "short")
    assert [chat(*said[:3]), chat(*said), chat(*said)] == [whole] * 3
    assert chat(*said) == whole.replace(")", " BB)")


@pytest.mark.parametrize(
    ("node", "found"),
    [
        (search("bird"), [notices.NO_MATCHES]),
        (search("; boats ; grey-parrot"), ["Bob has a boat", "Ann has a grey parrot"]),
        (search("bird", searchMode="semantic", limit=1), ["Ann has a grey parrot"]),
        (
            search("boat", searchMode="hybrid", semanticQuery="bird"),
            ["Bob has a boat", "Ann has a grey parrot"],
        ),
        (search("Ann; boat", bm25Weights=[0, 0, 1, 0, 0], limit=1, useRecencyScoring=True), ["Ann has a"]),
        (search("boat", useEntityExpansion=True), ["Bob has a boat", "Cy knows Bob"]),
        (search("boat", includeDates=True), [f"[{datetime.now().astimezone():%Y-%m-%d}] Bob has a boat"]),
    ],
)
def test_facts_are_searched(chat, node, found):
    chat.load([LEARN, node], FACTS | {"embeddingEndpointName": "Vectors"})
    hits = chat("Ann has a grey parrot", "Bob has a boat", "Cy knows Bob", "ok", "?").split("\n\n---\n\n")
    assert all(any(hit.startswith(text) for hit in hits[: len(found)]) for text in found), hits
    assert len(hits) == len(found) or node.get("searchMode") == "hybrid"


def test_overlapping_turns_pay_for_a_note_once_and_do_not_wait_for_it(chat, backend):
    chat.load([text("Hi", returnToUser=True), LEARN], NOTES)
    backend.will(Reply("the note", gate=(gate := threading.Event())))
    with ThreadPoolExecutor() as pool:
        assert [*pool.map(lambda _: chat("AA", "a", "?"), range(4))] == ["Hi"] * 4
    gate.set()
    eventually(lambda: chat.kept["memories"])
    chat.load([LEARN, EVERY_NOTE], NOTES)
    assert (chat("AA", "a", "?"), len(backend.seen)) == ("the note", 1)


def test_upkeep_goes_on_after_a_crash_from_the_call_that_was_cut_short(chat, backend, stack):
    twice = {"note": [MAIN | {"prompt": "{agent1Input}"}, MAIN | {"prompt": "{agent1Output} TOO"}]}
    settings = NOTES | {"fileMemoryWorkflowName": "note", "chunkEstimatedTokenSize": 2}
    chat.load([text("Hi", returnToUser=True), LEARN], settings, twice)
    backend.will("AA", "first", "BB", Reply("never", gate=threading.Event()))
    chat("AA", "BB", "?")
    eventually(lambda: len(backend.seen) == 4)
    stack.child("orchestrator").kill()
    eventually(lambda: chat.kept["memories"] == ["first", "(BB TOO)"], 60)
    assert len(backend.seen) == 5
    stack.wait_until_ready()


def test_only_its_owner_sees_or_deletes_a_discussion(chat, operator):
    chat.load([LEARN, EVERY_NOTE], NOTES)
    other, path = operator.add_user("eavesdropper", "super", apps=()), f"discussions/{chat.id}"
    chat("AA", "a", "?")
    assert chat("?", person=other) == chat("?", id="another") == notices.NO_MEMORIES
    assert other.api("GET", path)["memories"] == []
    other.api("DELETE", path)
    assert (chat("?"), chat("?", id="")) == ("(AA)", notices.NO_DISCUSSION)
    operator.api("DELETE", path)
    assert chat("?") == notices.NO_MEMORIES


def test_a_discussion_sealed_with_an_api_key_is_shown_and_deleted_with_that_key(chat, operator):
    chat.load([LEARN, EVERY_NOTE], NOTES, encryptUsingApiKey=True)
    chat.person, path = (
        Person(operator.url, operator.api("POST", "keys", name="own")["key"]),
        f"discussions/{chat.id}",
    )
    chat("AA", "a", "?")
    assert (chat.kept["memories"], operator.api("GET", path)["memories"]) == (["(AA)"], [])
    chat.person.api("DELETE", path)
    assert chat("?") == notices.NO_MEMORIES


def test_the_compactor_summarises_what_is_no_longer_recent(chat, backend):
    sizes = {"lookbackStartTurn": 1, "recentContextTokens": 2, "oldContextTokens": 2}
    compacting = MAIN | sizes | {"oldSectionPrompt": "{x} [MESSAGES_TO_SUMMARIZE]"}
    chat.load([{"type": "ContextCompactor"}], compacting, contextCompactorSettingsFile="settings")
    said = ["AA", "BB", "CC", "DD", "EE", "FF", "GG", "HH", "?"]
    shape = "<context_compactor_old>{}</context_compactor_old>\n"
    shape += "<context_compactor_oldest>{}</context_compactor_oldest>"
    assert chat.through(*said) == shape.format("({x} EE FF)", "(AA BB CC DD)")
    calls = len(backend.seen)
    assert (chat(*said[2:]), len(backend.seen)) == (shape.format("({x} EE FF)", "(AA BB CC DD)"), calls)
    said[3] = "XX"
    assert chat(*said) == shape.format("({x} EE FF)", "(AA BB CC XX)")


def test_a_node_is_shown_timestamps_if_it_asks(chat, backend):
    timed = MAIN | {"addDiscussionIdTimestampsForLLM": True, "systemPrompt": "{time_context_summary}"}
    chat.load([timed, MAIN | {"systemPrompt": "{agent1Output}"}], {})
    chat("Hello")
    (system, stamped), (_, plain) = ([m["content"] for m in seen.body["messages"]] for seen in backend.seen)
    assert "began less than a minute ago" in system
    assert re.fullmatch(r"\(\w+day, [-\d]{10} [:\d]{8}\) Hello", stamped)
    assert plain == "Hello"


def test_the_other_readers_and_writers(chat):
    gather = {"type": "ChatSummaryMemoryGatheringTool", "maxTurnsToPull": 3}
    latest = {"type": "RecentMemorySummarizerTool", "maxTurnsToPull": 2, "maxSummaryChunksFromFile": 1}
    keywords = {"type": "MemoryKeywordSearchPerformerTool", "keywords": "aa, Ann"}
    nodes = [
        {"type": "RecentMemory"},
        {"type": "ConversationMemory"},
        keywords,
        keywords | {"keywords": "Ann", "lookbackStartTurn": 1},
        keywords | {"searchTarget": "RecentMemories"},
        MAIN | {"type": "SlowButQualityRAG", "ragTarget": "XX--ChunkBreak--YY", "prompt": "[TextChunk]"},
    ]
    shown = text("|".join(f"{{agent{n}Output}}" for n in range(1, 7)))
    names = {"recentMemoryToolWorkflow": "latest", "conversationMemoryToolWorkflow": "gather"}
    chat.load([*nodes, shown], NOTES, {"latest": [latest], "gather": [gather]}, **names)
    said = ["User: AA", "a", "BB", "b", "Ann: ?"]
    assert chat.through(*said) == "(BB)|(AA)\n------------\n(BB)|AA\na\nBB\nb||(AA)|(XX)(YY)"
    assert chat(*said, id="") == f"b|BB\nb|AA\na\nBB\nb||{notices.NO_DISCUSSION}|"
    write = {"type": "WriteCurrentSummaryToFileAndReturnIt", "input": "Mine"}
    manual = {"type": "FullChatSummary", "isManualConfig": True}
    chat.load([write, gather, manual, text("{agent1Output}|{agent2Output}|{agent3Output}")], NOTES)
    assert chat(*said) == "Mine||Mine"


def test_check_follows_the_settings_and_helpers_that_nodes_use_and_no_others():
    def findings(*parts, **profile):
        files = as_files(folder("http://127.0.0.1:1", *parts, **profile))
        return [str(found).removeprefix("Workflows/me/") for found in check(Library(Snapshot(files)))]

    unused = {"conversationMemoryToolWorkflow": "missing", "contextCompactorSettingsFile": "missing"}
    assert findings([LEARN], NOTES | {"vectorMemoryWorkflowName": "missing"}, **unused) == []
    wrong = {"stateDocumentWorkflowName": "revize", "embeddingEndpointName": "Main", "lookbackStart": 1}
    nodes = [LEARN, {"type": "RecentMemory"}, {"type": "ConversationMemory"}, {"type": "ContextCompactor"}]
    assert [line.split(": ")[:3] for line in findings(nodes, STATE | wrong, **unused)] == [
        ["Users/me.json", "contextCompactorSettingsFile", "error"],
        ["Users/me.json", "conversationMemoryToolWorkflow", "error"],
        ["_DefaultWorkflow.json", "nodes[1]", "error"],
        ["settings.json", "embeddingEndpointName", "error"],
        ["settings.json", "stateDocumentWorkflowName", "error"],
        ["settings.json", "lookbackStart", "warning"],
    ]
    assert findings([LEARN], {"chunkEstimatedTokenSize": 0}) == [
        "settings.json: chunkEstimatedTokenSize: error: It should be greater than or equal to 1."
    ]
