"""The commands that write a file: `select`, `report` and `simulate`."""

from typing import Any

import click

from rarscope.core import simulation
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count
from rarscope.core.export import write_atomically, write_export
from rarscope.core.results.training import PER_QUESTION
from rarscope.core.text.cautions import reading_notices, selection_cautions
from rarscope.core.text.verdicts import curse_verdict
from rarscope.dashboard.commands.options import analysis_of, check_suffix, printable, selection_of, with_choices
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs

_TABLE_OUT = click.option(
    "-o", "--output", required=True, metavar="OUT", help="Ends in .csv, .csv.gz, .parquet or .jsonl."
)


@click.command()
@click.argument("file", nargs=-1, required=True)
@_TABLE_OUT
@click.option(
    "--format",
    "layout",
    type=click.Choice(["rows", "messages"]),
    default="rows",
    help="rows, the default, or messages: chat JSON Lines to train on.",
)
@click.option(
    "--per-question",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"With --format messages: the most answers to one question. Default: {PER_QUESTION}.",
)
@with_choices
def select(inputs: Inputs, choices: Choices, output: str, layout: str, per_question: int | None) -> None:
    """Write the selected rows of FILE with their posterior and p-value, or the teacher's answers to train on."""
    if layout == "messages":
        check_suffix(output, (".jsonl",))
    elif per_question:
        raise RarscopeError("--per-question needs --format messages.")
    if choices.by is None:
        raise RarscopeError("Say which rows to keep, such as --by delta --threshold 0.25.")
    analysis = analysis_of(inputs, choices)
    selection = selection_of(analysis, choices)
    assert selection is not None
    if layout == "messages":
        training = analysis.to_messages(selection, per_question=per_question or PER_QUESTION)
        write_atomically(output, training.lines(), inputs=inputs.all)
        written = f"Wrote {output}: {training}"
    else:
        write_export(analysis.to_frame(selection), output, inputs=inputs.all)
        written = f"Wrote {count(selection.n)} to {output}."
    notices = [*reading_notices(analysis.table), *selection_cautions(selection, corrected=analysis.corrected)]
    click.echo(printable(f"{written}\n{curse_verdict(selection)}"))
    for notice in notices:
        click.echo(printable(notice.message), err=True)


@click.command()
@click.argument("file", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="OUT.html", help="The page to write.")
@with_choices
def report(inputs: Inputs, choices: Choices, output: str) -> None:
    """Write the analyses of FILE as one HTML page that opens offline."""
    from rarscope.dashboard.content.report import render_report  # Plotly is slow to import.

    check_suffix(output, (".html", ".htm"), "For PDF, SVG or PNG, use rarscope figures.")
    analysis = analysis_of(inputs, choices, ask_for_pair=False)
    selection = selection_of(analysis, choices) or pipeline.selection_for(analysis, choices)
    write_atomically(output, render_report(inputs, choices, analysis, selection).encode(), inputs=inputs.all)
    click.echo(f"Wrote {output}.")


@click.command(context_settings={"show_default": True})
@_TABLE_OUT
@click.option("--rows", default=30_000, help="The number of questions.")
@click.option("--seed", default=0, help="The same seed and options always give the same file.")
@click.option(
    "--world", type=click.Choice(list(simulation.WORLDS)), default="card", help="What the teacher truly does."
)
@click.option("--k", default=32, help="Original samples a side.")
@click.option("--gate", default=0.75, help="Skip rows with a student reward above this; 1 skips none.")
@click.option(
    "--remeasure",
    type=click.Choice(simulation.REMEASURE),
    default="all",
    help="Which rows get k held-out samples a side.",
)
@click.option("--theory-size", default=6, help="Questions that share a theory.")
@click.option("--conditions", default=2, help="Three or more give a row a question and condition, with no gate.")
@click.option("--text-signal", is_flag=True, help="Add words to each question that hint at its true delta.")
def simulate(output: str, **settings: Any) -> None:
    """Write simulated annotations whose true deltas are known."""
    frame = simulation.simulate(**settings)
    write_export(frame, output, inputs=())
    click.echo(f"Wrote {count(len(frame), 'simulated row')} to {output}.")
