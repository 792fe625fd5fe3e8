"""New steps, calibrated and through the guards. The radiometer's products are made from them."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from edged.models.library import RadiometerModels
from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.retrieval.calibration import Calibration, CalibrationState, calibrate
from edged.retrieval.profiles import Profiles, profiles
from edged.retrieval.residuals import Residuals, follow_residuals, is_biased, widening
from edged.retrieval.scans import follow_scans
from edged.science.features import features
from edged.science.flags import Flag, bits
from edged.science.guards import MEMORY_S, CheckedSteps, check
from edged.science.guards.spectrum import SpectrumModel
from edged.science.recent import Recent
from edged.science.scans.lasting import ScanHistory
from edged.science.screening.radiometer import RadiometerSettings
from edged.science.site import Site
from edged.science.steps import WINDOW_S, Steps
from edged_drivers.blocks import Floats
from edged_drivers.samples import Forecast, ZenithDelay

PAST_S = max(MEMORY_S, WINDOW_S)

log = logging.getLogger(__name__)


@dataclass
class RetrievalState:
    past: Recent[CheckedSteps] = field(default_factory=Recent)  # of the last PAST_S
    calibration: CalibrationState = field(default_factory=CalibrationState)
    residuals: Recent[Residuals] = field(default_factory=Recent)
    scans: ScanHistory = field(default_factory=ScanHistory)


@dataclass(frozen=True)
class Surroundings:
    """What the station knows besides the steps. A step may rest only on what is older than it."""

    site: Site
    settings: RadiometerSettings = field(default_factory=RadiometerSettings)
    forecasts: Forecast | None = None
    delays: ZenithDelay | None = None


@dataclass(frozen=True, kw_only=True)
class Retrieval:
    """Its costly parts are made when a product asks for them, and change no state."""

    surroundings: Surroundings
    models: RadiometerModels
    steps: CheckedSteps  # the new ones, with the correction off `tb_k` and `tb_offset_k`
    recent: CheckedSteps  # with those before them
    refusal: Flag  # why the spectrum model had no part in the checks, if it had none
    measured: Steps  # the new ones as the store and the archive keep them, without the correction
    correction_k: Floats  # (new step, channel): what self-calibration took off
    calibrations: list[Calibration]  # that begin among the new steps
    excess: Floats  # (new step, band): lasting residuals, as a multiple of the usual ones

    @cached_property
    def profiles(self) -> Profiles:
        model, site = self.models.profile, self.surroundings.site
        factors = widening(self.excess, np.array(model.manifest["height_m"]))
        found = profiles(self.recent, len(self.steps), model, site, widening=factors)
        return replace(found, flags=found.flags | bits(CHANNEL_BIASED=is_biased(self.excess)))


def retrieve(
    state: RetrievalState, steps: Steps, models: RadiometerModels, surroundings: Surroundings
) -> Retrieval:
    """For one or more new steps on the models' channels. How they are split changes nothing."""
    past = state.past.joined()
    if past and not np.array_equal(past.frequency_ghz, steps.frequency_ghz):
        past = None
    tuned_k = models.profile.manifest.get("training", {}).get("fine_tuning", {}).get("bias_k", 0)
    correction_k, calibrations = calibrate(
        state.calibration,
        steps,
        tuned_k=tuned_k + np.zeros(len(steps.frequency_ghz)),
        site=surroundings.site,
        settings=surroundings.settings,
        runs=surroundings.forecasts,
        delays=surroundings.delays,
    )
    corrected = replace(
        steps, tb_k=steps.tb_k - correction_k, tb_offset_k=steps.tb_offset_k - correction_k
    )
    checked, refusal = _check(past, corrected, models.spectrum, surroundings.site)
    recent = CheckedSteps.join([past, checked]) if past else checked
    follow_scans(state.scans, recent, len(steps))
    state.past = Recent([recent])
    state.past.keep_after(steps.time_s[-1] - PAST_S)
    return Retrieval(
        surroundings=surroundings,
        models=models,
        steps=checked,
        recent=recent,
        refusal=refusal,
        measured=replace(checked.as_measured(), tb_k=steps.tb_k, tb_offset_k=steps.tb_offset_k),
        correction_k=correction_k,
        calibrations=calibrations,
        excess=follow_residuals(state.residuals, checked, surroundings.settings.calibrated_s),
    )


def spectrum_model(model: Model) -> SpectrumModel:
    """As the guards call it."""
    takes = model.manifest["takes"]
    return SpectrumModel(
        lambda values: model.run(step=features(values, takes)),
        model.manifest["input_ranges"],
        has_column="column" in model.manifest["products"],
    )


def _check(
    past: CheckedSteps | None, steps: Steps, model: Model, site: Site
) -> tuple[CheckedSteps, Flag]:
    refusal = Flag.OUTSIDE_MODEL_RANGE
    if covers(model.manifest, site):
        try:
            return check(past, steps, spectrum_model(model), site.altitude_m), Flag(0)
        except ModelError as error:
            log.error("No column, and no check of the spectrum: %s", error)
            refusal = Flag.MODEL_FAILED
    return check(past, steps, None, site.altitude_m), refusal
