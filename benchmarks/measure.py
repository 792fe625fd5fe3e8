"""Times whole processes, as a user pays for them."""

import json
import subprocess
import sys
from dataclasses import dataclass
from statistics import median

# A child's peak memory starts at its parent's, so a small parent does the measuring.
_LAUNCHER = """
import json, os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(json.dumps([status, time.perf_counter() - started, usage.ru_maxrss / 1024]))
"""


@dataclass
class Cost:
    wall_s: float
    peak_mib: float

    def __str__(self):
        return f"{self.wall_s:.2f} s, {self.peak_mib:.0f} MiB"


def once(*command):
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, check=True)
    status, *figures = json.loads(done.stdout)
    if status:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return Cost(*figures)


def typical(costs):
    return Cost(median(c.wall_s for c in costs), median(c.peak_mib for c in costs))


def cost(*command, runs=5):
    return typical([once(*command) for _ in range(runs)])
