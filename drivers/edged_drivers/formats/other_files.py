"""Text files that lie beside an instrument's data, and are known but give no records."""

import re
from collections.abc import Callable, Sequence

from edged_drivers import rows
from edged_drivers.blocks import Block
from edged_drivers.driver import FileFormat, Origin
from edged_drivers.errors import DriverError, PassedOver

_LEVEL_2_TITLES = re.compile(r"record *, *date/time *,.*\bvint\b", re.IGNORECASE)
_HEALTH_TITLES = re.compile(rb"Date/Time\W+System\W+MCM\b", re.IGNORECASE)
_CMA_STATUS = re.compile(rb"<(Status|Calibration)\w*Information")
_CMA_CLOUD_LAYERS = re.compile(rb"\d{14},\w{5},\d{6},\d{7},")


def is_level_2(head: bytes) -> bool:
    """Radiometrics' lv2, and Airda's LV2 after it."""
    return any(map(_LEVEL_2_TITLES.match, rows.head_rows(head)))


def _refused(
    name: str,
    what: str,
    recognises: Callable[[bytes], object],
    error: type[DriverError] = PassedOver,
) -> FileFormat:
    def decode(_data: bytes, _origin: Origin) -> Sequence[Block]:
        raise error(what)

    return FileFormat(name=name, recognises=lambda head: bool(recognises(head)), decode=decode)


LEVEL_2 = _refused("radiometer-lv2", "a vendor's product", is_level_2)
CMA_STATUS = _refused("cma-status", "a status or calibration report", _CMA_STATUS.search)
RADIOMETRICS_STATUS = _refused("radiometrics-status", "a status report", _HEALTH_TITLES.search)
CMA_CLOUD_LAYERS = _refused("yccr-cp", "a vendor's product", _CMA_CLOUD_LAYERS.match)
UTF_16 = _refused(
    "utf-16",
    "it is UTF-16 text: save it as UTF-8",
    re.compile(rb"\xff\xfe|\xfe\xff").match,
    DriverError,
)
