"""Campbell Scientific's TOA5 logger files: logger, titles, units, processing, and then rows.

The titles are the site's own, and the zone of the stamps is not recorded.
"""

from zoneinfo import ZoneInfo

from edged_drivers import rows, stamps
from edged_drivers.driver import Driver, StreamFormat
from edged_drivers.formats.surface import weather_table
from edged_drivers.formats.surface.table_layout import TableSettings
from edged_drivers.headings import LOGGER_LINE
from edged_drivers.samples import Surface


def recognises(head: bytes) -> bool:
    return any(map(LOGGER_LINE.match, rows.head_rows(head)[:10]))


def encode(block: Surface, *, zone: ZoneInfo | None = None) -> bytes:
    """A file stamped in `zone`, or else in UTC."""
    return b"".join(encode_parts(block, zone=zone))


def encode_parts(block: Surface, *, zone: ZoneInfo | None = None) -> tuple[bytes, bytes]:
    titles, units = zip(*weather_table.WRITTEN.values(), strict=True)
    headings = [
        ["TOA5", "edged", "CR300", "0", "CR300.Std.10", "CPU:edged.CR300", "0", "Weather"],
        ["TIMESTAMP", "RECORD", *titles],
        ["TS", "RN", *units],
        ["", "", *["Smp"] * (len(titles) - 1), "Tot"],
    ]
    table = [
        stamps.spell(block.time_s, '"%Y-%m-%d %H:%M:%S"', zone),
        rows.spell(range(len(block)), "d"),
        *weather_table.value_cells(block, '"NAN"'),
    ]
    header = rows.as_bytes(",".join(f'"{cell}"' for cell in heading) for heading in headings)
    return header, rows.as_bytes(map(",".join, zip(*table, strict=True)))


FORMAT = StreamFormat(
    name="toa5",
    recognises=recognises,
    decoder=weather_table.Decoder,
    unused_columns=weather_table.unused_columns,
)
DRIVER = Driver(
    kinds=("surface",),
    formats=(FORMAT,),
    wait_s=weather_table.WAIT_S,
    settings=TableSettings,
)
