import os
import subprocess
import sys

import pytest

from deputy.faults import StartupError
from deputy.providers import KEY_VARIABLES, ModelSettings
from deputy_orchestrator.models import default_backend
from deputy_orchestrator.models.connecting import route
from deputy_orchestrator.models.profiles import profile_for
from tests.orchestrator.models.provider import CHAT, GEMINI, MESSAGES, RESPONSES, ask

DEEPSEEK = "https://api.deepseek.com/v1"
DASHSCOPE = "https://dashscope.aliyuncs.com/compatible-mode/v1"
GOOGLE = "https://generativelanguage.googleapis.com/v1beta"


@pytest.fixture
def settings(monkeypatch):
    for name in [*KEY_VARIABLES, *(name for name in os.environ if name.startswith("AI_"))]:
        monkeypatch.delenv(name, raising=False)

    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return ModelSettings.load()

    return load


@pytest.mark.parametrize(
    ("given", "chosen"),
    [
        (("openai", "deepseek-v4-flash", DEEPSEEK, None), (CHAT, "deepseek", DEEPSEEK)),
        (("openai", "qwen-plus", DASHSCOPE, CHAT), (CHAT, "compatible", DASHSCOPE)),
        (("openai", "gpt-4o", None, None), (CHAT, "openai", "https://api.openai.com/v1")),
        (("openai", "gpt-6-sol", None, None), (RESPONSES, "openai", "https://api.openai.com/v1")),
        (("anthropic", "m", None, None), (MESSAGES, "anthropic", "https://api.anthropic.com/v1")),
        (("google", "m", None, None), (GEMINI, "google", GOOGLE)),
        (("google", "m", None, CHAT), (CHAT, "google", f"{GOOGLE}/openai")),
        (("openai", "m", f"{GOOGLE}/openai/", None), (CHAT, "google", f"{GOOGLE}/openai")),
        (("openrouter", "m", None, None), (CHAT, "openrouter", "https://openrouter.ai/api/v1")),
    ],
)
def test_the_protocol_and_address_follow_the_provider(given, chosen):
    assert route(*given) == chosen


@pytest.mark.parametrize(
    ("name", "model", "path"),
    [
        ("anthropic", "claude-3-5-sonnet-20241022", "/v1"),
        ("anthropic", "claude-3-5-sonnet-20241022", ""),
        ("google", "gemini-1.5-pro", "/v1beta/"),
        ("google", "gemini-1.5-pro", ""),
        ("openai", "qwen3.6-35b", "/v1/"),
        ("openrouter", "anthropic/claude-3.5-sonnet", "/v1"),
        ("mistral", "mistral-large-latest", "/v1"),
        ("groq", "llama-3.3-70b-versatile", "/v1"),
        ("xai", "grok-4", "/v1"),
    ],
)
async def test_settings_make_a_backend_that_answers(provider, settings, name, model, path):
    given = settings(AI_PROVIDER=name, AI_MODEL=model, AI_API_KEY="key", AI_BASE_URL=provider.url + path)
    provider.backends.append(backend := default_backend(given))
    reply = await ask(backend)
    assert (reply.text, reply.provider, reply.model) == ("Sunny.", name, model)


def test_the_general_key_comes_first_and_only_for_its_own_provider(settings):
    assert settings(AI_PROVIDER="groq", GROQ_API_KEY="groq", XAI_API_KEY="xai").key_for("groq") == "groq"
    given = settings(AI_API_KEY="general")
    assert [given.key_for(name) for name in ("groq", "xai", "google")] == ["general", "xai", None]


@pytest.mark.parametrize(
    ("name", "variable"),
    [("google", "GEMINI_API_KEY")]
    + [
        (name, f"{name.upper()}_API_KEY")
        for name in ("openai", "anthropic", "mistral", "groq", "xai", "openrouter")
    ],
)
def test_each_provider_has_its_usual_key_variable(settings, name, variable):
    given = settings(AI_PROVIDER=name, AI_MODEL="m", **{variable: "own"})
    assert (given.is_configured, given.key_for(name)) == (True, "own")


