import pytest

from deputy.bus import Bus
from deputy.faults import StartupError
from deputy.providers import ModelSettings
from deputy.settings import NatsTrustSettings, ServiceSettings, ToolrunnerSettings


@pytest.mark.parametrize(
    ("settings", "name", "value", "cause"),
    [
        (ModelSettings, "AI_MAX_TURNS", "0", "greater than or equal to 1"),
        (ModelSettings, "AI_MAX_HISTORY", "many", "valid integer"),
        (ModelSettings, "AI_BASE_URL", "localhost:11434", "URL scheme should be 'http' or 'https'"),
        (ModelSettings, "AI_THINKING_LEVEL", "deep", "'low', 'medium' or 'high'"),
        (ServiceSettings, "DEPUTY_NATS_URL", "", "it is not set"),
        (NatsTrustSettings, "DEPUTY_NATS_CA_FILE", "/dev/null", "is not a readable file of certificates"),
        (ToolrunnerSettings, "DEPUTY_ROOT_PASSWORD", "hush", "6 to 256 characters"),
        (ToolrunnerSettings, "DEPUTY_MASTER_KEY", "hush", "32 bytes in base64"),
        (ToolrunnerSettings, "DEPUTY_MASTER_KEY", "hush!?é", "32 bytes in base64"),
    ],
)
def test_a_bad_setting_is_named_in_one_sentence(monkeypatch, settings, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(StartupError, match=rf"^{name} cannot be used: [^.\n]*{cause}[^.\n]*\.$") as raised:
        settings.load()
    assert "hush" not in str(raised.value)


def test_blank_settings_and_stray_spaces_are_forgiven(monkeypatch):
    monkeypatch.setenv("AI_MAX_TURNS", "")
    monkeypatch.setenv("AI_MODEL", " small\n")
    settings = ModelSettings.load()
    assert (settings.max_turns, settings.model) == (20, "small")


async def test_a_malformed_nats_url_is_named():
    with pytest.raises(StartupError, match="DEPUTY_NATS_URL"):
        await Bus.connect("nats://127.0.0.1:port", "test")
