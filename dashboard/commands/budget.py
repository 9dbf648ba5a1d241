"""`rarscope budget` plans staged sampling, and `rarscope next` chooses its rounds for a sampler of your own."""

import json

import click

from rarscope.core.data.phrases import count
from rarscope.core.export import write_export
from rarscope.core.text.budget import budget_summary
from rarscope.core.text.cautions import reading_notices
from rarscope.dashboard.commands.options import analysis_of, printable, with_choices
from rarscope.dashboard.content.budget import BudgetSection
from rarscope.dashboard.content.terminal import caution_lines, section_lines
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs

# The other shared flags concern detectors and selections.
_FLAGS = {"file", "keep", "questions", "generations", "as_json", "output", "cluster", "where", "gate", "k", "pair"}
_FLAGS |= {"scale", "encoding", "column", "teacher", "metric"}
_KEEP = click.option("--keep", type=int, required=True, metavar="N", help="The number of questions to keep in the end.")


@click.command()
@click.argument("file", nargs=-1, required=True)
@_KEEP
@click.option("--questions", type=int, metavar="M", help="The number to choose them from. Default: the rows of FILE.")
@click.option("--generations", type=int, metavar="G", help="The budget. Default: enough to match FILE's own protocol.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as strict JSON.")
@with_choices
def budget(
    inputs: Inputs, choices: Choices, keep: int, questions: int | None, generations: int | None, as_json: bool
) -> None:
    """Say what flat and staged sampling would deliver on questions like those of FILE."""
    analysis = analysis_of(inputs, choices)
    section = BudgetSection(analysis, analysis.budget(keep, questions=questions, generations=generations))
    if as_json:
        click.echo(json.dumps(budget_summary(section.budget), indent=2, allow_nan=False))
        return
    table = analysis.table
    lines = [f"{table.name}{' (simulated)' if table.simulated else ''}: {count(len(table))}.", *section_lines(section)]
    if section.budget.command:
        lines += ["", "To carry the plan out:", f"  {section.budget.command}"]
    click.echo(printable("\n".join([*lines, *caution_lines(section.cautions())])))


@click.command("next")
@click.argument("file", nargs=-1, required=True)
@_KEEP
@click.option(
    "--generations", type=int, required=True, metavar="G", help="The whole run's budget, with what FILE has spent."
)
@click.option("-o", "--output", required=True, metavar="OUT", help="Ends in .csv, .csv.gz, .parquet or .jsonl.")
@with_choices
def next_round(inputs: Inputs, choices: Choices, keep: int, generations: int, output: str) -> None:
    """Write the id of each row of FILE to sample next, and k, the samples a side to add. No rows means stop."""
    analysis = analysis_of(inputs, choices)
    rows = analysis.next_round(keep, generations=generations)
    write_export(rows, output, inputs=inputs.all)
    if len(rows):
        click.echo(printable(f"Wrote {count(len(rows))} to {output}: {2 * rows['k'].sum():,} samples in this round."))
    else:
        click.echo(printable(f"The sampling is over, so {output} has no rows. Select --by posterior --rows {keep}."))
    for notice in reading_notices(analysis.table):
        click.echo(printable(notice.message), err=True)


for command in (budget, next_round):
    command.params = [parameter for parameter in command.params if parameter.name in _FLAGS]
