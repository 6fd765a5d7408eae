"""A request's sampling settings, under the names that its server uses."""

from deputy.faults import Json
from deputy.workflows.endpoints import ApiType
from deputy.workflows.library import Shelf, kept

_NULL = "__wilmer_null__"
_OPAQUE = ("json_schema", "grammar")
_OFF = ("off", "false", "no", "0", "none", "disabled")
_KWARGS = "chat_template_kwargs"


@kept
def settings(shelf: Shelf, name: str, preset: str, max_tokens: int, streams: bool) -> Json:
    """Shared between calls, so never to be changed."""
    endpoint = shelf.endpoint(name)
    api, found = shelf.api_type(endpoint.apiTypeConfigFileName), Json()
    if preset:
        samplers = shelf.samplers(preset)
        found = _translated(samplers, api) if samplers else shelf.preset(preset, api.presetType)
    if endpoint.appendPresetName:
        found = merged(found, shelf.preset(endpoint.appendPresetName, api.presetType))
    limits = {
        api.maxNewTokensPropertyName: max_tokens,
        api.truncateLengthPropertyName: endpoint.maxContextTokenSize,
    }
    ours: Json = {
        key: value for key, value in limits.items() if value is not None and found.get(key, 0) is not None
    }
    ours[api.streamPropertyName] = streams
    if not streams:
        ours["stream_options"] = None  # OpenAI refuses it here
    return _without_nulls(found | {key: value for key, value in ours.items() if key})


def merged(under: Json, over: Json) -> Json:
    both = (key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict))
    return under | over | {key: merged(under[key], over[key]) for key in both}


def _translated(samplers: Json, api: ApiType) -> Json:
    found = {api.samplerFieldMap[key]: value for key, value in samplers.items() if key in api.samplerFieldMap}
    if (mode := samplers.get("thinkingMode")) is not None:
        found |= _thinking(str(mode).strip().lower(), api)
    if api.supportsChatTemplateKwargs and isinstance(samplers.get(_KWARGS), dict):
        found = merged(found, {_KWARGS: samplers[_KWARGS]})
    return found


def _thinking(mode: str, api: ApiType) -> Json:
    thinking, is_on = api.thinking, mode not in _OFF
    if not (thinking and thinking.field) or thinking.mode == "unsupported":
        return {}
    effort = (mode if mode in ("low", "high") else "medium") if is_on else None
    said = {thinking.field: is_on if thinking.mode == "bool" else effort}
    return {_KWARGS: said} if thinking.location == _KWARGS else said


def _without_nulls(given: Json) -> Json:
    present = Json()
    for key, value in given.items():
        if isinstance(value, dict) and key not in _OPAQUE:
            value = _without_nulls(value) or None
        if value is not None:
            present[key] = None if value == _NULL else value
    return present
