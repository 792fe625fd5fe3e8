"""`edged schema`"""

import json
from pathlib import Path

import click

from edged.errors import ConfigError


@click.command()
@click.argument("message", required=False)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write MESSAGE.schema.json files there instead.",
)
def command(message: str | None, out: Path | None) -> None:
    """Print the JSON Schema of MESSAGE: a product, status or description.

    Without MESSAGE it prints one object that holds every schema by name.
    """
    from edged.messages.schema import all_schemas

    schemas = all_schemas()
    if message is not None:
        if message not in schemas:
            raise ConfigError(f"no message is called {message!r}; use one of {', '.join(schemas)}")
        schemas = {message: schemas[message]}
    if out is None:
        click.echo(json.dumps(schemas[message] if message else schemas, indent=2))
        return
    out.mkdir(parents=True, exist_ok=True)
    for name, schema in schemas.items():
        path = out / f"{name}.schema.json"
        path.write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
        click.echo(path)
