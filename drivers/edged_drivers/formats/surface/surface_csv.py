"""Weather in a plain CSV file, with a row of titles and a column of times."""

import re
from itertools import pairwise

from edged_drivers import rows, stamps
from edged_drivers.driver import Driver, StreamFormat
from edged_drivers.formats import other_files
from edged_drivers.formats.surface import toa5, weather_table
from edged_drivers.formats.surface.table_layout import TableSettings, known_titles, title_cells
from edged_drivers.samples import Surface
from edged_drivers.units import QUANTITIES

# Tables with such titles are another driver's, or hold weather that is not the ground's.
_OTHER_TITLES = re.compile(
    r"^record *, *date/?time *, *(\d+ *,|surtem)|^mwr *,|^%=tro|^cost-716|^[{\[<]"
    r"|utc_offset_seconds"
    r"|(^|,) *(run[ _]?(utc|time)|lead[ _]?h|geopot|gph|hght|prs_hwc|height[ _(]*m\b)",
    re.IGNORECASE,
)
_STAMP = re.compile(r"\d{1,4}[-/. ]\w+[-/. ]\d\d|\d{10}\b")
_UNTITLED = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}[ T,]+\d\d?:\d\d[^ ,]*([ ,]+-?[\d.]+){2}")


def _recognises(head: bytes) -> bool:
    found = rows.head_rows(head)
    above = [
        title_cells(row) for row in found if not (row[0].isdigit() or weather_table.is_record(row))
    ]
    if any(map(_OTHER_TITLES.search, [*found, *map(",".join, above)])) or toa5.recognises(head):
        return False
    if any(known_titles(titles, {}) for titles in above) or any(map(_UNTITLED.match, found)):
        return True
    # Titles that only a configuration can explain: words, above a stamp and a number.
    return any(
        all(cell[:1].isalpha() for cell in rows.cells(above) if cell)
        and len(rows.cells(above)) == len(rows.cells(row)) > 1
        and any(_STAMP.match(cell) for cell in rows.cells(row))
        for above, row in pairwise(found)
    )


def encode(block: Surface) -> bytes:
    return b"".join(encode_parts(block))


def encode_parts(block: Surface) -> tuple[bytes, bytes]:
    table = [
        stamps.spell(block.time_s, "%Y-%m-%dT%H:%M:%SZ"),
        *(rows.spell(getattr(block, quantity), ".2f") for quantity in QUANTITIES),
    ]
    header = rows.as_bytes([",".join(["time", *QUANTITIES])])
    return header, rows.as_bytes(map(",".join, zip(*table, strict=True)))


FORMAT = StreamFormat(
    name="csv",
    recognises=_recognises,
    decoder=weather_table.Decoder,
    unused_columns=weather_table.unused_columns,
)
DRIVER = Driver(
    kinds=("surface",),
    formats=(FORMAT, other_files.UTF_16),
    wait_s=weather_table.WAIT_S,
    settings=TableSettings,
)
