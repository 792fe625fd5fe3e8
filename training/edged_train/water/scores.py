"""The baselines, and the scores of all methods on one part of the data."""

import numpy as np
import pandas as pd

from edged.science.days import DAY_S
from edged.science.precipitable_water import VAPOUR_SCALE_M, YEAR_S, water_from_delay_kg_m2
from edged_drivers.blocks import Floats
from edged_train.card import EXPORTED, Table
from edged_train.report import bootstrap_interval
from edged_train.sources import site_of
from edged_train.water.columns import features, weights
from edged_train.water.study import SITES_FOR_GEOGRAPHY, Study, rmse

ROWS_FOR_OWN_CLIMATOLOGY = 100
CLIMATOLOGY = "Seasonal climatology of the training sites"


def score(study: Study, table: pd.DataFrame) -> Table:
    """Intervals resample sites where there are many, and else months."""
    climatology = _climatology(study.training, table)
    estimates = {
        CLIMATOLOGY: climatology,
        "Each site's own seasons, fitted to the scored rows": _own_seasons(table, climatology),
        "In proportion to vapour pressure": _proportional(study.training, table),
        **{label: network.predict(table)[0] for label, network in study.candidates.items()},
    }
    estimates[EXPORTED] = estimates.pop(study.chosen)
    measured, weight, sites = table["pwv_mm"].to_numpy(), weights(table), table["site"].nunique()
    groups = table["site"] if sites >= SITES_FOR_GEOGRAPHY else table["time_s"] // (30 * DAY_S)
    scores: Table = {}
    for label, estimate in estimates.items():
        terms = [weight * (estimate - measured) ** 2, weight]
        ends = bootstrap_interval(groups.to_numpy(), terms, lambda a, b: np.sqrt(a / b))
        scores[label] = {
            "RMSE": round(rmse(estimate, table), 2),
            "Interval": [round(end, 2) for end in ends],
            "Bias": round(float(np.average(estimate - measured, weights=weight)), 2),
        }
    column, sd = study.candidates[study.chosen].predict(table)
    covered = np.average(abs(column - measured) <= sd, weights=weight)
    scores[EXPORTED]["Within one sd, %"] = round(100 * float(covered), 1)
    return scores


def score_chain(table: pd.DataFrame, a_k: float, b: float) -> Table:
    """By station, over the rows that have a delay and a pressure."""
    scores: Table = {}
    for station, rows in table.dropna(subset=["ztd_mm", "pressure_hpa"]).groupby("station"):
        delay_mm, pressure_hpa, temperature_k, measured = (
            rows[["ztd_mm", "pressure_hpa", "temperature_k", "pwv_mm"]].to_numpy().T
        )
        column, _ = water_from_delay_kg_m2(
            site_of(rows), delay_mm, np.zeros(len(rows)), pressure_hpa, a_k + b * temperature_k
        )
        scores[str(station)] = {
            "Rows": len(rows),
            "Bias": round(float(np.mean(column - measured)), 2),
            "RMSE": round(float(np.sqrt(np.mean((column - measured) ** 2))), 2),
        }
    return scores


def _climatology(training: pd.DataFrame, table: pd.DataFrame) -> Floats:
    """An annual wave at sea level; with many sites, its mean and size are cubic in latitude."""
    powers = 4 if training["site"].nunique() >= SITES_FOR_GEOGRAPHY else 1

    def terms(part: pd.DataFrame) -> Floats:
        found = features(part)
        waves = np.ones(len(part)), found["winter"], found["spring"]
        zones = [(found["degrees_from_equator"] / 45) ** power for power in range(powers)]
        thinning = np.exp(-found["altitude_m"] / VAPOUR_SCALE_M)
        return np.stack([thinning * wave * zone for wave in waves for zone in zones], axis=1)

    root = np.sqrt(weights(training))
    fitted = np.linalg.lstsq(terms(training) * root[:, None], training["pwv_mm"] * root)[0]
    return np.asarray(terms(table) @ fitted).clip(0)


def _own_seasons(table: pd.DataFrame, otherwise: Floats) -> Floats:
    """Three annual harmonics, in hindsight: the most that a climatology could do."""
    estimate = otherwise.copy()
    for rows in table.groupby("site").indices.values():
        if len(rows) >= ROWS_FOR_OWN_CLIMATOLOGY:
            angle = 2 * np.pi * table["time_s"].to_numpy()[rows, None] / YEAR_S * np.arange(4)
            terms = np.c_[np.cos(angle), np.sin(angle[:, 1:])]
            estimate[rows] = terms @ np.linalg.lstsq(terms, table["pwv_mm"].to_numpy()[rows])[0]
    return estimate


def _proportional(training: pd.DataFrame, table: pd.DataFrame) -> Floats:
    """Fitted to the rows of the same kind: real ground, or mountain tops."""
    is_high = table["altitude_m"].min() > training.query("is_raised == 0")["altitude_m"].max()
    alike = training["is_raised"] == (is_high or table["is_raised"].all())
    training = training[alike] if alike.any() else training
    known_hpa, vapour_hpa = (np.exp(features(part)["log_vapour_hpa"]) for part in (training, table))
    weight = weights(training) * known_hpa
    return np.asarray(vapour_hpa * (weight @ training["pwv_mm"]) / (weight @ known_hpa))
