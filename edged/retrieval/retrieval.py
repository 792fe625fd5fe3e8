"""New steps through the guards. The radiometer's products are all made from the result."""

import logging
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edged.models.library import RadiometerModels
from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.retrieval.profiles import Profiles, profiles
from edged.science.features import features
from edged.science.flags import Flag
from edged.science.guards import MEMORY_S, CheckedSteps, check
from edged.science.guards.spectrum import SpectrumModel
from edged.science.recent import Recent
from edged.science.screening.radiometer import RadiometerSettings
from edged.science.site import Site
from edged.science.steps import WINDOW_S, Steps
from edged_drivers.samples import Forecast, ZenithDelay

PAST_S = max(MEMORY_S, WINDOW_S)

log = logging.getLogger(__name__)


@dataclass
class RetrievalState:
    past: Recent[CheckedSteps] = field(default_factory=Recent)  # of the last PAST_S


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
    steps: CheckedSteps  # the new ones
    recent: CheckedSteps  # with those before them
    refusal: Flag  # why the spectrum model had no part in the checks, if it had none

    @property
    def measured(self) -> Steps:
        """The new steps as the store and the archive keep them."""
        return self.steps.as_measured()

    @cached_property
    def profiles(self) -> Profiles:
        return profiles(self.recent, len(self.steps), self.models.profile, self.surroundings.site)


def retrieve(
    state: RetrievalState, steps: Steps, models: RadiometerModels, surroundings: Surroundings
) -> Retrieval:
    """For one or more new steps on the models' channels. How they are split changes nothing."""
    past = state.past.joined()
    if past and not np.array_equal(past.frequency_ghz, steps.frequency_ghz):
        past = None
    checked, refusal = _check(past, steps, models.spectrum, surroundings.site)
    recent = CheckedSteps.join([past, checked]) if past else checked
    state.past = Recent([recent])
    state.past.keep_after(steps.time_s[-1] - PAST_S)
    return Retrieval(
        surroundings=surroundings, models=models, steps=checked, recent=recent, refusal=refusal
    )


def spectrum_model(model: Model) -> SpectrumModel:
    """As the guards call it."""
    takes = model.manifest["takes"]
    return SpectrumModel(
        lambda values: model.run(step=features(values, takes)), model.manifest["input_ranges"]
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
