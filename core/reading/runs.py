"""Step 4: `Runs`, which every shape of source becomes, and the `Table` that any two of its conditions give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.export_record import spent_heldout
from rarscope.core.data.gate import infer_gate, passes, with_gate
from rarscope.core.data.measurement import Measurement, SampleLists
from rarscope.core.data.reading import Reading
from rarscope.core.data.table import FEWEST_CONDITIONS, ConditionTable, Table
from rarscope.core.metrics.assumptions import top_rows_missing
from rarscope.core.reading import cells, counts, joins, names
from rarscope.core.reading.clusters import with_found_cluster
from rarscope.core.reading.counts import Run
from rarscope.core.reading.detectors import find_detectors, other_conditions
from rarscope.core.reading.lists import Lists, read_lists
from rarscope.core.reading.names import GRADE_KINDS, GRADE_ROLES, ROLES, SIDES
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.spec import Spec, require
from rarscope.core.reading.texts import PROMPT, StoredTexts

# A run that was gathered has these among its columns.
ROWS = "(rows)"  # The source's rows behind each question, in the order of its grades.
PER_SAMPLE = "(each) "  # This begins the name of a column that varies by sample, and so holds lists.

_TEXT_ROLES = ("id", "question", "rewrite", "skipped_reason")
_GATE = r"(?i)threshold|ceiling|(^|[^a-z])gate|headroom|too.easy|student.*above"
_NOT_GATE = (
    r"(?i)error|fail|time.?out|exception|empty|pending|refus|missing|invalid|unscored|capped|too.long|leak|limit"
)
_DELTAS_ONLY = "The file has deltas only. Add student_reward and teacher_reward with k, or the sample lists."


@dataclass(frozen=True, eq=False)
class Runs:
    """Every condition of a source, on one list of questions. Any two of them give a `Table`, with no file read again.

    Attributes:
        spec: How the source was read.
        questions: A row a question: the source itself if that has one, and otherwise the ids and texts.
        roles: The columns of `questions` that have a role.
        runs: The conditions.
        delta: The deltas that the source states, of its second condition against its first.
        texts: The source's columns of whole answers.
        notices: What was assumed or worked around.
        reading: What the Data page shows of how it was read.
        fresh: A second file's fresh samples.
        scores: A second file's detector scores, and the roles of its columns.
    """

    spec: Spec
    questions: Sheet
    roles: Mapping[str, str]
    runs: tuple[Run, ...]
    delta: Floats | None
    texts: Sheet
    notices: tuple[Notice, ...]
    reading: Reading = field(default_factory=Reading)
    fresh: "Runs | None" = None
    scores: tuple[Sheet, Mapping[str, str]] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(run.name for run in self.runs)

    @property
    def usual_pair(self) -> tuple[str, str]:
        """The pair that the source or the user named, or else the first two that share questions, a baseline first."""
        if self.spec.pair:
            return self._run(self.spec.pair[0]).name, self._run(self.spec.pair[1]).name
        order = sorted(self.runs, key=lambda run: names.side_of(run.name) != "student")
        sharing = (pair for pair in combinations(order, 2) if not np.isnan(pair[0].reward + pair[1].reward).all())
        student, teacher = next(sharing, order[:2])
        return names.student_first(student.name, teacher.name) if len(order) == 2 else (student.name, teacher.name)

    def _run(self, name: str) -> Run:
        for label in ("name", "label", "graded"):
            labels = [str(getattr(run, label)) for run in self.runs]
            if found := names.find_label(labels, name):
                return self.runs[labels.index(found)]
        raise RarscopeError(f"Give two different conditions of {self.questions.name}: {cells.some(self.names, 20)}.")

    def pair(self, student: str, teacher: str, *, gate: float | None = None) -> Table:
        """Return the table with these two conditions as the student and the teacher.

        Args:
            student: One of `names`.
            teacher: Another.
            gate: Skip the rows whose student reward is above this.
        """
        require(isinstance(gate, Real | None), "The gate", gate, "Give a number from 0 to 1.")
        two, original, skipped, notices = self._first_round(student, teacher)
        sheet, roles = self._sheet_of(two)
        heldout = None
        if self.fresh:
            places, noticed = joins.places_in(self.questions, self.roles, self.fresh.questions, self.fresh.roles)
            sheet = joins.with_new_rewrite(sheet, self.fresh.questions, places)
            two, heldout, more = self._with_fresh(self.fresh, two, original, places)
            notices += [*noticed, *more]
        rows = np.any(
            [
                run.sheet.frame[ROWS].notna() if ROWS in run.sheet.frame else np.ones(len(skipped), dtype=bool)
                for run in two[: len(self.spec.runs)]
            ],
            axis=0,
        )
        two, original, heldout = [run.take(rows) for run in two], original.take(rows), heldout and heldout.take(rows)
        sheet, roles = self._with_results(sheet.keep(rows), roles, two)
        if self.scores:
            sheet, noticed = joins.with_scores(sheet, roles, *self.scores)
            notices += noticed
        table = self._table(sheet, roles, two, original, skipped[rows], notices)
        if self.conditions:
            others = other_conditions(self.conditions, self._order.argsort()[rows], two[0].name, two[1].name)
            unused = {run.graded for run in self.runs} - set(roles.values())
            own = {name: found for name, found in table.detectors.items() if name not in unused}
            table = replace(table, conditions=self.conditions, detectors=own | others | own)
        table = replace(table, heldout=table.heldout or heldout)
        return table if gate is None else with_gate(table, gate)

    def _first_round(
        self, student: str, teacher: str, *, takes_k: bool = True
    ) -> tuple[list[Run], Measurement, Mask, list[Notice]]:
        """Return the two runs with their k settled, their first round, and the rows with a reason for being skipped."""
        first, second, sheet = self._run(student), self._run(teacher), self.questions
        if first is second:
            raise RarscopeError(f"Give two different conditions of {sheet.name}: {cells.some(self.names, 20)}.")
        skipped = first.sheet.is_set(first.roles.get("skipped_reason")) | second.sheet.is_set(
            second.roles.get("skipped_reason")
        )
        delta = self._delta_of(first)
        is_alone = self.delta is not None and np.isnan([first.reward, second.reward]).all()
        notices = sheet.notice(
            "skipped_with_values",
            skipped & ~np.isnan(delta if is_alone else second.reward),
            "A reason for being skipped is set beside a result",
            "Such rows count as skipped; empty the reason to use them.",
        )
        # A question that lacks either side is a skipped row, whatever the shape of the source.
        second = second.without(skipped | np.isnan(first.reward))
        two, noticed = counts.counted([first, second], are_scores=self.spec.k == "none", takes_k=takes_k)
        if is_alone:
            delta = np.where(skipped, np.nan, delta)
            original, noticed = (
                (Measurement.from_delta(delta), [])
                if self.spec.k == "none"
                else counts.from_delta(sheet, delta, first.k)
            )
            return (
                [replace(run, no_counts_reason=run.no_counts_reason or _DELTAS_ONLY) for run in two],
                original,
                skipped,
                notices + noticed,
            )
        original = counts.first_round(*two)
        differs = counts.disagreeing(delta, original.delta, roundings=2)
        after = f"It says {delta[differs.argmax()]:g} where they give {original.delta[differs.argmax()]:g}. Teacher minus student was used."
        notices += sheet.notice(
            "delta_disagrees", differs, f"'{self.roles.get('delta')}' is not teacher minus student", after
        )
        return two, original, skipped, notices + noticed

    def _delta_of(self, student: Run) -> Floats:
        """The stated deltas with this run as the student."""
        if self.delta is None:
            return self.questions.numbers(None)
        return self.delta * (1 if student.name == self.runs[0].name else -1) + 0.0

    def _with_fresh(
        self, fresh: "Runs", two: list[Run], original: Measurement, places: Ints
    ) -> tuple[list[Run], Measurement | None, list[Notice]]:
        """Return the pair with the fresh samples in its lists; or, if it can have no lists, those results apart."""
        pair = [run.name for run in two]
        if not set(pair) <= set(fresh.names):
            if len(fresh.runs) > 2:
                raise RarscopeError(f"{fresh.questions.name} has other conditions. Name them as the main file does.")
            pair = list(fresh.usual_pair[:: 1 if len(self.runs) > 2 or pair == list(self.usual_pair) else -1])
        theirs, later, _, _ = fresh._first_round(*pair, takes_k=False)
        for run in theirs:
            joins.refuse_pooled(run)
        is_renewed = bool(joins.new_rewrite_lists(fresh.questions)) and "k_original" in fresh.roles
        if original.counts is None and not all(run.has_lists for run in two):
            found = counts.held_out(*theirs, later)[0] or (None if is_renewed else later)
            return (
                two,
                found and joins.beside_scores(self.questions, original, fresh.questions.name, found, places),
                list(fresh.notices),
            )
        if not all(fresh._run(name).graded for name in pair) or later.student is None:
            raise RarscopeError(f"{fresh.questions.name} does not have the results of both sides. {joins.BOTH_SIDES}")
        two, notices = joins.with_fresh(two, theirs, places, self._ids, is_renewed=is_renewed)
        return two, None, [*fresh.notices, *notices]

    @property
    def _ids(self) -> pd.Index:
        return self.questions.keys({"id": self.roles.get("id") or self.roles["question"]})

    def _sheet_of(self, two: Sequence[Run]) -> tuple[Sheet, dict[str, str]]:
        """Return the columns that describe a pair's questions, and the roles among them."""
        student, teacher = two
        if student.label is None:
            return self._own_columns(two)
        # Where the runs disagree, a column is named after its side, though the first of two files keeps its names.
        prefix = "" if self.spec.columns.get("side", "") in (*self.questions.file_columns, "") else "student_"
        ours, theirs = (_carried(run) for run in two)
        columns: dict[str, Any] = {name: self.questions.frame[name] for name in self.roles.keys() & {"id"}}
        for name in ours | theirs:
            own, other = ours.get(name), theirs.get(name)
            if name.startswith(PER_SAMPLE):
                found = {
                    f"{side}_{name.removeprefix(PER_SAMPLE).removeprefix(f'{side}_')}": each
                    for side, each in zip(SIDES, (own, other), strict=True)
                }
            elif (agreed := _agreed([own, other])) is None or PER_SAMPLE + name in ours | theirs:
                keeps_name = name in (student.roles.get("question"), teacher.roles.get("rewrite"))
                found = {
                    f"{prefix * (not keeps_name)}{name}": own,
                    name if name == teacher.roles.get("rewrite") else f"teacher_{name}": other,
                }
            else:  # A score that only the teacher has may have seen the outcome, and its name should say so.
                is_teachers = (
                    own is None
                    and cells.is_number(agreed)
                    and not any(word in name.lower() for word in ("teacher", "rewrit", "rephras"))
                )
                found = {f"teacher_{name}" if is_teachers else name: agreed}
            for title, column in found.items():
                is_taken = title in columns or any(names.rank(role, title) == 0 for role in GRADE_ROLES[1:])
                columns |= {} if column is None else {f"{title}_list" if is_taken else title: column}
        roles = {
            role: name
            for run in two[::-1]
            for role, name in run.roles.items()
            if role in _TEXT_ROLES[1:] and name in columns
        }
        return self.questions.on(pd.DataFrame(columns, self.questions.frame.index)), roles | {
            role: role for role in self.roles.keys() & {"id"}
        }

    def _own_columns(self, two: Sequence[Run]) -> tuple[Sheet, dict[str, str]]:
        """Return a source that has a row a question, with the pair's grades as they were read."""
        frame = self.questions.frame.copy(deep=False)
        roles = {
            role: name
            for role, name in self.roles.items()
            if role in (*_TEXT_ROLES, "delta", "k", "k_original", "k_selection")
        }
        for side, run in zip(SIDES, two, strict=True):
            for kind in run.roles.keys() & {*GRADE_KINDS, "k", "k_original"}:
                frame[run.roles[kind]] = run.sheet.frame[run.roles[kind]]
                roles[f"{side}_{kind}" if roles.get(kind) != run.roles[kind] else kind] = run.roles[kind]
        if "delta" in roles:
            frame[roles["delta"]] = self._delta_of(two[0])
        # A column that has lost the role that its name claims is marked, or an export would be read by that name again.
        now = {name: role for role, name in roles.items()}
        displaced = [
            name
            for name in frame.columns
            for role in (*GRADE_ROLES[1:], "delta")
            if (names.rank(role, name) == 0 and roles.get(role, name) != name)
            or (self.roles.get(role) == name and now.get(name, role) != role)
        ]
        titles = {name: f"{name} (as {now[name]})" if name in now else f"{name} (unused)" for name in displaced}
        graded = {run.graded for run in two}
        roles = {
            role: titles.get(name, name)
            for role, name in roles.items()
            if role in GRADE_ROLES or name not in graded or role == "delta"
        }
        return self.questions.on(frame.rename(columns=titles)), roles

    def _with_results(self, sheet: Sheet, roles: Mapping[str, str], two: Sequence[Run]) -> tuple[Sheet, dict[str, str]]:
        """Add columns for the results that the sheet does not hold yet, so that it could be saved and opened alone."""
        student, teacher = two
        columns: dict[str, Any] = {}
        for side, run in zip(SIDES, two, strict=True):
            if run.has_lists:
                columns[f"{side}_samples"] = run.lists.to_column()
            elif run.label is not None:
                stated = run.sheet.numbers(run.roles.get("k"))
                columns |= {f"{side}_reward": run.reward} | ({} if np.isnan(stated).all() else {f"{side}_k": stated})
        if any((run.lists.lengths > run.first).any() for run in two) and (self.fresh or student.label is not None):
            columns["k_original"] = student.first
            columns |= (
                {"teacher_k_original": teacher.first}
                if ((teacher.first != student.first) & (teacher.first > 0)).any()
                else {}
            )
            columns |= {"k_selection": student.selected} if (student.selected > student.first).any() else {}
        titles = {role: roles.get(role, f"{role}_list" if role in sheet.frame else role) for role in columns}
        frame = sheet.frame.assign(**{titles[role]: values for role, values in columns.items()})
        roles = {role: (titles | roles)[role] for role in ROLES if role in titles | roles}  # type: ignore[operator]
        first = [name for name in (roles.get("id"), *titles.values()) if name and student.label is not None]
        return sheet.on(frame[list(dict.fromkeys([*first, *frame.columns]))]), roles

    def _table(
        self,
        sheet: Sheet,
        roles: dict[str, str],
        two: Sequence[Run],
        original: Measurement,
        skipped: Mask,
        noticed: list[Notice],
    ) -> Table:
        student, teacher = two
        labelled, reason = ~np.isnan(original.delta), roles.get("skipped_reason")
        if not labelled.any() and self.spec.needs != "questions":
            cause = (
                f"'{reason}' is set on all of them ({cells.some(cells.distinct(sheet.frame[reason]))}). Empty it on the rows "
                "that have a teacher, or annotate with a higher gate"
                if skipped.all()
                else "none has both a student and a teacher result, or a delta. Run the teacher on some questions, or "
                "check the columns' roles"
            )
            raise RarscopeError(f"Every row of {sheet.name} is skipped: {cause}.")
        preselected = _preselected(sheet)
        heldout, one_sided = counts.held_out(student, teacher, original)
        gate, gate_inferred, skips = (
            _gate(sheet, reason, original, skipped, may_infer=preselected is None)
            if labelled.any()
            else (None, False, [])
        )
        stored = [name for name in sheet.frame.columns if names.holds_texts(name) and self.spec.needs != "questions"]
        sheet = sheet.on(sheet.frame.drop(columns=stored))
        are_counts = self.spec.k != "none"
        samples = [
            SampleLists(run.lists.values, run.lists.offsets, run.rebuilt)
            if run.has_lists and run.lists.binary and are_counts
            else None
            for run in two
        ]
        detectors, scored = find_detectors(sheet, roles, original, None if student.rebuilt else samples[0])
        renewed = [lists.means for lists in joins.new_rewrite_lists(sheet)]
        new_rewrite = Measurement.from_rewards(*renewed).without_teacher(~labelled) if renewed else None
        notices = [
            *self.notices,
            *_about_the_pair(sheet, roles, two, preselected),
            *noticed,
            *one_sided,
            *skips,
            *scored,
        ]

        pair = (student.name, teacher.name)
        keys = {each.name: each.side or each.label or each.name for each in self.spec.runs}
        files = (
            (str(student.label), str(teacher.label)) if self.spec.columns.get("side") in sheet.file_columns else None
        )
        is_own = not all(map(names.says, pair, ({"student"}, {"teacher"}))) and not (pair == files and "." in pair[0])
        shown = roles if student.label is None else self.reading.roles
        table = Table(
            name=sheet.name,
            digest=sheet.files[0].digest,
            frame=sheet.frame.reset_index(drop=True),
            positions=np.arange(len(labelled)),
            original=original,
            heldout=heldout,
            selection=counts.selecting(student, teacher, original),
            new_rewrite=new_rewrite if new_rewrite and not np.isnan(new_rewrite.delta).all() else None,
            student_samples=samples[0],
            teacher_samples=samples[1],
            stored_texts=self._texts(two, stored),
            detectors=detectors,
            roles=roles,
            k_inferred=original.counts is not None and student.k_inferred | teacher.k_inferred,
            no_counts_reason=student.no_counts_reason or teacher.no_counts_reason,
            gate=gate,
            gate_inferred=gate_inferred,
            preselected=preselected,
            simulated=_is_simulated(sheet),
            notices=tuple(dict.fromkeys(notices)),
            heldout_spent=spent_heldout(preselected or ""),
            reading=replace(
                self.reading,
                roles={
                    role: self.reading.roles.get(role, name) if name not in self.reading.preview else name
                    for role, name in shown.items()
                },
                swapped=(keys.get(teacher.name, teacher.name), keys.get(student.name, student.name)),
                pair=pair if is_own else None,
                runs=files,
                graded=(student.graded, teacher.graded),
            ),
        )
        return with_found_cluster(table)

    def _texts(self, two: Sequence[Run], stored: Sequence[str]) -> StoredTexts | None:
        if self.texts.frame.columns.empty:
            return None
        index = two[0].sheet.frame.index
        rows = [
            read_lists(run.sheet.frame[ROWS])
            if ROWS in run.sheet.frame
            else Lists.of(index.to_numpy(), np.ones(len(index), dtype=int))
            for run in two
        ]
        sources = {
            f"{side}_texts": (run.roles["texts"], own)
            for side, run, own in zip(SIDES, two, rows, strict=True)
            if "texts" in run.roles
        }
        served = {name for name, _ in sources.values()}
        others = {name: (name, rows[0]) for name in stored if name not in served and name in self.texts.frame}
        prompt = {"student_prompt": (PROMPT, rows[0])} if PROMPT in self.texts.frame else {}
        return StoredTexts(self.texts, others | sources | prompt)

    @lazy
    def _order(self) -> Ints:
        """The questions in order of id, so that no comparison of the conditions depends on the order of the rows."""
        has_key = self.roles.keys() & {"id", "question"}
        return np.asarray(self._ids.argsort(kind="stable")) if has_key else np.arange(len(self.questions.frame))

    @lazy
    def conditions(self) -> ConditionTable | None:
        """All the conditions side by side, if there are three or more."""
        if len(self.runs) < FEWEST_CONDITIONS:
            return None
        are_scores, sheet = self.spec.k == "none", self.questions
        runs = [run.without(run.sheet.is_set(run.roles.get("skipped_reason"))) for run in self.runs]
        runs, notices = counts.counted(runs, are_scores=are_scores)
        fresh = self.fresh if self.fresh and set(self.names) <= set(self.fresh.names) else None
        if fresh:
            places, noticed = joins.places_in(sheet, self.roles, fresh.questions, fresh.roles)
            theirs = counts.counted(list(map(fresh._run, self.names)), are_scores=are_scores, takes_k=False)[0]
            for at, run in enumerate(theirs):
                joins.refuse_pooled(run)
                (runs[at],), more = joins.with_fresh([runs[at]], [run], places, self._ids)
                notices += [*noticed, *more]
        for run in runs:
            if np.isnan(run.reward).all():
                raise RarscopeError(f"{sheet.name} has no results for '{run.name}'. Name the others (--condition).")

        if runs[0].label is None:
            frame = sheet.frame.drop(
                columns=[name for run in runs for kind, name in run.roles.items() if kind in GRADE_KINDS]
            )
            roles = {
                role: self.roles[role] for role in self.roles.keys() & {"id", "question"} if self.roles[role] in frame
            }
        else:  # A column describes the questions only if the conditions agree on it.
            carried = list(map(_carried, runs))
            agreed = {
                name: _agreed([own.get(name) for own in carried])
                for name in carried[0]
                if not name.startswith(PER_SAMPLE)
            }
            frame = pd.DataFrame(
                {name: column for name, column in agreed.items() if column is not None}, sheet.frame.index
            )
            roles = {role: runs[0].roles.get(role, role) if role == "question" else role for role in self.roles}
            frame = sheet.frame.rename(columns=roles).join(frame.drop(columns=list(roles.values()), errors="ignore"))
        order = self._order
        right, k = np.array([np.array(run.counts) * (not run.no_counts_reason) for run in runs]).swapaxes(0, 1)[
            :, :, order
        ]
        rewards = np.divide(right, k, out=np.array([run.reward[order] for run in runs]), where=k > 0)
        later = np.array([run.lists.mean_between(run.selected, run.lists.lengths)[order] for run in runs])
        questions = Table(
            name=sheet.name,
            digest=sheet.files[0].digest,
            frame=frame.drop(columns=list(filter(names.holds_texts, frame.columns))).iloc[order].reset_index(drop=True),
            positions=np.arange(len(order)),
            original=Measurement.from_rewards(rewards[0], rewards[1]),
            roles=roles,
            k_inferred=any(run.k_inferred for run in runs),
            simulated=_is_simulated(sheet.on(frame)),
            preselected=_preselected(sheet.on(frame)),
            notices=tuple(
                dict.fromkeys(
                    [
                        *self.notices,
                        *notices,
                        *(each for run in runs[1:] for each in _other_scorer(runs[0], run)),
                    ]
                )
            ),
        )
        return ConditionTable(
            self.names,
            with_found_cluster(questions),
            rewards,
            np.ascontiguousarray(k, dtype=np.int32),
            None if np.isnan(later).all() else later,
            tuple(
                SampleLists(run.lists.values, run.lists.offsets)
                if run.has_lists and not (run.no_counts_reason or run.rebuilt)
                else None
                for run in runs
            ),
            np.broadcast_to(order, k.shape),
            next(filter(None, (run.no_counts_reason for run in runs)), None),
            all_remeasured=fresh is not None,
        )


