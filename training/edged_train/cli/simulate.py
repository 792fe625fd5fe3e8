"""edged-train simulate"""

from pathlib import Path

import click
import numpy as np

from edged_train.profile.demo_day import demo_day


@click.command()
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .npz file to write.",
)
def command(out: Path) -> None:
    """Compute the made-up day that `edged demo` and `edged simulate` play."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **demo_day())
    click.echo(f"Wrote {out}")
