"""The `edged-train` command. Each subcommand is the `command` of the module with its name."""

from edged.cli.group import LazyGroup

main = LazyGroup(
    "edged-train",
    package=__name__,
    help="Simulate, train, evaluate and export the models that edged runs.",
    summaries={
        "train": "Train the radiometer's models from soundings, and export them.",
        "evaluate": "Score the retrieval beside the paper's other models and the baselines.",
        "fine-tune": "Adapt the retrieval to a station's own measurements and sondes.",
        "simulate": "Write simulated measurements, such as the demo's day.",
        "temperature-forecast": "Train, score and export the 24-hour temperature forecast.",
        "heavy-rain": "Train, score and export the heavy-rain model.",
        "precipitable-water": "Train, score and export the precipitable-water model.",
        "cold-wet": "Train, score and export the cold-wet outlook.",
    },
)
