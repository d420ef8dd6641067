"""The `flowmap` command.

It exits with 0 if all is well, 1 for error findings, and 2 for bad input or usage.
"""

import errno
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from pytest_flowmap.model.errors import FlowmapError
from pytest_flowmap.model.text import printable

# Each command is the function of that name in the module of that name. It is imported on first use.
_COMMANDS = (
    "init",
    "explain",
    "show",
    "diff",
    "describe",
    "verify",
    "baseline",
    "emit",
    "codes",
    "schema",
    "pull",
    "promote",
)
# Errors for a full disk, and for a closed or read-only standard output. click handles a broken pipe itself.
_OUTPUT_FAULTS = (errno.ENOSPC, errno.EBADF)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FlowmapError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            for note in getattr(error, "__notes__", ()):
                click.echo(f"    {printable(note)}", err=True)
            ctx.exit(2)
        except OSError as error:
            if error.errno not in _OUTPUT_FAULTS:
                raise
            click.echo(f"error: {error.strerror}.", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pytest-flowmap")
def flowmap() -> None:
    """Rehearse a pipeline's promotion offline. CASE is a folder, a case file, or a test id: FILE::NAME."""


def main() -> None:
    # Garbage collection slows a dry run down. `working` collects between dry runs instead.
    gc.disable()
    # Python sets a stream to None if it was closed when the process started.
    sys.stdout = sys.stdout or io.TextIOWrapper(io.BytesIO())
    sys.stderr = sys.stderr or io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        flowmap()
    finally:
        # Commands that read no package have not loaded it.
        if registry := sys.modules.get("pytest_flowmap.platforms.registry"):
            registry.abandon_packages()
