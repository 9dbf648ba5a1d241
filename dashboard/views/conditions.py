"""Which of several prompts or models is best, and is it worth choosing per question?"""

from dataclasses import replace

import streamlit as st

from rarscope.core.results.conditions import MOST_CORRELATED
from rarscope.core.text.conditions import choice_cautions, ranking_cautions
from rarscope.dashboard.content.conditions import ConditionsSection, conditions_section
from rarscope.dashboard.state.session import Request
from rarscope.dashboard.widgets import bind, ui
from rarscope.dashboard.widgets.bind import Setting


def page() -> None:
    view = ui.view()
    ui.title(
        "Which condition is best?",
        "A condition is one prompt or model. This page compares them all, on their original samples. The other pages "
        "look at one pair of them.",
    )
    section = conditions_section(view.analysis, view.choices)
    assert section is not None
    ranking(section)
    per_question(section)
    same_questions(section)
    bind.folded("tables", "All figures, and the questions that each rests on", tables, section)


def choose_pair(student: str, teacher: str) -> None:
    """Choosing the other side's condition swaps the two."""
    session, view = ui.session(), ui.view()
    current = view.table.reading.names
    pair = (student, teacher) if student != teacher else (current[1], current[0])
    inputs = view.inputs
    if inputs.remeasured and not (view.table.conditions and view.table.conditions.all_remeasured):
        inputs = replace(inputs, remeasured=None)  # Those fresh samples are the last pair's.
    session.request = Request(inputs, replace(view.choices, pair=pair, gate=None))


def ranking(section: ConditionsSection) -> None:
    names, (student, teacher) = list(section.results.accuracies), ui.view().table.reading.names
    ui.answer(section.verdict())
    ui.cautions(ranking_cautions(section.results))
    # A new pair makes a new chart, which has forgotten the last click and so reports the next, even on the same square.
    key = f"pairs-{names.index(student)}-{names.index(teacher)}"

    def clicked() -> None:
        if points := st.session_state[f"chart-{key}"].selection.points:
            choose_pair(names[round(points[0]["x"])], names[round(points[0]["y"])])

    left, right = st.columns([2, 3], gap="medium")
    with left:
        ui.heading("Accuracy", "Bars are 95% intervals. Conditions whose bars overlap can still differ when paired.")
        ui.chart(section.accuracy_chart(), "accuracies")
    with right:
        ui.heading(
            "Row minus column, in points",
            "Each pair is compared on the questions that both have. A filled mark is a gap that stays significant "
            "after allowing for all the pairs.",
        )
        ui.chart(section.difference_chart((student, teacher)), key, on_select=clicked, selection_mode="points")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        bind.select("Student", names, Setting("student", student, lambda new: choose_pair(new, teacher)), width=260)
        bind.select("Teacher", names, Setting("teacher", teacher, lambda new: choose_pair(student, new)), width=260)
        st.page_link(
            "views/deltas.py",
            label="See this pair's deltas",
            icon=":material/arrow_forward:",
            query_params=ui.session().query,
        )
    ui.note("Click a square, or choose here, to make that pair the student and teacher of every other page.")
    ui.refusal("student", "teacher")


def per_question(section: ConditionsSection) -> None:
    ui.heading(
        "Is it worth choosing per question?",
        "Taking each question's best measured condition also takes its luckiest, so the hindsight figure rises with "
        "every condition that is added, even among identical ones.",
    )
    ui.answer(section.choice_verdict())
    if (chart := section.choice_chart()) is not None:
        ui.readouts(section.readouts())
        ui.chart(chart, "best-per-question")
    ui.cautions(choice_cautions(section.results))


def same_questions(section: ConditionsSection) -> None:
    ui.heading(
        "Do they help the same questions?",
        "The correlation, over questions, of two conditions' deltas against the student. Noise in the student makes "
        "them look alike, and noise in each makes them look unlike. Both are removed. Choose another student above.",
    )
    others = [name for name in section.results.accuracies if name != section.baseline]
    if len(others) > MOST_CORRELATED:
        chosen = bind.preference("interventions", others[:MOST_CORRELATED])
        among = bind.several("Interventions", others, chosen, max_selections=MOST_CORRELATED)
        section = replace(section, among=tuple(among))
    ui.answer(section.correlation_verdict())
    if (chart := section.correlation_chart()) is not None:
        ui.chart(chart, "correlations")


def tables(section: ConditionsSection) -> None:
    for table in section.tables():
        ui.text_table(table)


page()
