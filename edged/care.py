"""The engineer's word on the radiometer: the maintenance log, and the configured channels."""

from itertools import compress
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import orjson
from typing_extensions import TypedDict

from edged.errors import ConfigError, EdgedError
from edged.models.library import Library, shipped_models
from edged.outputs.atomic import replacing
from edged.science.channels import listed, match_channels
from edged.science.screening import Care

if TYPE_CHECKING:
    from edged.config import Config

LOG_NAME = "maintenance.json"


class Work(TypedDict):
    kind: str
    start_s: float
    stop_s: float | None


def read_work(data_dir: Path) -> list[Work]:
    """Oldest first."""
    path = data_dir / LOG_NAME
    try:
        return [
            Work(
                kind=str(work["kind"]),
                start_s=float(work["start_s"]),
                stop_s=None if work["stop_s"] is None else float(work["stop_s"]),
            )
            for work in orjson.loads(path.read_bytes())
        ]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError) as error:
        raise EdgedError(f"{path} is damaged ({error}); mend it or move it aside") from error


def write_work(data_dir: Path, work: list[Work]) -> None:
    with replacing(data_dir / LOG_NAME) as file:
        file.write(orjson.dumps(work, option=orjson.OPT_INDENT_2))


def require_known_channels(config: "Config", library: Library) -> None:
    """A mistyped frequency would otherwise leave a bad channel in use, unnoticed."""
    models = (*shipped_models(), *library.installed)
    model_ghz = np.array(
        sorted({f for each in models for f in each.manifest.get("frequency_ghz", ())})
    )
    named = {
        "channels.exclude_ghz": config.channels.exclude_ghz,
        "channels.offset": [offset.frequency_ghz for offset in config.channels.offset],
    }
    for key, named_ghz in named.items():
        if unknown := list(compress(named_ghz, match_channels(model_ghz, np.array(named_ghz)) < 0)):
            raise ConfigError(f"{key}: {listed(unknown)} is none of {listed(model_ghz)} GHz")


def station_care(config: "Config", work: list[Work] | None = None) -> Care:
    work = read_work(config.station.data_dir) if work is None else work
    offsets = config.channels.offset
    return Care(
        excluded_ghz=config.channels.exclude_ghz,
        offsets=tuple((each.since.timestamp(), each.frequency_ghz, each.add_k) for each in offsets),
        maintenance_s=tuple((each["start_s"], each["stop_s"] or inf) for each in work),
    )
