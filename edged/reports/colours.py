"""The colour scales of the page and the quicklook.

Each falls or rises evenly in Oklab lightness (Ottosson 2020), so equal steps look equal, in grey
and to the colour-blind too.
"""

HUMIDITY_COLOURS = (  # dry to moist
    "#fff6e1", "#e6e5b9", "#c2d7a0", "#91ca95", "#60ba9a", "#2ea6a0",
    "#00909d", "#037995", "#02628d", "#054a88", "#1e3179",
)  # fmt: skip
TEMPERATURE_COLOURS = (  # cold to warm
    "#0e2654", "#2d3171", "#4d3a8b", "#71449c", "#9b4e9c", "#c35b92",
    "#e46e81", "#fe876d", "#feae75", "#ffd088", "#fff19c",
)  # fmt: skip

# The reasons why a profile has no values, the most telling first. Pale, so none passes for a value.
GAP_COLOURS = {
    "maintenance": "#d9c8ee",
    "rain": "#b4c7e4",
    "wet_radome": "#d5e1f2",
    "heavy_cloud": "#bcc3ca",
    "sun_in_beam": "#f7dc9b",
    "frozen_signal": "#efc6dc",
    "inconsistent_spectrum": "#f2c9c4",
    "outside_model_range": "#f5d5b8",
    "model_failed": "#e8aaa5",
    "too_few_samples": "#e2e5e8",
}
