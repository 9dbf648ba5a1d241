"""`rarscope learn` saves a detector, and `rarscope apply` routes new questions by it."""

from dataclasses import replace

import click

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count, listed
from rarscope.core.export import write_atomically, write_export
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.learn.routing import apply_detector
from rarscope.core.learn.saved import load_detector
from rarscope.core.results.rules import OUTCOME_RULES
from rarscope.core.text.cautions import reading_notices, selection_cautions
from rarscope.core.text.learning import routed_verdict, saved_verdict
from rarscope.dashboard.commands.options import analysis_of, check_suffix, printable, selection_of, with_choices
from rarscope.dashboard.content.accuracy import accuracy_section
from rarscope.dashboard.content.learning import learn_section
from rarscope.dashboard.content.terminal import learn_lines
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs


@click.command(context_settings={"default_map": {"by": LEARNED}})
@click.argument("file", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="DETECTOR.json")
@with_choices
def learn(inputs: Inputs, choices: Choices, output: str) -> None:
    """Learn a detector from FILE, print its cross-fitted figures, and save it.

    It sends a question to the teacher when the predicted delta reaches --cost, unless a threshold, budget or target
    is given. With --by NAME, nothing is learned, and a threshold on that existing score is saved.
    """
    check_suffix(output, (".json",))
    if choices.by in OUTCOME_RULES:
        raise RarscopeError(f"New questions have no {choices.by}. Leave --by out, or name a detector.")
    if choices.by == LEARNED:
        choices = choices.learning()
        if not choices.amount:
            choices = replace(choices, threshold=choices.cost)
    elif choices.learn:
        raise RarscopeError(
            f"--by {choices.by} saves that score as it is. Leave out either --by, or --use and --learn."
        )
    analysis = analysis_of(inputs, choices)
    selection = selection_of(analysis, choices)
    assert selection is not None
    detector = analysis.to_detector(selection)
    write_atomically(output, detector.to_json().encode(), inputs=inputs.all)
    if section := learn_section(analysis):
        click.echo(printable("\n".join(learn_lines(section)).strip("\n") + "\n"))
    elif not detector.training.beats_random:
        click.echo(printable(f"{detector.name} does not reliably beat random here."))
    click.echo(printable(f"Wrote {output}. {saved_verdict(detector)}"))
    if selection.n and (accuracy := accuracy_section(analysis, selection)):
        click.echo(printable(accuracy.verdict()))
    columns = list(dict.fromkeys(each.column for each in detector.inputs))
    click.echo(printable(f"To apply it, new questions need {listed(columns)}."))
    for notice in [*reading_notices(analysis.table), *selection_cautions(selection, corrected=True)]:
        click.echo(printable(notice.message), err=True)


@click.command()
@click.argument("detector")
@click.argument("file", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="OUT", help="Ends in .csv, .csv.gz, .parquet or .jsonl.")
@click.option("--threshold", type=float, metavar="T", help="Use this threshold and not the saved one.")
@click.option("--fraction", type=float, metavar="F", help="Or send at most this share of FILE's rows, as 0.3.")
@click.option("--encoding", metavar="NAME", help="The encoding of a text file that is not read right.")
def apply(
    detector: str,
    file: tuple[str, ...],
    output: str,
    threshold: float | None,
    fraction: float | None,
    encoding: str | None,
) -> None:
    """Write every row of FILE with DETECTOR's score and use_teacher. FILE needs no outcomes."""
    routed = apply_detector(load_detector(detector), file, threshold=threshold, fraction=fraction, encoding=encoding)
    write_export(routed.frame, output, inputs=[detector, *file])
    click.echo(printable(f"Wrote {count(len(routed.frame))} to {output}. {routed_verdict(routed)}"))
    for notice in routed.warnings:
        click.echo(printable(notice.message), err=True)
