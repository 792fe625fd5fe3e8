"""Every file format with its encoder, and random blocks that it can hold."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from edged_drivers.driver import Format, Origin, Settings, StreamFormat, damage_in
from edged_drivers.formats.gnss import cost716, sinex_tro, suominet
from edged_drivers.formats.radar import cloudnet, kazr, mira, radar_dat, yccr
from edged_drivers.formats.radiometer import (
    cma_radiometer,
    eprofile,
    radiometrics,
    rpg,
    rpg_ascii,
    rpg_writer,
)
from edged_drivers.formats.surface import surface_csv, toa5
from edged_drivers.isolation import run_isolated
from edged_drivers.samples import (
    Brightness,
    Housekeeping,
    Infrared,
    Radar,
    Surface,
    ZenithDelay,
)

BEIJING = ZoneInfo("Asia/Shanghai")
IN_BEIJING = Origin(settings=Settings(timezone=BEIJING))
CHANNELS_GHZ = np.array(
    [22.24, 23.04, 23.84, 25.44, 26.24, 27.84, 31.4, 51.26, 52.28, 53.86, 54.94, 56.66, 57.3, 58]
)
NEW_YEAR_2024_S = 1_704_067_200.0


def times(rng, count, step_s=60):
    """Within 2024, and often across a midnight."""
    start_s = NEW_YEAR_2024_S + 86_400 * rng.integers(1, 360) - step_s * rng.integers(0, 30)
    return start_s + step_s * np.arange(count)


def with_gaps(rng, values):
    return np.where(rng.random(values.shape) < 0.05, np.nan, values)


def brightness(rng, count):
    tb_k = with_gaps(rng, rng.uniform(3, 320, (count, 14)))
    tb_k[:1] = 100
    return Brightness(
        time_s=times(rng, count, 5),
        frequency_ghz=CHANNELS_GHZ,
        tb_k=tb_k.astype(np.float32),
        elevation_deg=rng.uniform(5, 175, count).round(2),
        azimuth_deg=rng.uniform(0, 359, count).round(2),
        rain=rng.random(count) < 0.3,
    )


def surface(rng, count):
    return Surface.of(
        times(rng, count),
        pressure_hpa=rng.uniform(600, 1050, count),
        temperature_k=rng.uniform(230, 320, count),
        relative_humidity_percent=with_gaps(rng, rng.uniform(1, 100, count)),
        wind_speed_m_s=with_gaps(rng, rng.uniform(0, 40, count)),
        wind_direction_deg=with_gaps(rng, rng.uniform(0, 360, count)),
        rain_rate_mm_h=with_gaps(rng, rng.uniform(0, 80, count)),
        rain_mm=with_gaps(rng, rng.uniform(0, 3, count)),
    )


def infrared(rng, count):
    return Infrared(
        time_s=times(rng, count),
        wavelength_um=np.array([10.5, 12.0]),
        sky_temperature_k=rng.uniform(180, 300, (count, 2)),
    )


def housekeeping(rng, count):
    return Housekeeping(
        time_s=times(rng, count),
        humidity_channel_failed=rng.random((count, 7)) < 0.2,
        temperature_channel_failed=rng.random((count, 7)) < 0.2,
        rain=rng.random(count) < 0.2,
    )


def radar(rng, count):
    dbz = rng.integers(-80, 60, (count, 40)) / 2
    dbz[rng.random(dbz.shape) < 0.5] = -np.inf
    dbz[rng.random(count) < 0.15] = np.nan
    return Radar(
        time_s=times(rng, count), height_m=30.0 * np.arange(40), reflectivity_dbz=dbz.astype("f4")
    )


def delay(rng, count):
    return ZenithDelay(
        time_s=times(rng, count, 900),
        delay_mm=rng.uniform(1500, 2800, count),
        delay_sd_mm=with_gaps(rng, rng.uniform(0.5, 9, count)),
        pressure_hpa=with_gaps(rng, rng.uniform(600, 1050, count)),
        temperature_k=with_gaps(rng, rng.uniform(230, 320, count)),
    )


def without(name, make):
    """For a format that has no place for a field."""
    return lambda rng, count: replace(make(rng, count), **{name: np.full(count, np.nan)})


@dataclass(frozen=True)
class Case:
    name: str
    format: Format
    make: Callable
    encode: Callable
    precision: float = 0.006
    file_name: Callable = field(default=lambda block: "file")

    @property
    def is_stream(self):
        return isinstance(self.format, StreamFormat)

    def sample(self, seed=0, count=12):
        """A block, its file, and the file's origin."""
        block = self.make(np.random.default_rng(seed), count)
        return block, self.encode(block), replace(IN_BEIJING, file_name=self.file_name(block))


