"""The node that turns images into words."""

from dataclasses import replace

import msgspec

from deputy.messages.collections import Item, Read, Write
from deputy.workflows import notices
from deputy.workflows.discussion.thread import Thread
from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Template, text_of, with_marker
from deputy.workflows.transcript import Entry

_BETWEEN = "\n-------------\n"
_KEPT = 1000  # descriptions in a discussion
_RECENT = 10  # messages whose images count in a discussion, if no descriptions are inserted


class ImageProcessor(ModelNode):
    """Has a model describe each image in the conversation."""

    addAsUserMessage: bool = False
    message: Template = Template([notices.IMAGE_MESSAGE], "message")
    saveVisionResponsesToDiscussionId: bool = False
    visionScanMessageLimit: int = 20

    @property
    def has_effects(self) -> bool:
        return self.addAsUserMessage or self.saveVisionResponsesToDiscussionId

    async def run(self, scope: Scope) -> object:
        conversation, seeing = scope.context.conversation, self.model_copy(update={"acceptImages": True})
        positions = [at for at, entry in enumerate(conversation) if entry.images]
        if thread := self.saveVisionResponsesToDiscussionId and scope.context.thread:
            described = await seeing._remembering(scope, thread, positions)
        else:
            described = {at: await _describe(seeing, scope, at) for at in positions}
        if not described:
            return "" if positions else notices.NO_IMAGES
        whole = _BETWEEN.join(described.values())
        if self.addAsUserMessage:
            after = described if thread else {max(0, len(conversation) - 2): whole}
            parts = scope.parts(self.message)
            for at, text in reversed(after.items()):
                conversation.insert(at + 1, Entry("user", text_of(with_marker(parts, "[IMAGE_BLOCK]", text))))
        return whole

    async def _remembering(self, scope: Scope, thread: Thread, positions: list[int]) -> dict[int, str]:
        """A discussion keeps its descriptions, so that each image is described once."""
        conversation, reach = scope.context.conversation, self.visionScanMessageLimit
        reach = reach if self.addAsUserMessage else min(reach, _RECENT)
        hashes = {at: conversation[at].fingerprint for at in positions if at >= len(conversation) - reach}
        if not hashes:
            return {}
        memory, kept = scope.host.memory, thread.collection("images")

        async def recall() -> dict[str, str]:
            return {
                item.id: item.text for item in (await memory.ask(Read(kept, ids=[*hashes.values()]))).items
            }

        known = await scope.host.once(scope, recall)
        new = {key: at for at, key in hashes.items() if key not in known}
        known |= {key: await _describe(self, scope, at) for key, at in new.items()}
        if items := [Item(key, known[key], thread.now) for key in new]:
            await memory.ask(Write(kept, memory.write_id(scope.path), items, keep=_KEPT))
        return {at: known[key] for at, key in hashes.items()}


async def _describe(node: ModelNode, scope: Scope, position: int) -> str:
    """One call for each of a message's images, which sees no other."""
    conversation, texts = scope.context.conversation, []
    reach = max(node.lastMessagesToSendInsteadOfPrompt, len(conversation) - position)  # or it sees no image
    node = node.model_copy(update={"lastMessagesToSendInsteadOfPrompt": reach})
    for image in conversation[position].images:
        alone = [
            msgspec.structs.replace(entry, images=(image,) if at == position else ())
            for at, entry in enumerate(conversation)
        ]
        call = replace(node.prepare(scope, alone), is_responder=False)
        texts.append((await scope.host.generate(scope, call)).text)
    return _BETWEEN.join(texts)
