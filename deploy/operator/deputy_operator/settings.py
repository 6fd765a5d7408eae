from pathlib import Path
from typing import Annotated

from pydantic import Field, HttpUrl

from deputy.settings import LogSettings


class OperatorSettings(LogSettings):
    url: HttpUrl
    key_file: Path  # read for each pass, so that a Secret can be rotated
    operator_namespace: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,62}$")]
    operator_environment: str | None = None
    operator_privileged: bool = False
    operator_resync_seconds: Annotated[float, Field(gt=0, le=3600)] = 30
    operator_probe_url: HttpUrl | None = None

    @property
    def source(self) -> str:
        return f"kubernetes.{self.operator_namespace}"
