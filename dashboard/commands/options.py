"""The flags that `dashboard`, `analyze`, `select` and `report` share."""

import sys
import time
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from rarscope.core.analysis import DEFAULT_ORACLE_FRACTION, Analysis
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.results.labelled import SAMPLES
from rarscope.core.results.selection import Selection
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs

_OPTIONS = (
    click.option("--by", metavar="RULE", help="Select by delta, posterior, a detector, fisher, bonferroni or bh."),
    click.option(
        "--threshold",
        type=float,
        metavar="T",
        help="Keep scores of T or more (or less, with --lower). For a test, its level.",
    ),
    click.option(
        "--fraction", type=float, metavar="F", help="Instead of a threshold: keep at most this share, as 0.1."
    ),
    click.option("--rows", type=int, metavar="N", help="Instead of a threshold: keep at most N rows."),
    click.option("--detector", multiple=True, metavar="NAME", help="Score only this detector. Repeatable."),
    click.option("--lower", multiple=True, metavar="NAME", help="A detector where lower is better. Repeatable."),
    click.option(
        "--cost",
        type=float,
        default=0.0,
        metavar="C",
        help="Cost of the teacher on a row: 0.02 is two accuracy points.",
    ),
    click.option(
        "--oracle-fraction",
        type=float,
        default=DEFAULT_ORACLE_FRACTION,
        show_default=True,
        metavar="Q",
        help="Top share of rows by delta that AUC looks for.",
    ),
    click.option(
        "--samples",
        type=click.Choice(SAMPLES),
        default="original",
        show_default=True,
        help="Which samples the figures rest on.",
    ),
    click.option(
        "--as-measured", is_flag=True, help="Leave the corrections out of charts, rankings and verdicts. JSON has both."
    ),
    click.option("--cluster", metavar="COLUMN", help="Questions with equal values here are not independent."),
    click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Keep only this slice. Repeatable."),
    click.option("--gate", type=float, metavar="G", help="Skip rows with a student reward above G. Default: inferred."),
    click.option("--k", type=int, metavar="K", help="Samples a side, for a file without lists. Default: inferred."),
    click.option("--column", multiple=True, metavar="ROLE=NAME", help="Give a column its role. Repeatable."),
    click.option("--teacher", metavar="FILE2", help="The teacher's run, paired by id. FILE is then the student's."),
    click.option("--scores", metavar="FILE2", help="Detector scores, joined by id."),
    click.option("--remeasured", metavar="FILE2", help="Fresh samples on both sides, joined by id."),
    click.option("--metric", metavar="NAME", help="The scorer, metric or filter to take from a harness log."),
)


def with_choices(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared flags. The command takes `inputs`, None without a FILE, and `choices` in their place."""

    @wraps(command)
    def gather(file: str | None, teacher: str | None, scores: str | None, remeasured: str | None, **flags: Any) -> None:
        given = {field.name: flags.pop(field.name) for field in fields(Choices)}
        given["detector"] = tuple(filter(None, given["detector"])) if given["detector"] else None
        if given["by"] is None and any(given[amount] is not None for amount in ("threshold", "fraction", "rows")):
            raise RarscopeError("Say what to select by: add --by delta, --by posterior, a test or a detector.")
        if file is None and (teacher or scores or remeasured):
            raise RarscopeError("A second file needs a first: give FILE too.")
        inputs = None if file is None else Inputs(file, teacher, scores, remeasured)
        command(inputs=inputs, choices=Choices(**given), **flags)

    for option in reversed(_OPTIONS):
        gather = option(gather)
    return gather


def load(inputs: Inputs, choices: Choices) -> Table:
    """Read the files; in a terminal, a read that takes over a second shows how far it is."""
    started, shown = time.monotonic(), False

    def progress(fraction: float, message: str) -> None:
        nonlocal shown
        if time.monotonic() - started > 1:
            shown = True
            click.echo(f"\r\033[K{fraction:4.0%} {printable(message)}", err=True, nl=False)

    try:
        return pipeline.load(inputs, choices, progress if sys.stderr.isatty() else None)
    finally:
        if shown:
            click.echo("\r\033[K", err=True, nl=False)


def analysis_of(inputs: Inputs, choices: Choices) -> Analysis:
    return pipeline.analysis_for(pipeline.results_for(load(inputs, choices), choices), choices)


def selection_of(analysis: Analysis, choices: Choices) -> Selection | None:
    """Only what was asked for: a script gets no default threshold."""
    if choices.by is None:
        return None
    return analysis.select(choices.by, choices.threshold, fraction=choices.fraction, rows=choices.rows)


def printable(text: str) -> str:
    """Names from a file must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
