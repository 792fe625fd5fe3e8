"""`edged init`."""

from importlib.resources import files
from pathlib import Path

import click

from edged.errors import ConfigError


@click.command()
@click.argument("path", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("-c", "--config", type=click.Path(dir_okay=False, path_type=Path), hidden=True)
def command(path: Path | None, config: Path | None) -> None:
    """Write a commented configuration to PATH (station.toml). It never overwrites."""
    path = path or config or Path("station.toml")
    try:
        with path.open("xb") as file:
            file.write(files("edged").joinpath("station.toml").read_bytes())
    except FileExistsError:
        raise ConfigError(f"{path} exists already; give another name") from None
    click.echo(f"Wrote {path}. Edit it, then run: edged check -c {path}")
