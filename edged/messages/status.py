"""The status message: a station's health as subscribers, the page and `edged status` see it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

import orjson
from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from edged.messages.encoding import SCHEMA, iso_time
from edged.problems import CODES, UNLISTED, Problem, Severity

FILE_NAME = "status.json"  # in the data folder
REPORT_EVERY_S = 30
SILENT_AFTER_S = 4 * REPORT_EVERY_S
LOW_DISK_MB = 50


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


Time = Annotated[
    str,
    Field(pattern=r"^[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ$"),
    AfterValidator(lambda time: iso_time(seconds(time))),
]


class ProblemDetail(TypedDict):
    code: str
    severity: Severity
    start: Time
    subject: str  # the instrument, sensor or product; empty for the whole station
    text: str  # as in `problems`
    advice: str


class InstrumentStatus(TypedDict):
    driver: str
    kind: NotRequired[str]  # such as radiometer, radar or surface
    state: Literal["starting", "ok", "silent", "failing", "hung"]
    last_time: Time | None  # of its newest record
    age_s: float | None  # since it last delivered
    clock_offset_s: float | None  # its stamps less the station's clock, as records arrive
    records: int
    damaged: int
    repeated: int  # records stamped no later than ones already used
    late: int  # records that came after their step had closed without them
    mistimed: int  # records refused for an impossible stamp
    errors: int
    last_error: str | None
    last_error_time: NotRequired[Time | None]


class BrokerStatus(TypedDict):
    connected: bool
    reports_refusals: NotRequired[bool]  # MQTT 3.1.1 acknowledges what it drops
    backlog: int
    oldest_unsent_time: Time | None
    last_error: str | None


class ProductStatus(TypedDict):
    """Over the newest 24 hours of data."""

    last_time: Time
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
    """The keys that are not required are absent from the status of release 0.1.0."""

    schema: int
    station: str
    state: Literal["online"]
    time: Time
    version: str
    healthy: bool
    problems: list[str]
    problem_details: NotRequired[list[ProblemDetail]]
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
    clean_stop: NotRequired[bool]
    last_heard_time: NotRequired[Time | None]  # null in a will, which is fixed at the connect
    connected_time: NotRequired[Time | None]  # in a will: when the lost connection began


def offline(station: str, time_s: float, *, is_clean: bool) -> bytes:
    """For a clean stop at that time, or else as the will of a connection that begins then."""
    status = OfflineStatus(
        schema=SCHEMA,
        station=station,
        state="offline",
        clean_stop=is_clean,
        last_heard_time=iso_time(time_s) if is_clean else None,
        connected_time=None if is_clean else iso_time(time_s),
    )
    return orjson.dumps(status)


def detailed(
    problems: Iterable[Problem], now_s: float, before: Iterable[ProblemDetail] = ()
) -> list[ProblemDetail]:
    """One whose code and subject were there before keeps its start, though its words change."""
    starts = {(each["code"], each["subject"]): each["start"] for each in before}
    return [
        ProblemDetail(
            code=problem.code,
            severity=CODES.get(problem.code, UNLISTED)[0],
            start=starts.get((problem.code, problem.subject)) or iso_time(now_s),
            subject=problem.subject,
            text=problem.text,
            advice=CODES.get(problem.code, UNLISTED)[1],
        )
        for problem in dict.fromkeys(problems)
    ]


def with_problems(status: Mapping[str, Any], more: Iterable[ProblemDetail]) -> dict[str, Any]:
    """A status with the problems that only an onlooker can see put before its own."""
    own = status.get("problem_details")
    if own is None:  # words alone, from release 0.1.0
        unlisted = [Problem("unlisted", text) for text in status["problems"]]
        own = detailed(unlisted, seconds(status["time"])) if unlisted else []
    details = list({each["text"]: each for each in (*more, *own)}.values())
    texts = [each["text"] for each in details]
    return {**status, "healthy": not texts, "problems": texts, "problem_details": details}
