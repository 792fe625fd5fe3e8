"""What scans add, on measurements that are simulated from radiosonde ascents.

    python benchmarks/scans_simulated.py MODEL_FOLDER SOUNDING...

It needs the training project. The scans are simulated with another absorption model than the
daemon's, through a wider beam, with cloud, noise and a tilt. There is no radar.
"""

import sys
from pathlib import Path

import numpy as np

from edged.models.runner import Model
from edged.retrieval.profiles import named_outputs, prior_of
from edged.science.atmosphere import COLUMN_M, HEIGHT_M, LEVELS, thickness_m
from edged.science.boundary_layer import TOP_M, boundary_layer, boundary_layer_with_sd
from edged.science.derived import dew_point_with_sd_k, pressure_with_sd_hpa
from edged.science.radiance import brightness_k
from edged.science.scans.fit import fit
from edged.science.scans.views import OPAQUE_GHZ, WindowViews
from edged_train.profile.randomness import Randomness
from edged_train.profile.scores import protocol
from edged_train.profile.simulation.absorption import TEST_MODEL, tabulate
from edged_train.profile.simulation.instruments import on_a_housing, without_radar
from edged_train.profile.weather.ascents import read_ascents

ELEVATION_DEG = np.array([5.4, 10.2, 19.2, 30, 42], np.float32)
SCANS = 5  # in a window
NOISE_K, LASTING_K, TILT_DEG, BEAM_SD_DEG = 0.2, 0.1, 0.3, 1.1
LOW = HEIGHT_M <= 1200


def simulated_views(ascents, scenes, channels, generator):
    opaque = np.array(channels) >= OPAQUE_GHZ[0]
    absorption = tabulate(TEST_MODEL, tuple(np.array(channels)[opaque].tolist()))
    cloud = np.exp(ascents.relative_humidity_percent / 4) * (COLUMN_M < 5000)
    liquid_g_m3 = cloud * (scenes.lwp_g_m2[:, -1] / (cloud @ thickness_m(COLUMN_M)))[:, None]
    np_km = absorption.gas_np_km(ascents)
    np_km += absorption.liquid_np_km(ascents.temperature_k, liquid_g_m3)
    tilt_deg = generator.normal(0, TILT_DEG, len(ascents))
    points, weights = np.polynomial.hermite_e.hermegauss(3)

    def view_k(degrees):
        rays = (degrees + tilt_deg + BEAM_SD_DEG * point for point in points)
        rays_k = [brightness_k(ascents, np_km, absorption.frequency_ghz, ray) for ray in rays]
        return np.average(rays_k, axis=0, weights=weights)

    tb_k = np.stack([view_k(degrees) for degrees in (90, *ELEVATION_DEG)], axis=1)
    tb_k += generator.normal(0, np.hypot(NOISE_K / SCANS**0.5, LASTING_K), tb_k.shape)
    rise_k = np.float32(tb_k[:, 1:] - tb_k[:, :1])
    return absorption.frequency_ghz, WindowViews(
        elevation_deg=ELEVATION_DEG,
        zenith_k=scenes.tb_k[:, -10:, opaque].mean(axis=1),
        rise_k=rise_k,
        scans=np.full_like(rise_k, SCANS),
        blocked=np.zeros(rise_k.shape[:2], bool),
    )


def scores(estimate, outputs, ascents, surface_hpa):
    """By name: the errors and their stated deviations."""
    found = named_outputs(estimate, outputs)
    true_k, true_percent = (
        values[:, :LEVELS] for values in (ascents.temperature_k, ascents.relative_humidity_percent)
    )
    errors_k, sd_k = found["temperature_k"] - true_k, found["temperature_sd_k"]
    percent, vapour_sd = found["relative_humidity_percent"], found["absolute_humidity_sd_g_m3"]
    dew_k, dew_sd_k = dew_point_with_sd_k(found["temperature_k"], percent, vapour_sd)
    hpa, sd_hpa = pressure_with_sd_hpa(HEIGHT_M, estimate, surface_hpa, np.True_)
    layer, layer_sd = boundary_layer_with_sd(HEIGHT_M, estimate)
    true = boundary_layer(HEIGHT_M[HEIGHT_M <= TOP_M], true_k.T[HEIGHT_M <= TOP_M])
    strong = true.surface_inversion_k > 2
    return {
        "temperature to 1.2 km (K)": (errors_k[:, LOW], sd_k[:, LOW]),
        "temperature at the ground (K)": (errors_k[:, 0], sd_k[:, 0]),
        "temperature, all levels (K)": (errors_k, sd_k),
        "relative humidity (points)": (
            percent - true_percent,
            found["relative_humidity_sd_percent"],
        ),
        "dew point (K)": (dew_k - dew_point_with_sd_k(true_k, true_percent, 0)[0], dew_sd_k),
        "pressure (hPa)": (hpa - ascents.pressure_hpa[:, :LEVELS], sd_hpa),
        "surface inversion (K)": (layer[0] - true[0], layer_sd[0]),
        "the same, where over 2 K": ((layer[0] - true[0])[strong], layer_sd[0][strong]),
        "its top there (m)": ((layer[1] - true[1])[strong], layer_sd[1][strong]),
        "mixing height (m)": (layer[2] - true[2], layer_sd[2]),
    }


def main(folder, *paths):
    model, generator = Model(folder), np.random.default_rng(0)
    channels = tuple(model.manifest["frequency_ghz"])
    ascents = read_ascents(paths, print)
    ascents = ascents[~protocol.sonde_rain(ascents.relative_humidity_percent)]
    ascents = ascents[:: 1 + len(ascents) // 2000]
    scenes = without_radar(protocol.observe(ascents, channels))
    frequency_ghz, found = simulated_views(ascents, scenes, channels, generator)
    warm = on_a_housing(scenes, np.float32(4), Randomness(generator, len(scenes)))
    surface_hpa, columns = scenes.surface[:, -1, 0], {}
    for title, measured in (("", scenes), (", thermometer 4 K warm", warm)):
        outputs = protocol.retrieve(model, measured)
        prior = prior_of(model, outputs)
        fitted = fit(prior, found, frequency_ghz, surface_hpa, 0.0)
        print(
            f"{len(scenes)} ascents{title}: {fitted.left_out.any(axis=1).sum()} lost an elevation"
        )
        columns[f"zenith{title}"] = scores(prior, outputs, ascents, surface_hpa)
        columns[f"scans{title}"] = scores(fitted.estimate, outputs, ascents, surface_hpa)
    print("| RMSE (inside the 90 % interval) |", " | ".join(columns), "|")
    for name in columns["zenith"]:
        pairs = (column[name] for column in columns.values())
        cells = (
            f"{protocol.rms(e):.2f} ({protocol.inside_percent(e, sd):.0f} %)" for e, sd in pairs
        )
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if sys.argv[2:] else sys.exit(__doc__)