def in_beijing(encode):
    return lambda block: encode(block, zone=BEIJING)


weather = without("rain_mm", surface)
CASES = [
    Case("rpg-brt", rpg.BRT, brightness, rpg_writer.encode),
    Case("rpg-met", rpg.MET, weather, rpg_writer.encode),
    Case("rpg-irt", rpg.IRT, infrared, rpg_writer.encode),
    Case("rpg-hkd", rpg.HKD, housekeeping, rpg_writer.encode),
    Case("brt-asc", rpg_ascii.FORMAT, brightness, rpg_ascii.encode),
    Case("met-asc", rpg_ascii.FORMAT, weather, in_beijing(rpg_ascii.encode)),
    Case("irt-asc", rpg_ascii.FORMAT, infrared, rpg_ascii.encode),
    Case("cma", cma_radiometer.FORMAT, brightness, in_beijing(cma_radiometer.encode)),
    Case("radiometrics", radiometrics.FORMAT, brightness, radiometrics.encode),
    Case("eprofile", eprofile.FORMAT, brightness, eprofile.encode),
    Case("cloudnet", cloudnet.FORMAT, radar, cloudnet.encode),
    Case("mira", mira.FORMAT, radar, mira.encode),
    Case("kazr", kazr.FORMAT, radar, kazr.encode),
    Case("yccr", yccr.FORMAT, radar, yccr.encode),
    Case(
        "radar-dat",
        radar_dat.FORMAT,
        radar,
        in_beijing(radar_dat.encode),
        file_name=in_beijing(radar_dat.file_name),
    ),
    Case("toa5", toa5.FORMAT, surface, in_beijing(toa5.encode)),
    Case("csv", surface_csv.FORMAT, surface, surface_csv.encode),
    Case("sinex-tro", sinex_tro.FORMAT, delay, sinex_tro.encode),
    Case("cost716", cost716.FORMAT, delay, cost716.encode, precision=0.06),
    Case(
        "suominet",
        suominet.FORMAT,
        without("delay_sd_mm", delay),
        suominet.encode,
        precision=0.06,
        file_name=suominet.file_name,
    ),
]
CASE = {case.name: case for case in CASES}


def decode(found, data, origin=IN_BEIJING, cuts=()):
    """The blocks that have records, and the count of damage."""
    if isinstance(found, StreamFormat):
        decoder, edges = found.decoder(origin), [0, *sorted(cuts), len(data)]
        blocks = [b for start, end in pairwise(edges) for b in decoder.feed(data[start:end])]
        blocks, damaged = [*blocks, *decoder.finish()], decoder.damaged
    else:
        blocks = (
            run_isolated(found.decode, data, origin)
            if found.is_isolated
            else found.decode(data, origin)
        )
        damaged = damage_in(blocks)
    return [block for block in blocks if len(block)], damaged


def joined(blocks, kind):
    return kind.join([block for block in blocks if isinstance(block, kind)])


def assert_same(found, expected, precision=0.0):
    for name, values in expected.arrays().items():
        np.testing.assert_allclose(
            getattr(found, name) * 1.0, values * 1.0, rtol=0, atol=precision, err_msg=name
        )
