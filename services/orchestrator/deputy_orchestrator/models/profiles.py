"""What each server and model accepts, as data. Adapters look things up here and never match names."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from deputy.faults import Json
from deputy.providers import Api, ThinkingLevel

Thinking = Mapping[str, Json]  # what to send for each level, for "off", and by "default"


@dataclass(frozen=True)
class Profile:
    level: ThinkingLevel | None = None  # the operator's choice
    thinking: Thinking = field(default_factory=dict)
    options: Mapping[str, str] | None = None  # the only ones it takes, and its names for them
    refused: tuple[str, ...] = ()
    formats: tuple[str, ...] = ("json_object", "json_schema")  # those that it enforces itself
    forces_tools: Literal["yes", "without thinking", "no"] = "yes"
    call_id: str = r"[A-Za-z0-9_-]{1,40}"
    max_tokens: int = 8192  # where the protocol insists on a limit
    asks_for_usage: bool = True
    reports_cost: bool = False
    needs_reasoning: bool = False  # on every assistant message
    needs_signature: bool = False  # on the first call of a reply
    needs_reply_to_results: bool = False  # before the user speaks again


def _levels(say: Callable[[str], Json], off: Json) -> Thinking:
    return {level: say(level) for level in ("low", "medium", "high")} | {"default": say("low"), "off": off}


def _effort(off: str, **instead: str) -> Thinking:
    return _levels(lambda level: {"reasoning_effort": instead.get(level, level)}, {"reasoning_effort": off})


def _only_if_asked(thinking: Thinking) -> Thinking:
    """For a model that may not think at all, and would then refuse."""
    return {**thinking, "default": {}, "off": {}}


def _router(off: Json) -> Thinking:
    return _levels(lambda level: {"reasoning": {"effort": level}}, off)


def _adaptive(off: Json) -> Thinking:
    thinking = {"type": "adaptive", "display": "summarized"}
    return _levels(lambda level: {"thinking": thinking, "output_config": {"effort": level}}, off)


def _takes(*names: str, **renamed: str) -> Mapping[str, str]:
    common = ("temperature", "top_p", "max_tokens", "tool_choice", "response_format")
    return {name: name for name in (*common, *names)} | renamed


_PENALTIES = ("presence_penalty", "frequency_penalty")
_CHAT = ("stop", "parallel_tool_calls", *_PENALTIES)
_OPENAI_OPTIONS = _takes(*_CHAT, "seed", "logit_bias", max_tokens="max_completion_tokens")
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16384}
_DISABLED = {"thinking": {"type": "disabled"}}
_GPT = "(openai|compatible) "  # these names mean OpenAI's models behind a gateway too

# Each pattern is matched against "vendor model". Later rows override earlier ones.
Rules = list[tuple[str, Json]]
_REASONING_EFFORT: Rules = [
    ("compatible ", {"thinking": _only_if_asked(_effort("low"))}),
    (
        _GPT + r"(o\d|gpt-[5-9])",
        {"thinking": _effort("low"), "refused": ("temperature", "top_p", "stop", *_PENALTIES)},
    ),
    (_GPT + r"gpt-5(-mini|-nano|-\d|$)", {"thinking": _effort("minimal")}),
    (_GPT + r"(gpt-5\.\d(?!.*codex)|gpt-6-(sol|luna)|gpt-6\.1-terra)", {"thinking": _effort("none")}),
    (_GPT + r"gpt-.*-pro", {"thinking": _effort("high", low="high", medium="high")}),
    (_GPT + r"(gpt-[34]|gpt-.*-(chat|search)|o1-(mini|preview))", {"thinking": {}}),
    (r"xai grok-4\.[5-9]", {"thinking": _effort("low")}),
    (r"xai grok-(4\.3|latest)", {"thinking": _effort("none")}),
    (r"xai grok-3-mini", {"thinking": _effort("low", medium="high")}),
    (r"groq openai/gpt-oss", {"thinking": _effort("low")}),
]
_CHAT_COMPLETIONS: Rules = [
    *_REASONING_EFFORT,
    (rf"openai |{_GPT}(o\d|gpt-[5-9])", {"options": _OPENAI_OPTIONS}),
    # On this protocol these refuse tools together with an effort.
    (_GPT + r"gpt-5\.5", {"thinking": _only_if_asked(_effort("none"))}),
    (
        _GPT + r"(gpt-5\.[46]|gpt-6-(sol|luna)|gpt-6\.1-terra)",
        {"thinking": {**_effort("none"), "default": {"reasoning_effort": "none"}}},
    ),
    ("deepseek |compatible deepseek-(v4|flash|reasoner)", {"needs_reasoning": True}),
    (
        "deepseek ",
        {
            "options": _takes("stop", *_PENALTIES),
            "formats": ("json_object",),
            "forces_tools": "without thinking",
        },
    ),
    (
        "deepseek deepseek-(?!chat|reasoner)",
        {"thinking": _levels(lambda level: {"reasoning_effort": level}, _DISABLED)},
    ),
    (
        "mistral |compatible .*(mi[sx]|magis|minis|codes|devs)tral",
        {"call_id": "[A-Za-z0-9]{9}", "needs_reply_to_results": True},
    ),
    ("mistral ", {"options": _takes(*_CHAT, seed="random_seed"), "asks_for_usage": False}),
    (
        "mistral mistral-(small|medium)-(latest|26|3)",
        {"thinking": {**_effort("none", low="none", medium="high"), "default": {}}},
    ),
    ("mistral mistral-large-(4|latest)", {"thinking": _effort("low")}),
    ("groq ", {"options": _takes(*_CHAT, "seed"), "asks_for_usage": False}),
    (r"groq qwen/qwen3", {"thinking": {"off": {"reasoning_effort": "none"}}}),
    (r"groq qwen/qwen3\.8", {"thinking": _effort("none")}),
    ("xai ", {"options": _takes("seed", "parallel_tool_calls")}),
    ("google ", {"options": _takes("stop")}),
    (r"google gemini-(?!1\.|2\.0)", {"thinking": _effort("low")}),
    (r"google gemini-(?![12]\.)", {"needs_signature": True}),
    # OpenRouter ignores an effort that a model has no use for, but many of its routes refuse "none".
    ("openrouter ", {"thinking": _router({"reasoning": {"effort": "low"}}), "reports_cost": True}),
    ("openrouter anthropic/", {"thinking": _router({}), "forces_tools": "without thinking"}),
    ("openrouter deepseek/(?!.*r1)", {"thinking": _router({"reasoning": {"effort": "none"}})}),
]
_RESPONSES: Rules = [
    *_REASONING_EFFORT,
    ("", {"options": _takes("parallel_tool_calls", max_tokens="max_output_tokens")}),
]
_BUDGETED = _levels(lambda level: {"thinking": {"type": "enabled", "budget_tokens": _BUDGETS[level]}}, {})
_CLAUDE = r"\w+ .*claude-"
_MESSAGES: Rules = [
    (
        "",
        {
            "options": _takes("parallel_tool_calls", "top_k", stop="stop_sequences"),
            "thinking": _only_if_asked(_BUDGETED),
            "formats": (),
            "forces_tools": "without thinking",
        },
    ),
    # The newest models' rules are the default, so that a later release is likely to work.
    (
        _CLAUDE,
        {
            "thinking": _adaptive({"output_config": {"effort": "low"}}),
            "refused": ("temperature", "top_p", "top_k"),
            "formats": ("json_schema",),
            "forces_tools": "no",
            "max_tokens": 32_000,
        },
    ),
    (_CLAUDE + r"(fable|mythos)-5(?!-\d\b)", {"forces_tools": "yes"}),
    (
        _CLAUDE + r"(\w+-4-[6-8]|(opus|sonnet)-5(?!-\d\b)|haiku-5-5)",
        {"thinking": _adaptive(_DISABLED), "forces_tools": "yes"},
    ),
    (_CLAUDE + "sonnet-5-5", {"thinking": _adaptive({"thinking": {"type": "between_tools"}})}),
    (_CLAUDE + r"(3|\w+-4(?!-[78]))", {"refused": ()}),
    (_CLAUDE + r"(3|\w+-4(?!-[6-8]))", {"thinking": _BUDGETED, "forces_tools": "without thinking"}),
    (_CLAUDE + r"(3|\w+-4(?!-[15-8]))", {"formats": ()}),
    (_CLAUDE + "3-(?!7)", {"thinking": {}, "max_tokens": 8192}),
    (_CLAUDE + "3-[a-z]", {"max_tokens": 4096}),
]
_GENERATE_CONTENT: Rules = [
    ("", {"options": _takes("seed", "top_k", stop="stop_sequences", max_tokens="max_output_tokens")}),
    (
        r"\w+ (models/)?gemini-(?![12]\.)",
        {
            "thinking": _levels(
                lambda level: {
                    "thinking_config": {"thinking_level": level.upper(), "include_thoughts": True}
                },
                {"thinking_config": {"thinking_level": "LOW"}},
            ),
            "needs_signature": True,
        },
    ),
    (r"\w+ (models/)?gemini-[12]\.", {"formats": ()}),  # they refuse a format together with tools
    (
        r"\w+ (models/)?gemini-2\.5",
        {
            "thinking": _levels(
                lambda level: {
                    "thinking_config": {"thinking_budget": _BUDGETS[level], "include_thoughts": True}
                },
                {"thinking_config": {"thinking_budget": 512}},  # the least that all of them take
            )
        },
    ),
    (r".*-image", {"thinking": {}}),
]
_RULES: dict[Api, Rules] = {
    "openai-completions": _CHAT_COMPLETIONS,
    "openai-responses": _RESPONSES,
    "anthropic-messages": _MESSAGES,
    "google-generative-ai": _GENERATE_CONTENT,
}
# OpenAI serves these only through Responses, or lets them think with tools only there.
WANTS_RESPONSES = re.compile(r"gpt-(5\.[4-9]|[6-9])|.*-(pro|codex)")


def profile_for(api: Api, vendor: str, model: str, level: ThinkingLevel | None = None) -> Profile:
    """`vendor` is a provider's name, "deepseek", or "compatible" for a server that is not known."""
    traits: Json = {}
    for pattern, row in _RULES[api]:
        if re.match(pattern, f"{vendor} {model}", re.IGNORECASE):
            traits |= row
    return Profile(level, **traits)
