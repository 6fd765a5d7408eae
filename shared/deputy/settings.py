"""Settings, all from environment variables. A bad value stops start-up with one sentence."""

import base64
import json
import re
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from deputy.faults import Json, StartupError

MIN_PASSWORD = 6
MAX_PASSWORD = 256
MAX_RUN_SECONDS = 7000  # a run must end while its journal lasts


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DEPUTY_", env_ignore_empty=True, str_strip_whitespace=True)

    @classmethod
    def variables(cls) -> list[str]:
        return [f"{cls.model_config['env_prefix']}{name}".upper() for name in cls.model_fields]

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name = f"{cls.model_config['env_prefix']}{error['loc'][0]}".upper()
            cause = (
                "it is not set" if error["type"] == "missing" else error["msg"].removeprefix("Value error, ")
            )
            raise StartupError(f"{name} cannot be used: {cause.replace('Input ', 'it ', 1)}.") from None


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def in_json(wanted: str) -> BeforeValidator:
    def read(value: object) -> object:
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError:
            raise ValueError(f"it must be {wanted}") from None

    return BeforeValidator(read)


T = TypeVar("T")
Listed = Annotated[list[T], NoDecode, BeforeValidator(_words)]  # between commas or spaces


class LogSettings(Settings):
    log_level: Literal["debug", "info", "warning", "error"] = "warning"


class ProxySettings(Settings):
    trusted_proxies: Listed[IPvAnyNetwork] = []


class ServiceSettings(LogSettings, ProxySettings):
    nats_url: SecretStr
    drain_seconds: float = Field(25, ge=0, le=MAX_RUN_SECONDS)
    host: str = "127.0.0.1"
    port: int = Field(12180, ge=1, le=65535)
    metrics_host: str | None = None  # if not `host`
    metrics_port: int = Field(9464, ge=1, le=65535)


class ClusterSettings(Settings):
    nats_replicas: int | None = Field(None, ge=1, le=5)  # if not 3 on a cluster and 1 on a lone server


def _authorities(file: Path) -> Path:
    try:
        ssl.create_default_context(cafile=file)
    except OSError:
        raise ValueError(f"{file} is not a readable file of certificates in PEM") from None
    return file


class NatsTrustSettings(Settings):
    nats_ca_file: Annotated[Path, AfterValidator(_authorities)] | None = None


class DatabaseSettings(Settings):
    mongo_url: SecretStr
    mongo_ca_file: Annotated[Path, AfterValidator(_authorities)] | None = None

    @property
    def tls_options(self) -> Json:
        return {"tls": True, "tlsCAFile": str(self.mongo_ca_file)} if self.mongo_ca_file else {}


def _mounted(value: object) -> object:
    """From `PATH=FOLDER` pairs, or a bare FOLDER that keeps its path, between commas."""
    if not isinstance(value, str):
        return value
    pairs = (entry.strip().split("=", 1) for entry in value.split(",") if entry.strip())
    mounts = {pair[0]: Path(pair[-1].strip()).expanduser().resolve() for pair in pairs}
    if missing := [folder for folder in mounts.values() if not folder.is_dir()]:
        raise ValueError(f"{missing[0]} is not a folder")
    return mounts


class MountSettings(Settings):
    mounts: Annotated[dict[str, Path], NoDecode, BeforeValidator(_mounted)] = {}


class SandboxSettings(MountSettings):
    allowed_hosts: Listed[str] = []
    bwrap: str = "bwrap"
    sandbox_unconfined: bool = False  # where the platform cannot confine programs, run them all the same
    sandbox_jobs: int = Field(8, ge=1, le=1000)
    sandbox_memory_megabytes: int = Field(1024, ge=64)
    sandbox_scratch_megabytes: int = Field(64, ge=1)
    sandbox_processes: int = Field(64, ge=4)


def key_from(text: str) -> bytes:
    with suppress(ValueError):
        if len(key := base64.b64decode(text)) == 32:
            return key
    raise ValueError("it must be 32 bytes in base64, as `openssl rand -base64 32` prints")