def _carried(run: Run) -> dict[str, pd.Series]:
    """Return a gathered run's columns, but for its results and ids and any that are empty."""
    own = {
        name
        for role, name in run.roles.items()
        if role in ("id", "samples", "reward", "k", "k_original", "k_selection")
    }
    found = {}
    for name, column in (
        run.sheet.frame.drop(columns=[*own, ROWS], errors="ignore").dropna(axis="columns", how="all").items()
    ):
        name = str(name)
        # A log names its task on every row, which says nothing where there is only one.
        is_idle = name == "doc_hash" or (name == "task" and "task" not in run.roles and column.nunique() == 1)
        is_result = any(names.rank(role, name) == 0 for role in (*GRADE_ROLES[1:], "delta"))
        if run.label is not None and not (is_idle or is_result or names.holds_texts(name)):
            found[name] = column
    return found


def _agreed(columns: Sequence[pd.Series | None]) -> pd.Series | None:
    """Return each question's value, or None if it depends on the condition."""
    merged, *others = (column for column in columns if column is not None)
    for column in others:
        both = merged.notna() & column.notna()
        if not cells.are_equal(merged[both], column[both]):
            return None
        merged = pd.concat([merged.dropna(), column[merged.isna()]]).reindex(merged.index) if merged.hasnans else merged
    return merged


