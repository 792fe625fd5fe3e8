"""Each channel's lasting bias, from the departures of some weeks.

A departure is the sum of the channel's bias, the forecast's lasting error, and its error of the
day. All three are estimated together by least squares with priors (Rodgers 2000, chapter 4). So a
departure that a moist or warm forecast can explain is left to the forecast. GNSS is one more
channel, which measures the vapour column and has a bias of its own.
"""

from dataclasses import dataclass, replace

import numpy as np

from edged.science.analysis import correlation
from edged.science.departures import MOISTER_M, WARMER_M, Departures
from edged_drivers.blocks import Floats

FEWEST_DEPARTURES = 3

# A channel's usual bias, the absorption model's included. Where the sky is opaque it is as warm as
# the hot load. Kelvins more are rare but do occur: the priors are Student's t, and a
# receiver with some channels that are off is taken to have more.
_USUAL_BIAS_K = (
    (32, 50, 52.3, 53.86, 54.9, 56.5, 65, 70),
    (0.35, 1.5, 1.5, 0.9, 0.45, 0.25, 0.25, 1),
)
_NOISE_K = (32, 50, 53, 55, 65, 70), (0.15, 0.4, 0.4, 0.2, 0.2, 0.6)  # and what the modes lack
_COLUMN_BIAS_KG_M2 = 0.4  # of the radiometer's vapour column, and of that from GNSS
_GNSS_NOISE_KG_M2 = 1.0
_ASTRAY_KG_M2, _ASTRAY_SHARE = 1.0, 0.1  # GNSS this far from the forecasts has a fault
_PRIOR_FREEDOM, _NOISE_FREEDOM, _ROUNDS = 4, 8, 10
_LEAST_SD_K = 0.1  # of a bias over weeks, as the seasons move the absorption model's error
_CLEAR_G_M2, _CLOUDY_G_M2, _MORE_THAN_CLEAR_G_M2 = 5, 200, 15
_STEP_CHI_SQUARE_PER_CHANNEL, _STEP_SD_K = 3.0, 0.15
_UNKNOWN_VARIANCE = 1e8


def _covariance(*blocks: Floats) -> Floats:
    ends = np.cumsum([len(block) for block in blocks])
    whole = np.zeros((ends[-1], ends[-1]))
    for end, block in zip(ends, blocks, strict=True):
        whole[end - len(block) : end, end - len(block) : end] = block
    return whole


def _layered(height_m: tuple[int, ...], ground_sd: float, sd: float) -> Floats:
    sds = np.interp(height_m, [0, 2000], [ground_sd, sd])
    return np.asarray(correlation(np.array(height_m)) * sds * sds[:, None])


# Of the modes: the forecast's error of the day, and its lasting error. Most of the latter is the
# same at all heights: 1 K, and 6 points of relative humidity.
_DAILY = _covariance(_layered(WARMER_M, 1.6, 1.0), _layered(MOISTER_M, 11, 15), np.zeros((1, 1)))
_LASTING = _covariance(
    _layered(WARMER_M, 1.0, 0.4) + 1.0**2, _layered(MOISTER_M, 4, 5) + 6**2, np.full((1, 1), 2**2)
)
# The effect of that error changes with the weather, and a bias does not. This share may not either.
_STEADY_SHARE = 0.05


@dataclass(frozen=True)
class Bias:
    since_s: float  # the time of the first departure that it rests on
    count: int
    bias_k: Floats
    sd_k: Floats
    has_gnss: bool


def estimate_bias(departures: Departures, expected_k: Floats) -> Bias:
    """From the departures since the last step in their series. `expected_k` is the prior's mean."""
    apart_kg_m2 = departures.iwv_departure_kg_m2
    if has_gnss := bool(np.isfinite(apart_kg_m2).any()):
        limit_kg_m2 = _ASTRAY_KG_M2 + _ASTRAY_SHARE * departures.iwv_kg_m2.mean()
        if not (has_gnss := bool(abs(np.nanmean(apart_kg_m2)) < limit_kg_m2)):
            departures = replace(departures, iwv_departure_kg_m2=np.nan * apart_kg_m2)
    fit = _Fit(departures, expected_k, np.full(len(departures), _CLOUDY_G_M2))
    if first := fit.step():
        return estimate_bias(departures[first:], expected_k)
    # Steady cloud, or dew, can only add liquid: the driest departures are those of a clear sky.
    liquid_g_m2 = fit.liquid_g_m2()
    is_cloudy = liquid_g_m2 > np.quantile(liquid_g_m2, 0.25) + _MORE_THAN_CLEAR_G_M2
    fit = _Fit(departures, expected_k, np.where(is_cloudy, _CLOUDY_G_M2, _CLEAR_G_M2))
    channels = slice(len(expected_k))
    return Bias(
        since_s=float(departures.time_s[0]),
        count=len(departures),
        bias_k=expected_k + fit.solution[channels],
        sd_k=np.hypot(fit.sd[channels], _LEAST_SD_K),
        has_gnss=has_gnss,
    )


