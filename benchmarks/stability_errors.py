"""The stability indices of retrieved profiles against those of the sondes behind them.

    python benchmarks/stability_errors.py MODEL_FOLDER SOUNDING...

The measurements are simulated from the sondes, without radar, so this needs the training project.
"""

import sys
from pathlib import Path

import numpy as np

from edged.models.runner import Model
from edged.products import stability
from edged.science.scores import score
from edged.science.stability import indices
from edged_train.profile.scores import protocol
from edged_train.profile.simulation.instruments import without_radar
from edged_train.profile.weather.ascents import read_ascents


def main(folder, *paths):
    model = Model(folder)
    ascents = protocol.to_score(read_ascents(paths, print))
    scenes = without_radar(protocol.observe(ascents, tuple(model.manifest["frequency_ghz"])))
    surface_hpa = scenes.surface[:, -1, 0]
    found = stability.values(protocol.retrieve(model, scenes), surface_hpa, model.manifest)
    sondes = (scenes.temperature_k.T, scenes.relative_humidity_percent.T)
    truth = indices(np.array(model.manifest["height_m"]), *sondes, surface_hpa)
    print(f"{len(scenes)} cases\n| index | bias | RMSE | the sondes' sd | inside 90 % |")
    for sd in stability.PRODUCT.variables:
        if sd.sd_of:
            true = getattr(truth, sd.sd_of)
            scores = score(found[sd.sd_of], true, found[sd.name])
            cells = f"{scores.bias:+.1f} | {scores.rmse:.1f} | {np.nanstd(true):.1f}"
            print(f"| `{sd.sd_of}` | {cells} | {100 * scores.within_90:.0f} % |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if sys.argv[2:] else sys.exit(__doc__)