def _preselected(sheet: Sheet) -> str | None:
    marks = sheet.frame.get("rarscope_selection", pd.Series())
    return "; ".join(cells.distinct(marks.drop_duplicates())[:3]) or None


def _is_simulated(sheet: Sheet) -> bool:
    column = sheet.named("simulated")
    return column is not None and bool(sheet.rows_with(column, ("true", "simulated", "yes", "1")).all())


def _other_scorer(first: Run, second: Run) -> list[Notice]:
    message = (
        f"{first.label} is graded by '{first.graded}' and {second.label} by '{second.graded}'. Unless the two grade "
        "alike, the delta measures the scorers as well as the conditions."
    )
    differ = (set(cells.words(first.graded)) ^ set(cells.words(second.graded))) - set(SIDES)
    return [Notice("runs_mismatched", message)] if differ and second.label is not None else []


def _about_the_pair(
    sheet: Sheet, roles: Mapping[str, str], two: Sequence[Run], preselected: str | None
) -> list[Notice]:
    notices = _other_scorer(*two)
    if "id" in roles and not (ids := sheet.frame[roles["id"]]).is_unique:
        advice = "Each row counts as a question of its own: remove the repeats, or cluster by the id."
        notices += sheet.notice(
            "duplicate_ids", (ids.duplicated() & ids.notna()).to_numpy(), "An earlier id appears again", advice
        )
    for role in {"student_samples", "teacher_samples"} & set(sheet.frame.columns) - set(roles.values()):
        for cell in sheet.frame[role].dropna().head(1):
            if not cells.matches(cells.text(pd.Series([cell])), r"^[\[(][01., ]*[\])]$").all():
                notices.append(
                    Notice(
                        "unread_samples",
                        f"'{role}' was not used: {cells.quote(cell)} is not a list of grades like [1, 0, 1].",
                    )
                )
    return notices + _about_selection(preselected)


