"""The protocols that endpoints speak."""

from deputy.workflows.endpoints import Protocol
from deputy_orchestrator.endpoints.wires.base import Wire
from deputy_orchestrator.endpoints.wires.claude import Claude
from deputy_orchestrator.endpoints.wires.kobold import Kobold
from deputy_orchestrator.endpoints.wires.ollama import OllamaChat, OllamaGenerate
from deputy_orchestrator.endpoints.wires.openai import OpenAIChat, OpenAIText

WIRES: dict[Protocol, type[Wire]] = {
    "openAIChatCompletion": OpenAIChat,
    "openAIV1Completion": OpenAIText,
    "claudeMessages": Claude,
    "ollamaApiChat": OllamaChat,
    "ollamaApiGenerate": OllamaGenerate,
    "koboldCppGenerate": Kobold,
}
