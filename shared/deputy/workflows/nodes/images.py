"""The node that turns images into words."""

import hashlib
from contextlib import suppress
from dataclasses import replace

import msgspec

from deputy.faults import Fault, Json
from deputy.workflows import notices
from deputy.workflows.nodes.files import read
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
        return self.addAsUserMessage or self.saveVisionResponsesToDiscussionId

    async def run(self, scope: Scope) -> object:
        conversation, seeing = scope.context.conversation, self.model_copy(update={"acceptImages": True})
        positions = [at for at, entry in enumerate(conversation) if entry.images]
        if in_discussion := self.saveVisionResponsesToDiscussionId and scope.context.discussion:
            described = await seeing._remembering(scope, positions)
        else:
            described = {at: await _describe(seeing, scope, at) for at in positions}
        if not described:
            return "" if positions else notices.NO_IMAGES
        whole = _BETWEEN.join(described.values())
        if self.addAsUserMessage:
            after = described if in_discussion else {max(0, len(conversation) - 2): whole}
            parts = scope.parts(self.message)
            for at, text in reversed(after.items()):
                conversation.insert(at + 1, Entry("user", text_of(with_marker(parts, "[IMAGE_BLOCK]", text))))
        return whole

    async def _remembering(self, scope: Scope, positions: list[int]) -> dict[int, str]:
        """A discussion's recent descriptions are kept in one of the user's files."""
        conversation, reach = scope.context.conversation, self.visionScanMessageLimit
        reach = reach if self.addAsUserMessage else min(reach, _RECENT)
        hashes = {at: conversation[at].fingerprint for at in positions if at >= len(conversation) - reach}
        if not hashes:
            return {}
        name = hashlib.sha256(scope.context.discussion.encode()).hexdigest()[:32]
        file, known = {"path": f"vision/{name}.json", "isFromData": True}, dict[str, str]()
        with suppress(msgspec.DecodeError):
            known = msgspec.json.decode(await read(scope, file) or "{}", type=dict[str, str])
        new = {key: at for at, key in hashes.items() if key not in known}
        known |= {key: await _describe(self, scope, at) for key, at in new.items()}
        if new:
            await _save(scope, file, {key: known[key] for key in hashes.values()})
        return {at: known[key] for at, key in hashes.items()}


async def _save(scope: Scope, file: Json, known: dict[str, str]) -> None:
    try:
        content = msgspec.json.encode(known).decode()
        await scope.host.perform(scope, "save_file", file | {"content": content}, effect=True)
    except Fault as fault:
        if fault.problem.code != "ERR_FILE":  # with no room for them, they are described again next time
            raise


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
