"""`rarscope transfer`: detectors and a threshold across data sets, in a terminal or as JSON."""

import json

import click

from rarscope.core.data.errors import RarscopeError
from rarscope.core.results.transfer import dividing_columns
from rarscope.core.text.cautions import reading_notices
from rarscope.dashboard.commands.options import analysis_of, printable, with_choices
from rarscope.dashboard.content.terminal import caution_lines, section_lines
from rarscope.dashboard.content.transfer import TransferSection, carrying
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs


@click.command()
@click.argument("file", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print every figure as strict JSON.")
@with_choices
def transfer(inputs: Inputs, choices: Choices, as_json: bool) -> None:
    """Say whether the detectors of FILE, and a threshold, hold across the slices of the column --across.

    A threshold is set on each slice and judged on every other. By default it is on the best detector, and set to
    recover at least 80% of the gain. Choose another detector with --by, and another aim with --fraction, --recover
    or --spend. A --threshold needs --by.
    """
    analysis = analysis_of(inputs, choices)
    if choices.across is None:
        offered = ", ".join(dividing_columns(analysis.table)) or "it seems to have none"
        raise RarscopeError(
            f"Name a column that divides the questions of {analysis.table.name} with --across: {offered}."
        )
    if choices.by and not analysis._rule(choices.by).is_detector:
        raise RarscopeError(f"Other data has no {choices.by} before the teacher runs. Name a detector with --by.")
    found, table = carrying(analysis, choices, choices.across), analysis.table
    if as_json:
        click.echo(json.dumps(found.to_dict(), indent=2, allow_nan=False))
    else:
        lines = [*section_lines(TransferSection(analysis, found)), *caution_lines(list(reading_notices(table)))]
        click.echo(printable("\n".join([table.name + (" (simulated)" if table.simulated else ""), *lines])))