class ToolrunnerSettings(MountSettings):
    model_config = SettingsConfigDict(str_strip_whitespace=False)

    master_key: SecretStr | None = None
    previous_master_key: SecretStr | None = None
    master_key_file: Path | None = None  # instead of both: a key on each line, the newest first
    root_password: SecretStr | None = None
    plan_seconds: int = Field(24 * 3600, ge=1, le=30 * 24 * 3600)
    self_approval: bool = True  # if not, what needs an approver needs one other than its requester
    approval_webhook_url: HttpUrl | None = None
    approval_webhook_secret: SecretStr | None = Field(None, validate_default=True)
    matching: Literal["classic", "radix"] = "classic"
    password_change: bool = True
    password_megabytes: int = Field(64, ge=1, le=4096)
    chat_for_all: bool = True  # if not, chatting with agents needs ai:chat
    files_count: int = Field(1000, ge=0)  # for each user
    files_megabytes: int = Field(100, ge=0)
    bwrap: str = "bwrap"  # confines the reading of documents

    def master_keys(self) -> list[bytes]:
        """Newest first. A file is read each time, so that a new key needs no restart."""
        if newest := self.master_key:
            return [key_from(key.get_secret_value()) for key in (newest, self.previous_master_key) if key]
        if file := self.master_key_file:
            return [*map(key_from, file.read_text("utf-8-sig").split() or [""])]
        return []

    @field_validator("master_key", "previous_master_key")
    @classmethod
    def _is_a_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key:
            key_from(key.get_secret_value())
        return key

    @field_validator("approval_webhook_secret")
    @classmethod
    def _signs_the_webhook(cls, secret: SecretStr | None, others: ValidationInfo) -> SecretStr | None:
        if others.data.get("approval_webhook_url") and len(secret or "") < 16:
            raise ValueError("the webhook needs one of at least 16 characters")
        return secret

    @field_validator("root_password")
    @classmethod
    def _is_a_password(cls, password: SecretStr | None) -> SecretStr | None:
        if password and not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
            raise ValueError(f"it must have {MIN_PASSWORD} to {MAX_PASSWORD} characters")
        return password


class AuditSettings(Settings):
    audit_days: float | None = Field(None, gt=0, le=100_000)
    event_hours: int | None = Field(None, ge=1, le=24 * 365)  # how long they are kept; none sends no events


def _origin(text: str) -> str:
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/?#@*]+", origin := text.lower()):
        raise ValueError(f"{text} is not an origin, such as https://app.example.com, with no path")
    return origin


class ClientSettings(Settings):
    max_queued: int = Field(1000, ge=1)
    guests: bool = False
    keyless_discovery: bool = False
    allowed_origins: Listed[Annotated[str, AfterValidator(_origin)]] = []
    # How Open WebUI's and LibreChat's own prompts begin.
    side_task_patterns: Annotated[list[re.Pattern[str]], NoDecode, in_json("a list in JSON")] = [
        re.compile(
            r"### Task:\s++(Generate (a concise.{0,20} title|1-3 broad tags|a detailed prompt for a. image)"
            r"|Suggest 3-5 relevant follow-up|Analyze the chat history to|You are an autocompletion system"
            r"|Summarize the conversation history that will be compacted"
            r"|(?s:.*)\n</chat_history>\s*$)"  # which outlasts a change of wording
            r"|You have been provided with a set of responses from various models"
            r"|You are Open WebUI's private memory reviewer"
            r"|Your task is to reflect the speaker's likely facial expression"
            r"|Available Tools: .*\n\s*Your task is to choose and return the correct tool"
            r"|Provide a concise, 5-word-or-less title"
        )
    ]


class MemorySettings(Settings):
    learn: bool = True  # whether conversations are read for user memories
    redis_url: SecretStr | None = None
    turn_days: float | None = Field(None, gt=0, le=100_000)  # for messages in no conversation


class ConcurrencySettings(Settings):
    concurrency: int = Field(0, ge=0, le=1000)  # 0 for no limit
    concurrency_timeout: float = Field(900, gt=0, le=MAX_RUN_SECONDS)
    concurrency_level: Literal["wilmer", "endpoint"] = "wilmer"  # whole requests, or calls to models


class OrchestratorSettings(Settings):
    max_runs: int = Field(1000, ge=1)
    run_seconds: float = Field(3600, gt=0, le=MAX_RUN_SECONDS)
    run_tokens: int = Field(2_000_000, ge=1)
    run_nodes: int = Field(2000, ge=1)
    run_depth: int = Field(16, ge=1, le=50)
    own_urls: Listed[str] = []  # at which endpoints mean Deputy
