"""What decides a station's products, besides its samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edged.errors import ConfigError
from edged.maintenance import Work, read_work
from edged.models.library import Library, shipped_models
from edged.science.channels import listed, match_channels
from edged.science.screening.radiometer import RadiometerSettings
from edged.science.site import Site
from edged_drivers.blocks import Floats

if TYPE_CHECKING:
    from edged.config import Config


@dataclass(frozen=True)
class Setup:
    site: Site
    library: Library
    settings: RadiometerSettings = field(default_factory=RadiometerSettings)
    is_configured: bool = False  # or else an archive's steps keep the settings that they have
    doubted_s: Sequence[Sequence[float]] = ()  # start and end of times whose stamps may be wrong


def station_setup(
    config: "Config", work: list[Work] | None = None, tried: Path | None = None
) -> Setup:
    """With today's models, and the maintenance log unless `work` stands in for it."""
    station, channels = config.station, config.channels
    work = read_work(station.data_dir) if work is None else work
    settings = RadiometerSettings(
        excluded_ghz=channels.exclude_ghz,
        offsets=tuple((o.since.timestamp(), o.frequency_ghz, o.add_k) for o in channels.offset),
        maintenance_s=tuple((each["start_s"], each["stop_s"] or inf) for each in work),
        self_calibration=channels.self_calibration,
        calibrated_s=tuple(w["start_s"] for w in work if w["kind"] == "calibration"),
    )
    return Setup(
        station.site, Library(station.site, station.data_dir, tried), settings, is_configured=True
    )


def require_known_channels(setup: Setup) -> None:
    """A mistyped frequency would otherwise leave a bad channel in use, unnoticed."""
    models = (*shipped_models(), *setup.library.installed)
    model_ghz = np.array(sorted({f for m in models for f in m.manifest.get("frequency_ghz", ())}))
    require_channels_among(setup.settings, model_ghz)


def require_channels_among(settings: RadiometerSettings, model_ghz: Floats) -> None:
    named = {
        "channels.exclude_ghz": settings.excluded_ghz,
        "channels.offset": [ghz for _, ghz, _ in settings.offsets],
    }
    for key, named_ghz in named.items():
        if unknown := list(compress(named_ghz, match_channels(model_ghz, np.array(named_ghz)) < 0)):
            raise ConfigError(f"{key}: {listed(unknown)} is none of {listed(model_ghz)} GHz")
