"""Memory nodes are known by name, so that a folder which has some can serve its other workflows."""

from collections.abc import Iterator

from deputy.faults import Fault
from deputy.workflows.node import NODE_TYPES, Node
from deputy.workflows.scope import Scope

UNSUPPORTED = "Deputy does not have memory nodes."


class MemoryNode(Node, named=""):
    def warnings(self) -> Iterator[tuple[str, str]]:
        yield "type", f"{UNSUPPORTED} A run that reaches this one fails."

    async def run(self, scope: Scope) -> object:
        raise Fault(501, "ERR_NOT_SUPPORTED", UNSUPPORTED)


NODE_TYPES.update(
    dict.fromkeys(
        (
            *("QualityMemory", "RecentMemory", "ConversationMemory", "RecentMemorySummarizerTool"),
            *("GetCurrentMemoryFromFile", "GetCurrentSummaryFromFile", "GetCurrentStateDocument"),
            *("FullChatSummary", "chatSummarySummarizer", "ChatSummaryMemoryGatheringTool"),
            *("WriteCurrentSummaryToFileAndReturnIt", "VectorMemorySearch", "SlowButQualityRAG"),
            *("ConversationalKeywordSearchPerformerTool", "MemoryKeywordSearchPerformerTool"),
            "ContextCompactor",
        ),
        MemoryNode,
    )
)
