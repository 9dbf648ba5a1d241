"""`rarscope compare`: three or more conditions, in a terminal or as JSON."""

import json

import click

from rarscope.core.analysis import analyze
from rarscope.core.comparison import Comparison
from rarscope.core.reading import read_runs
from rarscope.dashboard.commands.options import printable, reading, with_choices
from rarscope.dashboard.content.conditions import ConditionsSection
from rarscope.dashboard.content.terminal import render_conditions
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs

# The other shared flags concern one pair.
_FLAGS = {"file", "as_json", "baseline", "condition", "cluster", "where", "remeasured"}
_FLAGS |= {"k", "scale", "encoding", "column", "metric"}


@click.command()
@click.argument("file", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print every figure as strict JSON.")
@click.option("--baseline", metavar="NAME", help="What the correlated deltas are taken against. Default: the first.")
@with_choices
def compare(inputs: Inputs, choices: Choices, as_json: bool, baseline: str | None) -> None:
    """Compare the three or more prompts or models in FILE."""
    spec = pipeline.spec_of(choices, "conditions")
    with reading(choices) as progress:
        found = Comparison(read_runs(inputs.file, spec, **inputs.extras, progress=progress), spec, choices.cluster)
    if as_json:
        click.echo(json.dumps(found.to_dict(baseline), indent=2, allow_nan=False))
    else:
        section = ConditionsSection(analyze(found.table(*found.usual_pair)), found, baseline or found.usual_pair[0])
        click.echo(printable(render_conditions(section)))


compare.params = [parameter for parameter in compare.params if parameter.name in _FLAGS]
