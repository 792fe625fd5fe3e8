"""A command group that imports a subcommand only to run it, and shows errors as plain lines."""

import gc
import importlib
import os
from typing import Any

import click

from edged.errors import EdgedError
from edged_drivers.errors import DriverError, plainly


class LazyGroup(click.Group):
    def __init__(self, name: str, package: str, help: str, summaries: dict[str, str]) -> None:
        super().__init__(name, help=help, context_settings={"help_option_names": ["-h", "--help"]})
        self._package = package
        self._summaries = summaries
        click.version_option(package_name=name)(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._summaries:
            return None
        if self.name == "edged":
            # The matrices here are small, and BLAS would start a thread a core on import.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.disable()  # what is imported lives to the end, so no collection need look at it
        try:
            module = importlib.import_module(f"{self._package}.{cmd_name.replace('-', '_')}")
        finally:
            gc.freeze()
            gc.enable()
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self._summaries.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (EdgedError, DriverError, OSError) as error:
            click.echo(f"Error: {plainly(error)}", err=True)
            ctx.exit(getattr(error, "exit_status", 1))
