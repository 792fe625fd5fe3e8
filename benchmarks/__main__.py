"""Prints the speed table of docs/validation.md. Run it from the root, on an idle machine:

python -m benchmarks --mwrpy PYTHON [PART...]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import batch, live


def beside_optimal_estimation(_folder, _options):
    from benchmarks.estimation import compared  # the other parts need no pyOptimalEstimation

    return compared()


PARTS = {
    part.__name__: part
    for part in (
        *(batch.beside_mwrpy, batch.year, beside_optimal_estimation, live.steady_state),
        *(batch.many_days, live.latency, live.backlog, live.old_folders),
        *(batch.start_up, batch.formats),
    )
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
parser.add_argument("--mwrpy", help="the Python of an environment that has mwrpy 1.7.3")
parser.add_argument("--live-s", type=float, default=270, help="how long to watch the live daemon")
options = parser.parse_args()
parts = options.parts or list(PARTS)
if not set(parts) <= set(PARTS) or ("beside_mwrpy" in parts and not options.mwrpy):
    parser.error(f"the parts are {', '.join(PARTS)}, and the first needs --mwrpy")

print("| work | measured |\n|---|---|")
for name in parts:
    with tempfile.TemporaryDirectory() as folder:
        for work, figure in PARTS[name](Path(folder), options):
            print(f"| {work} | {figure} |", flush=True)
