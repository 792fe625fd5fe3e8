"""The status message: a station's health as subscribers, the page and `edged status` see it."""

from typing import Literal

from typing_extensions import TypedDict

FILE_NAME = "status.json"  # in the data folder
REPORT_EVERY_S = 30
LOW_DISK_MB = 50


class InstrumentStatus(TypedDict):
    driver: str
    state: Literal["starting", "ok", "silent", "failing", "hung"]
    last_time: str | None  # of its newest record
    age_s: float | None  # since it last delivered
    clock_offset_s: float | None  # its stamps less the station's clock, as records arrive
    records: int
    damaged: int
    repeated: int  # records stamped no later than ones already used
    late: int  # records that came after their step had closed without them
    mistimed: int  # records refused for an impossible stamp
    errors: int
    last_error: str | None


class BrokerStatus(TypedDict):
    connected: bool
    backlog: int
    oldest_unsent_time: str | None
    last_error: str | None


class ProductStatus(TypedDict):
    """Over the newest 24 hours of data."""

    last_time: str
    count: int
    usable_share: float
    radar_share: float
    flags: dict[str, int]  # commonest first


class DayTrend(TypedDict):
    day: str
    residual_k: dict[str, float]  # by channel in GHz: measured less predicted, the day's mean
    drying_min: float | None  # the radome's mean time to dry after rain
    gnss_difference_kg_m2: float | None  # the radiometer's column less that from GNSS


class DiskStatus(TypedDict):
    free_mb: float
    store_mb: float
    full: bool


class ClockStatus(TypedDict):
    trusted: bool
    pc_offset_s: float  # the PC's clock less the one that the daemon goes by
    steps: int


class MaintenanceStatus(TypedDict):
    active: bool
    days_since: dict[str, float]  # by kind of work


class Status(TypedDict):
    schema: int
    station: str
    state: Literal["online"]
    time: str
    version: str
    healthy: bool
    problems: list[str]
    instruments: dict[str, InstrumentStatus]
    broker: BrokerStatus
    products: dict[str, ProductStatus]
    trends: list[DayTrend]  # oldest first
    disk: DiskStatus
    clock: ClockStatus
    models: dict[str, str]  # name: version
    maintenance: MaintenanceStatus
    page_url: str | None


class OfflineStatus(TypedDict):
    """The last will, and the last word of a clean stop."""

    schema: int
    station: str
    state: Literal["offline"]
