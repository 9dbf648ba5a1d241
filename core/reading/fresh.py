"""Fresh samples from a second file, which become held-out ones once they are shown not to be copies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.lists import Lists
from rarscope.core.data.measurement import Measurement
from rarscope.core.reading import cells
from rarscope.core.reading.joins import places_in
from rarscope.core.reading.runs import NEW_REWRITE, Run, Runs, counted, held_out, new_rewrite_lists
from rarscope.core.reading.sheet import Sheet

BOTH_SIDES = (
    "Held-out needs fresh samples on both sides: re-sampling only the teacher leaves about half the winner's curse "
    "in place, because the student's unlucky draw stays in the delta."
)

_COPY_LEVEL = 0.001
_FEWEST_COPIED = 10
_GIVE_K = "add a column k to it"  # The user's k is that of the main file.


def joined(
    main: Runs, fresh: Runs, sheet: Sheet, two: list[Run], original: Measurement
) -> tuple[Sheet, list[Run], Measurement | None, list[Notice]]:
    """Return a pair's columns and runs with the fresh samples appended to their lists.

    Scores and deltas have no lists to append to. Their fresh results are returned as a measurement instead.
    """
    places, notices = places_in(main.questions, main.roles, fresh.questions, fresh.roles)
    sheet = _with_new_rewrite(sheet, fresh.questions, places)
    pair, name = (two[0].name, two[1].name), fresh.questions.name
    if not set(pair) <= set(fresh.names):
        if fresh.are_many:
            raise RarscopeError(f"{name} has other conditions. Name them as the main file does.")
        is_swapped = not main.are_many and pair != main.usual_pair
        pair = fresh.usual_pair[::-1] if is_swapped else fresh.usual_pair
    theirs, later, _ = fresh.first_round(*pair, _GIVE_K)
    _refuse_pooled(*theirs)
    has_new_rewrite = bool(new_rewrite_lists(fresh.questions)) and "k_original" in fresh.roles
    if original.counts is None and not two[0].has_lists & two[1].has_lists:
        found = held_out(theirs[0], theirs[1], later)[0] or (None if has_new_rewrite else later)
        return sheet, two, found and _beside_scores(sheet, original, name, found, places), [*notices, *fresh.notices]
    if later.student is None:
        raise RarscopeError(f"{name} does not have the results of both sides. {BOTH_SIDES}")
    two, noticed = _appended(two, theirs, places, main.ids, has_new_rewrite=has_new_rewrite)
    return sheet, two, None, [*notices, *fresh.notices, *noticed]


def joined_to_each(main: Runs, fresh: Runs, runs: Sequence[Run]) -> tuple[list[Run], list[Notice]]:
    """Return every condition with the fresh samples of the same name, whatever gaps the others have."""
    places, notices = places_in(main.questions, main.roles, fresh.questions, fresh.roles)
    theirs, found = counted(list(map(fresh.run, main.names)), main.spec, _GIVE_K)[0], []
    _refuse_pooled(*theirs)
    for run, new in zip(runs, theirs, strict=True):
        one, noticed = _appended([run], [new], places, main.ids)
        found += one
        notices += noticed
    return found, notices


def _appended(
    runs: Sequence[Run], fresh: Sequence[Run], places: Ints, ids: pd.Index, *, has_new_rewrite: bool = False
) -> tuple[list[Run], list[Notice]]:
    """Append each fresh run's samples to the lists of its condition, as held-out ones.

    `places` says where each question is among the fresh ones. `has_new_rewrite` says that they come from a
    re-measurement with a new rewrite, whose usual lists may hold nothing but the originals.
    """
    sheet, name = runs[0].sheet, fresh[0].sheet.name
    key = runs[0].roles.get("id", runs[0].roles.get("question"))
    sheet.refuse(key, ids.duplicated(), "appears twice. Keep one row an id to join on it.")
    seeds = np.full(len(fresh[0].reward), "", dtype=object)
    seeds[places[places >= 0]] = ids[places >= 0]
    notices: list[Notice] = []
    sides = [
        (_listed(run, ids, notices), _listed(new, pd.Index(seeds), notices))
        for run, new in zip(runs, fresh, strict=True)
    ]
    has_originals = has_new_rewrite or any((new.lists.lengths > new.first).any() for _, new in sides)
    if not has_originals and all(_is_copy(run.lists, new.lists.take(places)) for run, new in sides):
        raise RarscopeError(f"{name} is a copy of the samples in {sheet.name}. Give newly drawn samples.")
    measured, found, has_new = np.all([run.first > 0 for run, _ in sides], axis=0), [], []
    for run, theirs in sides:
        new = _new_samples(run, theirs, places, has_originals=has_originals)
        found.append(replace(run, lists=run.lists.followed_by(new.head(new.lengths * measured))))
        has_new.append(new.lengths > 0)
    if not (np.all(has_new, axis=0) & measured).any():
        if (has_new & measured).any():
            raise RarscopeError(f"{name} has fresh samples on one side only. {BOTH_SIDES}")
        if not has_new_rewrite:
            raise RarscopeError(f"{name} holds no sample that {sheet.name} lacks. Give newly drawn samples.")
    unused, pooled = np.any(has_new, axis=0) & ~measured, (runs[0].later_k > 0) & has_new[0]
    notices += sheet.notice(
        "no_original_samples", unused, f"{name} has samples for skipped questions", "They were not used."
    )
    notices += sheet.notice(
        "heldout_pooled",
        pooled,
        f"{sheet.name} already had held-out samples",
        f"Those of {name} were pooled with them.",
    )
    return found, notices


def _new_samples(run: Run, fresh: Run, places: Ints, *, has_originals: bool) -> Lists:
    """Return the fresh run's samples that `run` lacks. Any originals before them must be those of `run`."""
    originals, offered = run.lists.head(run.first), fresh.lists.take(places)
    first = np.where(places < 0, 0, fresh.first[places]) * has_originals
    differ = (first > 0) & ((first != run.first) | ~np.isclose(offered.head(first).means, originals.means))
    before = f"The {run.name}'s original samples in {fresh.sheet.name} are not those of {run.sheet.name}"
    if found := run.sheet.notice("", differ, before):
        raise RarscopeError(f"{found[0].message} Give the re-measurement of this very file, or only its fresh samples.")
    new = offered.between(first, offered.lengths)
    _refuse_copy(run, fresh, originals, new)
    # The fresh file may also repeat the later samples that the main one already has.
    held = run.lists.between(run.first, run.lists.lengths)
    repeats = _same_rows(held, new.head(held.lengths))[new.lengths > 0].all()
    return new.between(held.lengths * repeats, new.lengths)


