"""The analyses as one HTML file that opens offline, from the same sections as the pages."""

import base64
import shlex
from collections import Counter
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from rarscope.core.analysis import Analysis
from rarscope.core.data.phrases import count
from rarscope.core.metrics.seed import SEED
from rarscope.core.reading import Upload
from rarscope.core.results.selection import Selection
from rarscope.core.text.thresholds import kept_by
from rarscope.dashboard.content import latex, markup
from rarscope.dashboard.content.file import checks, conditions_line, samples_line
from rarscope.dashboard.content.section import TextTable
from rarscope.dashboard.content.sections import sections_of
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs, each_of, name_of

_ASSETS = Path(__file__).parents[1] / "assets"


def render_report(inputs: Inputs | None, choices: Choices, analysis: Analysis, selection: Selection) -> str:
    """With `inputs`, the record ends in the command that makes the report again."""
    table = analysis.table
    caption = partial(TextTable.full_caption, simulated=table.simulated)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        table=markup.to_html,
        markdown=lambda found: markup.to_markdown(found.frame, caption(found)),
        latex=lambda found: latex.to_latex(found.frame, f"{found.title}. {caption(found)}", found.file_stem),
        caption=caption,
        readouts=markup.readouts_html,
        # Plotly's JSON escapes <, > and /, so no name can close the script that holds it.
        figure=lambda chart: chart.figure(simulated=table.simulated).update_layout(template="plotly_white").to_json(),
        csv=lambda chart: chart.csv(simulated=table.simulated),
        data_uri=lambda data: (
            "data:application/octet-stream;base64,"
            + base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()
        ),
    )
    return environment.get_template("report.html").render(
        table=table,
        subtitle=f"{count(len(table))}: {samples_line(analysis._labelled)} {conditions_line(table)}",
        sections=sections_of(analysis, selection, choices),
        checks=checks(table),
        record=_record(analysis, selection) | (_repeatable(inputs, choices, selection) if inputs else {}),
        plotly=get_plotlyjs(),
    )


def _record(analysis: Analysis, selection: Selection) -> dict[str, str]:
    table, lower = analysis.table, analysis.lower | analysis.reversed
    declared = [f"{name}={each.declared_origin}" for name, each in table.detectors.items() if each.declared_origin]
    settings = {
        "File": table.name,
        "SHA-256": table.digest,
        "Roles": ", ".join(f"{role} = {column}" for role, column in table.roles.items()),
        "Samples": f"{analysis._labelled.samples}; {samples_line(analysis._labelled)}",
        "Filter": table.reading.rows_kept,
        "Cluster": table.cluster_column,
        "Detectors": ", ".join(name + (" (lower is better)" if name in lower else "") for name in analysis.detectors),
        "Declared origins": ", ".join(declared),
        "Selection": kept_by(selection),
        "Cost": f"{100 * analysis.cost:g} points",
        "Cost column": analysis.cost_column,
        "Corrections": "on" if analysis.corrected else "off: figures are as measured",
        "Seed": str(SEED),
        "Version": f"rarscope {version('rarscope')}, NumPy {version('numpy')}",
    }
    return {name: value or "none" for name, value in settings.items()}


def _repeatable(inputs: Inputs, choices: Choices, selection: Selection) -> dict[str, str]:
    """The further files' digests, and the command."""
    table, paths = selection._rule.labelled.table, _paths(inputs)
    if choices.amount:
        choices = replace(choices, by=selection.by)
    elif choices.by:  # The command wants an amount with every rule.
        choices = choices.selecting(selection.by, threshold=selection.threshold).keeping_direction(selection.lower)
    choices = replace(choices, pair=table.reading.names if table.conditions else choices.pair)
    extras = [f"--{role}={path}" for role in inputs.extras for path in paths[role]]
    digests = {f"SHA-256 of {', '.join(paths[file.role])}": file.digest for file in table.reading.files[1:]}
    words = ["rarscope", "report", *paths["source"], *extras, *choices.to_flags(), "-o", "report.html"]
    return digests | {"Command": shlex.join(words)}


def _paths(inputs: Inputs) -> dict[str, list[str]]:
    """Each role's files as the command names them. Uploads have no folder, so those of one name are each given one."""
    paths: dict[str, list[str]] = {}
    taken: Counter[str] = Counter()
    for role, source in {"source": inputs.file, **inputs.extras}.items():
        for file in each_of(source):
            name = name_of(file)
            clash = isinstance(file, Upload) and taken[name]
            paths.setdefault(role, []).append(f"{role}-{taken[name] + 1}/{name}" if clash else name)
            taken[name] += 1
    return paths