def _about_selection(preselected: str | None) -> list[Notice]:
    message = (
        f"These rows were already selected ({preselected}). The model and the noise-only test take them for a whole "
        "file and would be fooled: open the full file for those."
    )
    return [Notice("preselected", message)] * bool(preselected)


def _gate(
    sheet: Sheet, reason: str | None, original: Measurement, skipped: Mask, *, may_infer: bool
) -> tuple[float | None, bool, list[Notice]]:
    """Return the file's gate and whether it was inferred. Skips that it does not explain get a notice."""
    unlabelled, student = np.isnan(original.delta), original.student
    codes, reasons = sheet.labels(reason) if reason else (np.full(len(skipped), -1), [])
    failed, said = (
        cells.matches(cells.text(pd.Series([*reasons, ""])), pattern)[codes] for pattern in (_NOT_GATE, _GATE)
    )
    # A gate may explain the skipped rows that say so if any do, and otherwise all but the plain errors.
    gated = unlabelled & ~failed & (said | ~(said & ~failed).any())
    gate, notices = _stated_gate(sheet, original, gated)
    is_inferred = gate is None and may_infer
    gate = infer_gate(original, gated) if is_inferred else gate
    if is_inferred and gate is None and student is not None and original.counts and top_rows_missing(original.counts):
        # Correcting for a gate that was not there costs a little precision and biases nothing, so it is the safe preset.
        gate = float(np.nanmax(student))
        message = (
            f"No student reward is above {gate:.4g}, though some should be, so the figures allow for a gate whose skipped "
            f"rows were deleted: set the gate to {gate:.4g} to confirm that, or to 1 if there was none (--gate)."
        )
        notices.append(Notice("gate_possible", message))
    unexplained = unlabelled & ~(skipped if student is None else student > (np.inf if gate is None else gate))
    given = [reasons[code] for code in np.unique(codes[unexplained & (codes >= 0)])]
    advice = "Such rows count as skipped, never as zero." + (f" Reasons given: {cells.some(given)}." if given else "")
    notices += sheet.notice(
        "unexplained_skips", unexplained, "One side's result is missing, with no gate to explain it,", advice
    )
    return gate, is_inferred and gate is not None, notices


def _stated_gate(sheet: Sheet, original: Measurement, gated: Mask) -> tuple[float | None, list[Notice]]:
    column = sheet.named("gate")
    values = pd.Series(sheet.read_numbers(column).values).dropna().unique() if column else []
    if original.student is None or not len(values):
        return None, []
    gate = float(values[0])
    if len(values) > 1 or not 0 <= gate <= 1:
        return None, [
            Notice("gate_mismatch", f"'{column}' is not one value from 0 to 1 on every row, so it was not used.")
        ]
    passed = passes(original.student, gate)
    wrong = (gated & passed) | (~np.isnan(original.delta) & ~passed)
    notices = sheet.notice(
        "gate_mismatch", wrong, f"'{column}' is {gate:g}, but the skips do not follow it", "It was not used."
    )
    return None if notices else gate, notices
