"""What a forecaster could do without a network."""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from edged.science.series import HOUR_S
from edged.science.temperature_forecast import NWP_FIELDS, STEP_H, STEPS_H, TEMPERATURE
from edged_drivers.blocks import Floats
from edged_train.temperature.cases import Cases

LINEAR = "Linear regression"


def baseline_forecasts_k(earlier: Cases, cases: Cases) -> dict[str, Floats]:
    """Each falls back on the raw NWP where it lacks an input, so all are scored on equal cases."""
    nwp_k, yesterday_k = cases.features[TEMPERATURE], cases.features["yesterday_k"]
    return {
        "Raw NWP": nwp_k,
        "Persistence": np.where(np.isnan(yesterday_k), nwp_k, yesterday_k),
        "NWP less its 7-day mean error": nwp_k + np.nan_to_num(cases.features["error_week_k"]),
        LINEAR: _model_output_statistics_k(earlier, cases),
    }


def _model_output_statistics_k(earlier: Cases, cases: Cases) -> Floats:
    """Ridge regression on the NWP fields, yesterday, recent errors, the station and the hour."""
    names = [*NWP_FIELDS, "yesterday_k", "error_yesterday_k", "error_week_k"]
    usual = {
        name: float(np.nanmean(earlier.features[name]))
        for name in names
        if np.isfinite(earlier.features[name]).mean() > 0.5
    }
    stations = np.unique(earlier.station)

    def table(part: Cases) -> Floats:
        columns = [np.nan_to_num(part.features[name], nan=mean) for name, mean in usual.items()]
        step_of_day = (part.start_s[:, None] // HOUR_S + STEPS_H) % 24 // STEP_H
        station = np.broadcast_to(part.station[:, None], step_of_day.shape)
        marks = [step_of_day == step for step in range(len(STEPS_H))]
        marks += [station == number for number in stations]
        return np.stack([*columns, *marks], axis=-1).reshape(step_of_day.size, -1)

    known = np.isfinite(earlier.observed_k).ravel()
    regression = make_pipeline(StandardScaler(), Ridge(alpha=1))
    regression.fit(table(earlier)[known], earlier.observed_k.ravel()[known])
    return np.asarray(regression.predict(table(cases))).reshape(cases.observed_k.shape)
