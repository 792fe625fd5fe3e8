"""What can be wrong with a running station, how much it matters, and what to do."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["critical", "warning"]


@dataclass(frozen=True)
class Problem:
    code: str  # stable, for programs
    text: str  # for people
    subject: str = ""  # the instrument, sensor or product, where a code can hold for several


# Products are missing or are not delivered.
_CRITICAL = {
    "daemon_stopped": "Start it with `systemctl start edged`, and read its log.",
    "daemon_not_reporting": "Read its log with `journalctl -u edged`, and restart it.",
    "broker_unreachable": "Check the link, the login and the broker. Messages wait meanwhile.",
    "store_failed": "Free some disk space, and check that the data folder can be written.",
    "disk_full": "Free some disk space, or lower the limits in `[storage]`.",
    "instrument_silent": "Check that it has power, and that its software is writing data.",
    "instrument_failing": "Check its cable, port or folder. It is tried again automatically.",
    "instrument_hung": "Check its network share or its port, and mount or connect it again.",
    "stamps_ahead": "Check its clock, the PC's clock and its `timezone` setting.",
    "product_failed": "Read the log, and report the error to the maintainers.",
    "model_failed": "Run `edged models verify`, and `edged models rollback` if that fails.",
    "outside_model_range": "Check the site's position, or train a model for this site.",
    "frozen_signal": "Restart the radiometer and its software.",
    "no_zenith": "Check the radiometer's measurement program and its mirror.",
    "nothing_usable": "Inspect the radome and the receivers, and calibrate the radiometer.",
    "radome_wet": "Check the blower and its heater, and clear the radome of dew, frost or snow.",
    "station_lost": "Check the station's power and its link to the broker.",
    "station_stopped": "Start edged on the station when the work there is done.",
    "station_silent": "Check that edged runs on the station, and that it can reach the broker.",
}
# Products come, but they are late, less accurate or at risk.
_WARNINGS = {
    "broker_connecting": "Wait a few seconds.",
    "instrument_starting": "Wait for its first data. If none comes, run `edged check`.",
    "instrument_error": "Run `edged check`, or `edged inspect` on the file that is named.",
    "stamps_repeat": "Check its clock. If its files were corrected, run `edged reprocess`.",
    "stamps_behind": "Check its clock and its `timezone`, and how its files are copied.",
    "data_late": "Run `edged reprocess` for those days, or raise `keep_days`.",
    "channel_unknown": "Correct the frequency in `[channels]`, and restart the daemon.",
    "channel_left_out": "Calibrate the radiometer, or add the channel to `exclude_ghz`.",
    "surface_not_believed": "Compare the sensor with another one, and check its unit.",
    "rain_sensor_stuck": "Clean and dry the rain sensor.",
    "gnss_drift": "Calibrate the radiometer, and check the barometer and the GNSS data.",
    "scan_angle_blocked": "Clear the radiometer's view, or take that elevation out of the scan.",
    "thermometer_offset": "Shield the thermometer. If it is right, calibrate the radiometer.",
    "channel_biased": "Calibrate the radiometer, or give edged a forecast with profiles.",
    "infrared_not_believed": "Clean the infrared mirror, and check the thermometer's cable.",
    "radar_not_believed": "Check the radar's transmitter, its radome and its calibration.",
    "rain_is_total": "Set `rain_is_counter = true` for it, or else check the rain gauge.",
    "models_failed": "Run `edged models verify`, then install the model again or roll it back.",
    "maintenance_failed": "Repair `maintenance.json` in the data folder, or move it away.",
    "maintenance_forgotten": "Run `edged maintenance stop`.",
    "clock_not_set": "Set the PC's clock, and turn on time synchronisation.",
    "clock_stepped": "Compare the PC's clock with the instruments' clocks, and set the wrong one.",
    "store_too_large": "Restore the link to the broker or the archive, or raise `max_mb`.",
    "store_set_aside": "Check the disk, and move the damaged file out of the data folder.",
    "archive_failed": "Free some disk space, and check that the archive folder can be written.",
    "message_refused": "Upgrade the network's edged, or find what else publishes on this topic.",
    "session_lost": "Turn on the broker's persistence. The stations' archives are complete.",
    "products_missing": "Raise the broker's queue limit. The station's archive is complete.",
    "unlisted": "Read the station's log.",
}
CODES: dict[str, tuple[Severity, str]] = {
    **{code: ("critical", advice) for code, advice in _CRITICAL.items()},
    **{code: ("warning", advice) for code, advice in _WARNINGS.items()},
}
UNLISTED = CODES["unlisted"]
