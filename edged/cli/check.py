"""`edged check`."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Literal

import click
import numpy as np

from edged.cli.options import config_option
from edged.config import Config, Instrument
from edged.daemon.clock import AHEAD_S, station_clock
from edged.daemon.instruments.probe import is_held_by_daemon, probe
from edged.daemon.mqtt.connection import ANSWER_S, BrokerError, Connection
from edged.errors import EdgedError
from edged.messages.check import check_message
from edged.messages.description import describe
from edged.messages.encoding import iso_time
from edged.models.library import Library, RadiometerModels
from edged.models.manifest import covers
from edged.models.verify import verify
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.setup import (
    Setup,
    require_channels_among,
    require_known_channels,
    station_setup,
)
from edged.pipeline.streams import Feed
from edged.products import all_products
from edged.products.recent_weather import RecentWeather
from edged.science.days import DAY_S
from edged.science.guards.readings import PRESSURE_DEPARTURE_HPA
from edged.science.thermodynamics import standard_pressure_hpa
from edged_drivers.errors import plainly
from edged_drivers.samples import Brightness, Surface

_PRIVATE = ("/tmp", "/var/tmp")

Finding = tuple[Literal["ok", "note", "FAIL"], str]


@click.command()
@config_option
@click.option("--wait", "wait_s", default=70.0, show_default=True, help="Seconds to wait for data.")
def command(config: Config, wait_s: float) -> None:
    """Try a configuration against its instruments, models and broker. It changes nothing."""
    config.mqtt.require_files()
    require_known_channels(setup := station_setup(config, work=[]))
    library = setup.library
    checks = [
        *(("data_dir", _data_dir(config)), ("broker", _broker(config, setup))),
        *((each.name, _instrument(config, each, library, wait_s)) for each in config.instruments),
        ("models", _models(config, library)),
    ]
    failures = 0
    with ThreadPoolExecutor(len(checks)) as pool:  # so that the waits overlap
        outcomes = pool.map(_findings, (check for _, check in checks))
        for (subject, _), findings in zip(checks, outcomes, strict=True):
            for verdict, text in findings:
                click.echo(f"{verdict:<5} {subject}: {text}")
                failures += verdict == "FAIL"
    if failures:
        raise EdgedError(f"{failures} of the checks failed")


def _findings(check: Iterator[Finding]) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(check)
    except (EdgedError, OSError) as error:
        findings.append(("FAIL", plainly(error)))
    return findings


def _data_dir(config: Config) -> Iterator[Finding]:
    data_dir = config.station.data_dir
    existing = next(path for path in (data_dir, *data_dir.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise EdgedError(f"this user cannot write into {existing}")
    yield "ok", f"{data_dir} can be written"


def _broker(config: Config, setup: Setup) -> Iterator[Finding]:
    """As the daemon connects, but under an id of its own, to push no running one off."""
    station, topic = config.station.id, f"edged/{config.station.id}/check"
    pipeline = Pipeline(setup, [Feed.of(each) for each in config.instruments])
    largest = len(describe(config.station.identity, pipeline.models(), pipeline.products()))
    will = (topic, check_message(station, time.time(), 0))
    connection = Connection(
        config.mqtt, f"edged-{station}-check", threading.Event(), will, is_persistent=False
    )
    with closing(connection):
        for size_bytes in (0, largest):
            if refusal := _refusal(
                connection, topic, check_message(station, time.time(), size_bytes)
            ):
                advice = (
                    f"allow messages of {largest:,} bytes"
                    if size_bytes
                    else f"allow writing to edged/{station}/#"
                )
                raise BrokerError(f"it refuses {topic}: {refusal}; {advice}")
    where = "{}:{}".format(*config.mqtt.address)
    if config.mqtt.protocol == "5":
        yield "ok", f"{where} accepts messages of {largest:,} bytes on {topic}"
    else:
        yield "note", f"{where} answers, but MQTT 3.1.1 does not say if it drops a message"
    if not connection.limits.retains:
        yield "note", "it retains nothing, so a new subscriber must wait for the next message"


def _refusal(connection: Connection, topic: str, payload: bytes) -> str | None:
    if not connection.limits.takes(topic, payload):
        return f"its limit is {connection.limits.packet_bytes:,} bytes"
    connection.publish(topic, payload, retain=False)
    deadline = time.monotonic() + ANSWER_S
    while connection.answers.empty():
        if connection.lost or not connection.is_alive or time.monotonic() > deadline:
            return connection.lost or "no answer came"
        time.sleep(0.01)
    _, reason = connection.answers.get()
    return str(reason) if reason.is_failure else None


def _instrument(
    config: Config, instrument: Instrument, library: Library, wait_s: float
) -> Iterator[Finding]:
    if is_held_by_daemon(config, instrument):
        yield "note", "the running daemon holds its port; see `edged status`"
        return
    if (path := instrument.settings.path) and any(map(path.resolve().is_relative_to, _PRIVATE)):
        yield "note", f"under systemd the daemon cannot see {path} (PrivateTmp); move the folder"
    found, kind = probe(config, instrument, wait_s), instrument.driver.kinds[0]
    block = found.newest.get(kind)
    for problem in found.problems[:3]:
        yield "note" if block else "FAIL", problem
    if found.unused_columns:
        yield "note", f"these columns are not used: {', '.join(found.unused_columns)}"
    if not block:
        if not found.problems:
            yield "FAIL", f"no {kind} data that the driver {instrument.driver_name} can read"
        return
    newest_s, now_s = float(block.time_s[-1]), station_clock(config).now_s()
    yield "ok", f"{', '.join(found.newest)} data up to {iso_time(newest_s)}"
    if newest_s > now_s + AHEAD_S:
        yield (
            "FAIL",
            f"that is ahead of this PC ({iso_time(now_s)}); check both clocks, and timezone",
        )
    elif newest_s < now_s - DAY_S:
        yield "note", "that is more than a day ago"
    if isinstance(block, Brightness):
        models = library.radiometer_models(block.frequency_ghz)
        yield "ok", "its channels fit the model"
        require_channels_among(station_setup(config, work=[]).settings, models.frequency_ghz)
        yield from _radiometer_models(models, config)
        if len(set(config.channels.exclude_ghz)) > len(models.frequency_ghz) / 4:
            yield "FAIL", "channels.exclude_ghz leaves out over a quarter, so nothing is retrieved"
    if isinstance(weather := found.newest.get(Surface.kind), Surface):
        yield from _weather(weather, config.station.altitude_m)


def _weather(records: Surface, altitude_m: float) -> Iterator[Finding]:
    """The newest values, for comparing with the sensor's own display."""
    newest = {
        name: float(values[np.isfinite(values)][-1])
        for name, values in records.columns().items()
        if name != "time_s" and np.isfinite(values).any()
    }
    yield "ok", ", ".join(f"{name} {value:.1f}" for name, value in newest.items()) or "no values"
    usual_hpa = standard_pressure_hpa(altitude_m)
    lowest_hpa, highest_hpa = np.add(usual_hpa, PRESSURE_DEPARTURE_HPA)
    if not lowest_hpa <= newest.get("pressure_hpa", usual_hpa) <= highest_hpa:
        yield "FAIL", f"that pressure does not fit altitude_m, where {usual_hpa:.0f} hPa is usual"


def _radiometer_models(models: RadiometerModels, config: Config) -> Iterator[Finding]:
    for model in (models.profile, models.spectrum):
        verify(model)
        manifest = model.manifest
        if covers(manifest, config.station.site):
            yield "ok", f"{', '.join(manifest['products'])} from {manifest['name']}"
        else:
            yield "FAIL", f"{manifest['name']} is not valid here; `edged-train train` makes one"


def _models(config: Config, library: Library) -> Iterator[Finding]:
    yield from (("FAIL", problem) for problem in library.problems)
    kinds = {kind for each in config.instruments for kind in each.driver.kinds}
    for name, product in all_products().items():
        if product.made_from is not RecentWeather:
            continue
        reasons = [
            f"no instrument gives {kind} data" for kind in product.needs if kind not in kinds
        ]
        if not (scheduled := library.get(name)) and product.needs_model:
            reasons.append(f"no model is valid here (`{product.training_command}` makes one)")
        if reasons:
            yield "note", f"{name} does not run: {', and '.join(reasons)}"
        elif not scheduled:
            yield "ok", f"{name} without a trained model (`{product.training_command}` makes one)"
        else:
            verify(scheduled)
            yield "ok", f"{name} from {scheduled.manifest['name']}"
