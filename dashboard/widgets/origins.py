"""Say where each score came from, and add the numeric columns that are not being scored."""

from functools import partial

import streamlit as st

from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.rules import not_scored
from rarscope.core.text.detectors import origin_in_words
from rarscope.dashboard.state.pipeline import origins_of
from rarscope.dashboard.widgets import bind, ui

_OPTIONS = {
    "unknown": "I don't know",
    "independent": "Independent of them",
    "student": "The student's samples",
    "teacher": "The teacher's samples",
}
_PER_ROW = 4
_MOST_LISTED = 50


def origin_controls(results: list[DetectorResult]) -> None:
    """One control for each score from the file. The origin of a built-in score is known."""
    detectors = ui.view().table.detectors
    results = [result for result in results if result.name in detectors and not detectors[result.name].built_in]
    if not results:
        return
    ui.heading(
        "Was a score computed from the graded samples?",
        "Log-probability, answer length and entropy usually are. Such a score shares the samples' luck, and looks "
        "better than it is. The file cannot prove that a score is independent, so until you say, it must beat random "
        "both ways.",
    )
    for first in range(0, len(results), _PER_ROW):
        for place, result in zip(st.columns(_PER_ROW), results[first : first + _PER_ROW], strict=False):
            with place, st.container(gap="xxsmall"):
                shown = bind.Setting(f"origin-{result.name}", result.origin, partial(_declare, result.name))
                bind.select(ui.code_span(result.name), _OPTIONS, shown)
                if said := origin_in_words(result):
                    ui.note(said)


def _declare(name: str, origin: str) -> None:
    declared = origins_of(ui.view().choices) | {name: origin}
    ui.session().change(origin=tuple(f"{each}={said}" for each, said in declared.items() if said != "unknown"))


def unscored_columns() -> None:
    analysis = ui.view().analysis
    if not (columns := not_scored(analysis.labelled, analysis.detectors)):
        return
    with st.expander(f"Numeric columns that are not being scored ({len(columns):,})", key="not-scored"):
        for column in columns[:_MOST_LISTED]:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(
                    "Add", key=f"add-{column.name}", on_click=partial(_add, column.name), disabled=not column.scorable
                )
                ui.note(f"{column.name}: {column.why}")
        if len(columns) > _MOST_LISTED:
            ui.note(f"Add any of the other {len(columns) - _MOST_LISTED:,} under Detectors in the sidebar.")


def _add(name: str) -> None:
    ui.session().change(detector=(*ui.view().analysis.detectors, name))
