"""The station's own page. Measuring never waits for it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from wsgiref.types import WSGIApplication

import orjson

from edged.config import Config
from edged.errors import EdgedError
from edged.messages.status import Status
from edged.products import all_products
from edged.store.reader import StoreReader

log = logging.getLogger(__name__)


class StationPage:
    """The web libraries are imported only when needed: most stations have no visitors."""

    def __init__(self, config: Config, status: Callable[[], Status | None]) -> None:
        self.url: str | None = None
        self._config, self._status, self._opened = config, status, ExitStack()
        self.close = self._opened.close
        self.open()

    def open(self) -> None:
        """Call it again while the port is taken."""
        if self.url or not (page := self._config.page).enabled:
            return
        from edged.page.server import Server

        try:
            server = Server(page.host, page.port, self._app)
        except OSError as error:
            log.warning("No station page on port %s: %s", page.port, error)
        else:
            self._opened.callback(server.close)
            self.url = server.url
            log.info("The station page is at %s", self.url)

    def _app(self) -> WSGIApplication:
        from edged.page.answers import Answers
        from edged.page.routes import METRICS_TYPE, App

        app, station, is_simulated = App(), self._config.station, bool(self._config.simulated_clock)
        app.add_station(
            "/", lambda: Answers(station.data_dir, station.identity, self._status(), is_simulated)
        )
        app.add("/metrics", METRICS_TYPE, self._metrics)
        return app

    def _metrics(self) -> Iterator[bytes]:
        from edged.page.metrics import Snapshot, exposition

        station = self._config.station
        newest = {}
        # Without the store the status must still come, since it says what is wrong.
        with suppress(EdgedError), StoreReader(station.data_dir) as reader:
            found = filter(None, map(reader.latest, all_products()))
            newest = {message.product: orjson.loads(message.payload) for message in found}
        return exposition([Snapshot(station.id, station.name, self._status() or {}, newest)])
