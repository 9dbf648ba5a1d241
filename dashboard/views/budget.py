"""How do I find the best questions with the fewest generations?"""

import streamlit as st

from rarscope.core.data.errors import RarscopeError
from rarscope.dashboard.content.budget import BudgetSection
from rarscope.dashboard.widgets import bind, ui


def page() -> None:
    ui.title(
        "How do I find the best questions with the fewest generations?",
        "Staged sampling gives every question a few samples, then spends the rest where it is still in doubt which to "
        "keep. This file is the pilot: the plan is for questions like its own, with the same model and prompts.",
    )
    analysis = ui.view().analysis
    keep_place, questions_place, generations_place = st.columns(3)
    with questions_place:
        questions = bind.number("Out of", bind.preference("questions", len(analysis.table)), within=(2, 10**9))
    with keep_place:
        keep = bind.number("Questions to keep", bind.preference("keep", max(questions // 10, 1)), within=(1, 10**9))
    with generations_place:
        typed = bind.preference("generations", 0)
        generations = bind.number(
            "Generations to spend",
            bind.Setting(typed.name, typed.value or None, typed.change),
            placeholder="Enough to match this file",
            step=1,
            format="%d",
            help="Every sample and rewrite of the whole run.",
        )
    ui.refusal("keep", "questions")
    try:
        section = BudgetSection(analysis, analysis.budget(keep, questions=questions, generations=generations))
    except RarscopeError as error:
        ui.paragraph("error", str(error))
        return
    ui.answer(section.verdict())
    if section.budget.command is None:
        return
    ui.chart(section.charts()[0], "budget")
    ui.readouts(section.readouts())
    ui.cautions(section.cautions())
    ui.note("To carry the plan out, put in your own questions, server and model:")
    st.code(section.budget.command, language=None, wrap_lines=True)


page()
