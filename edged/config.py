"""The station's configuration file."""

import os
import time
import tomllib
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from edged.errors import ConfigError
from edged.identity import Identity
from edged.science.site import Site
from edged_drivers.driver import Driver, Settings
from edged_drivers.errors import DriverError
from edged_drivers.registry import load_driver

LONGEST_WAIT_S = 180  # for an instrument, by default. Later data gives revisions
_HOURLY_FILES_S = 1800
MAX_CONFIG_BYTES = 1_000_000
PASSWORD_VARIABLE = "EDGED_MQTT_PASSWORD"


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


def _topic_level(name: str) -> str:
    if any(letter in "/+#\\" or letter.isspace() or not letter.isprintable() for letter in name):
        raise ValueError("it names a topic and files, so it cannot hold / + # \\ or spaces")
    if name.startswith("."):
        raise ValueError("it names files, which a leading dot would hide")
    return name


def _text(value: Any) -> Any:
    """A station number or a protocol version may be written without quotes."""
    return str(value) if type(value) is int else value


def _bare_host(host: str) -> str:
    if "/" in host or host.count(":") == 1:
        raise ValueError("give the name or address alone, and the port in its own key")
    return host


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    return value


def _moment(value: Any) -> Any:
    """A date is its midnight, and a time without a zone is UTC like every other here."""
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    return (
        datetime(value.year, value.month, value.day, tzinfo=UTC)
        if isinstance(value, date)
        else value
    )


FilePath = Annotated[Path, AfterValidator(_beside_the_file)]
Moment = Annotated[AwareDatetime, BeforeValidator(_moment)]
Number = Annotated[float, BeforeValidator(_number)]
Port = Annotated[int, Field(ge=1, le=65535)]
StationId = Annotated[
    str, Field(min_length=1, max_length=64), BeforeValidator(_text), AfterValidator(_topic_level)
]
T = TypeVar("T", bound=BaseModel)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Station(Table):
    id: StationId
    latitude: Number = Field(ge=-90, le=90)
    longitude: Number = Field(ge=-180, le=180)
    altitude_m: Number = Field(ge=-500, le=9000)
    data_dir: FilePath
    name: str = ""
    institution: str = ""
    wigos_id: str = ""

    @property
    def site(self) -> Site:
        return Site(self.latitude, self.longitude, self.altitude_m)

    @property
    def identity(self) -> Identity:
        return Identity(self.id, self.site, self.name, self.institution, self.wigos_id)


@dataclass(frozen=True)
class Instrument:
    name: str
    driver_name: str
    driver: Driver
    settings: Settings

    @property
    def wait_s(self) -> float:
        usual_s = min(self.driver.wait_s, LONGEST_WAIT_S)
        return usual_s if self.settings.wait_s is None else self.settings.wait_s

    @property
    def is_slow(self) -> bool:
        """Until it shows otherwise."""
        return self.settings.wait_s is None and self.driver.wait_s > _HOURLY_FILES_S


def _instrument(table: Any, info: ValidationInfo) -> Instrument:
    keys = dict(table) if isinstance(table, dict) else {}
    name, driver_name = keys.pop("name", None), keys.pop("driver", None)
    if not (isinstance(name, str) and name and isinstance(driver_name, str)):
        raise ValueError("it needs the keys name and driver, both text")
    try:
        driver = load_driver(driver_name := driver_name.lower())
    except DriverError as error:
        raise ValueError(f"driver: {error}") from error
    if keys.get("path") == "":
        raise ValueError("path is empty")
    settings: Settings = TypeAdapter(driver.settings).validate_python(keys)
    links = ["path"] * bool(driver.formats) + ["port"] * bool(driver.connect)
    given = ["path"] * bool(settings.path) + ["port"] * bool(settings.port or settings.host)
    if len(given) != 1 or given[0] not in links:
        raise ValueError(f"the driver {driver_name} needs {' or else '.join(links)}, and only that")
    if settings.path:
        settings = replace(settings, path=_beside_the_file(settings.path, info))
    return Instrument(name, driver_name, driver, settings)


