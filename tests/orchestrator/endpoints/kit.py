"""Calls endpoints directly, with no services running."""

import json

from deputy.chat import Image
from deputy.workflows.library import Library
from deputy.workflows.nodes.models import Generation, Standard
from deputy.workflows.snapshot import Snapshot
from deputy.workflows.transcript import Entry
from deputy_orchestrator.models.base import Draft
from tests.support.chats import IMAGE, ROLES
from tests.support.definitions import as_files

OPENAI, CLAUDE, OLLAMA = CHAT = ("openAIChatCompletion", "claudeMessages", "ollamaApiChat")
COMPLETIONS, KOBOLD, GENERATE = TEXT = ("openAIV1Completion", "koboldCppGenerate", "ollamaApiGenerate")
PICTURE = Image(IMAGE)
TEMPLATE = {
    f"promptTemplate{role}{end}": f"<{slash}{role[0].lower()}>"
    for role in ("System", "User", "Assistant")
    for end, slash in (("Prefix", ""), ("Suffix", "/"))
} | {"promptTemplateEndToken": "|"}


def talk(*lines):
    """Entries from lines such as "u:Hello"."""
    return [Entry(ROLES[line[0]], line[2:]) if isinstance(line, str) else line for line in lines]


def files_for(url, protocol=OPENAI, name="Main", api=None, **endpoint):
    spelling = {"type": protocol, "presetType": "Any", "streamPropertyName": "stream"}
    address = {"endpoint": url, "apiTypeConfigFileName": name, "modelNameToSendToAPI": name.lower()}
    return {
        f"ApiTypes/{name}": spelling | {"maxNewTokensPropertyName": "max_tokens"} | (api or {}),
        f"Endpoints/{name}": address | {"promptTemplate": "Tags"} | endpoint,
        "PromptTemplates/Tags": TEMPLATE,
    }


def shelf_of(files):
    library = Library(Snapshot(as_files(files)))
    return library.shelf(library.profiles[0])


def generation(files, node=None, system="", prompt="", conversation=("u:Hello",), **more):
    node = Standard.model_validate({"endpointName": "Main"} | (node or {}))
    return Generation(shelf_of(files), node, system, prompt, talk(*conversation), **more)


class Caller:
    def __init__(self, endpoints):
        self.endpoints = endpoints
        self.said = []  # what a streaming client has had

    async def __call__(self, *arguments, **more):
        self.said = []
        self.draft = Draft(lambda text, _, is_reasoning: is_reasoning or self.said.append(text))
        await self.endpoints.write(generation(*arguments, **more), self.draft)
        return self.draft.finished("call")


def calls_in(reply):
    return [(call.name, json.loads(call.arguments)) for call in reply.calls]
