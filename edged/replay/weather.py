"""The surface weather, delays and forecast runs in recorded files, as the products see them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from edged.models.library import Library
from edged.pipeline.series import Series
from edged.pipeline.setup import Setup
from edged.replay.recordings import Recordings
from edged.replay.replay import Replay
from edged.science.runs import merged_runs
from edged.science.series import trusted
from edged.science.site import Site
from edged_drivers.blocks import Block
from edged_drivers.samples import Forecast, Surface, ZenithDelay

if TYPE_CHECKING:
    from edged.config import Config


@dataclass(frozen=True)
class Weather:
    """Each is in time order, or None if the files have none."""

    surface: Surface | None  # ten-minute means, without those of dead or stuck sensors
    delays: ZenithDelay | None
    forecasts: Forecast | None


def read_weather(
    paths: Iterable[Path],
    site: Site,
    timezone: ZoneInfo | None = None,
    config: "Config | None" = None,
) -> Weather:
    """From an archive, or from any files that a replay reads."""
    recordings = Recordings(paths, site, config.instruments if config else (), timezone)
    replay = Replay(recordings, Setup(site, Library(site)))
    replay.pipeline.leave_out_products()

    def add(name: str, block: Block) -> None:
        if isinstance(block, Surface | ZenithDelay | Forecast):
            replay.pipeline.add(name, block)

    found = [block for output, _ in replay.run(add) for block in output.inputs]
    series = [block for block in found if isinstance(block, Series)]
    delays = [block for block in found if isinstance(block, ZenithDelay)]
    runs = [block for block in found if isinstance(block, Forecast)]
    return Weather(
        trusted(Surface(**Series.join(series).arrays())) if series else None,
        ZenithDelay.join(delays).in_time_order() if delays else None,
        merged_runs(runs) if runs else None,
    )