class Mqtt(Table):
    host: Annotated[str, Field(min_length=1), AfterValidator(_bare_host)]
    port: Port | None = None
    protocol: Annotated[Literal["5", "3.1.1"], BeforeValidator(_text)] = "5"
    username: str | None = None
    password_file: FilePath | None = None
    tls: bool | None = None
    ca_file: FilePath | None = None
    certificate_file: FilePath | None = None
    key_file: FilePath | None = None
    messages_per_s: float = Field(default=100, gt=0)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.password_file and not self.username:
            raise ValueError("password_file needs username")
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        return self

    @property
    def uses_tls(self) -> bool:
        """A password leaves this computer in clear only if `tls = false` is written out."""
        would_expose = self.tls is None and self.username and not is_loopback(self.host)
        has_password = self.password_file or PASSWORD_VARIABLE in os.environ
        return bool(
            self.tls or self.ca_file or self.certificate_file or (would_expose and has_password)
        )

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.uses_tls else 1883)

    def require_files(self) -> None:
        """For the commands that connect. Others may run as a user who cannot see these."""
        for key in ("password_file", "ca_file", "certificate_file", "key_file"):
            if (path := getattr(self, key)) and not os.access(path, os.R_OK):
                raise ConfigError(f"mqtt.{key}: {path} does not exist, or cannot be read")

    def password(self) -> str | None:
        if self.password_file:
            return self.password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
        return os.environ.get(PASSWORD_VARIABLE)


class Offset(Table):
    """Added to a channel from a moment on, until that channel's next entry."""

    frequency_ghz: float = Field(gt=0)
    since: Moment
    add_k: float = Field(ge=-30, le=30)


class Channels(Table):
    exclude_ghz: tuple[float, ...] = ()
    offset: tuple[Offset, ...] = ()
    self_calibration: bool = True


class Storage(Table):
    keep_days: int = Field(default=60, ge=2)
    max_mb: float = Field(default=2000, gt=0)
    archive_keep_days: int | None = Field(default=None, ge=1)
    archive_max_mb: float | None = Field(default=None, gt=0)


class Page(Table):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(default=8093, ge=0, le=65535)  # 0 takes any free one


class SimulatedClock(Table):
    """For simulated instruments: it was `start` at the real moment `at`, and time runs faster."""

    start: Moment
    at: Moment
    speed: float = Field(gt=0)

    def now_s(self) -> float:
        return self.start.timestamp() + (time.time() - self.at.timestamp()) * self.speed


class Config(Table):
    station: Station
    instruments: tuple[Annotated[Instrument, PlainValidator(_instrument)], ...] = Field(
        alias="instrument", max_length=32
    )
    mqtt: Mqtt
    channels: Channels = Field(default_factory=Channels)
    storage: Storage = Field(default_factory=Storage)
    page: Page = Field(default_factory=Page)
    simulated_clock: SimulatedClock | None = None

    @model_validator(mode="after")
    def _instruments_fit_together(self) -> Self:
        names = [instrument.name for instrument in self.instruments]
        if not names or len(set(names)) < len(names):
            raise ValueError("instrument: give one or more, each with a name of its own")
        for kind in ("radiometer", "radar", "gnss", "nwp"):
            if sum(kind in instrument.driver.kinds for instrument in self.instruments) > 1:
                raise ValueError(f"instrument: a station has only one of the kind {kind}")
        return self


def load_config(path: Path) -> Config:
    return load_toml(path, Config)


def load_toml(path: Path, model: type[T]) -> T:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path} is over the limit of {MAX_CONFIG_BYTES:,} bytes")
        tables = tomllib.loads(data.decode("utf-8-sig"))
        return model.model_validate(tables, context={"folder": path.absolute().parent})
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. `edged init` writes a new one") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from error
    except ValidationError as error:
        raise ConfigError(f"{path}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """The first few mistakes, each with its key. An unknown key's value may be a secret."""
    mistakes = []
    for mistake in error.errors()[:3]:
        parts = (f"[{at + 1}]" if isinstance(at, int) else f".{at}" for at in mistake["loc"])
        key, found = "".join(parts).lstrip("."), mistake["input"]
        if key == "mqtt.password":
            text = f"keep it out of this file: use password_file or {PASSWORD_VARIABLE}"
        elif mistake["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            text = "unknown key; check its spelling"
        elif mistake["type"] == "missing":
            text = "this key is required"
        elif mistake["type"] == "tuple_type":
            text = f"write [[{key}]]" if isinstance(found, dict) else "write a list, as in [1, 2]"
        elif mistake["type"].startswith("zoneinfo"):
            text = f'{found!r:.60} is no zone; write "Asia/Shanghai", or "Etc/GMT-8" for UTC+8'
        else:
            text = mistake["msg"].removeprefix("Value error, ")
            text += "" if isinstance(found, dict | list) else f" (found {found!r:.60})"
        mistakes.append(f"{key}: {text}" if key else text)
    return "; ".join(mistakes)
