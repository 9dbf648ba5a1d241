"""The columns that can rank questions, and the built-in scores."""

import re
from dataclasses import replace

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.data.detector import Detector, Origin
from rarscope.core.data.errors import Notice
from rarscope.core.data.measurement import Measurement, SampleLists
from rarscope.core.reading import cells, names
from rarscope.core.reading.names import Roles
from rarscope.core.reading.per_sample import per_sample_detectors, stem_of
from rarscope.core.reading.sheet import Sheet

_UNSCORED_ROLES = ("id", "k_selection", "skipped_reason", "question", "rewrite", "student_samples", "teacher_samples")
_EXPORTED = "posterior_delta|posterior_p_helps|fisher_p"
_SETTINGS = r"(seed|gate|k|k_total|n_sample|epoch|round|fold|split|shard|cluster|timestamp)s?|.*_capped"
_SETTING = "It looks like a setting of the run."
_CONSTANT = "It has one value on every row."
# Why a name suggests that its column is no score.
_SET_ASIDE = {
    r"rarscope_.*|annotation_format|simulated": "rarscope wrote it.",
    r"true_delta|true_student_rate": "It looks like a simulation's hidden truth.",
    r"(.*_)?(id|uid|uuid|qid|hash|idx)|index|row|no|line|level_0|(unnamed|index_level)_\d+"
    r"|(row|question|doc|sample|item)_(index|number|no)": "It looks like an id.",
    rf"(.*_)?({'|'.join(names.VECTOR)})_?\d+": "It looks like part of a vector.",
    _SETTINGS: _SETTING,
}


def find_detectors(
    sheet: Sheet, roles: Roles, original: Measurement, grades: SampleLists | None
) -> tuple[dict[str, Detector], list[Notice]]:
    """Return every numeric column, and the built-in scores. Those that are not scored by default say why.

    `grades` are the student's, if they are in the order in which they were drawn.
    """
    role_of = names.inverted(roles)
    is_export = "rarscope_format" in sheet.frame
    found, notices = {}, []
    for name in sheet.frame.columns:
        role, key = role_of.get(name), cells.slug(name)
        if role in _UNSCORED_ROLES or not cells.holds_numbers(sheet.frame[name]):
            continue
        scores, noticed = _scores(sheet, name)
        if is_export:
            key, role = re.sub(f"^({_EXPORTED})$", r"rarscope_\1", key), role or _reward_held(scores, original)
        set_aside = f"It is read as {role}." if role else _why_set_aside(key)
        if set_aside is None:
            notices += noticed
        # A name that begins with one of these words presets the teacher's origin. No other name says anything of it.
        origin: Origin | None = "teacher" if re.match(f"teacher|delta|rarscope_({_EXPORTED})$", role or key) else None
        found[name] = Detector(
            scores, set_aside=set_aside, needs_rewrite=bool(re.search("rewrit|rephras", key)), origin=origin
        )
    taken = set(map(cells.slug, found))
    for name, detector in (_built_in(sheet, roles, original) | _per_sample(sheet, roles, original, grades)).items():
        # A column of the same name is not known to be the same score, and cannot have a sample left out.
        if name not in taken or detector.column:
            found[f"{name}_from_samples" if name in taken else name] = detector
    return {
        name: detector if varies(detector.scores) else replace(detector, set_aside=detector.set_aside or _CONSTANT)
        for name, detector in found.items()
        if not np.isnan(detector.scores).all()
    }, notices


def _reward_held(scores: Floats, original: Measurement) -> str | None:
    """An export keeps the columns that its rewards came from. Return the role of the one that these scores repeat."""
    for role, rewards in (("teacher_reward", original.teacher), ("student_reward", original.student)):
        if rewards is not None and np.allclose(scores, rewards, atol=0.0051, equal_nan=True):
            return role
    return None


def _why_set_aside(name: str) -> str | None:
    as_text = "It looks like a question's text or answer." if names.stays_text(name) else None
    return next((why for pattern, why in _SET_ASIDE.items() if re.fullmatch(pattern, name)), as_text)


def varies(scores: Floats) -> bool:
    return bool(np.fmin.reduce(scores) < np.fmax.reduce(scores))


def _scores(sheet: Sheet, name: str) -> tuple[Floats, list[Notice]]:
    read, no_score = sheet.read_numbers(name), "Such rows have no score for this detector."
    if read.ambiguous.any():
        problem = "could have a decimal comma or a thousands comma, so the column is not scored. Write it without one."
        return sheet.numbers(None), [
            Notice("ambiguous_number", str(sheet.fault(name, read.ambiguous.argmax(), problem)))
        ]
    if read.stray.any() and names.stays_text(name):
        return sheet.numbers(None), []
    # No threshold, axis or JSON can hold infinity, and it more often means a failed division than a top score.
    infinite = np.isinf(read.values)
    stray = cells.some(sheet.frame[name].array[read.stray].unique())
    return np.where(infinite, np.nan, read.values) if infinite.any() else read.values, [
        *sheet.notice("stray_text", read.stray, f"'{name}' holds text ({stray})", no_score),
        *sheet.notice("infinite_score", infinite, f"'{name}' is infinite", no_score),
    ]


def _built_in(sheet: Sheet, roles: Roles, original: Measurement) -> dict[str, Detector]:
    scores: dict[str, Floats] = {}
    if original.counts is not None:
        # One division of whole numbers, so that 3 of 10 and 7 of 10 are exactly as uncertain.
        right = original.counts.student
        k = np.where(original.counts.student_k > 0, original.counts.student_k, np.nan)
        scores = {"headroom": (k - right) / k, "uncertainty": right * (k - right) / k**2}
    elif original.student is not None:
        scores = {"headroom": 1 - original.student, "uncertainty": original.student * (1 - original.student)}
    found = {name: Detector(each, built_in=True, origin="student", needs_answer=True) for name, each in scores.items()}
    for role in sorted(roles.keys() & {"question", "rewrite"}):
        lengths = cells.lengths(sheet.frame[roles[role]])
        found[f"{role}_length"] = Detector(
            lengths, built_in=True, origin="independent", needs_rewrite=role == "rewrite"
        )
    return found


def _per_sample(sheet: Sheet, roles: Roles, original: Measurement, grades: SampleLists | None) -> dict[str, Detector]:
    """Return the scores of the lists that are named for the student, other than its grades, flags and vectors."""
    found: dict[str, Detector] = {}
    k = None if original.counts is None or not original.counts.student_k.any() else original.counts.student_k
    for column in sheet.columns_but(*roles.values()):
        words = cells.words(column)
        is_other = names.says(column, {"capped", "truncated", "samples", "unused", *names.VECTOR})
        if "student" in words[:1] + words[-1:] and not is_other and cells.holds_lists(sheet.frame[column]):
            set_aside = _SETTING if re.fullmatch(_SETTINGS, stem_of(column)) else None
            for name, detector in per_sample_detectors(
                column, sheet.frame[column], k, None if k is None else grades
            ).items():
                found[f"{name}_of_{column}" if name in found else name] = replace(detector, set_aside=set_aside)
    return found
