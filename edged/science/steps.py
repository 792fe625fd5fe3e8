"""Steps: 90 s of screened measurements, stamped with the step's end."""

from dataclasses import dataclass, fields

import numpy as np

from edged_drivers.blocks import Block, Floats, Integers

STEP_S = 90
WINDOW_STEPS = 20
WINDOW_S = STEP_S * WINDOW_STEPS

SURFACE = ("pressure_hpa", "temperature_k", "relative_humidity_percent")  # that a step keeps

SCAN_SLOTS = 20  # elevations in one step: enough for ten on each side

# The radar input of Zhou et al. (2022).
RADAR_LAYERS = 43
RADAR_LAYER_M = 236.0
NO_ECHO_DBZ = -41.0

# Every radar is put on these gates, whatever its own are.
GATE_M = 30.0
GATE_HEIGHT_M = np.arange(GATE_M / 2, 18_000, GATE_M)


@dataclass(frozen=True, kw_only=True, eq=False)
class RadarSteps(Block):
    """Mean reflectivity on GATE_HEIGHT_M: -inf is no echo, NaN was not measured."""

    kind = "radar_steps"

    reflectivity_dbz: Floats  # (step, gate)
    flags: Integers  # RADAR_PRECIPITATION (it reaches the ground) and STRONG_ECHO_ALOFT


@dataclass(frozen=True, kw_only=True, eq=False)
class RadiometerSteps(Block):
    """Means of the zenith samples that passed screening; NaN where none did.

    Rain, sun and maintenance set `flags` and leave the means as measured, because the spectrum
    is what tells when a radome is dry or a rain sensor is stuck.
    """

    kind = "radiometer_steps"
    axes = ("frequency_ghz",)

    frequency_ghz: Floats
    tb_k: Floats  # (step, channel)
    tb_offset_k: Floats  # (step, channel): the configured offset that is in tb_k; NaN if unknown
    tb_sd_k: Floats  # (step, channel): the samples' spread, NaN for fewer than two
    samples: Integers  # zenith samples, before screening
    quality_flag: Integers  # (step, channel): ChannelFlag
    quality_flag_status: Integers
    flags: Integers  # Flag


@dataclass(frozen=True, kw_only=True, eq=False)
class Steps(RadiometerSteps):
    """All instruments together: the input of the retrieval, and what the archive keeps of it.

    `edged.science.inputs` says where each field comes from.
    A silence of the radiometer is filled with empty steps, unless it is longer than a window.
    """

    kind = "steps"

    pressure_hpa: Floats
    temperature_k: Floats
    relative_humidity_percent: Floats
    radar_dbz: Floats  # (step, layer): NO_ECHO_DBZ at the least, NaN where not measured
    infrared_k: Floats  # the sky's temperature
    infrared_sd_k: Floats
    scan_elevation_deg: Floats  # (step, slot): rising, then NaN. Past 90 is the opposite side
    scan_tb_k: Floats  # (step, slot, channel): as measured, with no offset

    def as_measured(self) -> "Steps":
        """Without the fields that a subclass adds."""
        return Steps(**{field.name: getattr(self, field.name) for field in fields(Steps)})
