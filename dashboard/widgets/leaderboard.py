"""The leaderboard, where detectors are chosen, turned round, declared and removed."""

from pathlib import Path

import jinja2
import streamlit as st

from rarscope.core.results.available import not_scored
from rarscope.core.results.leaderboard import Standing
from rarscope.core.text.wording import percent, ratio, with_interval
from rarscope.dashboard.charts import leaders, style
from rarscope.dashboard.content.detectors import DetectorsSection
from rarscope.dashboard.widgets import bind, origins, ui

_KEY = "leaderboard"
_ASSETS = Path(__file__).parents[1] / "assets"
_HTML, _SCRIPT = ((_ASSETS / f"leaderboard.{kind}").read_text(encoding="utf-8") for kind in ("html", "js"))
_template = jinja2.Template(_HTML, autoescape=True)
_mount = st.components.v2.component("rarscope_leaderboard", js=_SCRIPT, isolate_styles=False)


def table(section: DetectorsSection) -> None:
    shown = section.shown
    heading = f"{'Corrected ' if section.corrects_auc else ''}AUC, top {percent(section.top_set)}"
    html = _template.render(rows=[_row(section, each) for each in shown], auc_heading=heading, origins=origins.OF_ONE)
    _mount(key=_KEY, data={"html": html, "names": [entry.name for entry in shown]}, on_act_change=_act)


def _row(section: DetectorsSection, entry: Standing) -> dict[str, object]:
    result = entry.detector
    figures = (with_interval(entry.qini), ratio(section.auc(result)), section.gap_to_the_leader(entry))
    return {
        "name": entry.name,
        "colour": style.rule_colour(result._rule),
        "chosen": entry.name == section.chosen,
        "reference": leaders.is_reference(entry),
        "lower": result.lower,
        "figures": [(value, bracket + rest) for value, bracket, rest in (text.partition("(") for text in figures)],
        "marks": section.marks(entry) + ([origins.OF_ONE[result.origin].lower()] if result.origin_declared else []),
        "origin": result.origin if origins.can_declare(result._rule) else None,
    }


def _act() -> None:
    session, act = ui.session(), st.session_state[_KEY]["act"]
    name, session.cause = act["name"], _KEY
    if act["action"] == "choose":
        session.select_by(name)
    elif act["action"] == "flip":
        session.turn(name, lower=act["value"] == "lower")
    elif act["action"] == "declare":
        origins.declare([name], act["value"])
    else:
        session.compare([each for each in session.view.analysis.detectors if each != name])


def add_detector() -> None:
    def add(name: str) -> None:
        ui.session().compare([*ui.view().analysis.detectors, name])

    analysis, label = ui.view().analysis, "Add a detector"
    if names := tuple(column.name for column in not_scored(analysis._labelled, analysis.detectors) if column.scorable):
        options = {"": label, **style.told_apart(names)}
        bind.select(label, options, bind.Setting("add", "", add), label_visibility="collapsed", width=260)
