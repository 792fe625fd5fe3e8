"""Model cards, written from the manifest so that the two cannot disagree."""

from collections.abc import Mapping
from typing import Any

from edged_train.report import markdown_table

_PURPOSE = {
    "profile": """\
Humidity and temperature at 93 heights up to 10 km, each with a standard deviation, from 20 steps
of a microwave radiometer, surface sensors and, where there is one, a cloud radar. It is an LSTM
after Zhou et al. (2022). A zenith radiometer resolves two or three independent layers, so the
profiles are smooth and inversions are weaker than they really are. The model allows for a
thermometer that the instrument's housing warms, and for a zenith view only every few minutes.""",
    "spectrum": """\
The columns of water vapour and cloud liquid from one step of a microwave radiometer, and each
channel and surface value as the others predict it, which is how a faulty one is found. The liquid
is not clipped at zero, so that its clear-sky offset can be measured.""",
}

_CARD = """\
# {name}, version {version}

{purpose}

It takes {frequencies} GHz.{limits}
It runs at latitudes {latitude}, longitudes {longitude} and altitudes {altitude_m} m,
and not in rain.

## What was measured and what was simulated

**Measured:** the temperature and humidity of {ascents:,} radiosonde ascents, which belong to the
weather services and research programmes that observed them:
{sources}.

**Simulated:** every brightness temperature, cloud, radar echo, sensor error and gap, and all
change within a window. The ascents were varied and moved to other altitudes. Absorption is a
blend of pyrtlib's {absorption}.

Measured records of Payerne, Juelich, Beijing, Lindenberg, Valparaiso and Izana were looked at while
the simulation was designed, so they are no independent test. No weight was fitted to them.

## Scores

{method}

{scores}

## Rebuilding it

{commands}
"""

_SIMULATED = """\
**All inputs are simulated**, with absorption model {absorption}, which training did not use, and a
calibration error drawn for each case. Expect larger errors against real sondes. Ascents with over
85 % humidity from the ground to 600 m are left out. "Inside" is how often the truth lies within
the stated 90 % interval. Validation ascents are other launches of the training stations, and set
the width of that interval. {held_out}"""

_TWIN = """\
The scores at {names} are those of a twin, which
was trained from nothing with those sites left out of training and tuning. This model is that twin,
trained a little further on all sites."""

_NO_VAPOUR = """
These channels hardly sense vapour, so edged publishes neither its humidity nor its columns."""
_NOISE = """
Each step's brightness is simulated with a noise of about {noise_k:g} K, as one sample has."""

_FINE_TUNED = """\
It starts from version {from_version}, trained as above, and takes the station's bias off its
channels. In K, measured less simulated, that is {bias_k}.

{account}"""


def score_table(rows: Mapping[str, Mapping[str, float]], corner: str = "") -> str:
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    cells = [[label, *(_cell(row.get(name)) for name in columns)] for label, row in rows.items()]
    return markdown_table([corner, *columns], cells)


def card(manifest: Mapping[str, Any]) -> str:
    training, region = manifest["training"], manifest["regions"][0]
    stages = [training, training["fine_tuning"]] if "fine_tuning" in training else [training]
    return _CARD.format(
        name=manifest["name"],
        version=manifest["version"],
        purpose=_PURPOSE[manifest["feature_set"]],
        frequencies=", ".join(f"{f:g}" for f in manifest["frequency_ghz"]),
        **{key: f"{low:g} to {high:g}" for key, (low, high) in region.items()},
        limits=_NO_VAPOUR * (not {"humidity_profile", "column"} & set(manifest["products"]))
        + (_NOISE.format(**training) if training.get("noise_k") else ""),
        ascents=sum(training["ascents"].values()),
        sources=", ".join(f"{name} ({count:,})" for name, count in training["ascents"].items()),
        absorption=", ".join(training["absorption"]),
        method=_method(training),
        scores="\n\n".join(score_table(rows, name) for name, rows in manifest["scores"].items()),
        commands="\n".join(f"    {stage['command']}" for stage in stages),
    )


def _method(training: Mapping[str, Any]) -> str:
    if "fine_tuning" in training:
        return _FINE_TUNED.format(**training["fine_tuning"])
    held_out = "No other station was scored."
    if names := " and ".join(training["held_out"]):
        held_out = f"The sites of {names}\nhad no part in training or tuning."
    elif names := " and ".join(training.get("held_out_of_twin", [])):
        held_out = _TWIN.format(names=names)
    return _SIMULATED.format(absorption=training["test_absorption"], held_out=held_out)


def _cell(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:.{1 if abs(value) >= 30 else 2}f}"
