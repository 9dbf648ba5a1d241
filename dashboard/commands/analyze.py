"""`rarscope analyze`: the four analyses in a terminal, or as JSON."""

import sys

import click

from rarscope.dashboard.commands.options import analysis_of, printable, selection_of, with_choices
from rarscope.dashboard.content.terminal import render_text
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs


@click.command()
@click.argument("file", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print every figure as strict JSON.")
@with_choices
def analyze(inputs: Inputs, choices: Choices, as_json: bool) -> None:
    """Print the deltas of FILE against noise, its best detector, and a selection's payoff and winner's curse.

    Make the selection with --by and one of --threshold, --fraction, --rows, --recover and --spend.
    """
    analysis = analysis_of(inputs, choices)
    selection = selection_of(analysis, choices)
    if as_json:
        analysis.write_json(sys.stdout, selection)
    else:
        click.echo(printable(render_text(analysis, selection, choices)))
