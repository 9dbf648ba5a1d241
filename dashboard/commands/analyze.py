"""`rarscope analyze`: the four analyses in a terminal, or as JSON."""

import json
import textwrap
from collections.abc import Iterator

import click
import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.data.phrases import count
from rarscope.core.results.selection import Selection
from rarscope.core.text import verdicts
from rarscope.dashboard.commands.options import analysis_of, printable, selection_of, with_choices
from rarscope.dashboard.content import readouts, tables
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs

_WIDTH = 110


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as strict JSON.")
@with_choices
def analyze(inputs: Inputs, choices: Choices, as_json: bool) -> None:
    """Print the four analyses of FILE."""
    analysis = analysis_of(inputs, choices)
    selection = selection_of(analysis, choices)
    if as_json:
        click.echo(json.dumps(analysis.to_dict(selection), indent=2, allow_nan=False))
    else:
        click.echo(printable("\n".join(_summary(analysis, selection))))


def _summary(analysis: Analysis, selection: Selection | None) -> Iterator[str]:
    table, found = analysis.table, analysis.distribution
    yield f"{table.name}{' (simulated)' * table.simulated}: {count(found.total)}. {readouts.basis(analysis)}"
    yield from _section("Deltas", verdicts.deltas_verdict(found, corrected=analysis.corrected))
    yield _grid(tables.counts(analysis))
    yield from _section("Detectors", verdicts.detectors_verdict(analysis.leaderboard))
    if analysis.detectors:
        yield _grid(tables.leaderboard(analysis))
        yield _wrapped(tables.leaderboard_caption(analysis))
    if selection is not None:
        yield from _section(
            "Payoff", verdicts.payoff_verdict(selection, analysis.distribution, corrected=analysis.corrected)
        )
        yield _figures(readouts.payoff(analysis, selection))
    if name := analysis.detector_in_focus(selection):
        best = analysis.best_threshold(name)
        yield from _section(
            "Best threshold",
            verdicts.best_threshold_verdict(best, analysis.detector(name).rule, corrected=analysis.corrected),
        )
        yield _figures(readouts.best_threshold(best))
    if selection is None:
        yield from _section("Winner's curse", "Make a selection to see it, such as --by delta --threshold 0.25.")
    else:
        yield from _section("Winner's curse", verdicts.curse_verdict(selection, found))
        yield _figures(readouts.curse(analysis, selection, every_way=True))
    if warnings := analysis.warnings(selection):
        yield "\nCautions"
        yield from (
            textwrap.fill(notice.message, _WIDTH, initial_indent="  - ", subsequent_indent="    ")
            for notice in warnings
        )


def _wrapped(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, _WIDTH), "  ")


def _section(title: str, verdict: str) -> tuple[str, ...]:
    return "", title, _wrapped(verdict), ""


def _grid(frame: pd.DataFrame, *, header: bool = True) -> str:
    rows = [list(frame.columns)] * header + frame.to_numpy().tolist()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _figures(found: list[readouts.Readout]) -> str:
    return _grid(pd.DataFrame([(entry.label, entry.value, entry.note) for entry in found]), header=False)
