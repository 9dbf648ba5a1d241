"""Second files joined by id: detector scores, and fresh samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from rarscope.core.data import phrases
from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.measurement import Measurement
from rarscope.core.reading import cells
from rarscope.core.reading.counts import Run
from rarscope.core.reading.lists import Lists
from rarscope.core.reading.names import SIDES
from rarscope.core.reading.sheet import Sheet

BOTH_SIDES = (
    "Held-out needs fresh samples on both sides: re-sampling only the teacher leaves about half the winner's curse "
    "in place, because the student's unlucky draw stays in the delta."
)
# Samples whose teacher saw a new rewrite have columns of their own, so that nothing can pool them with the others.
NEW_REWRITE = tuple(f"new_rewrite_{side}_samples" for side in SIDES)

_COPY_LEVEL = 0.001
_FEWEST_COPIED = 10


def places_in(
    sheet: Sheet, roles: Mapping[str, str], other: Sheet, theirs: Mapping[str, str]
) -> tuple[Ints, list[Notice]]:
    """Return where each row of `sheet` is in `other`, or -1. They are joined by id, or else on the question's text."""
    role = min(roles.keys() & theirs.keys() & {"id", "question"}, default=None)
    if role is None:
        lacking = other if "id" in roles else sheet
        raise RarscopeError(
            f"{lacking.name} has no id column, and rows are never paired by position. "
            f"Name one 'id'. Its columns are: {cells.some(lacking.frame.columns, 12)}."
        )
    ours = sheet.keys({"id": roles[role]})
    keys = other.keys({"id": theirs[role]} | {name: theirs[name] for name in theirs.keys() & {"task"} if role == "id"})
    again = keys.duplicated()
    repeats = other.keep(keys.duplicated(False))
    differs = keys[keys.duplicated(False)].duplicated() & ~pd.Index(repeats.groups(*repeats.frame.columns)).duplicated()
    repeats.refuse(theirs[role], differs, "appears twice, with different values. Keep one row an id.")
    places = np.append(np.flatnonzero(~again), -1)[keys[~again].get_indexer(ours)]
    if (places < 0).all():
        raise RarscopeError(
            f"{sheet.name} and {other.name} share no id: one has {cells.some(ours)} and the other "
            f"{cells.some(keys)}. Write the ids the same way in both."
        )
    unknown = keys[~keys.isin(ours)]
    message = f"{phrases.count(len(unknown), 'id')} of {other.name} left out, not being in {sheet.name}: {cells.some(unknown)}."
    notices = [Notice("unmatched_ids", message)] * (len(unknown) > 0)
    return places, notices + other.notice(
        "duplicate_ids", again, f"{other.name} repeats an earlier row", "Each counts once."
    )


def with_scores(
    sheet: Sheet, roles: Mapping[str, str], scores: Sheet, theirs: Mapping[str, str]
) -> tuple[Sheet, list[Notice]]:
    """Add the columns of `scores`. They never take a role, and never replace a column of the main file."""
    places, notices = places_in(sheet, roles, scores, theirs)
    added = scores.frame.drop(columns=[theirs.get("id") or theirs["question"], *scores.nested])
    if not any(cells.holds_numbers(column) or cells.is_list(column) for _, column in added.items()):
        raise RarscopeError(f"{scores.name} has no column of numbers beside its id. Add a column for each detector.")
    added = added.astype(dict.fromkeys(added.select_dtypes("bool"), "boolean")).reset_index(drop=True)
    added = added.reindex(places).set_axis(sheet.frame.index)
    for name in added.columns.intersection(sheet.frame.columns):
        column = added.pop(name)
        if not cells.are_equal(column[places >= 0], sheet.frame[name][places >= 0]):
            added[f"{name} (scores)"] = column
            notices.append(
                Notice("renamed_column", f"Both files have a '{name}'; that of {scores.name} is '{name} (scores)'.")
            )
    notices += sheet.notice(
        "missing_scores", places < 0, f"{scores.name} has no scores", "Its detectors leave such rows out."
    )
    return sheet.on(pd.concat([sheet.frame, added], axis=1)), [*notices, *scores.notices]


