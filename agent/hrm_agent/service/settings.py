"""The agent's settings. A flag wins over an HRM_* variable, which wins over the config file."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode

from hrm_agent.broker.settings import BrokerSettings, secret
from hrm_agent.chicago.criteria import USUAL_TESTS, Criteria
from hrm_agent.chicago.thresholds import SUPINE_SWALLOWS, UPRIGHT_SWALLOWS
from hrm_agent.contract.messages import MAX_SWALLOWS
from hrm_agent.domain.vocabulary import SYSTEMS, FurtherStep, Position, System
from hrm_agent.errors import HrmError
from hrm_agent.service.exposure import check_exposure


class StoreSettings(BrokerSettings):
    state_dir: Path | None = None

    @property
    def folder(self) -> Path:
        if self.state_dir:
            return self.state_dir.expanduser()
        return Path(
            os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "hrm-agent", self.station
        )


class Settings(StoreSettings):
    system: System
    models: Path | None = None
    http: str = "127.0.0.1:8036"
    http_token: SecretStr | None = None
    http_token_file: Path | None = None
    http_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    primary_position: Position = "supine"
    supine_swallows: int = Field(SUPINE_SWALLOWS, ge=0, le=MAX_SWALLOWS // 2)
    upright_swallows: int = Field(UPRIGHT_SWALLOWS, ge=0, le=MAX_SWALLOWS // 2)
    supine_cutoff_mmhg: float | None = Field(None, gt=0, lt=100)
    upright_cutoff_mmhg: float | None = Field(None, gt=0, lt=100)
    further_tests: Annotated[tuple[FurtherStep, ...], NoDecode] = USUAL_TESTS
    retention_days: int | None = Field(None, ge=1, le=36500)
    log_format: Literal["auto", "json", "text"] = "auto"

    @field_validator("http_hosts", mode="before")
    @classmethod
    def _list(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("further_tests", mode="before")
    @classmethod
    def _steps(cls, value: object) -> object:
        steps = cls._list(value.lower()) if isinstance(value, str) else value
        return () if steps == ["none"] else steps

    @field_validator("http")
    @classmethod
    def _host_and_port(cls, http: str) -> str:
        url = urlsplit(f"//{http}")
        if http != "off" and not (url.netloc == http and url.hostname and url.port is not None):
            raise ValueError("give HOST:PORT, such as 127.0.0.1:8036, or off")
        return http

    @property
    def screen_address(self) -> tuple[str, int] | None:
        url = urlsplit(f"//{self.http}")
        return None if self.http == "off" else (url.hostname or "", url.port or 0)

    @property
    def screen_password(self) -> str | None:
        return secret("http_token", self.http_token, self.http_token_file)

    @property
    def criteria(self) -> Criteria:
        return Criteria(
            system=self.system,
            primary=self.primary_position,
            supine_swallows=self.supine_swallows,
            upright_swallows=self.upright_swallows,
            supine_cutoff_mmhg=self.supine_cutoff_mmhg,
            upright_cutoff_mmhg=self.upright_cutoff_mmhg,
            further_tests=self.further_tests,
        )

    def verify(self) -> None:
        """Finds now what would otherwise show only on connecting, or in the middle of a study."""
        self.login()
        self.tls()
        if address := self.screen_address:
            check_exposure(address[0], self.screen_password, self.http_hosts)
        if not self.criteria.needed(self.primary_position):
            raise HrmError(f"{self.primary_position}_swallows: the primary position needs at least one.")


def load[S: BaseSettings](
    kind: type[S], config: Path | None, flags: Mapping[str, Any], *, environment: bool = True
) -> S:
    """One config file serves every command, each taking the keys that it knows."""
    written = (
        {key: value for key, value in _read(config).items() if key in kind.model_fields} if config else {}
    )
    given = {name: value for name, value in flags.items() if value is not None}
    values: dict[str, Any] = {}
    for source in (written, EnvSettingsSource(kind)() if environment else {}, given):
        # A secret and its file are one setting.
        values = {name: value for name, value in values.items() if f"{name}_file" not in source} | source
    try:
        return kind(**values)
    except ValidationError as error:
        raise HrmError("\n".join(map(_explain, error.errors(include_input=False)))) from None


def _explain(error: Mapping[str, Any]) -> str:
    if error["loc"] == ("system",):
        return (
            f"Set --system (or HRM_SYSTEM, or system in the config) to one of {', '.join(SYSTEMS)}. "
            "It decides the IRP cut-offs, so it is never guessed."
        )
    subject = f"Setting {error['loc'][0]}" if error["loc"] else "Settings"
    return f"{subject}: {error['msg'].removeprefix('Value error, ')}."


def _read(config: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(config.read_text("utf-8-sig"))
    except OSError as error:
        raise HrmError(f"Cannot read the config {config}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise HrmError(f"The config {config} is not UTF-8 text.") from None
    except tomllib.TOMLDecodeError as error:
        raise HrmError(f"The config {config} is not valid TOML: {error}.") from None
    values = {key.replace("-", "_"): value for key, value in written.items()}
    for key, value in values.items():
        if key not in Settings.model_fields:
            hints = [
                f" Did you mean {name}?" for name in difflib.get_close_matches(key, Settings.model_fields, 1)
            ]
            raise HrmError(f"The config {config} has an unknown key, {key}.{''.join(hints)}")
        if isinstance(value, str) and Settings.model_fields[key].annotation == Path | None:
            values[key] = config.parent / Path(value).expanduser()
    return values
