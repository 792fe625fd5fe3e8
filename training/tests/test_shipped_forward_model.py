"""The daemon's forward model, with the table that it ships, beside pyrtlib."""

from dataclasses import replace

import numpy as np
import pytest
from pyrtlib.tb_spectrum import TbCloudRTE

from edged.science.absorption import shipped_absorption
from edged.science.atmosphere import COLUMN_M, HEIGHT_M, continued
from edged.science.radiance import brightness_k, jacobian
from edged_drivers.humidity import saturation_hpa

CHANNELS_GHZ = 22.234, 23.84, 31.4, 51.26, 52.28, 53.336, 53.86, 54.94, 58.8, 89.0, 183.91, 190.81
WEATHERS = (303, 90, 1010, 0), (250, 70, 1040, 0), (280, 40, 700, 3000)


def column(ground_k, ground_percent, hpa, altitude_m):
    temperature_k = np.maximum(ground_k - 0.0065 * HEIGHT_M, 208) - 3 * np.exp(-HEIGHT_M / 300)
    percent = ground_percent * np.exp(-HEIGHT_M / 12e3)
    return continued(temperature_k[None], percent[None], np.array([hpa]), altitude_m)


@pytest.mark.filterwarnings("ignore:Number of levels")
@pytest.mark.parametrize(
    ("weather", "elevation_deg", "channels"),
    [
        *((weather, 90.0, CHANNELS_GHZ) for weather in WEATHERS),
        (WEATHERS[1], 30.0, CHANNELS_GHZ),
        (WEATHERS[0], 5.4, (54.94, 58.0)),
    ],
)
def test_within_half_a_kelvin_of_pyrtlib(weather, elevation_deg, channels):
    air, absorption = column(*weather), shipped_absorption(channels)
    humidity = air.vapour_hpa / saturation_hpa(air.temperature_k)
    state = COLUMN_M / 1000, air.pressure_hpa[0], air.temperature_k[0], humidity[0]
    peer = TbCloudRTE(
        *(values.astype(float) for values in state),
        np.array(channels),
        np.array([elevation_deg]),
        ray_tracing=True,
        from_sat=False,
    )
    peer.init_absmdl("R24")
    ours_k = brightness_k(air, absorption.gas_np_km(air), absorption.frequency_ghz, elevation_deg)
    assert ours_k[0] == pytest.approx(peer.execute().tbtotal.to_numpy(), abs=0.5)


@pytest.mark.parametrize("elevation_deg", [90, 10])
@pytest.mark.parametrize(
    ("name", "slope"), [("temperature_k", "per_k"), ("relative_humidity_percent", "per_percent")]
)
@pytest.mark.parametrize("middle_m", [0, 1000, 4000])
def test_the_jacobian_predicts_a_small_change(elevation_deg, name, slope, middle_m):
    air, absorption = column(290, 60, 1000, 0), shipped_absorption(CHANNELS_GHZ)
    change = 0.5 * np.exp(-(((COLUMN_M - middle_m) / (middle_m / 2 + 100)) ** 2))
    changed = replace(air, **{name: getattr(air, name) + change})
    found = jacobian(air, absorption, elevation_deg)
    after_k = brightness_k(
        changed, absorption.gas_np_km(changed), absorption.frequency_ghz, elevation_deg
    )
    expected_k = (after_k - found.tb_k)[0]
    assert change @ getattr(found, slope)[0] == pytest.approx(expected_k, rel=0.04, abs=0.003)
