"""The analyses as one HTML file that opens offline, drawn by the pages' own figure code."""

import base64
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import jinja2
import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.metrics.seed import SEED
from rarscope.core.reading import check_table
from rarscope.core.reading.files.sources import digest_of, locate
from rarscope.core.results.deltas import retest_joint, rewards_joint
from rarscope.core.results.selection import Selection
from rarscope.core.text import cautions, verdicts
from rarscope.dashboard.charts import curse, deltas, detectors, payoff
from rarscope.dashboard.charts.data import figure_csv
from rarscope.dashboard.charts.style import labelled
from rarscope.dashboard.content import readouts, tables
from rarscope.dashboard.state import startup
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, name_of

_ASSETS = Path(__file__).parents[1] / "assets"


@dataclass
class Section:
    title: str
    verdicts: list[str]
    readouts: list[readouts.Readout]
    cautions: list[str]
    charts: dict[str, go.Figure] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    note: str = ""
    downloads: dict[str, str] = field(default_factory=dict)


def render_report(inputs: Inputs, choices: Choices, analysis: Analysis, selection: Selection) -> str:
    table = analysis.table
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        table=tables.to_html,
        readouts=readouts.readouts_html,
        # Plotly's JSON escapes <, > and /, so no name can close the script that holds it.
        figure=lambda figure: (
            labelled(go.Figure(figure), simulated=table.simulated).update_layout(template="plotly_white").to_json()
        ),
        csv=lambda figure: figure_csv(figure, simulated=table.simulated),
        data_uri=lambda data: (
            "data:application/octet-stream;base64,"
            + base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()
        ),
    )
    return environment.get_template("report.html").render(
        table=table,
        subtitle=f"{count(len(table))}: {readouts.basis(analysis)}",
        sections=[_deltas(analysis), _payoff(analysis, selection), _detectors(analysis), _curse(analysis, selection)],
        checks=tables.checks(check_table(table)),
        record=_record(inputs, choices, analysis, selection),
        plotly=get_plotlyjs(),
    )


def _messages(*groups: Iterable[Notice]) -> list[str]:
    return list(dict.fromkeys(notice.message for group in groups for notice in group))


def _deltas(analysis: Analysis) -> Section:
    evidence, found = analysis.evidence, analysis.distribution
    section = Section(
        "Deltas",
        [verdicts.deltas_verdict(found, corrected=analysis.corrected)],
        readouts.deltas(analysis),
        _messages(analysis.file_cautions),
        charts={"The deltas, against noise alone": deltas.histogram(found)},
        tables={"Counts": tables.counts(analysis)},
    )
    if joint := rewards_joint(evidence):
        section.charts["Student against teacher"] = deltas.rewards_map(joint, evidence.gate)
    return section


def _payoff(analysis: Analysis, selection: Selection) -> Section:
    said = [verdicts.payoff_verdict(selection, analysis.distribution, corrected=analysis.corrected)]
    if name := analysis.detector_in_focus(selection):
        said.append(
            verdicts.best_threshold_verdict(
                analysis.best_threshold(name), analysis.detector(name).rule, corrected=analysis.corrected
            )
        )
    return Section(
        "Payoff",
        said,
        readouts.payoff(analysis, selection),
        _messages(analysis.selection_cautions(selection)),
        charts={
            "Payoff by threshold": payoff.by_threshold(analysis, selection),
            "Payoff by fraction selected": payoff.by_fraction(analysis, selection, marked=False),
        },
    )


def _detectors(analysis: Analysis) -> Section:
    board = analysis.leaderboard
    section = Section("Detectors", [verdicts.detectors_verdict(board)], [], _messages(analysis.detector_cautions))
    if board.detectors:
        leaderboard, section.note = tables.leaderboard(analysis), tables.leaderboard_caption(analysis)
        section.charts = {
            "Gain over random": detectors.leaderboard(analysis),
            "AUC against oracle fraction": detectors.auc_by_fraction(analysis),
            "AUC against payoff": detectors.auc_against_share(analysis),
        }
        found = {
            "Leaderboard": leaderboard,
            "Paired differences": tables.comparisons(analysis),
            "Routing measures": tables.routing(analysis),
        }
        section.tables = {title: frame for title, frame in found.items() if len(frame)}
        section.downloads = {
            "leaderboard.md": tables.to_markdown(leaderboard, section.note),
            "leaderboard.tex": tables.to_latex(leaderboard, section.note),
        }
    return section


def _curse(analysis: Analysis, selection: Selection) -> Section:
    section = Section(
        "Winner's curse",
        [verdicts.curse_verdict(selection, analysis.distribution)],
        readouts.curse(analysis, selection, every_way=True),
        _messages(analysis.selection_cautions(selection), cautions.heldout_cautions(selection)),
        charts={"What a selection delivers": curse.across_thresholds(analysis, selection)},
    )
    if joint := retest_joint(analysis.evidence):
        section.charts["Original against held-out delta"] = curse.retest_map(joint)
    if selection.n:
        section.tables[f"Every rule's top {count(selection.n)}"] = tables.rules_at_budget(analysis, selection.n)
    return section


def _record(inputs: Inputs, choices: Choices, analysis: Analysis, selection: Selection) -> dict[str, str]:
    table = analysis.table
    if (choices.threshold, choices.fraction, choices.rows) == (None, None, None):
        choices = choices.selecting(selection.by, threshold=selection.threshold)
    choices = replace(choices, by=selection.by)
    file = f"sample_data/{table.name}" if inputs is startup.SAMPLE else name_of(inputs.file)
    extras = [f"--{role}={name_of(extra)}" for role, extra in inputs.extras.items()]
    return {
        "File": table.name,
        "SHA-256": table.digest,
        **{f"SHA-256 of {name_of(extra)}": digest_of(locate(extra)[1]) for extra in inputs.extras.values()},
        "Roles": ", ".join(f"{role} = {column}" for role, column in table.roles.items()),
        "Samples": f"{analysis.evidence.samples}; {readouts.basis(analysis)}",
        "Filter": ", ".join(choices.where) or "none",
        "Cluster": table.cluster_column or "none",
        "Detectors": ", ".join(name + " (lower is better)" * (name in analysis.lower) for name in analysis.detectors),
        "Selection": selection.description,
        "Cost": f"{analysis.cost:g}",
        "Corrections": "on" if analysis.corrected else "off: figures are as measured",
        "Seed": str(SEED),
        "Version": f"rarscope {version('rarscope')}, NumPy {version('numpy')}",
        "Command": shlex.join(["rarscope", "report", file, *extras, *choices.to_flags(), "-o", "report.html"]),
    }
