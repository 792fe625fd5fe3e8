"""`edged status`."""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import orjson

from edged.cli.options import config_option
from edged.config import Config
from edged.daemon.lock import is_running
from edged.messages.status import FILE_NAME, LOW_DISK_MB, SILENT_AFTER_S, detailed, with_problems
from edged.problems import Problem


@click.command()
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print the status message.")
def command(config: Config, as_json: bool) -> None:
    """Show the station's health. The exit status is 0 only if it is healthy."""
    status = _status(config.station.id, config.station.data_dir)
    click.echo(orjson.dumps(status) if as_json else "\n".join(_lines(status)))
    sys.exit(0 if status["healthy"] else 1)


def _status(station: str, data_dir: Path) -> dict[str, Any]:
    """The daemon's last word, and what it could not say itself."""
    path, problems = data_dir / FILE_NAME, []
    status: dict[str, Any] = {"station": station, "state": "online", "problems": []}
    heard_s = time.time()
    try:
        status |= orjson.loads(path.read_bytes())
        if time.time() - (heard_s := path.stat().st_mtime) > SILENT_AFTER_S:
            problems = [Problem("daemon_not_reporting", "the daemon has stopped reporting")]
    except (FileNotFoundError, orjson.JSONDecodeError):
        problems = [Problem("daemon_not_reporting", "the daemon has not reported yet")]
    if not is_running(data_dir):
        status["state"] = "offline"
        problems = [Problem("daemon_stopped", "the daemon is not running")]
    if data_dir.exists() and shutil.disk_usage(data_dir).free / 1e6 < LOW_DISK_MB:
        problems.append(Problem("disk_full", f"the disk of {data_dir} is full or nearly so"))
    return with_problems(status, detailed(problems, heard_s))


def _lines(status: dict[str, Any]) -> Iterator[str]:
    verdict = "healthy" if status["healthy"] else "NOT HEALTHY"
    yield f"{status['station']}: {status['state']}, {verdict}"
    for problem in status["problem_details"]:
        yield f"  ! {problem['text']}"
        yield "    {severity} since {start} ({code}). {advice}".format_map(problem)
    if "time" not in status:
        return
    yield f"\nInstruments, as of {status['time']}"
    for name, each in status["instruments"].items():
        counts = ("records", "damaged", "repeated", "late", "mistimed", "errors")
        tally = ", ".join(f"{each[key]:,} {key}" for key in counts if each[key] or key == "records")
        age = f", delivered {each['age_s']:,} s ago" if each["last_time"] else ""
        yield f"  {name:<22} {each['state']:<8} newest {each['last_time'] or 'none'}{age}; {tally}"
    yield "\nProducts, over their last 24 hours"
    for name, each in status["products"].items():
        shares = f"{each['usable_share']:4.0%} usable, {each['radar_share']:4.0%} with radar"
        flags = ", ".join(f"{flag} {count}" for flag, count in list(each["flags"].items())[:3])
        yield f"  {name:<22} {each['last_time']}  {shares}  {flags}".rstrip()
    yield "\nTrends" + ("" if status["trends"] else ": none yet")
    for day in status["trends"][-7:]:
        residuals = sorted(day["residual_k"].items(), key=lambda item: -abs(item[1]))[:3]
        notes = [f"{ghz} GHz {residual_k:+.1f} K" for ghz, residual_k in residuals]
        if day["drying_min"] is not None:
            notes.append(f"radome dry in {day['drying_min']:.0f} min")
        if day["gnss_difference_kg_m2"] is not None:
            notes.append(f"{day['gnss_difference_kg_m2']:+.1f} kg/m2 against GNSS")
        yield f"  {day['day']}  {', '.join(notes)}"
    broker, disk, clock = status["broker"], status["disk"], status["clock"]
    done = [
        f"{kind} {days:g} days ago" for kind, days in status["maintenance"]["days_since"].items()
    ]
    rows = {
        "Broker": f"{'' if broker['connected'] else 'not '}connected, {broker['backlog']:,} unsent",
        "Disk": f"{disk['free_mb']:,} MB free, store {disk['store_mb']:,} MB",
        "Clock": f"{'trusted' if clock['trusted'] else 'not set'}, {clock['steps']} steps",
        "Models": ", ".join(f"{name} {version}" for name, version in status["models"].items()),
        "Maintenance": "in progress" if status["maintenance"]["active"] else ", ".join(done),
        "Page": status["page_url"],
    }
    if not broker.get("reports_refusals", True):
        rows["Broker"] += "; MQTT 3.1.1 does not say if it drops a message"
    yield ""
    yield from (f"{label:<12} {text or 'none'}" for label, text in rows.items())
