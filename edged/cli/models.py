"""`edged models`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import orjson

from edged.cli.options import config_option, optional_config_option
from edged.models.library import Library, models_in, shipped_models
from edged.models.runner import Model, ModelError
from edged.models.verify import verify
from edged_drivers.blocks import Floats

if TYPE_CHECKING:
    from edged.config import Config

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_PROBE_S = 20.0


@click.group()
def command() -> None:
    """Manage exported models."""


@command.command("list")
@optional_config_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def list_models(config: "Config | None", as_json: bool) -> None:
    """Show each model with its products; with -c, also whether this station runs it."""
    library = Library(config.station.site, config.station.data_dir) if config else None
    rows = []
    for model in (*shipped_models(), *(library.installed if library else ())):
        manifest = model.manifest
        state = ["shipped" if model in shipped_models() else "installed"]
        state.append("FAILS VERIFICATION" if _fault(model) else "verified")
        if library:
            state.append("in use" if library.prefers(model) else "not in use")
        name, version, products = manifest["name"], manifest["version"], manifest["products"]
        rows.append({"name": name, "version": version, "products": products, "state": state})
        if not as_json:
            click.echo(f"{name:<26} {version:<4} {', '.join(state):<32} {', '.join(products)}")
    if as_json:
        click.echo(orjson.dumps(rows))
    for problem in library.problems if library else ():
        click.echo(problem, err=True)


@command.command("verify")
@click.argument("folders", nargs=-1, type=_FOLDER)
@optional_config_option
def verify_models(folders: tuple[Path, ...], config: "Config | None") -> None:
    """Check checksums and test vectors: of FOLDERS, or else of the shipped and installed models."""
    models = [model for folder in folders for model in models_in(folder) or [Model(folder)]]
    faults = []
    if not folders:
        library = Library(config.station.site, config.station.data_dir) if config else None
        models = [*shipped_models(), *(library.installed if library else ())]
        faults = list(library.problems) if library else []
    for model in models:
        if fault := _fault(model):
            faults.append(fault)
        else:
            click.echo(f"ok  {model.manifest['name']} {model.manifest['version']}")
    if faults:
        raise ModelError("\n".join(faults))


@command.command("install")
@click.argument("folder", type=_FOLDER)
@config_option
def install_models(folder: Path, config: "Config") -> None:
    """Check a model folder, or a folder of them, and switch the station to it."""
    from edged.models.install import install

    station = config.station
    for model in install(folder, station.data_dir, station.site, _radiometer_ghz(config)):
        click.echo(f"Installed {model.manifest['name']} {model.manifest['version']}")


@command.command("rollback")
@config_option
def roll_back_models(config: "Config") -> None:
    """Undo the last installation."""
    from edged.models.install import roll_back

    click.echo(f"Rolled back. Its files are kept in {roll_back(config.station.data_dir)}")


def _fault(model: Model) -> str | None:
    try:
        verify(model)
    except ModelError as error:
        return str(error)
    return None


def _radiometer_ghz(config: "Config") -> Floats | None:
    import numpy as np

    from edged.daemon.instruments.probe import is_held_by_daemon, probe
    from edged_drivers.samples import Brightness

    for instrument in config.instruments:
        if Brightness.kind not in instrument.driver.kinds:
            continue
        if configured := getattr(instrument.settings, "frequency_ghz", None):
            return np.array(configured)
        if not is_held_by_daemon(config, instrument):
            block = probe(config, instrument, _PROBE_S).newest.get(Brightness.kind)
            if isinstance(block, Brightness):
                return block.frequency_ghz
        click.echo(f"{instrument.name} gave no data, so its channels were not checked", err=True)
    return None
