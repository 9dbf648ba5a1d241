"""The `rarscope` command."""

from typing import Any

import click

from rarscope.core.data.errors import RarscopeError
from rarscope.dashboard.commands.analyze import analyze
from rarscope.dashboard.commands.annotate import annotate, remeasure
from rarscope.dashboard.commands.budget import budget, next_round
from rarscope.dashboard.commands.compare import compare
from rarscope.dashboard.commands.figures import figures
from rarscope.dashboard.commands.learning import apply, learn
from rarscope.dashboard.commands.options import printable
from rarscope.dashboard.commands.serve import dashboard
from rarscope.dashboard.commands.transfer import transfer
from rarscope.dashboard.commands.write import report, select, simulate


class _PlainErrors(click.Group):
    """Bad input is one message on stderr and a non-zero exit, never a traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = tuple(args)  # so that a message can offer the command again, corrected
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RarscopeError as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(cls=_PlainErrors, invoke_without_command=True)
@click.version_option(package_name="rarscope")
@click.pass_context
def main(context: click.Context) -> None:
    """See what a delta_RaR selection will really deliver. With no command, open the dashboard on a sample."""
    if context.invoked_subcommand is None:
        dashboard.main([], standalone_mode=False)


for command in (
    dashboard,
    analyze,
    compare,
    select,
    report,
    figures,
    learn,
    apply,
    transfer,
    simulate,
    annotate,
    remeasure,
    budget,
    next_round,
):
    main.add_command(command)
