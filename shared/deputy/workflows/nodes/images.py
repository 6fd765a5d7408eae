"""The node that turns images into words."""

from dataclasses import replace

import msgspec

from deputy.workflows import notices
from deputy.workflows.nodes.models import ModelNode
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Template, text_of, with_marker
from deputy.workflows.transcript import Entry

_BETWEEN = "\n-------------\n"
_RECENT = 10  # messages whose images count in a discussion, if no descriptions are inserted


class ImageProcessor(ModelNode):
    """Has a model describe each image in the conversation."""

    addAsUserMessage: bool = False
    message: Template = Template([notices.IMAGE_MESSAGE], "message")
    saveVisionResponsesToDiscussionId: bool = False
    visionScanMessageLimit: int = 20

    @property
    def has_effects(self) -> bool:
        return self.addAsUserMessage

    async def run(self, scope: Scope) -> object:
        conversation, reach = scope.context.conversation, len(scope.context.conversation)
        seeing = self.model_copy(update={"acceptImages": True})
        if in_discussion := self.saveVisionResponsesToDiscussionId and scope.context.discussion:
            reach = min(self.visionScanMessageLimit, reach if self.addAsUserMessage else _RECENT)
            if self.prompt:  # so that it takes the image along, however far back that is
                seeing = seeing.model_copy(update={"lastMessagesToSendInsteadOfPrompt": reach})
        positions = [
            at for at, entry in enumerate(conversation) if entry.images and at >= len(conversation) - reach
        ]
        if not positions:
            return notices.NO_IMAGES
        described = {at + 1: await _describe(seeing, scope, at) for at in positions}
        whole = _BETWEEN.join(described.values())
        if self.addAsUserMessage:
            places = described if in_discussion else {max(1, len(conversation) - 1): whole}
            parts = scope.parts(self.message)
            for at, text in reversed(places.items()):
                conversation.insert(at, Entry("user", text_of(with_marker(parts, "[IMAGE_BLOCK]", text))))
        return whole


async def _describe(node: ModelNode, scope: Scope, position: int) -> str:
    """One call for each of a message's images, which sees no other."""
    conversation, texts = scope.context.conversation, []
    for image in conversation[position].images:
        alone = [
            msgspec.structs.replace(entry, images=(image,) if at == position else ())
            for at, entry in enumerate(conversation)
        ]
        call = replace(node.prepare(scope, alone), is_responder=False)
        texts.append((await scope.host.generate(scope, call)).text)
    return _BETWEEN.join(texts)
