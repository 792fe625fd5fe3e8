"""What instruments deliver, whatever their format.

A record that carries no time of its own has NaN for `time_s`, and its port stamps it on arrival.
"""

from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edged_drivers.blocks import Block, Booleans, Floats, Integers

INFRARED_ZENITH_DEG = 5.0  # this far from the zenith, the path through the air is 0.4 % longer
_SCAN_PAUSE_S = 60  # the views of one scan are closer than this


def _left_out() -> Floats:
    return np.empty(0)


def _fill_if_left_out(block: Block, name: str, dtype: type) -> None:
    """A column that a driver need not give is missing in every record."""
    if not len(getattr(block, name)):
        object.__setattr__(block, name, np.full(len(block), np.nan, dtype))


@dataclass(frozen=True, kw_only=True, eq=False)
class Brightness(Block):
    """A microwave radiometer's spectra, at any pointing.

    An elevation past 90 degrees looks at the side opposite to its azimuth.
    """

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

    Where a format stamps a whole scan once, its views are stamped a millisecond apart, and the
    last has the scan's stamp.
    """

    kind = "scan"

    @classmethod
    def of_whole_scans(
        cls,
        time_s: Floats,
        frequency_ghz: Floats,
        tb_k: Floats,  # (scan, view, channel)
        elevation_deg: Floats,  # (scan, view) or (view,), and so is the azimuth
        azimuth_deg: Floats,
        rain: Booleans,
    ) -> Self:
        scans, views, channels = tb_k.shape
        return cls(
            time_s=(time_s[:, None] + 1e-3 * np.arange(1 - views, 1)).ravel(),
            frequency_ghz=frequency_ghz,
            tb_k=tb_k.astype(np.float32).reshape(-1, channels),
            elevation_deg=np.broadcast_to(elevation_deg, (scans, views)).flatten(),
            azimuth_deg=np.broadcast_to(azimuth_deg, (scans, views)).flatten(),
            rain=np.repeat(rain, views),
        )

    def last_views(self) -> Integers:
        """The row that ends each scan: a pause follows it, or the first angle comes again."""
        starts = (np.diff(self.time_s) > _SCAN_PAUSE_S) | (
            self.elevation_deg[1:] == self.elevation_deg[:1]
        )
        return np.flatnonzero(np.append(starts, len(self) > 0))


@dataclass(frozen=True, kw_only=True, eq=False)
class Housekeeping(Block):
    """What a radiometer says of its own state."""

    kind = "housekeeping"

    humidity_channel_failed: Booleans  # (record, 7): those outside 40 to 70 GHz, lowest first
    temperature_channel_failed: Booleans  # (record, 7): the channels from 40 to 70 GHz
    rain: Booleans


@dataclass(frozen=True, kw_only=True, eq=False)
class Infrared(Block):
    """The zenith's temperature from a radiometer's infrared thermometers.

    A record that was taken off the zenith is NaN.
    """

    kind = "infrared"
    axes = ("wavelength_um",)

    wavelength_um: Floats
    sky_temperature_k: Floats  # (record, wavelength)

    @classmethod
    def of(
        cls,
        time_s: Floats,
        sky_temperature_k: Floats,
        wavelength_um: ArrayLike = (np.nan,),
        elevation_deg: Floats | float = 90.0,
    ) -> Self:
        """A block from records at any pointing. The wavelength is NaN where it is not known."""
        wavelengths_um = np.asarray(wavelength_um, np.float64)
        sky_k = sky_temperature_k.reshape(len(time_s), len(wavelengths_um))
        is_zenith = np.abs(np.reshape(elevation_deg, (-1, 1)) - 90) <= INFRARED_ZENITH_DEG
        sky_k = np.where(is_zenith, sky_k, np.nan).astype(np.float32)
        return cls(time_s=time_s, wavelength_um=wavelengths_um, sky_temperature_k=sky_k)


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
    rain_mm: Floats  # fallen since the record before
    # A gauge's running total. The station takes its differences, across files.
    rain_total_mm: Floats = field(default_factory=_left_out)

    def __post_init__(self) -> None:
        _fill_if_left_out(self, "rain_total_mm", np.float32)

    @classmethod
    def of(cls, time_s: ArrayLike, **measured: ArrayLike) -> Self:
        """A block with the given quantities, and NaN for the others."""
        times_s = np.asarray(time_s, dtype=np.float64)
        columns = {each.name: np.full(len(times_s), np.nan, np.float32) for each in fields(cls)}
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
    above_station_m: Floats = field(default_factory=_left_out)  # the antenna; NaN if not known

    def __post_init__(self) -> None:
        _fill_if_left_out(self, "above_station_m", np.float64)


@dataclass(frozen=True, kw_only=True, eq=False)
class Forecast(Block):
    """Runs of a numerical weather model at the station. `time_s` is the start of the run."""

    kind = "nwp"

    # As `edged_drivers.formats.nwp.layout` lays them out:
    values: Floats  # (run, lead, field)
    profiles: Floats  # (run, lead, level, quantity), float16
    is_over_ice: Floats  # 1 if the profiles' humidity is over ice in the cold, 0 if over water
    delay_s: Floats  # from the start until a station can have the run
