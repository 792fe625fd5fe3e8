"""`edged inspect`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click
import numpy as np
import orjson

from edged.archive.reader import ARCHIVE
from edged.cli.options import timezone_option
from edged.errors import EdgedError
from edged.messages.encoding import iso_time
from edged_drivers.blocks import Block
from edged_drivers.driver import Origin, Settings
from edged_drivers.errors import DriverError, Incomplete, MissingZone, PassedOver
from edged_drivers.formats.gnss.gnss_sites import SeveralSites
from edged_drivers.registry import all_formats
from edged_drivers.samples import Brightness, Forecast, Radar, Scan
from edged_drivers.transports.files import FileReader

_ZENITH_DEG, _MOST_ANGLES = 0.5, 24


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@timezone_option
def command(file: Path, as_json: bool, timezone: ZoneInfo | None) -> None:
    """Show what a file holds: all its records, before any screening."""
    try:
        try:
            summary = _summary(file, timezone)
        except MissingZone:
            note = "the times are local, and shown as written; --timezone turns them into UTC"
            summary = _summary(file, ZoneInfo("UTC")) | {"note": note}
    except DriverError as error:
        raise EdgedError(f"{file}: {error}") from error
    if as_json:
        click.echo(orjson.dumps(summary, option=orjson.OPT_SERIALIZE_NUMPY))
        return
    for key, value in summary.items():
        click.echo(f"{key:<30} {_shown(value)}")


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {each}" for key, each in value.items())
    if not isinstance(value, list):
        return str(value)
    if all(isinstance(each, str) for each in value):
        return ", ".join(map(repr, value))  # a file's titles may hold control characters
    return " ".join(f"{number:.2f}" for number in value)


def _summary(path: Path, timezone: ZoneInfo | None) -> dict[str, Any]:
    origin = Origin(settings=Settings(timezone=timezone))
    reader = FileReader(path, dict.fromkeys([ARCHIVE, *all_formats()], origin))
    more: dict[str, Any] = {}
    try:
        _, blocks, damaged = reader.decode_all()
        more["damaged"] = damaged
    except Incomplete as error:
        if not any(blocks := list(error.blocks)):
            raise
        more["incomplete"] = str(error)
        click.echo(f"{path}: {error}", err=True)
    except PassedOver as reason:
        blocks, more["passed_over"] = [], str(reason)
    except SeveralSites as several:
        blocks = list(several.blocks.values())
        more["sites"] = {name: _span([block]) for name, block in several.blocks.items()}
    if unused := reader.unused_columns() if blocks else []:
        more["unused_columns"] = unused
    # A radiometer's file may hold weather and the infrared too.
    kinds = sorted({block.kind for block in blocks}, key=lambda kind: kind != Brightness.kind)
    main = [block for block in blocks if block.kind == kinds[0]]
    others = {kind: sum(len(block) for block in blocks if block.kind == kind) for kind in kinds[1:]}
    if others := {kind: count for kind, count in others.items() if count}:
        more["other_records"] = others
    name = reader.format.name if reader.format else None
    return {"format": name, "kind": next(iter(kinds), None)} | _span(main) | _contents(main) | more


def _span(blocks: Sequence[Block]) -> dict[str, Any]:
    # A scan that is stamped once is one record of its file.
    stamps_s = (np.unique(b.time_s.round()) if isinstance(b, Scan) else b.time_s for b in blocks)
    time_s = np.concatenate([[], *stamps_s])
    stamped_s = time_s[np.isfinite(time_s)]
    return {
        "records": len(time_s),
        "first_time": iso_time(stamped_s.min()) if len(stamped_s) else None,
        "last_time": iso_time(stamped_s.max()) if len(stamped_s) else None,
    }


def _contents(blocks: Sequence[Block]) -> dict[str, Any]:
    if not blocks or not len(first := blocks[0]):
        return {}
    if isinstance(first, Radar):
        return {
            "gates": len(first.height_m),
            "height_range_m": first.height_m[[0, -1]].tolist(),
            # Taken off the zenith, or with a dead transmitter.
            "unmeasured_records": sum(
                int((~b.measured()).sum()) for b in blocks if isinstance(b, Radar)
            ),
        }
    if isinstance(first, Forecast):
        has_level = np.isfinite(first.profiles[:, :, 1:, 0]).any(axis=(0, 1))  # 0 is the surface
        return {"profile_levels": int(has_level.sum())}
    alike = [block for block in blocks if _axes(block) == _axes(first)]
    means = {
        f"mean_{name}": _mean(values)
        for name, values in first.join(alike).columns().items()
        if name != "time_s"
        and values.dtype.kind == "f"
        and values.ndim < 3
        and np.isfinite(values).any()
    }
    return _axes(first) | means | _pointing([b for b in blocks if isinstance(b, Brightness)])


def _pointing(blocks: Sequence[Brightness]) -> dict[str, Any]:
    """How many records there are at each elevation, for a file that has any off the zenith."""
    elevation_deg = np.concatenate([[], *(block.elevation_deg for block in blocks)])
    elevation_deg[abs(elevation_deg - 90) <= _ZENITH_DEG] = 90
    angles, counts = np.unique(elevation_deg.round(1), return_counts=True)
    if (angles == 90).all():
        return {}
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_ANGLES])[::-1]
    found = {"records_by_elevation_deg": {f"{angles[at]:g}": int(counts[at]) for at in commonest}}
    scans = sum(len(block.last_views()) for block in blocks if isinstance(block, Scan))
    return found | ({"scans": scans} if scans else {})


def _axes(block: Block) -> dict[str, Any]:
    return {name: getattr(block, name).astype(float).round(4).tolist() for name in block.axes}


def _mean(values: Any) -> Any:
    finite = np.isfinite(values)
    total, count = values.sum(axis=0, where=finite, dtype=float), finite.sum(axis=0)
    return (total / np.where(count, count, np.nan)).round(5).tolist()