def with_fresh(
    runs: Sequence[Run], fresh: Sequence[Run], places: Ints, ids: pd.Index, *, is_renewed: bool = False
) -> tuple[list[Run], list[Notice]]:
    """Append each fresh run's samples to the lists of its condition, as held-out ones.

    `places` says where each question is among the fresh ones. `is_renewed` says that they come from a re-measurement
    with a new rewrite, whose usual lists may hold nothing but the originals.
    """
    sheet, name = runs[0].sheet, fresh[0].sheet.name
    sheet.refuse(
        sheet.id_column or runs[0].roles.get("question"),
        ids.duplicated(),
        "appears twice. Keep one row an id to join on it.",
    )
    seeds = np.full(len(fresh[0].reward), "", dtype=object)
    seeds[places[places >= 0]] = ids[places >= 0]
    runs, notices = zip(*map(_listed, runs, [ids] * len(runs)), strict=True)  # type: ignore[assignment]
    fresh, more = zip(*map(_listed, fresh, [pd.Index(seeds)] * len(runs)), strict=True)  # type: ignore[assignment]
    offered = [each.lists.take(places) for each in fresh]
    has_originals = is_renewed or any((each.lists.lengths > each.first).any() for each in fresh)
    if not has_originals and all(map(_is_copy, (run.lists for run in runs), offered)):
        raise RarscopeError(f"{name} is a copy of the samples in {sheet.name}. Give newly drawn samples.")

    later = []
    for run, theirs, new in zip(runs, fresh, offered, strict=True):
        originals, first = run.lists.head(run.first), np.where(places < 0, 0, theirs.first[places]) * has_originals
        claimed, new = new.head(first), new.between(first, new.lengths)
        differ = (first > 0) & ((first != run.first) | ~np.isclose(claimed.means, originals.means))
        for notice in sheet.notice(
            "", differ, f"The {run.name}'s original samples in {name} are not those of {sheet.name}"
        ):
            raise RarscopeError(
                f"{notice.message} Give the re-measurement of this very file, or only its fresh samples."
            )
        _refuse_copy(run, theirs, originals, new)
        # The fresh file may also repeat the later samples that the main one already has.
        held = run.lists.between(run.first, run.lists.lengths)
        repeats = _same_rows(held, new.head(held.lengths))[new.lengths > 0].all()
        later.append(new.between(held.lengths * repeats, new.lengths))
    measured, has_new = np.all([run.first > 0 for run in runs], axis=0), np.array([each.lengths > 0 for each in later])
    if not (has_new & measured).all(axis=0).any():
        if (has_new & measured).any():
            raise RarscopeError(f"{name} has fresh samples on one side only. {BOTH_SIDES}")
        if not is_renewed:
            raise RarscopeError(f"{name} holds no sample that {sheet.name} lacks. Give newly drawn samples.")
    pooled = (runs[0].lists.lengths > runs[0].selected) & has_new[0]
    joined = [
        replace(run, lists=run.lists.followed_by(new.head(new.lengths * measured)))
        for run, new in zip(runs, later, strict=True)
    ]
    return joined, [
        *(notice for each in (*notices, *more) for notice in each),
        *sheet.notice(
            "no_original_samples",
            has_new.any(axis=0) & ~measured,
            f"{name} has samples for skipped questions",
            "They were not used.",
        ),
        *sheet.notice(
            "heldout_pooled",
            pooled,
            f"{sheet.name} already had held-out samples",
            f"Those of {name} were pooled with them.",
        ),
    ]


def _listed(run: Run, ids: pd.Index) -> tuple[Run, list[Notice]]:
    """Return the run with a list on every row that has a result. Counts stand in as lists in a made-up order."""
    unlisted = (run.lists.lengths == 0) & ~np.isnan(run.reward)
    if not unlisted.any():
        return run, []
    if run.no_counts_reason:
        raise RarscopeError(f"{run.sheet.name} has no samples to join. {run.no_counts_reason}")
    right, k = np.array(run.counts) * unlisted
    # Seeded by the id, so that the same result gives the same list in any file.
    seeds = pd.util.hash_array((ids + run.name).to_numpy(dtype=object), categorize=False)
    lists = run.lists.followed_by(Lists.shuffled(right, k, seeds))
    inferred = f" and an inferred k of {k.max()}" if run.k_inferred else ""
    message = f"The {run.name}'s lists in {run.sheet.name} were rebuilt from its counts{inferred}, in a made-up order."
    listed = replace(run, lists=lists, first=run.first + k, selected=run.selected + k, rebuilt=not run.has_lists)
    return listed, [Notice("rebuilt_lists", message)]


def refuse_pooled(fresh: Run) -> None:
    """Without lists, a k above k_original leaves open whether a reward covers the first round, the second or both."""
    total, first = (fresh.sheet.whole_numbers(fresh.roles.get(role)) for role in ("k", "k_original"))
    fresh.sheet.refuse(
        fresh.roles.get("k"),
        (total > first) & (fresh.lists.lengths == 0) & ~np.isnan(fresh.reward),
        "is more than k_original, so the results seem to pool the original samples with the fresh ones. Give the sample "
        "lists, or the fresh samples' own results and k, without k_original.",
    )


def beside_scores(sheet: Sheet, original: Measurement, name: str, fresh: Measurement, places: Ints) -> Measurement:
    """A file of deltas or scores has no samples to append to, so the fresh results are held out at its own grain."""
    later = fresh.take(places)
    absent = (places < 0) | np.isnan(original.delta) | np.isnan(later.delta)
    if absent.all():
        raise RarscopeError(f"{name} has no labelled question of {sheet.name} on both sides. {BOTH_SIDES}")
    telling = ~absent & (original.delta != 0)
    if telling.sum() >= _FEWEST_COPIED and np.isclose(original.delta, later.delta, atol=0.005)[telling].all():
        raise RarscopeError(f"{name} repeats the deltas of {sheet.name}. Give newly drawn samples.")
    if original.student is None or later.student is None or later.teacher is None:
        return Measurement.from_delta(np.where(absent, np.nan, later.delta))
    return Measurement.from_rewards(*np.where(absent, np.nan, [later.student, later.teacher]))


