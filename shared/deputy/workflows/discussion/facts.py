"""Searchable memory: facts drawn from each chunk of messages, and the state document that they feed."""

import json
import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby, islice
from textwrap import wrap

from msgspec.structs import replace

from deputy.faults import Fault, Unavailable
from deputy.messages.collections import Item
from deputy.workflows.discussion.asking import ask, delegate
from deputy.workflows.discussion.chunks import Chunk, grouped, unlearned
from deputy.workflows.discussion.part import DOCUMENT, FACTS, Part, end_of, reach_of
from deputy.workflows.discussion.settings import FactSettings
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.scope import Scope

log = logging.getLogger(__name__)

_GUARDED_LENGTH = 500  # a longer document may not shrink by much at once
_CATCH_UP_TOKENS = 2000  # of facts in one update of the document
_OPENINGS = 50  # brackets in a reply at which JSON is looked for
_UNREAD_CHARACTERS = 2000  # in each piece of a chunk that is kept as it was said


async def learn_facts(scope: Scope, thread: Thread) -> None:
    settings, part, memory = FactSettings.of(scope), Part(thread, FACTS), scope.host.memory
    tokens = settings.vectorMemoryChunkEstimatedTokenSize * settings.scale
    limits = settings.lookbackStartTurn, tokens, settings.vectorMemoryMaxMessagesBetweenChunks
    due = partial(unlearned, part, scope.context.conversation, *limits)
    is_revising, added = await _revise_document(scope, settings, thread), 0
    async with part.tending(memory, due, settings.condensationLockTimeoutSeconds) as chunks:
        for chunk in chunks:
            if (count := await _learn(scope, settings, part, chunk)) is None:
                break
            added += count
            is_revising = is_revising and await _revise_document(scope, settings, thread)
        if added:
            embedder = (scope.shelf, name) if (name := settings.embeddingEndpointName) else None
            with _left_for_later("Embedding"):
                await memory.fill_vectors(
                    part.collection, added + settings.embeddingBackfillBatchSize, embedder
                )


def facts_in(reply: str, *, with_topics: bool = False) -> list[Item] | None:
    """None if the reply has neither facts nor an empty list."""
    answer, end, is_empty = reply.rpartition("</think>")[2], 0, False
    for opening in islice(re.finditer(r"[\[{]", answer), _OPENINGS):
        if opening.start() < end:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(answer, opening.start())
        except (ValueError, RecursionError):
            if re.match(r'\[\s*{|{\s*"', answer[opening.start() :]):
                return None  # it was cut short, and to take some of it would lose the rest
            continue
        if isinstance(value, dict):
            inner: object = next(iter(value.values()), [])
            value = inner if len(value) <= 1 and isinstance(inner, list) else [value]
        if facts := [fact for given in value if (fact := _fact(given, with_topics))]:
            return facts
        is_empty |= not value
    return [] if is_empty else None


def _fact(given: object, with_topics: bool) -> Item | None:
    if not (isinstance(given, dict) and isinstance(given.get("summary"), str) and given["summary"].strip()):
        return None

    def texts(key: str) -> tuple[str, ...]:
        values = value if isinstance(value := given.get(key), list) else [value]
        return tuple(str(value).encode(errors="replace").decode() for value in values if value)

    phrases = texts("key_phrases") + (texts("topics") if with_topics else ())
    return Item("", texts("summary")[0], 0, " ".join(texts("title")), texts("entities"), phrases)


async def _learn(scope: Scope, settings: FactSettings, part: Part, chunk: Chunk) -> int | None:
    """How many facts it stored. None if the chunk is left for a later turn."""
    if (held := await part.read()).end != chunk.after:
        return None
    which = chunk.reach, held.progress.failures
    if workflow := settings.vectorMemoryWorkflowName:
        reply = await delegate(scope, workflow, [chunk.text], which)
    else:
        reply = await ask(scope, settings.extractor, {"[TextChunk]": chunk.text}, which)
    if (facts := facts_in(reply, with_topics=settings.vectorMemoryIndexTopics)) is None:
        log.warning("A model's facts were not the JSON asked for.")
        if held.may_fail:
            await part.fail(held)
            return None
        facts = [Item("", piece, 0) for piece in wrap(chunk.text, _UNREAD_CHARACTERS)]
    at = max([time.time(), *(item.at + 0.001 for item in held.items)])
    facts = [replace(fact, id=f"{chunk.reach.end}.{n:04}", at=at) for n, fact in enumerate(facts)]
    return len(facts) if await part.write(held, chunk.reach, facts, is_midway=chunk.has_next) else None


async def _revise_document(scope: Scope, settings: FactSettings, thread: Thread) -> bool:
    """Works in the facts that it has not had. False if it is not worth trying again in this turn."""
    if not (settings.useStateDocument and (workflow := settings.stateDocumentWorkflowName)):
        return False
    part = Part(thread, DOCUMENT)

    async def due() -> list[list[Item]]:
        facts = [] if (held := await part.read()).hidden else await Part(thread, FACTS).since(held.end)
        chunks = [[*same] for _, same in groupby(facts, end_of)]
        groups = grouped([*map(_listed, chunks)], _CATCH_UP_TOKENS)
        return [[fact for chunk in chunks[group] for fact in chunk] for group in groups]

    with _left_for_later("The state document"):
        async with part.tending(scope.host.memory, due, settings.condensationLockTimeoutSeconds) as batches:
            for facts in batches:
                held, reach = await part.read(), reach_of(facts[-1])
                inputs, old = [_listed(facts), held.text], len(held.text)
                text = (await delegate(scope, workflow, inputs, (reach, held.progress.failures))).strip()
                least = old * settings.stateDocumentMinRetentionRatio if old > _GUARDED_LENGTH else 0
                is_whole = bool(text) and len(text) >= least
                if not is_whole and held.may_fail:
                    await part.fail(held)
                    return False
                if not await (part.revise(held, reach, text) if is_whole else part.write(held, reach)):
                    return False
        return True
    return False


def _listed(facts: list[Item]) -> str:
    return "\n".join(f"- {fact.text}" for fact in facts)


@contextmanager
def _left_for_later(what: str) -> Iterator[None]:
    try:
        yield
    except Unavailable:
        raise
    except Fault as fault:
        log.warning("%s is left for a later turn: %s", what, fault.problem.code)
