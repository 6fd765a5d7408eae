"""An agent's `memory` block."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from deputy.workflows.config import Config, Folded, Name

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Strategy = Literal["sliding_window", "fifo", "importance", "semantic", "summary"]
_OWN_KEYS = {
    "minImportanceScore": "importance",
    "semanticThreshold": "semantic",
    "summaryEndpointName": "summary",
}


class ShortTerm(Config):
    maxMessages: Count = 50
    maxTokens: Count | None = None
    strategy: Annotated[Strategy, Folded] = "sliding_window"
    minImportanceScore: Share = 0
    semanticThreshold: Share = 0
    summaryEndpointName: Name = ""

    @model_validator(mode="after")
    def _has_no_idle_key(self) -> Self:
        for key, strategy in _OWN_KEYS.items():
            if key in self.model_fields_set and self.strategy != strategy:
                raise ValueError(f"has {key}, which needs the strategy {strategy!r}")
        return self


class LongTerm(Config):
    enabled: bool = False
    store: Annotated[Literal["vector", "database", "redis"], Folded] = "vector"
    maxEntries: Annotated[int, Field(ge=1, le=100_000)] = 1000


class AgentMemory(Config):
    shortTerm: ShortTerm = ShortTerm()
    longTerm: LongTerm = LongTerm()
    reflectionInterval: Annotated[int, Field(ge=1, le=100)] | None = None

    @model_validator(mode="after")
    def _can_reflect(self) -> Self:
        if self.reflectionInterval and not self.longTerm.enabled:
            raise ValueError("has reflectionInterval, which needs longTerm.enabled")
        return self
