"""From a model's name to the workflow that answers: a built-in, a shared, a fixed or a routed one."""

import string
from collections.abc import Iterable
from dataclasses import replace

from deputy.workflows.library import Library, Shelf
from deputy.workflows.nodes.models import Standard
from deputy.workflows.scope import Floor, Frame
from deputy.workflows.survey import answering_model
from deputy.workflows.templates import Template
from deputy.workflows.variables import category_variables
from deputy.workflows.workflow import Workflow
from deputy_orchestrator.built_in import built_in
from deputy_orchestrator.player import Player

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_FOR_A_SIDE_TASK = {"endpointName", "preset", "addUserTurnTemplate", "forceGenerationPromptIfEndpointAllows"}
_SIDE_TASK_TOKENS = 1024


async def play_model(player: Player, name: str, library: Library, frame: Frame) -> object:
    is_side_task = player.run.request.is_side_task
    if workflow := built_in(name, library):
        frame.context = replace(frame.context, shelf=library.home)
    else:
        profile, _, flow = name.partition(":")
        shelf = library.shelf(profile)
        frame.context = replace(frame.context, shelf=shelf)
        if flow:
            workflow = shelf.shared_workflow(flow)
        elif shelf.routes and not is_side_task:
            workflow = await _route(player, frame)
        elif shelf.routes and not shelf.has_own_workflow:
            workflow = shelf.workflow(shelf.profile.categorizationWorkflow)
        else:
            workflow = shelf.own_workflow()
    return await player.play(_plain(frame.context.shelf, workflow) if is_side_task else workflow, frame)


def category_in(answer: str, categories: Iterable[str]) -> str | None:
    """The whole answer, else its first word that is a category, else the first that holds one."""
    names = {" ".join(_words(name)): name for name in reversed([*categories]) if _words(name)}
    words = _words(answer)
    exact = (names[word] for word in (" ".join(words), *words) if word in names)
    within = (names[name] for word in words for name in reversed(names) if name in word)
    return next(exact, None) or next(within, None)


def _words(text: str) -> list[str]:
    return text.translate(_NO_PUNCTUATION).upper().split()


async def _route(player: Player, frame: Frame) -> Workflow:
    shelf = frame.context.shelf
    categories, router = shelf.categories(), shelf.workflow(shelf.profile.categorizationWorkflow)
    context = replace(frame.context, discussion="", thread=None, tools=(), tool_choice=None)
    for attempt in range(max(1, shelf.profile.maxCategorizationAttempts)):
        path, floor = f"{frame.path}r{attempt + 1}_", Floor(earlier=frame.floor.earlier)
        answer = await player.play(
            router, Frame(context, path, frame.depth + 1, category_variables(categories), floor)
        )
        if name := category_in(str(answer), categories):
            return shelf.workflow(categories[name].workflow)
    return shelf.own_workflow()


def _plain(shelf: Shelf, workflow: Workflow) -> Workflow:
    """One call to the model that would have answered, with none of the workflow's prompts or powers."""
    model = answering_model(shelf, workflow)
    settings = {key: getattr(model, key) for key in _FOR_A_SIDE_TASK} if model else {}
    system = Template(["{chat_system_prompt}"], "systemPrompt")
    node = Standard(
        **settings, maxResponseSizeInTokens=_SIDE_TASK_TOKENS, lastMessagesToSendInsteadOfPrompt=1
    )
    return Workflow(workflow.file, [node.model_copy(update={"systemPrompt": system})])
