"""`rarscope learn` saves a detector, and `rarscope apply` routes new questions by it."""

from dataclasses import replace
from typing import Any

import click

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.phrases import count, listed
from rarscope.core.export import write_atomically, write_export
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.learn.routing import apply_detector
from rarscope.core.learn.saved import load_detector
from rarscope.core.results.available import OUTCOME_RULES
from rarscope.core.text.cautions import reading_notices, selection_cautions
from rarscope.core.text.learning import routed_verdict, saved_verdict
from rarscope.core.text.qualifiers import wrong_end
from rarscope.dashboard.commands.options import (
    analysis_of,
    check_suffix,
    printable,
    reading,
    selection_of,
    with_choices,
)
from rarscope.dashboard.content.accuracy import accuracy_section
from rarscope.dashboard.content.layers import layers_section
from rarscope.dashboard.content.learning import learn_section
from rarscope.dashboard.content.terminal import learn_lines, section_lines
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, roles_of, wanted_values

_APPLY_FLAGS = {"saved", "file", "output", "at", "share", "teacher", "scores", "vectors"}
_APPLY_FLAGS |= {"column", "pair", "where", "k", "scale", "metric", "encoding", "cluster"}


@click.command(context_settings={"default_map": {"by": LEARNED}})
@click.argument("file", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="DETECTOR.json", help="The file to save the detector in.")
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
        layers = layers_section(analysis)
        lines = [*learn_lines(section), *(section_lines(layers) if layers else ())]
        click.echo(printable("\n".join(lines).strip("\n") + "\n"))
    elif selection._backwards:
        click.echo(printable(wrong_end(selection.by)))
    elif not detector.training.beats_random:
        click.echo(printable(f"{detector.name} does not reliably beat random here."))
    click.echo(printable(f"Wrote {output}. {saved_verdict(detector)}"))
    if selection.n and (accuracy := accuracy_section(analysis, selection)):
        click.echo(printable(accuracy.verdict().removeprefix(f"{wrong_end(selection.by)} ")))
    columns = list(dict.fromkeys(each.column for each in detector.inputs))
    click.echo(printable(f"To apply it, new questions need {listed(columns)}."))
    for notice in [*reading_notices(analysis.table), *selection_cautions(selection, corrected=True)]:
        click.echo(printable(notice.message), err=True)


@click.command()
@click.argument("saved", metavar="DETECTOR")
@click.argument("file", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="OUT", help="Ends in .csv, .csv.gz, .parquet or .jsonl.")
@click.option("--threshold", "at", type=float, metavar="T", help="Use this threshold and not the saved one.")
@click.option("--fraction", "share", type=float, metavar="F", help="Or send at most this share of the rows, as 0.3.")
@with_choices
def apply(inputs: Inputs, choices: Choices, saved: str, output: str, at: float | None, share: float | None) -> None:
    """Write every question of FILE with DETECTOR's score and use_teacher.

    FILE needs no outcomes. If it has some, the command says what the rule delivered on them. Where FILE has another
    name for a column that the detector reads, say so with --column, as in --column question=body.
    """
    detector = load_detector(saved)
    options: dict[str, Any] = {name: getattr(choices, name) for name in ("k", "metric", "encoding", "cluster")}
    options |= {"pair": choices.pair or None, "scale": choices.scale or None, "where": wanted_values(choices)}
    with reading(choices):
        routed = apply_detector(
            detector, inputs.file, threshold=at, fraction=share, columns=roles_of(choices), **options, **inputs.extras
        )
    write_export(routed.frame, output, inputs=[saved, *inputs.all])
    click.echo(printable(f"Wrote {count(len(routed.frame))} to {output}. {routed_verdict(routed)}"))
    for notice in routed.warnings:
        click.echo(printable(notice.message), err=True)


apply.params = [parameter for parameter in apply.params if parameter.name in _APPLY_FLAGS]