def _listed(run: Run, ids: pd.Index, notices: list[Notice]) -> Run:
    """Return the run with a list on every row that has a result. Counts stand in as lists, which adds a notice."""
    unlisted = (run.lists.lengths == 0) & ~np.isnan(run.reward)
    if not unlisted.any():
        return run
    if run.no_counts_reason:
        raise RarscopeError(f"{run.sheet.name} has no samples to join. {run.no_counts_reason}")
    right, k = np.array(run.counts) * unlisted
    # Seeded by the id, so that the same result gives the same list in any file.
    seeds = pd.util.hash_array((ids + run.name).to_numpy(dtype=object), categorize=False)
    lists = run.lists.followed_by(Lists.shuffled(right, k, seeds))
    inferred = f" and an inferred k of {k.max()}" if run.k_inferred else ""
    message = f"The {run.name}'s lists in {run.sheet.name} were rebuilt from its counts{inferred}, in a made-up order."
    notices.append(Notice("rebuilt_lists", message))
    return replace(run, lists=lists, first=run.first + k, selected=run.selected + k, rebuilt=not run.has_lists)


def _refuse_pooled(*runs: Run) -> None:
    """Without lists, a k above k_original leaves open whether a reward covers the first round, the second or both."""
    for run in runs:
        total, first = map(run.sheet.whole_numbers, map(run.roles.get, ("k", "k_original")))
        run.sheet.refuse(
            run.roles.get("k"),
            (total > first) & (run.lists.lengths == 0) & ~np.isnan(run.reward),
            "is more than k_original, so the results seem to pool the original samples with the fresh ones. Give the "
            "sample lists, or the fresh samples' own results and k, without k_original.",
        )


def _beside_scores(sheet: Sheet, original: Measurement, name: str, fresh: Measurement, places: Ints) -> Measurement:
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
    in_order = is_unlikely and not run.rebuilt and not fresh.rebuilt and _same_rows(originals, opening)[offered].all()
    chance, repeats, rows = min(_repeated_rates(originals, new, mixed), _repeated_rates(originals, opening, mixed))
    if in_order or chance < _COPY_LEVEL:
        raise RarscopeError(
            f"The {run.name}'s results in {fresh.sheet.name} repeat the original ones in {run.sheet.name} on "
            f"{repeats:,} of the {rows:,} questions where they could vary, far more than new samples would, so they "
            "are not fresh. Draw new ones, with another seed, or add k_original if the lists start with the "
            f"originals. {BOTH_SIDES}"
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


def _with_new_rewrite(sheet: Sheet, fresh: Sheet, places: Ints) -> Sheet:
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
        frame[sheet.named(name) or name] = cells.series(
            held.followed_by(new.between(shared, new.lengths)).to_arrow()
        ).array
    return sheet.on(frame)
