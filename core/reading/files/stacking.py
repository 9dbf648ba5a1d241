"""Several files as one sheet, with each row's file as a column."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.errors import Notice
from rarscope.core.reading import cells, names
from rarscope.core.reading.sheet import Sheet, settle_types


def stack(name: str, sheets: list[Sheet], empty: list[str], wanted: Collection[str]) -> Sheet:
    """Put the sheets one under another. Files without results, such as a run's settings, are left out."""
    results = [sheet for sheet in sheets if _has_results(sheet, wanted)] or sheets
    kept = [sheet for sheet in results if not sheet.named("rarscope_selection")] or results
    notices = [notice for sheet in kept for notice in sheet.notices]
    if left_out := empty + [sheet.name for sheet in sheets if sheet not in kept]:
        message = f"{name}: {cells.some(left_out)} left out, as holding no results or as an export of the others."
        notices.append(Notice("files_left_out", message))
    if len(kept) == 1:
        return replace(kept[0], notices=notices)
    spelling: dict[str, str] = {}
    for sheet in kept:
        if sheet.decimal == ",":
            settle_types(sheet)  # while it is still known which file writes numbers this way
        if len({cells.slug(column) for column in sheet.frame.columns}) == len(sheet.frame.columns):
            sheet.frame = sheet.frame.rename(columns=lambda column: spelling.setdefault(cells.slug(column), column))
    header = dict.fromkeys(column for sheet in kept for column in sheet.frame.columns)
    frame = pd.DataFrame({column: _joined(kept, column) for column in header})
    paths = [PurePosixPath(sheet.name) for sheet in kept]
    labels = {"file": [path.name for path in paths], "folder": [str(path.parent) for path in paths]}
    lengths = [len(sheet.frame) for sheet in kept]
    added = []
    for label, values in labels.items():
        if label == "file" or len(set(values)) > 1:
            added.append(f"source_{label}" if label in frame.columns else label)
            frame[added[-1]] = pd.Series(values, dtype="str").repeat(lengths).array
    # Each row keeps its number in its own file, for messages.
    frame.index = pd.Index(np.concatenate([sheet.frame.index for sheet in kept]))
    return Sheet(
        name,
        frame,
        notices,
        encoding=", ".join(dict.fromkeys(sheet.encoding for sheet in kept if sheet.encoding)) or None,
        is_log=all(sheet.is_log for sheet in kept),
        presets=_shared_presets(kept),
        metrics=tuple(dict.fromkeys(metric for sheet in kept for metric in sheet.metrics)),
        file_columns=tuple(added),
    )


def _shared_presets(sheets: list[Sheet]) -> dict[str, str | None]:
    """The roles that every file's format settles. A column that only some logs have still has its role."""
    roles = [role for role in sheets[0].presets if all(role in sheet.presets for sheet in sheets)]
    return {role: next(filter(None, (sheet.presets[role] for sheet in sheets)), None) for role in roles}


def _has_results(sheet: Sheet, wanted: Collection[str]) -> bool:
    named = any(column in wanted and not names.is_id(column) for column in sheet.frame.columns)
    # A lone record with an accuracy in it is a run's summary.
    is_table = len(sheet.frame) > 1 or not sheet.name.endswith(".json") or any(map(names.is_id, sheet.frame.columns))
    return is_table and (named or any(map(names.names_result, sheet.frame.columns)))


def _joined(sheets: list[Sheet], name: str) -> pd.Series:
    """One column through all the files. Where their types cannot be reconciled, every cell becomes text."""
    parts = [sheet.frame.get(name, pd.Series(np.full(len(sheet.frame), np.nan))) for sheet in sheets]
    try:
        arrays = [cells.arrow(part) if part.notna().any() else pa.nulls(len(part)) for part in parts]
        tables = [pa.table([array], [name]) for array in arrays]
        return cells.series(pa.concat_tables(tables, promote_options="permissive")[name].combine_chunks())
    except (pa.ArrowException, OverflowError, TypeError):
        return cells.series(pa.chunked_array([cells.text(part) for part in parts]))