def test_each_setting_has_a_default_and_a_variable(settings):
    def chosen(**variables):
        given = settings(**variables)
        return given.provider, given.api, given.max_turns, given.max_history, given.thinking_level

    assert chosen() == ("openai", None, 20, 100, None)
    named = {"AI_PROVIDER": "google", "AI_API": GEMINI, "AI_MAX_TURNS": "3", "AI_MAX_HISTORY": "7"}
    assert chosen(**named, AI_THINKING_LEVEL="medium") == ("google", "google-generative-ai", 3, 7, "medium")


def test_a_model_needs_a_name_and_a_key_or_an_address(settings):
    assert default_backend(settings(ANTHROPIC_API_KEY="another provider's")) is None
    assert default_backend(settings(AI_MODEL="m")) is None
    assert settings(OPENAI_API_KEY="key").is_configured


@pytest.mark.parametrize("price", ["1", "1,2,3", "a,b", "-1,2", "nan,1"])
def test_a_bad_price_stops_start_up(settings, price):
    assert settings(AI_PRICE="0.2, 0.8").price == (0.2, 0.8)
    with pytest.raises(StartupError, match="AI_PRICE"):
        settings(AI_PRICE=price)


@pytest.mark.parametrize(
    ("api", "vendor", "model", "default", "high", "off"),
    [
        (CHAT, "openai", "gpt-4o", "", "", ""),
        (CHAT, "openai", "gpt-5-chat-latest", "", "", ""),
        (CHAT, "openai", "o3", "low", "high", "low"),
        (CHAT, "openai", "gpt-5-mini", "low", "high", "minimal"),
        (CHAT, "openai", "gpt-5.6", "none", "high", "none"),
        (RESPONSES, "openai", "gpt-5.6", "low", "high", "none"),
        (RESPONSES, "openai", "gpt-5-pro", "high", "high", "high"),
        (CHAT, "compatible", "smollm2", "", "high", ""),
        (CHAT, "groq", "llama-3.3-70b-versatile", "", "", ""),
        (CHAT, "groq", "openai/gpt-oss-20b", "low", "high", "low"),
        (CHAT, "xai", "grok-4-0709", "", "", ""),
        (CHAT, "mistral", "codestral-latest", "", "", ""),
        (MESSAGES, "anthropic", "claude-3-5-sonnet-20241022", "", "", ""),
        (MESSAGES, "anthropic", "claude-sonnet-4-20250514", "2048", "16384", ""),
        (MESSAGES, "anthropic", "claude-opus-4-7", "adaptive", "high", "disabled"),
        (MESSAGES, "anthropic", "claude-sonnet-5-5", "adaptive", "high", "between_tools"),
        (MESSAGES, "anthropic", "claude-opus-5-6", "adaptive", "high", "low"),
        (GEMINI, "google", "gemini-1.5-pro", "", "", ""),
        (GEMINI, "google", "gemini-2.5-pro", "2048", "16384", "512"),
        (GEMINI, "google", "gemini-3.8-flash", "LOW", "HIGH", "LOW"),
    ],
)
def test_each_model_is_asked_to_think_only_in_a_way_that_it_takes(api, vendor, model, default, high, off):
    thinking = profile_for(api, vendor, model).thinking
    for level, word in {"default": default, "high": high, "off": off}.items():
        assert word in str(thinking[level]) if word else not thinking.get(level)


async def test_the_chosen_level_is_sent_unless_the_prompt_wants_no_thinking(provider):
    backend = provider.backend(RESPONSES, "gpt-5.1", level="high")
    await ask(backend)
    await ask(backend, thinking=False)
    assert [request["reasoning"]["effort"] for request in provider.requests] == ["high", "none"]


def test_no_sdk_is_loaded_until_its_protocol_is_chosen():
    heavy = {"openai", "anthropic", "google.genai", "genai_prices"}
    code = f"import sys, deputy_orchestrator.models.chat_completions; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
