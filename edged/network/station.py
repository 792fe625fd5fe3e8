"""One station as the network knows it. Its folder is laid out like the station's own."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from math import inf, nan
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from edged.atomic import replacing
from edged.errors import EdgedError
from edged.identity import Identity
from edged.messages.encoding import Message, iso_time
from edged.messages.status import SILENT_AFTER_S, ProblemDetail, detailed, seconds, with_problems
from edged.network import picture
from edged.network.completeness import missing_products
from edged.network.validation import Received, Refused, checked
from edged.problems import Problem
from edged.products import all_products
from edged.science.days import DAY_S, day_of
from edged.science.flags import Flag, Input
from edged.science.site import Site
from edged.store.reader import StoreReader
from edged.store.writer import Store
from edged_drivers.blocks import Floats

log = logging.getLogger(__name__)

REFUSAL_SHOWN_S = 3600
MAX_AHEAD_S = 2 * DAY_S  # a forecast's time may lie ahead
MAX_AXIS_POINTS = 2000  # an archive file has every point of every grid of its day
_COUNT_EVERY_S = 3600
_LIVE_S = 600
_LONGEST_KEPT_LIST = 64  # channels are kept in memory, and profiles are not
_NOTICES = ("description", "status", "offline")  # each is a file in the folder


class FollowedStation:
    """The subscriber's thread changes it, and the page's and the archive's threads read it."""

    def __init__(self, station_id: str, folder: Path) -> None:
        self.id, self.folder = station_id, folder
        self.identity = Identity(station_id, Site(nan, nan, nan))
        self.store = Store(folder)  # closed between uses, or 500 stations would hold 1,500 files
        self.newest: dict[str, dict[str, Any]] = {}
        self.picture = picture.Picture()
        self.has_news = self.has_urgent_news = True  # for the archive
        self._status: dict[str, Any] = {"station": station_id, "problems": []}
        self._offline: dict[str, Any] | None = None
        self._heard_s = self._refused_s = self._counted_s = -inf  # by this computer's clock
        self._refusals: list[ProblemDetail] = []
        self._losses: list[ProblemDetail] = []
        self._known_s = time.time()
        self._checksums: dict[tuple[str, str], str] = {}
        self._points: dict[str, Floats] = {}
        self._recall()

    def admit(self, received: Received) -> None:
        """Raises Refused for what is well formed, but would spoil the page or the archive."""
        if not (product := all_products().get(received.kind)):
            return
        now_s = max(time.time(), seconds(self._status.get("time", iso_time(0))))
        if not DAY_S < seconds(received.body["time"]) < now_s + MAX_AHEAD_S:
            raise Refused(f"its time, {received.body['time']}, cannot be right")
        for axis in product.axes:
            points = np.union1d(self._points.get(axis.name, ()), received.body[axis.name])
            if len(points) > MAX_AXIS_POINTS:
                raise Refused(f"{axis.name} has had over {MAX_AXIS_POINTS:,} different points")
            self._points[axis.name] = points

    def keep(self, batch: Sequence[Received]) -> None:
        """All of it is on disk when this returns. Raises StoreError or OSError."""
        self._heard_s = time.time()
        notices: dict[str, Received] = {}
        for each in batch:
            if each.kind in _NOTICES:
                name = "offline" if each.body.get("state") == "offline" else each.kind
                notices[name] = each
                self._note(name, each.body)
        for name, each in notices.items():
            self._write(name, each.payload)
        if "status" in notices and not self._offline:
            self._path("offline").unlink(missing_ok=True)
        if products := [each for each in batch if each.kind not in _NOTICES]:
            with closing(self.store):
                self.store.receive([self._message(each) for each in products])
            self.has_news = True
            for each in products:
                self._show(each.kind, each.body)
        if "status" in notices and time.time() - self._counted_s > _COUNT_EVERY_S:
            self._count()

    def note_refusal(self, problem: Problem) -> None:
        log.warning("%s", problem.text)
        self._refused_s = time.time()
        self._refusals = detailed([problem], self._refused_s, self._refusals)

    def last_heard_s(self) -> float | None:
        """By the station's clock, since messages may have waited in the broker."""
        times = [self._status.get("time"), (self._offline or {}).get("last_heard_time")]
        if not any(times):
            times = [self.newest.get(name, {}).get("time") for name in ("column", picture.PRODUCT)]
        return max(map(seconds, filter(None, times)), default=None)

    def status(self) -> dict[str, Any]:
        """Its last full status, with what has happened since."""
        heard_s, problems = self.last_heard_s(), []
        heard = "never heard"
        if heard_s:
            heard = time.strftime("last heard %Y-%m-%d %H:%M UTC", time.gmtime(heard_s))
        if self._offline and self._offline.get("clean_stop"):
            problems = [Problem("station_stopped", f"edged was stopped; {heard}")]
        elif self._offline:
            problems = [Problem("station_lost", f"the station is offline; {heard}")]
        elif time.time() - self._heard_s > SILENT_AFTER_S:
            problems = [Problem("station_silent", f"the station does not report; {heard}")]
        if time.time() - self._refused_s > REFUSAL_SHOWN_S:
            self._refusals = []
        details = [*detailed(problems, heard_s or self._known_s), *self._losses, *self._refusals]
        return with_problems(self._status, details) | {
            "state": "offline" if problems else "online",
            "last_heard_time": heard_s and iso_time(heard_s),
        }

    def _count(self) -> None:
        if self._status["products"] and not self._status["broker"]["backlog"]:
            with closing(self.store):
                missing = missing_products(self._status, self.store)
            self._counted_s = time.time()
            self._losses = detailed(missing, self._counted_s, self._losses)

    def _note(self, name: str, body: dict[str, Any]) -> None:
        if name == "status":
            self._status, self._offline = body, None
        elif name == "offline":
            self._offline, self.has_urgent_news = body, True
        else:
            site = Site(body["latitude"], body["longitude"], body["altitude_m"])
            names = (body.get(key, "") for key in ("name", "institution", "wigos_id"))
            self.identity = Identity(self.id, site, *names)
            self._checksums = {
                (model["name"], model["version"]): model["sha256"]
                for model in body.get("models", ())
            }

    def _write(self, name: str, payload: bytes) -> None:
        if name == "status":  # the next comes within 30 s, so it is not worth a sync
            self._path("new").write_bytes(payload)
            self._path("new").replace(self._path(name))
        else:
            with replacing(self._path(name)) as file:
                file.write(payload)

    def _message(self, received: Received) -> Message:
        body, model = received.body, received.body["model"]
        return Message(
            product=received.kind,
            time_s=seconds(body["time"]),
            payload=received.payload,
            usable=body["quality"]["usable"],
            flags=_bits(Flag, body["quality"]["flags"]),
            inputs=_bits(Input, body["inputs"]),
            model_sha256=model and self._checksums.get((model["name"], model["version"])),
            revision=body.get("revision", 0),
        )

    def _show(self, product: str, body: dict[str, Any]) -> None:
        before, time_s = self.newest.get(product, body), seconds(body["time"])
        if product == picture.PRODUCT:
            self.picture.add(body)
        if all_products()[product].is_every_step:
            is_new_day = day_of(time_s) != day_of(seconds(before["time"]))
            self.has_urgent_news |= is_new_day or time_s < time.time() - _LIVE_S
        self.has_urgent_news |= body.get("revision", 0) > 0
        if (body["time"], body.get("revision", 0)) >= (before["time"], before.get("revision", 0)):
            kept = {
                key: value
                for key, value in body.items()
                if not isinstance(value, list) or len(value) <= _LONGEST_KEPT_LIST
            }
            self.newest = self.newest | {product: kept}

    def _recall(self) -> None:
        """What is unreadable is only missing until the station sends it again."""
        for name in _NOTICES:
            topic = f"edged/{self.id}/{name.replace('offline', 'status')}"
            with suppress(OSError, Refused):
                if received := checked(topic, self._path(name).read_bytes()):
                    self._note(name, received.body)
                    self._heard_s = max(self._heard_s, self._path(name).stat().st_mtime)
        with suppress(EdgedError), StoreReader(self.folder) as reader:
            found = [reader.latest(name) for name in all_products()]
            if profile := reader.latest(picture.PRODUCT):
                last_s = profile.time_s // picture.COLUMN_S * picture.COLUMN_S
                ends_s = (last_s - column * picture.COLUMN_S for column in range(picture.COLUMNS))
                found += [reader.latest(picture.PRODUCT, end_s) for end_s in ends_s]
            for message in filter(None, found):
                self._show(message.product, orjson.loads(message.payload))

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.json"


def _bits(kind: type[Flag | Input], words: list[str]) -> int:
    """A word of a later release has no bit here, and stays in the payload alone."""
    return sum({int(kind.__members__.get(word.upper(), 0)) for word in words})
