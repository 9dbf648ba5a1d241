"""The columns that can rank questions, and the built-in scores."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.data.detector import Detector, Origin
from rarscope.core.data.measurement import Measurement, SampleLists
from rarscope.core.reading import cells, names
from rarscope.core.reading.sheet import Sheet, is_unnamed, mostly_numbers
from rarscope.core.reading.tables.per_sample import per_sample_columns, per_sample_detectors, stem_of

# A name that begins with one of these words presets the teacher's origin. No other name says where a score came from.
_TEACHER_PREFIXES = ("teacher", "delta")
_REWRITE = re.compile(r"rewrit|rephras")
_TEXT_ROLES = ("id", "k_selection", "skipped_reason", "question", "rewrite", "student_samples", "teacher_samples")
_SETTINGS = {
    "seed",
    "gate",
    "k",
    "k_total",
    "n_samples",
    "epoch",
    "round",
    "fold",
    "split",
    "shard",
    "cluster",
    "timestamp",
}
_EXPORTED = {"posterior_delta", "posterior_p_helps", "fisher_p"}
_SETTING = "It looks like a setting of the run."
_CONSTANT = "It has one value on every row."
_ROW_NUMBER = re.compile(r"(idx|index|row|no|level_0)|.*_idx|(row|question|doc|sample|item)_(index|number|no)")


def find_detectors(sheet: Sheet, original: Measurement) -> dict[str, Detector]:
    """Every numeric column, and the built-in scores. Those that are not scored by default say why."""
    role_of = {column: role for role, column in sheet.roles.items()}
    built_in = _built_in(sheet, original) | _per_sample(sheet, original)
    ours = {marker for marker in ("rarscope_format", "annotation_format", "simulated") if sheet.named(marker)}
    found = {}
    for name in sheet.frame.columns:
        role, key = role_of.get(name), cells.slug(name)
        if role in _TEXT_ROLES:
            continue
        set_aside = f"It is read as {role}." if role else _why_set_aside(name, ours, built_in)
        scores = _scores(sheet, name, report=set_aside is None)
        if scores is not None:
            found[name] = Detector(
                scores,
                set_aside=set_aside or (None if _varies(scores) else _CONSTANT),
                needs_rewrite=bool(_REWRITE.search(key)),
                origin=_preset_origin(role or key, ours),
            )
    taken = set(map(cells.slug, found))
    for name, detector in built_in.items():
        if np.isnan(detector.scores).all() or (name in taken and detector.column is None):
            continue
        # A column of the same name is not known to be the same score, and cannot have a sample left out.
        title = f"{name}_from_samples" if name in taken else name
        found[title] = replace(detector, set_aside=detector.set_aside if _varies(detector.scores) else _CONSTANT)
    return found


def _preset_origin(key: str, ours: set[str]) -> Origin | None:
    if key.startswith(_TEACHER_PREFIXES) or ("rarscope_format" in ours and key.removeprefix("rarscope_") in _EXPORTED):
        return "teacher"
    return "student" if "annotation_format" in ours and key == "student_answer_entropy" else None


def _why_set_aside(name: str, ours: set[str], built_in: Mapping[str, Detector]) -> str | None:
    """Why a column's name suggests that it is no score. `ours` are the marks of rarscope's own formats in the file."""
    key = cells.slug(name)
    if key in ours or key.startswith("rarscope_") or ("rarscope_format" in ours and key in _EXPORTED):
        return "rarscope wrote it."
    if "annotation_format" in ours and key == "student_answer_entropy" and "answer_entropy" in built_in:
        return "answer_entropy is the same score, judged exactly."
    if key in ("true_delta", "true_student_rate"):
        return "It looks like a simulation's hidden truth."
    if names.is_id(name) or is_unnamed(name) or _ROW_NUMBER.fullmatch(key):
        return "It looks like an id."
    if names.stays_text(name):
        return "It looks like a question's text or answer."
    return _SETTING if key in _SETTINGS or key.endswith("_capped") else None


def _varies(scores: Floats) -> bool:
    return bool(np.fmin.reduce(scores) < np.fmax.reduce(scores))


def _scores(sheet: Sheet, name: str, *, report: bool) -> Floats | None:
    column = sheet.frame[name]
    if not (cells.is_number(column) or (cells.is_text(column) and mostly_numbers(column))):
        return None
    read = sheet.read_numbers(name)
    if read.ambiguous.any():
        problem = "could have a decimal comma or a thousands comma, so the column is not scored. Write it without one."
        sheet.note("ambiguous_number", str(sheet.fault(name, read.ambiguous.argmax(), problem)))
        return None
    if np.isnan(read.values).all() or (read.stray.any() and names.stays_text(name)):
        return None
    if read.stray.any() and report:
        sheet.note(
            "stray_text",
            f"'{name}' holds text ({cells.some(column[read.stray].unique())}) on {sheet.rows_label(read.stray)}. "
            "Such rows have no score for this detector.",
        )
    scores = read.values
    if (infinite := np.isinf(scores)).any():
        # No threshold, axis or JSON can hold infinity, and it more often means a failed division than a top score.
        scores = np.where(infinite, np.nan, scores)
        if report:
            message = (
                f"'{name}' is infinite on {sheet.rows_label(infinite)}. Such rows have no score for this detector."
            )
            sheet.note("infinite_score", message)
    return None if np.isnan(scores).all() else scores


def _built_in(sheet: Sheet, original: Measurement) -> dict[str, Detector]:
    scores: dict[str, Floats] = {}
    if original.counts is not None:
        # One division of whole numbers, so that 3 of 10 and 7 of 10 are exactly as uncertain.
        right = original.counts.student
        k = np.where(original.counts.student_k > 0, original.counts.student_k, np.nan)
        scores = {"headroom": (k - right) / k, "uncertainty": right * (k - right) / k**2}
    elif original.student is not None:
        scores = {"headroom": 1 - original.student, "uncertainty": original.student * (1 - original.student)}
    found = {name: Detector(each, built_in=True, origin="student", needs_answer=True) for name, each in scores.items()}
    for role in ("question", "rewrite"):
        if role in sheet.roles and cells.is_text(column := sheet.frame[sheet.roles[role]]):
            lengths = column.str.len().to_numpy(dtype=np.float64, na_value=np.nan)
            length: Floats = np.where(lengths > 0, lengths, np.nan)
            found[f"{role}_length"] = Detector(
                length, built_in=True, origin="independent", needs_rewrite=role == "rewrite"
            )
    return found


def _per_sample(sheet: Sheet, original: Measurement) -> dict[str, Detector]:
    columns = per_sample_columns(sheet.frame, sheet.roles)
    if not columns:
        return {}
    k = grades = None
    if original.counts is not None:
        k = original.counts.student_k
        if "student_samples" in sheet.roles and "student" not in sheet.rebuilt:
            lists = sheet.grades(sheet.roles["student_samples"])
            grades = SampleLists(lists.values, lists.offsets)
    found: dict[str, Detector] = {}
    for column in columns:
        stem = stem_of(column)
        set_aside = _SETTING if {stem, stem.removesuffix("s")} & _SETTINGS else None
        for name, detector in per_sample_detectors(column, sheet.frame[column], k, grades).items():
            found[f"{name}_of_{column}" if name in found else name] = replace(detector, set_aside=set_aside)
    return found
