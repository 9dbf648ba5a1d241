"""The `rarscope` command."""

from typing import Any

import click

from rarscope.core.errors import RarscopeError
from rarscope.dashboard.commands.annotate import annotate, remeasure


class _PlainErrors(click.Group):
    """Bad input is one message on stderr and a non-zero exit, never a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RarscopeError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_PlainErrors)
def main() -> None:
    """See what a delta_RaR selection will really deliver."""


main.add_command(annotate)
main.add_command(remeasure)
