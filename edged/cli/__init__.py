"""The `edged` command. Each subcommand is the `command` of the module with its name."""

from edged.cli.group import LazyGroup

main = LazyGroup(
    "edged",
    package=__name__,
    help="Profiles of the atmosphere from a radiometer, a cloud radar and surface sensors.",
    summaries={
        "demo": "Run a simulated station and show what a subscriber receives.",
        "init": "Write a commented configuration.",
        "check": "Try a configuration against its instruments, models and broker.",
        "run": "Run the daemon.",
        "network": "Gather many stations: one page, metrics and their archives.",
        "status": "Show the health of a running station.",
        "maintenance": "Mark a calibration or a radome wash.",
        "models": "List, verify, install or roll back models.",
        "replay": "Turn recorded files into products.",
        "reprocess": "Work a past period again, and revise what changes.",
        "inspect": "Show what a file holds.",
        "simulate": "Run simulated instruments, with faults on request.",
        "export": "Write stored products as netCDF or CSV.",
        "quicklook": "Draw a day from an archive file.",
        "compare": "Score stored profiles against radiosondes.",
        "schema": "Print the JSON Schema of a message.",
    },
)
