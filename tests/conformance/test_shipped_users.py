"""The users that come with WilmerAI make both engines send the same requests and give the same replies."""

import json
import re
import uuid
from functools import partial
from itertools import cycle

import pytest

from tests.conformance.observing import echo, nodes_in, observe
from tests.support.backend import Reply
from tests.support.chats import CALL, IMAGE, RESULT, TOOLS, messages, with_images
from tests.support.definitions import apply, write_folder

pytestmark = [pytest.mark.conformance, pytest.mark.timeout(900)]

LEFT_OUT = {
    "a long discussion (test_memory.py)": re.compile(r"Memory|Summary|Summarizer|StateDocument"),
    "WilmerAI's own scripts": re.compile(r"PythonModule"),
}
CHATS = {
    "plain": {"messages": messages("u:Why is the sky blue?")},
    "long": {"messages": messages(*(f"{'ua'[n % 2]}:Part {n}. {'More words. ' * 900}" for n in range(61)))},
    "system prompt": {
        "messages": messages("s:Be brief.", "s:Be kind.", "u:Hi", "a:Hello", "s:Aside", "u:Well?")
    },
    "images": {
        "messages": messages(with_images("This", IMAGE), "a:Yes?", with_images("And these", IMAGE, IMAGE))
    },
    "tools": {"messages": messages("u:What is the weather?"), "tools": TOOLS, "tool_choice": "auto"},
    "tool results": {"messages": messages("u:What is the weather?", CALL, RESULT), "tools": TOOLS},
    "braces": {
        "messages": messages('s:{"a": 1}', "u:{agent1Output} {{x}} { }", "a:{0} {% é", "u:{messages} }")
    },
    "discussion": {"messages": messages("s:[DiscussionId]FRESH[/DiscussionId]", with_images("This", IMAGE))},
    "its next turn": {
        "messages": messages(
            "s:[DiscussionId]FRESH[/DiscussionId]",
            with_images("This", IMAGE),
            "a:Yes?",
            with_images("That", IMAGE),
        )
    },
}


def test_every_model_that_needs_only_endpoints_matches(
    configs, run_wilmer, operator, backend, tmp_path, capsys
):
    users = sorted(
        match[1] for path in configs if (match := re.fullmatch(r"Users/(?!_current)([^/]+)\.json", path))
    )
    verdicts = {}
    for user in users:
        with run_wilmer(write_folder(tmp_path, configs), user) as wilmer:
            names = [model["id"] for model in wilmer.request("GET", "/v1/models").json()["data"]]
            needs = {name: _needs(configs, name) for name in names}
            verdicts |= {name: f"needs {need}" for name, need in needs.items() if need}
            if not all(needs.values()):
                apply(operator, configs, [user])
                assert set(names) <= {model.id for model in operator.sdk.models.list()}
                verdicts |= {
                    name: _compare(wilmer, operator, backend, name, _cues(configs, user))
                    for name in names
                    if not needs[name]
                }
    compared = [verdict for verdict in verdicts.values() if not verdict.startswith("needs")]
    matching = [verdict for verdict in compared if verdict.startswith("same")]
    with capsys.disabled():
        print("", *(f"{name}: {verdict}" for name, verdict in verdicts.items()), sep="\n")
        print(f"{len(matching)} of {len(compared)} match; {len(verdicts) - len(compared)} more are left out.")
    assert matching
    assert matching == compared


def _compare(wilmer, deputy, backend, name, cues):
    count, cues = 0, cycle(cues)
    for stream in (False, True):
        discussion = uuid.uuid4().hex
        for label, chat in CHATS.items():
            body = json.loads(
                json.dumps(chat | {"model": name, "stream": stream}).replace("FRESH", discussion)
            )
            answer = partial(_answer, next(cues))
            theirs, ours = (observe(engine, backend, body, answer) for engine in (wilmer, deputy))
            if theirs != ours or theirs.text is None:
                return f"differs on {label}, stream={stream}:\n{theirs.unlike(ours)}\n{ours.unlike(theirs)}"
            count += len(ours.requests)
    return f"same in {count} requests"


def _cues(configs, user):
    """Words for the backend to add, so that every route is taken and every tag is both found and missed."""
    nodes = (node for content in configs.values() for node in nodes_in(content))
    tags = sorted({node["fieldToExtract"] for node in nodes if "fieldToExtract" in node})
    categories = configs.get(f"Routing/{configs[f'Users/{user}.json'].get('routingConfig')}.json", ())
    return ["", "".join(f"<{tag}> {len(tag)} </{tag}>" for tag in tags), *categories]


def _answer(cue, seen):
    if seen.path == "/top_article":
        return {"title": "Sky", "text": echo(seen)}
    if seen.body.get("tools") and not any(message["role"] == "tool" for message in seen.body["messages"]):
        return Reply(calls=[("Weather", {"city": echo(seen)})])
    return f"{echo(seen)} {cue}".strip()


def _needs(configs, name):
    """Read from the files, and not by the engine under test."""
    user, _, flow = name.partition(":")
    profile = configs[f"Users/{user}.json"]
    own = profile.get("workflowConfigsSubDirectoryOverride") or user
    folder = f"{profile.get('sharedWorkflowsSubDirectoryOverride') or '_shared'}/{flow}" if flow else own
    paths = [path for path in configs if path.startswith(f"Workflows/{folder}/")]
    types = set()
    for path in paths:
        for node in nodes_in(configs[path]):
            types.add(node.get("type", ""))
            child = (
                f"Workflows/{node.get('workflowUserFolderOverride') or own}/{node.get('workflowName')}.json"
            )
            if child in configs and child not in paths:
                paths.append(child)
    return next((need for need, pattern in LEFT_OUT.items() if any(map(pattern.search, types))), None)