def _same_rows(first: Lists, second: Lists) -> Mask:
    alike = first.lengths == second.lengths
    lengths = first.lengths * alike
    differences = Lists.of(first.head(lengths).values != second.head(lengths).values, lengths)
    return alike & (differences.sum_of_first(lengths) == 0)


def _varies(lists: Lists) -> Mask:
    """Return the rows whose grades are not all alike. The others may repeat for ever."""
    firsts = lists.values[np.repeat(lists.offsets[:-1], lists.lengths)]
    return Lists.of(lists.values != firsts, lists.lengths).sum_of_first(lists.lengths) > 0


def _is_copy(own: Lists, new: Lists) -> bool:
    """Whether `new` repeats `own` sample for sample, on too many samples for a few sure questions to explain."""
    offered = new.lengths > 0
    telling = (offered.sum() >= 20) | _varies(new).any() | offered.all()
    return bool(telling & _same_rows(own, new)[offered].all())


def _refuse_copy(run: Run, fresh: Run, originals: Lists, new: Lists) -> None:
    """Refuse one side's originals passed off as fresh, where chance cannot explain the likeness."""
    opening = new.head(originals.lengths)
    offered, mixed = new.lengths > 0, _varies(originals)
    # A fresh draw repeats a mixed row's very order once in k times or less. A made-up order proves nothing.
    is_unlikely = np.log(originals.lengths[offered & mixed] + 1.0).sum() > -np.log(_COPY_LEVEL)
    in_order = is_unlikely and not run.rebuilt | fresh.rebuilt and _same_rows(originals, opening)[offered].all()
    chance, repeats, rows = min(_repeated_rates(originals, new, mixed), _repeated_rates(originals, opening, mixed))
    if in_order or chance < _COPY_LEVEL:
        raise RarscopeError(
            f"The {run.name}'s results in {fresh.sheet.name} repeat the original ones in {run.sheet.name} on {repeats:,} "
            f"of the {rows:,} questions where they could vary, far more than new samples would, so they are not fresh. "
            f"Draw new ones, with another seed, or add k_original if the lists start with the originals. {BOTH_SIDES}"
        )


def _repeated_rates(originals: Lists, new: Lists, mixed: Mask) -> tuple[float, int, int]:
    """Return a ceiling on the chance that fresh samples repeat so many rates, the repeats, and the rows compared."""
    k, copied = new.lengths, np.nan_to_num(originals.means) * new.lengths
    is_binary = originals.binary & new.binary
    # A rate that the new k cannot express cannot be repeated.
    rows = mixed & (copied > 0) & (copied < k) & (np.isclose(copied, np.rint(copied)) | (not is_binary))
    repeats, compared = int(np.isclose(new.sum_of_first(k), copied)[rows].sum()), int(rows.sum())
    if not repeats:
        return 1.0, 0, compared
    # No true rate makes a count likelier than the count's own rate does, so this holds however rows were selected.
    right, k = np.rint(copied[rows]).astype(np.int64), k[rows]
    each = special.bdtr(right, k, right / k) - special.bdtr(right - 1, k, right / k) if is_binary else 0.5
    return float(special.bdtrc(repeats - 1, compared, np.mean(each))), repeats, compared


def new_rewrite_lists(sheet: Sheet) -> list[Lists]:
    """Return the student's and the teacher's samples with a new rewrite, or nothing if the sheet has none."""
    sides = [lists for lists in map(sheet.lists, filter(None, map(sheet.named, NEW_REWRITE))) if len(lists.values)]
    if len(sides) == 1:
        raise RarscopeError(
            f"{sheet.name} has new-rewrite samples on one side only. Fill both {' and '.join(NEW_REWRITE)}: the "
            "student's original samples would keep their bad luck in the delta."
        )
    return sides


def with_new_rewrite(sheet: Sheet, fresh: Sheet, places: Ints) -> Sheet:
    """Take over the new-rewrite samples of `fresh`. Where both have some, one must be the other with more after it."""
    frame, own = sheet.frame.copy(deep=False), new_rewrite_lists(sheet) or [Lists.empty(len(places))] * 2
    for name, held, offered in zip(NEW_REWRITE, own, new_rewrite_lists(fresh), strict=False):
        new = offered.take(places)
        shared = np.minimum(held.lengths, new.lengths)
        if not np.array_equal(held.head(shared).values, new.head(shared).values):
            raise RarscopeError(
                f"{sheet.name} and {fresh.name} hold different new-rewrite samples for the same questions. Open one of "
                "them alone, or re-measure the one that you open so that the result holds both rounds."
            )
        frame[sheet.named(name) or name] = held.followed_by(new.between(shared, new.lengths)).to_column()
    return sheet.on(frame)
