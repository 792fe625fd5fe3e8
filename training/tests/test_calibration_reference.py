"""The daemon calibrates a radiometer towards what the networks were trained on."""

import numpy as np
import pytest

from edged.science.absorption import shipped_absorption
from edged.science.atmosphere import HEIGHT_M, continued
from edged.science.departures import to_the_middle_k
from edged.science.radiance import brightness_k
from edged_train.profile.simulation.absorption import HATPRO_GHZ, TRAINING_MODELS, tabulate


def test_its_vapour_line_is_the_mean_of_the_training_models():
    air_k = np.array([[270.0], [295.0]]) - 0.0065 * HEIGHT_M
    air = continued(air_k, 70 - HEIGHT_M / 200 + 0 * air_k, np.array([1000, 1000]), 100)
    ghz = np.array(HATPRO_GHZ)
    models = shipped_absorption(HATPRO_GHZ), *(tabulate(n, HATPRO_GHZ) for n in TRAINING_MODELS)
    ours_k, *theirs_k = (brightness_k(air, model.gas_np_km(air), ghz) for model in models)
    ours_k += to_the_middle_k(ghz, air.iwv_kg_m2)
    assert ours_k[:, :7] == pytest.approx(np.mean(theirs_k, axis=0)[:, :7], abs=0.2)