class _Fit:
    """The biases and then the forecast's lasting modes, by iteratively reweighted least squares."""

    def __init__(self, departures: Departures, expected_k: Floats, liquid_sd_g_m2: Floats) -> None:
        ghz = departures.frequency_ghz
        measured = np.c_[departures.departure_k - expected_k, departures.iwv_departure_kg_m2]
        is_missing, rows = np.isnan(measured), measured.shape[1]
        self._slopes = slopes = departures.slopes.astype(np.float64)
        self._liquid_sd_g_m2 = liquid_sd_g_m2
        liquid = slopes[..., -1:] * liquid_sd_g_m2[:, None, None]
        noise = np.r_[np.interp(ghz, *_NOISE_K), _GNSS_NOISE_KG_M2] ** 2
        self._daily = slopes @ _DAILY @ slopes.mT + liquid @ liquid.mT + np.diag(noise)
        unknown = _UNKNOWN_VARIANCE * is_missing[:, None] * np.eye(rows)
        self._precision = np.linalg.inv(self._daily + unknown)
        steady = np.c_[np.eye(rows), slopes.mean(axis=0)]
        design = np.concatenate([np.tile(steady, (len(slopes), 1, 1)), slopes], axis=2)
        design *= ~is_missing[..., None]
        measured, weighted = np.nan_to_num(measured), self._precision @ design
        information, pull = design.mT @ weighted, (measured[:, None] @ weighted)[:, 0]

        usual = np.interp(ghz, *_USUAL_BIAS_K) ** 2
        band = np.digitize(ghz, (40, 70))
        receiver = band[:, None] == band
        moister = slopes[..., len(WARMER_M) : -1].sum(axis=(0, 2))
        like_vapour_k = _COLUMN_BIAS_KG_M2 * moister[:-1] / moister[-1]
        variance, weight = 9 * usual, np.ones(len(measured))
        for _ in range(_ROUNDS):
            channels = np.diag(variance) + np.outer(like_vapour_k, like_vapour_k)
            gnss = np.full((1, 1), _COLUMN_BIAS_KG_M2**2)
            prior = _covariance(channels, gnss, _STEADY_SHARE * _LASTING, _LASTING)
            covariance = np.linalg.inv(np.tensordot(weight, information, 1) + np.linalg.inv(prior))
            self.solution = covariance @ (weight @ pull)
            self.sd = np.sqrt(covariance.diagonal())
            self._residual = measured - design @ self.solution
            seen = (self.solution**2 + self.sd**2)[: len(ghz)]
            neglect = (1 + receiver @ (seen / usual)) / (1 + receiver.sum(axis=1))
            variance = (_PRIOR_FREEDOM * neglect * usual + seen) / (_PRIOR_FREEDOM + 1)
            misfit = (self._pull() * self._residual).sum(axis=1)
            weight = ((_NOISE_FREEDOM + rows) / (_NOISE_FREEDOM + misfit)).clip(max=1)

    def liquid_g_m2(self) -> Floats:
        return np.asarray(self._liquid_sd_g_m2**2 * (self._pull() * self._slopes[..., -1]).sum(1))

    def step(self) -> int:
        """The row at which the biases jumped by more than the forecast can explain, or 0."""
        residual_k, slopes = self._residual[:, :-1], self._slopes[:, :-1]
        count, channels = residual_k.shape
        if not len(before := np.arange(1, count - FEWEST_DEPARTURES + 1)):
            return 0
        # In these directions both the lasting and the daily errors are independent.
        lasting = (slopes @ _LASTING @ slopes.mT).mean(axis=0) + _STEP_SD_K**2 * np.eye(channels)
        whitening = np.linalg.inv(np.linalg.cholesky(lasting))
        daily = self._daily[:, :-1, :-1].mean(axis=0)
        variance, directions = np.linalg.eigh(whitening @ daily @ whitening.T)
        sums = np.cumsum(residual_k @ whitening.T @ directions, axis=0)
        earlier, later = before[:, None], count - before[:, None]
        jump = (sums[-1] - sums[before - 1]) / later - sums[before - 1] / earlier
        spread = variance * (1 / earlier + 1 / later)
        is_sure = (jump**2 / (1 + spread)).sum(axis=1) > _STEP_CHI_SQUARE_PER_CHANNEL * channels
        clearest = ((jump**2 / spread).sum(axis=1) * is_sure).argmax()
        return int(before[clearest]) if is_sure.any() else 0

    def _pull(self) -> Floats:
        return np.asarray((self._precision @ self._residual[..., None])[..., 0])
