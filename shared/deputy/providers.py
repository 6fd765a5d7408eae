"""The model providers, and the settings that choose the default model."""

import os
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import Field, HttpUrl, SecretStr, field_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from deputy.settings import Settings

Api = Literal["openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai"]
ThinkingLevel = Literal["low", "medium", "high"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Provider(NamedTuple):
    url: str
    key_variable: str
    api: Api = "openai-completions"


PROVIDERS: dict[str, Provider] = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic-messages"),
    "google": Provider(
        "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "google-generative-ai"
    ),
    "mistral": Provider("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "groq": Provider("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
}
if TYPE_CHECKING:
    ProviderName = str
else:
    ProviderName = Literal[*PROVIDERS]
KEY_VARIABLES = tuple(provider.key_variable for provider in PROVIDERS.values())


class ModelSettings(Settings):
    """The default model."""

    model_config = SettingsConfigDict(env_prefix="AI_")

    provider: ProviderName = "openai"
    api: Api | None = None
    model: str | None = None
    api_key: SecretStr | None = None
    base_url: HttpUrl | None = None
    max_turns: int = Field(20, ge=1)
    max_history: int = Field(100, ge=1)
    thinking_level: ThinkingLevel | None = None
    embedding_model: str | None = None
    embedding_url: HttpUrl | None = None  # if not the chat model's
    embedding_key: SecretStr | None = None
    price: Annotated[tuple[Dollars, Dollars] | None, NoDecode] = None

    @field_validator("price", mode="before")
    @classmethod
    def _is_a_pair(cls, price: object) -> object:
        if isinstance(price, str) and price.count(",") != 1:
            raise ValueError("it must be dollars per million input and output tokens, such as 0.2,0.8")
        return price.split(",") if isinstance(price, str) else price

    @classmethod
    def variables(cls) -> list[str]:
        return [*super().variables(), *KEY_VARIABLES]

    def key_for(self, provider: ProviderName) -> str | None:
        """AI_API_KEY belongs to AI_PROVIDER, and goes to no other."""
        own = self.api_key.get_secret_value().strip() if self.api_key and provider == self.provider else ""
        return own or os.getenv(PROVIDERS[provider].key_variable, "").strip() or None

    @property
    def is_configured(self) -> bool:
        return bool(self.model and (self.base_url or self.key_for(self.provider)))
