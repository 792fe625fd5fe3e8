"""The comparison of Zhou et al. (2022), with climatology and the vendor's retrievals beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edged.models.library import RadiometerModels
from edged.science.atmosphere import HEIGHT_M
from edged.science.scores import score
from edged.science.steps import WINDOW_STEPS
from edged_drivers.blocks import Booleans
from edged_train.fitting import seed_everything
from edged_train.profile.comparison.baselines import Method, back_propagation, support_vectors
from edged_train.profile.comparison.vendor import vendor_profiles
from edged_train.profile.progress import Track
from edged_train.profile.recipe import Recipe
from edged_train.profile.scores import protocol, stress
from edged_train.profile.scores.protocol import HUMIDITY, TEMPERATURE, Profiles, Scores
from edged_train.profile.simulation.instruments import without_radar
from edged_train.profile.simulation.scenes import Scenes, Windows
from edged_train.profile.weather.ascents import Ascents

LSTM = "LSTM with radar"
_BANDS_M = (0, 1000), (1000, 3000), (3000, 7000), (7000, 10_001)

Table = dict[str, Scores]


@dataclass(frozen=True)
class Comparison:
    """Of one set of ascents."""

    name: str
    ascents: int
    truth: Scenes
    found: dict[str, Profiles]  # by method
    tables: dict[str, Table]  # by title


def compare(
    recipe: Recipe, models: RadiometerModels, vendors: Sequence[Path], track: Track
) -> list[Comparison]:
    generator = seed_everything(recipe.seed)
    channels, profile = recipe.channels, models.profile
    training, validation = recipe.climates()
    sets = recipe.scoring_sets(validation)
    observed = {
        name: protocol.observe(each, channels, recipe.noise_k) for name, each in sets.items()
    }
    # Before the long training, so that a bad coefficient file is found at once.
    theirs = {name: _vendors(vendors, recipe, sets[name], observed[name]) for name in sets}

    scenes = training.scenes(channels, recipe.cases, generator, track)
    unseen = validation.scenes(channels, 2000, generator, track)
    dense = back_propagation(scenes, channels, recipe.width, recipe.batches, generator, track)
    methods: dict[str, Method] = {
        LSTM: lambda windows: protocol.retrieve(profile, windows),
        "LSTM without radar": lambda windows: protocol.retrieve(profile, without_radar(windows)),
        "LSTM with radar, time frozen": lambda windows: protocol.retrieve(
            profile, _frozen(windows)
        ),
        "BP with radar": dense,
        "BP without radar": lambda windows: dense(without_radar(windows)),
        "SVM with radar": support_vectors(scenes, unseen, channels, generator),
    }
    comparisons = []
    for name, ascents in sets.items():
        truth = observed[name]
        found = {label: method(truth) for label, method in methods.items()}
        found |= theirs[name] | {"climatology": protocol.climatology(ascents)}
        tables = _paper_tables(found, truth)
        tables["The LSTM under faults"] = stress.under_faults(profile, models.spectrum, truth)
        tables["A warm thermometer"] = stress.warm_thermometer(profile, models.spectrum, truth)
        tables["The LSTM by vapour column"] = stress.by_column(profile, truth)
        if recipe.site is None:
            tables["The LSTM by altitude"] = stress.by_altitude(profile, ascents, channels)
        tables["Columns"] = protocol.column_rows(models.spectrum, truth)
        distinct = len(np.unique(ascents.temperature_k, axis=0))
        comparisons.append(Comparison(name, distinct, truth, found, tables))
    return comparisons


def _vendors(
    folders: Sequence[Path], recipe: Recipe, ascents: Ascents, truth: Windows
) -> dict[str, Profiles]:
    tb_k, pressure_hpa = truth.tb_k.mean(axis=1), truth.surface[..., 0].mean(axis=1)
    return {
        f"vendor, {folder.resolve().name}": vendor_profiles(
            folder, recipe.channels, tb_k, pressure_hpa, ascents.time_s
        )
        for folder in folders
    }


def _frozen(windows: Windows) -> Windows:
    """Every step is the window's mean. What the LSTM loses here it owed to simulated time."""
    means = {
        name: getattr(windows, name).mean(axis=1, keepdims=True).repeat(WINDOW_STEPS, axis=1)
        for name in ("tb_k", "surface", "radar_dbz")
    }
    return replace(windows, **means)


def _paper_tables(found: Mapping[str, Profiles], truth: Scenes) -> dict[str, Table]:
    cloudy = protocol.sonde_cloud(truth.relative_humidity_percent)
    subsets = {
        "All cases": np.ones_like(cloudy),
        "With the paper's radar-sonde screening": protocol.passes_radar_screening(truth),
        "Clear by the sonde": ~cloudy,
        "Cloudy by the sonde": cloudy,
    }
    tables = {
        f"{title} ({rows.sum():,})": {name: _row(each, truth, rows) for name, each in found.items()}
        for title, rows in subsets.items()
        if rows.any()
    }
    for title, quantity in (("RH RMSE by height", HUMIDITY), ("T RMSE by height", TEMPERATURE)):
        tables[title] = {
            name: {
                f"{low // 1000} to {high // 1000} km": protocol.rms(
                    (each[quantity] - getattr(truth, quantity))[
                        :, (low <= HEIGHT_M) & (high > HEIGHT_M)
                    ]
                )
                for low, high in _BANDS_M
            }
            for name, each in found.items()
        }
    return tables


def _row(found: Profiles, truth: Scenes, rows: Booleans) -> Scores:
    row: Scores = {}
    for label, name, sd_name in (
        ("RH", HUMIDITY, "relative_humidity_sd_percent"),
        ("T", TEMPERATURE, "temperature_sd_k"),
    ):
        sd = found[sd_name][rows] if sd_name in found else None
        scores = score(found[name][rows], getattr(truth, name)[rows], sd)
        row |= {
            f"{label} RMSE": float(scores.rmse),
            f"{label} MAE": float(scores.mae),
            f"{label} bias": float(scores.bias),
            f"{label} R": float(scores.correlation),
        }
        if sd is not None:
            row[f"{label} inside (%)"] = float(100 * scores.within_90)
    return row
