"""What instruments deliver, whatever their format.

A record that carries no time of its own has NaN for `time_s`, and its port stamps it on arrival.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edged_drivers.blocks import Block, Booleans, Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Brightness(Block):
    """A microwave radiometer's spectra, at any pointing."""

    kind = "radiometer"
    axes = ("frequency_ghz",)

    frequency_ghz: Floats
    tb_k: Floats  # (record, channel), float32
    elevation_deg: Floats
    azimuth_deg: Floats
    rain: Booleans


@dataclass(frozen=True, kw_only=True, eq=False)
class Scan(Brightness):
    """Elevation scans that an instrument keeps apart from its other spectra: a record a view.

    Where a format stamps a whole scan once, its views are stamped a millisecond apart.
    """

    kind = "scan"


@dataclass(frozen=True, kw_only=True, eq=False)
class Housekeeping(Block):
    """What a radiometer says of its own state."""

    kind = "housekeeping"

    humidity_channel_failed: Booleans  # (record, 7): the channels below 40 GHz, lowest first
    temperature_channel_failed: Booleans  # (record, 7): those from 40 to 70 GHz
    rain: Booleans


@dataclass(frozen=True, kw_only=True, eq=False)
class Infrared(Block):
    """Sky temperature from a radiometer's infrared thermometers."""

    kind = "infrared"
    axes = ("wavelength_um",)

    wavelength_um: Floats
    sky_temperature_k: Floats  # (record, wavelength)


@dataclass(frozen=True, kw_only=True, eq=False)
class Radar(Block):
    """Vertical profiles of cloud and precipitation, with noise and known insects taken out.

    A gate without echo is -inf. A gate that was not measured is NaN, and so is every gate of a
    profile taken off the zenith or with a dead transmitter.
    """

    kind = "radar"
    axes = ("height_m",)

    height_m: Floats  # gate centres above the instrument, rising
    reflectivity_dbz: Floats  # (record, gate), float32

    def measured(self) -> Booleans:
        """Which profiles have any gate that was measured."""
        return np.asarray(~np.isnan(self.reflectivity_dbz).all(axis=1))


@dataclass(frozen=True, kw_only=True, eq=False)
class Surface(Block):
    """Weather at the ground. A record may hold any part of it."""

    kind = "surface"

    pressure_hpa: Floats  # at the station, not at sea level
    temperature_k: Floats
    relative_humidity_percent: Floats
    wind_speed_m_s: Floats
    wind_direction_deg: Floats
    rain_rate_mm_h: Floats
    rain_mm: Floats  # fallen since the record before; a driver takes a counter's differences

    @classmethod
    def of(cls, time_s: ArrayLike, **measured: ArrayLike) -> Self:
        """A block with the given quantities, and NaN for the others."""
        times_s = np.asarray(time_s, dtype=np.float64)
        columns = {field.name: np.full(len(times_s), np.nan, np.float32) for field in fields(cls)}
        columns |= {name: np.asarray(values, np.float32) for name, values in measured.items()}
        return cls(**columns | {"time_s": times_s})


@dataclass(frozen=True, kw_only=True, eq=False)
class ZenithDelay(Block):
    """One GNSS antenna's total delay, with the weather at it where the file has that."""

    kind = "gnss"

    delay_mm: Floats
    delay_sd_mm: Floats
    pressure_hpa: Floats
    temperature_k: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Forecast(Block):
    """Runs of a numerical weather model at the station. `time_s` is the start of the run."""

    kind = "nwp"

    values: Floats  # (run, lead, field), as `edged_drivers.formats.nwp` lays them out
