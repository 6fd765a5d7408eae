"""The workflows that need no definitions."""

from deputy.messages.knowledge import EMBED
from deputy.messages.runs import ASSISTANT, LEARN, REMEMBER, TITLE
from deputy.workflows.workflow import Workflow
from deputy_orchestrator.assistant import Assistant
from deputy_orchestrator.memory.knowledge import EmbedPassages
from deputy_orchestrator.memory.upkeep import Learn, Remember
from deputy_orchestrator.titles import Title

BUILT_IN = {
    ASSISTANT: Workflow(ASSISTANT, [Assistant(tools=["*"])]),
    TITLE: Workflow(TITLE, [Title()]),
    EMBED: Workflow(EMBED, [EmbedPassages()]),
    LEARN: Workflow(LEARN, [Learn()]),
    REMEMBER: Workflow(REMEMBER, [Remember()]),
}
