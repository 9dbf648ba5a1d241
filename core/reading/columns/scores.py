"""The columns that can rank questions, and the built-in scores."""

import re

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.table import Detector
from rarscope.core.reading import cells, names
from rarscope.core.reading.sheet import Sheet, is_unnamed, mostly_numbers

# Matched against a name's words joined by underscores.
_FROM_TEACHER = re.compile(
    r"(^|_)(teacher|delta|posterior|fisher|bonferroni|bh|pvalues?|pval|qvalue|[pq]_(values?|val|adj|adjusted)"
    r"|heldout|held_out|remeasured|significant)(_|$)|^(p|gain|improvement|helped|hurt|helps|se)$"
)
_BOOKKEEPING = re.compile(
    r"(^|_)(seed|version|timestamp|pooled)(_|$)|^(rarscope|annotation|true)_|_(idx|format|capped)$"
    r"|(^|_)(n|num|total)_(samples|rollouts|epochs|generations|correct)$|(samples?|rollouts?)_(count|total)$"
    r"|(^|_)k_(total|later|fresh|new|extra|original)$|^(row|question|doc|sample|item)_(index|number|no)$"
    r"|^(gold|true|expected|reference)(_|$)"
    r"|^(k|n|idx|index|row|no|level_0|gate|simulated|selected|temperature|top_p|top_k|max_tokens|max_new_tokens"
    r"|epoch|round|fold|split|shard|cluster|group|skipped|format|student_samples|correct|passed)$"
)
_REWRITE = re.compile(r"rewrit|rephras")


def find_detectors(sheet: Sheet, original: Measurement) -> dict[str, Detector]:
    role_of = {column: role for role, column in sheet.roles.items()}
    found = {}
    for name in sheet.frame.columns:
        role, key = role_of.get(name), cells.slug(name)
        if role in ("id", "skipped_reason", "question", "rewrite", "student_samples", "teacher_samples"):
            continue
        uses_teacher = bool(_FROM_TEACHER.search(role or key)) and key != "true_delta" and not _predicts(key)
        never = role or uses_teacher or names.stays_text(name) or names.is_id(name) or is_unnamed(name)
        wanted = not (never or _BOOKKEEPING.search(key))
        scores = _scores(sheet, name, report=wanted)
        if scores is not None:
            found[name] = Detector(
                scores,
                automatic=wanted and _varies(scores),
                needs_rewrite=bool(_REWRITE.search(key)),
                uses_teacher=uses_teacher,
            )
    taken = set(map(cells.slug, found))
    for name, scores in _built_in(sheet, original).items():
        if name not in taken and not np.isnan(scores).all():
            found[name] = Detector(
                scores, built_in=True, automatic=_varies(scores), needs_rewrite=name == "rewrite_length"
            )
    return found


def _predicts(key: str) -> bool:
    """`predicted_delta` is a detector's forecast; `delta_se` is made from the answer."""
    return key.startswith(("predicted_delta", "pred_delta"))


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


def _built_in(sheet: Sheet, original: Measurement) -> dict[str, Floats]:
    scores = {}
    if original.counts is not None:
        # One division of whole numbers, so that 3 of 10 and 7 of 10 are exactly as uncertain.
        right = original.counts.student
        k = np.where(original.counts.student_k > 0, original.counts.student_k, np.nan)
        scores = {"headroom": (k - right) / k, "uncertainty": right * (k - right) / k**2}
    elif original.student is not None:
        scores = {"headroom": 1 - original.student, "uncertainty": original.student * (1 - original.student)}
    for role in ("question", "rewrite"):
        if role in sheet.roles and cells.is_text(column := sheet.frame[sheet.roles[role]]):
            lengths = column.str.len().to_numpy(dtype=np.float64, na_value=np.nan)
            scores[f"{role}_length"] = np.where(lengths > 0, lengths, np.nan)
    return scores
