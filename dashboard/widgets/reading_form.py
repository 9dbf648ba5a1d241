"""The one form that says how a file is read: its shape, its roles, its scale and k.

It is preset with the user's last choices where there are any, and otherwise with the reader's best reading.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from rarscope.core.data.reading import Reading, Shape
from rarscope.core.reading import ROLES, Upload
from rarscope.core.reading.load import LINE
from rarscope.core.reading.names import ROW_ROLES
from rarscope.dashboard.state import pipeline
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import File, Inputs
from rarscope.dashboard.widgets import ui

_SHAPES: dict[Shape, str] = {
    "columns": "In two columns",
    "condition": "In rows, told apart by a condition column",
    "runs": "In two files: this is one of two runs",
}
_ROLES_OF_ANY_RUN = (
    "id",
    "question",
    "rewrite",
    "target",
    "skipped_reason",
    "error",
    "task",
    "k",
    "k_original",
    *ROW_ROLES[1:],
)
_LABELS = {
    "id": "Question id",
    "side": "Condition column",
    "correct": "Grade",
    "student_reward": "Student's grade",
    "teacher_reward": "Teacher's grade",
    "delta": "Delta",
}
_FIELD_WIDTH = 174


def files_of(dropped: Sequence[UploadedFile]) -> File:
    uploads = tuple(Upload(file.name, file.getvalue()) for file in dropped)
    return uploads[0] if len(uploads) == 1 else uploads


@dataclass
class ReadingForm:
    """Every control for how `inputs` are read, starting from the `choices` that gave this `reading`."""

    key: str
    inputs: Inputs
    choices: Choices
    reading: Reading
    picked: dict[str, str | None] = field(default_factory=dict)  # the column in each role's box

    def draw(self, submit: Callable[[Inputs, Choices], None]) -> None:
        inputs, choices = self.inputs, self.choices
        st.dataframe(self.reading.preview, hide_index=True, height=180)
        shape = self._shape()
        if shape == "runs" and inputs.teacher is None:
            dropped = st.file_uploader("The teacher's run", accept_multiple_files=True, key=f"{self.key}-teacher")
            inputs = replace(inputs, teacher=files_of(dropped)) if dropped else inputs
        with st.container(horizontal=True):
            pair = {"columns": self._columns, "condition": self._conditions, "runs": self._runs}[shape]()
        if self.inputs.teacher and pair and pair == choices.pair[::-1]:  # Each run keeps its name.
            inputs = replace(inputs, file=self.inputs.teacher, teacher=inputs.file)
        with st.container(horizontal=True):
            choices = replace(choices, where=self._filters(shape), condition=self._compared(shape, pair), pair=pair)
            choices = replace(choices, scale=self._scale(), k=self._k(), metric=self._metric())
        with st.popover("Other roles, and the encoding"), st.container(horizontal=True):
            self._other_roles(shape)
            encoding = self._text("Text encoding", choices.encoding, "Detected", "Such as utf-8, cp1252 or gbk.")
        is_waiting = shape == "runs" and inputs.teacher is None
        if st.button("Read the file this way", key=f"{self.key}-submit", disabled=is_waiting):
            submit(inputs, replace(choices, column=self._overrides(shape), encoding=encoding))

    def _shape(self) -> Shape:
        if self.inputs.teacher is not None:
            return "runs"
        given = pipeline.roles_of(self.choices)
        in_columns = self.choices.pair and set(self.choices.pair) <= set(self.reading.preview)
        preset = "columns" if in_columns else "condition" if given.get("side") else self.reading.shape
        label, shapes = "Where are the student's and the teacher's results?", list(_SHAPES)
        return st.radio(label, shapes, shapes.index(preset), _SHAPES.__getitem__, f"{self.key}-shape", horizontal=True)

    def _columns(self) -> tuple[str, ...]:
        columns, reading, given = list(self.reading.preview.columns), self.reading, self.choices.pair
        if reading.roles.get("delta") in reading.graded and not given:
            # A delta is enough alone, and either side may be added to it.
            for role in ("delta", "student_reward", "teacher_reward", "id"):
                self._role(role)
            return ()
        found = reading.graded if reading.shape == "columns" and len(set(reading.graded)) == 2 else (None, None)
        preset = given if given and set(given) <= set(columns) else found
        student = self._select("Student's result", columns, preset[0], "An accuracy, a grade or a list of grades.")
        teacher = self._select("Teacher's result", columns, preset[1], "The same, with the intervention.")
        self._role("id")
        # Columns that were found by their names need no pair, and keep whatever names the user gave them.
        if ((student, teacher) == found and preset is found) or not (student and teacher):
            return given if reading.shape == "columns" else ()
        return student, teacher

    def _conditions(self) -> tuple[str, ...]:
        values = self.reading.values.get(self._role("side") or "", ())
        known = (self.choices.pair, self.reading.runs, self.reading.pair, values[:2])
        preset = next((pair for pair in known if pair and len(pair) == 2 and set(pair) <= set(values)), (None, None))
        student = self._select("Student", values, preset[0], "The baseline: the bare question.")
        teacher = self._select("Teacher", values, preset[1], "The condition with the intervention.")
        self._role("correct")
        self._role("id")
        return (student, teacher) if student and teacher else ()

    def _runs(self) -> tuple[str, ...]:
        self._role("teacher_reward" if "teacher_reward" in pipeline.roles_of(self.choices) else "correct")
        self._role("id")
        given = self.choices.pair if self.inputs.teacher and self.choices.pair else (None, None)
        student = self._text("Student's name", given[0], "student", "Its name on pages and charts.")
        teacher = self._text("Teacher's name", given[1], "teacher", "Its name on pages and charts.")
        return (student or "student", teacher or "teacher") if student or teacher else ()

    def _compared(self, shape: Shape, pair: tuple[str, ...]) -> tuple[str, ...]:
        """The conditions to compare, which always include the pair. Empty leaves them to be found."""
        given = self.choices.condition
        known = (
            self.reading.preview.columns
            if shape == "columns"
            else self.reading.values.get(self.picked.get("side") or "", ())
        )
        pair = pair or (self.reading.graded if shape == "columns" else ())
        others = [name for name in dict.fromkeys((*given, *known)) if name not in (*pair, self.picked.get("id"))]
        if shape == "runs" or len(set(pair)) != 2 or not others:
            return ()
        chosen = st.multiselect(
            "More conditions",
            others,
            [name for name in given if name in others],
            key=f"{self.key}-compared-{hash(tuple(others))}",
            help="Other prompts or models, to compare with these two on the Conditions page.",
            placeholder="Any found",
            width=_FIELD_WIDTH,
        )
        return (*pair, *chosen) if chosen else ()

    def _filters(self, shape: Shape) -> tuple[str, ...]:
        """A box for each column that divides a question's rows. Slices chosen in the sidebar stay as they are."""
        given = pipeline.wanted_values(self.choices)
        kept = [entry for entry in self.choices.where if entry.partition("=")[0] not in self.reading.where]
        for column, preset in self.reading.where.items():
            values = self.reading.values.get(column, preset)
            if column == self.picked.get("side") or (shape == "columns" and column not in self.reading.values):
                continue
            chosen = st.multiselect(
                f"Keep rows where {ui.code_span(column)} is",
                values,
                [value for value in given.get(column, ()) if value in values] or [v for v in preset if v in values],
                key=f"{self.key}-where-{column}",
                placeholder="Anything",
                width=_FIELD_WIDTH,
            )
            kept += [f"{column}={value}" for value in chosen]
        return tuple(kept)

    def _scale(self) -> tuple[float, ...]:
        found = self.reading.scale or (0.0, 1.0)
        preset, help = (
            self.choices.scale or found,
            "Change these for grades such as 1 to 5. Error rates run from 1 to 0.",
        )
        ends = tuple(
            st.number_input(
                label, value=float(end), step=1.0, format="%g", key=f"{self.key}-{label}", help=help, width=130
            )
            for label, end in zip(("Worst grade", "Best grade"), preset, strict=True)
        )
        is_found = ends == found and not self.choices.scale
        return () if is_found or (ends == (0, 1) and not self.reading.scale) else ends

    def _k(self) -> int | str | None:
        given = self.choices.k
        place = st.container(width=150)
        with st.container(width="content", height="stretch", vertical_alignment="bottom"):
            are_scores = st.checkbox(
                "Scores, not counts",
                given == "none",
                f"{self.key}-scores",
                "Tick this for a judge's marks or partial credit: anything but a share of right answers.",
            )
        k = place.number_input(
            "k, samples a side",
            1,
            value=given if isinstance(given, int) else None,
            key=f"{self.key}-k",
            help="How many samples each accuracy is the mean of. Not needed where the file lists its samples.",
            placeholder="From the file",
            disabled=are_scores,
        )
        return "none" if are_scores else k

    def _metric(self) -> str | None:
        metrics, given = self.reading.metrics, self.choices.metric
        if len(metrics) < 2:
            return given
        used = next((name for name in (given, *self.reading.graded) if name in metrics), None)
        chosen = st.selectbox(
            "Metric",
            metrics,
            metrics.index(used) if used else None,
            str,
            f"{self.key}-metric",
            "Which of the log's scorers, metrics or filters is the grade.",
            placeholder="Each task's own",
            width=300,
        )
        return given if chosen in (None, used) else chosen

    def _other_roles(self, shape: Shape) -> None:
        roles = [role for role in ROLES if role not in ROW_ROLES] if shape == "columns" else _ROLES_OF_ANY_RUN
        for role in roles:
            if role not in self.picked and not (role == "correct" and "teacher_reward" in self.picked):
                self._role(role, ui.code_span(role))

    def _role(self, role: str, label: str | None = None) -> str | None:
        columns, given = list(self.reading.preview.columns), pipeline.roles_of(self.choices).get(role)
        if role == "id" and self.reading.shape != "columns":
            columns = list(dict.fromkeys([*columns, LINE]))
        preset = given if given == "" or given in columns else self.reading.roles.get(role)
        self.picked[role] = self._select(label or _LABELS[role], columns, preset, ROLES[role])
        return self.picked[role]

    def _overrides(self, shape: Shape) -> tuple[str, ...]:
        """The earlier ROLE=NAME entries, with the changed roles laid over them."""
        roles: dict[str, str | None] = dict(pipeline.roles_of(self.choices))
        for role, column in self.picked.items():
            # A role may name a column of the other run, which this form cannot show.
            is_shown = role in roles and (column or roles[role] in self.reading.preview)
            found = self.reading.roles.get(role)
            if is_shown or column != (found if found in self.reading.preview else None):
                roles[role] = column
        unused = {"columns": ROW_ROLES, "condition": (), "runs": ("side",)}[shape]
        return tuple(f"{role}={column or ''}" for role, column in roles.items() if role not in unused)

    def _select(self, label: str, options: Sequence[str], preset: str | None, help: str) -> str | None:
        return st.selectbox(
            label,
            [None, *options],
            list(options).index(preset) + 1 if preset and preset in options else 0,
            lambda name: "(none)" if name is None else name,
            # Other options, as after another condition column is chosen, make it another box.
            f"{self.key}-{label}-{hash(tuple(options))}",
            help,
            placeholder="(none)",
            width=_FIELD_WIDTH,
        )

    def _text(self, label: str, preset: str | None, placeholder: str, help: str) -> str | None:
        key = f"{self.key}-{label}"
        typed = st.text_input(label, preset or "", key=key, help=help, placeholder=placeholder, width=_FIELD_WIDTH)
        return typed.strip() or None
