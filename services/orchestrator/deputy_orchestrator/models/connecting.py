"""From a provider's name, a model and perhaps an address, to a backend."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from urllib.parse import urlsplit

from deputy.providers import PROVIDERS, Api, ModelSettings, ProviderName, ThinkingLevel
from deputy_orchestrator.models.base import Adapter, Backend, Price
from deputy_orchestrator.models.http import is_private
from deputy_orchestrator.models.model import Model
from deputy_orchestrator.models.prices import flat_price, listed_price
from deputy_orchestrator.models.profiles import WANTS_RESPONSES, Profile, profile_for

# By name, because each SDK takes tens of megabytes and only the chosen one should be loaded.
_ADAPTERS: dict[Api, tuple[str, str]] = {
    "openai-completions": ("chat_completions", "ChatCompletions"),
    "openai-responses": ("openai_responses", "OpenAIResponses"),
    "anthropic-messages": ("anthropic_messages", "AnthropicMessages"),
    "google-generative-ai": ("gemini", "Gemini"),
}
_VENDORS: dict[str | None, str] = {
    "api.deepseek.com": "deepseek",
    **{urlsplit(provider.url).hostname: name for name, provider in PROVIDERS.items()},
}


def default_backend(settings: ModelSettings) -> Backend | None:
    if not (settings.model and settings.is_configured):
        return None
    return connect(
        settings.provider,
        settings.model,
        key=settings.key_for(settings.provider),
        url=str(settings.base_url) if settings.base_url else None,
        api=settings.api,
        level=settings.thinking_level,
        price=settings.price,
    )


def connect(
    provider: ProviderName,
    model: str,
    *,
    key: str | None = None,
    url: str | None = None,
    api: Api | None = None,
    level: ThinkingLevel | None = None,
    price: tuple[float, float] | None = None,
) -> Model:
    api, vendor, url = route(provider, model, url, api)
    profile = profile_for(api, vendor, model, level)
    pricing: Price | None
    if price:
        profile, pricing = replace(profile, reports_cost=False), flat_price(*price)
    else:
        pricing = price_of(model, vendor, url)
    module, name = _ADAPTERS[api]
    adapter: Callable[[str, str, str, Profile], Adapter] = getattr(
        import_module(f".{module}", __package__), name
    )
    origin = f"{api} {vendor} {urlsplit(url).hostname} {model}"
    return Model(provider, model, adapter(model, url, key or "none", profile), profile, origin, pricing)


def price_of(model: str, vendor: str, url: str) -> Price | None:
    if vendor == "compatible":
        return None if is_private(url) else listed_price(model, None, url)
    return listed_price(model, vendor, url)


def route(provider: ProviderName, model: str, url: str | None, api: Api | None) -> tuple[Api, str, str]:
    """The protocol, whose quirks apply, and the address. `openai` at an unknown one means any server."""
    usual = PROVIDERS[provider]
    if url is None:
        url = usual.url + ("/openai" if (provider, api) == ("google", "openai-completions") else "")
    url = url.rstrip("/")
    vendor = _VENDORS.get(urlsplit(url).hostname, "compatible" if provider == "openai" else provider)
    if api is None and vendor == "openai" and WANTS_RESPONSES.match(model):
        api = "openai-responses"
    return api or ("openai-completions" if url.endswith("/openai") else usual.api), vendor, url
