"""Nested data as a flat table: where a JSON document keeps its rows, and objects in cells as dotted columns."""

from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading.sheet import Sheet

_MOST_FIELDS = 100  # an object with more keys than this is a mapping, such as tokens to log-probabilities


def all_are(kind: Any, values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def records_in(name: str, document: dict[str, Any], wanted: Collection[str]) -> list[dict[str, Any]]:
    """Return the rows of a JSON object: under a key, keyed by id, column by column, or the object itself."""
    tables = {key: value for key, value in document.items() if value and all_are(dict, value)}
    objects = {key: value for key, value in document.items() if value and isinstance(value, dict)}
    for key, inner in (tables | objects).items():
        paths = {path.removeprefix(f"{key}."): path for path in wanted if path.startswith(f"{key}.")}
        if paths and (key in tables or _holds_rows(inner)):
            rows = inner if key in tables else records_in(name, inner, paths)
            return [row | {path: _at(row, rest) for rest, path in paths.items()} for row in rows]
    if tables:
        return _stacked(name, tables)
    values, fields = list(document.values()), _count_known(document, wanted)
    if all_are(list, values) and len({len(value) for value in values}) == 1:
        if fields or len(values) <= len(values[0]):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    elif len(holders := [inner for inner in objects.values() if _holds_rows(inner)]) == 1 and not fields:
        return records_in(name, holders[0], wanted)
    elif objects and not _count_known(document.keys() - objects.keys(), wanted) > _count_known(objects, wanted):
        return _from_objects(objects, wanted)
    if not fields and len(values) > 2 and (all_are(list, values) or all_are(int | float, values)):
        return [{"id": key, "value": value} for key, value in document.items()]
    return [document]


def _count_known(keys: Collection[str], wanted: Collection[str]) -> int:
    return sum(key in wanted or (bool(key) and names.is_known(key)) for key in keys)


def _holds_rows(inner: dict[str, Any]) -> bool:
    values = list(inner.values())
    return all_are(dict, values) or any(value and all_are(dict, value) for value in values)


def _at(row: Any, path: str) -> Any:
    for key in [path] if path in row else path.split("."):
        row = row.get(key) if isinstance(row, dict) else None
    return row


def _stacked(name: str, tables: dict[str, list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """Lists of like records under several keys: the keys are conditions if the records have ids, and ids if not."""
    first, *others = tables.values()
    if not others:
        return first
    if any(not first[0].keys() & rows[0].keys() for rows in others):
        raise RarscopeError(
            f"{name} holds several tables ({cells.some(list(tables))}). Name a column of one by its path, "
            f"as in --column id={next(iter(tables))}.{next(iter(first[0]), 'id')}."
        )
    column = "key" if any(names.rank("id", field) is not None for field in first[0]) else "id"
    return [{column: key} | row for key, rows in tables.items() for row in rows]


def _from_objects(objects: dict[str, dict[str, Any]], wanted: Collection[str]) -> list[dict[str, Any]]:
    """An object of objects is records keyed by id, or columns keyed by id. Names tell which; failing that, length."""
    inner = list({key: None for value in objects.values() for key in value})
    if (_count_known(inner, wanted), len(objects)) >= (_count_known(objects, wanted), len(inner)):
        return [{"id": key} | record for key, record in objects.items()]
    # pandas keys its columns by the row's number, which is no id where the rows say what they are about.
    about = any(names.rank(role, field) is not None for field in objects for role in ("id", "question"))
    return [{"" if about else "id": key} | {field: cell.get(key) for field, cell in objects.items()} for key in inner]


def flatten(sheet: Sheet, wanted: Collection[str]) -> Sheet:
    """Add the nested fields that are wanted, by dotted path; all of them, if the plain columns hold no result."""
    plain = [name for name, column in sheet.frame.items() if not _is_nested(column)]
    results = [cells.slug(str(name)) for name in plain if names.names_result(str(name))]
    everything = not results
    if results and not sheet.is_log:
        wanted = {*wanted, *_telling_paths(sheet, only_rewards=set(results) <= names.REWARDS)}
    for name in sheet.frame.columns.difference(plain, sort=False):
        if everything or any(path.startswith(f"{name}.") for path in wanted):
            for path, values in _fields(name, sheet.frame[name].tolist()):
                if (everything or path in wanted) and path not in sheet.frame.columns:
                    sheet.frame[path] = cells.series_of(values).array
                    limits.check_shape(sheet.name, columns=len(sheet.frame.columns))
    return sheet


def _telling_paths(sheet: Sheet, *, only_rewards: bool) -> Iterator[str]:
    """Yield the nested fields that change how rows are read: a label such as the model, or a reward's accuracy."""
    for name, column in sheet.frame.items():
        if column.dtype == object:
            for path, values in _fields(str(name), column.head(cells.HEAD_ROWS).tolist()):
                is_label = names.names_group(path) and any(isinstance(value, str) for value in values)
                if is_label or (only_rewards and names.names_accuracy(path)):
                    yield path


def _is_nested(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype) and cells.is_list(column):
        return bool(pa.types.is_struct(column.dtype.pyarrow_dtype.value_type))
    return column.dtype == object


def _fields(path: str, values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Yield each leaf's path with its value on every row. A list of objects gives a list of each field."""
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    keys = list({key: None for item in items if isinstance(item, dict) for key in item})
    if not keys:
        yield path, values
    elif len(keys) <= _MOST_FIELDS:
        for key in keys:
            yield from _fields(f"{path}.{key}", [_field(value, key) for value in values])


def _field(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_field(item, key) for item in value]
    return value.get(key) if isinstance(value, dict) else None
