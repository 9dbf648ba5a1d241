"""JSON and JSON Lines: where a document keeps its rows, and objects in cells as dotted columns."""

import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, harnesses, limits, names
from rarscope.core.reading.sheet import NoSamples, Part, stacked, table_of
from rarscope.core.reading.sources import File, check_shape, unpacked

Record = dict[str, Any]

_BLOCK_ROWS = 2_000  # Rows are Python objects only this many at a time.
_MOST_FIELDS = 100  # An object with more keys than this is a mapping, such as tokens to log-probabilities.


def read_json(
    file: File, stream: IO[bytes], wanted: Collection[str], tick: Callable[[], None], *, leave_texts: bool
) -> list[Part]:
    """Read one JSON document, or many in a row. Whole answers in JSON Lines are left on disk if `leave_texts`."""
    values = _values(file.name, stream)
    start = list(islice(values, 2))
    document = start[0][1] if start else []
    if len(start) < 2 and not harnesses.adapter_of(document):
        tables = harnesses.rows_in(file.name, document) or _tables_in(file.name, document, wanted)
        return [part_of(f"{file.name}/{key}".rstrip("/"), rows, tick) for key, rows in tables.items()]
    place = start[0][0]

    def records() -> Iterator[Any]:
        nonlocal place
        for place, value in chain(start, values):  # noqa: B007
            yield value

    def with_place(row: Record) -> Record:
        return row | {key: place for key in filter(names.holds_texts, row) if row[key] is not None}

    rows = _rows(file.name, records())
    if place is None or not leave_texts:
        return [Part(file.name, _table(file.name, rows, tick))]
    return [Part(file.name, _table(file.name, map(with_place, rows), tick), fetch=_Lines(file))]


def part_of(name: str, records: Iterable[Any], tick: Callable[[], None]) -> Part:
    return Part(name, _table(name, _rows(name, records), tick))


def _rows(name: str, records: Iterable[Any]) -> Iterator[Record]:
    """Yield the records, through the adapter of the tool that wrote them if the first shows one."""

    def checked() -> Iterator[Record]:
        for record in records:
            if not isinstance(record, dict):
                raise RarscopeError(f"{name} is not a list of JSON objects. Write an object a question, one a line.")
            yield record

    objects = checked()
    for first in objects:
        adapter = harnesses.adapter_of(first)
        yield from adapter(name, chain([first], objects)) if adapter else chain([first], objects)


def _table(name: str, rows: Iterator[Record], tick: Callable[[], None]) -> pa.Table:
    blocks, count = [pa.table({})], 0
    while block := list(islice(rows, _BLOCK_ROWS)):
        tick()
        count += len(block)
        header = list(dict.fromkeys(chain.from_iterable(block)))
        check_shape(name, rows=count, columns=len(header))
        blocks.append(table_of(name, header, (cells.array_of([row.get(key) for row in block]) for key in header)))
    return stacked(blocks)


@dataclass(frozen=True)
class _Lines:
    """Reads lines of a JSON Lines file again."""

    file: File

    def __call__(self, places: list[int]) -> list[Record]:
        with self.file.stored() as stored:
            stream, found = unpacked(stored), []
            for place in places:
                stream.seek(place >> 16)
                if _place(place >> 16, line := stream.readline()) != place:
                    raise RarscopeError(f"{self.file.name} has changed since it was opened. Open it again.")
                found.append(next(_rows(self.file.name, [json.loads(line)])))
        return found


def _place(offset: int, line: bytes) -> int:
    """A line's offset, with sixteen bits that tell whether it is still the same line."""
    return offset << 16 | zlib.crc32(line[:256], len(line.rstrip())) & 0xFFFF


def _values(name: str, stream: IO[bytes]) -> Iterator[tuple[int | None, Any]]:
    """Yield every top-level value, with its place if it has a line to itself."""
    offset, is_first = 0, True
    for number, line in enumerate(stream, 1):
        if line.strip():
            try:
                value = json.loads(line)
            except ValueError as error:
                if not is_first:
                    raise _bad_json(name, number, line.decode(), error) from error
                yield from _spread_values(name, "\n" * (number - 1) + (line + stream.read()).decode("utf-8-sig"))
                return
            yield _place(offset, line), value
            is_first = False
        offset += len(line)


def _spread_values(name: str, text: str) -> Iterator[tuple[None, Any]]:
    """Yield values that span lines: an indented document, or several in a row as jq prints them."""
    decoder, position, next_value = json.JSONDecoder(), 0, re.compile(r"\S")
    while start := next_value.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except ValueError as error:
            at = getattr(error, "pos", position)
            raise _bad_json(name, text.count("\n", 0, at) + 1, text[max(at - 30, 0) : at + 30], error) from error
        yield None, value


def _bad_json(name: str, line: int, near: str, error: ValueError) -> RarscopeError:
    return RarscopeError(
        f"{name}, line {line:,}: {cells.quote(near)} is not valid JSON ({getattr(error, 'msg', error)}). "
        "Correct the line, or remove it if the file was cut off there."
    )


def _all_are(kind: Any, values: Any) -> bool:
    return isinstance(values, list) and len(values) > 0 and all(isinstance(value, kind) for value in values)


def _count_known(keys: Iterable[str], wanted: Collection[str]) -> int:
    return sum(key in wanted or names.is_known(key) for key in keys)


def _tables_in(name: str, document: Any, wanted: Collection[str]) -> dict[str, list[Any]]:
    """Return the rows of a JSON document. Several tables, such as one for each model, are given by their keys."""
    match document:
        case {"columns": list(header), "data": list(rows)} if _all_are(list, rows):
            return {"": [dict(zip(map(str, header), row, strict=False)) for row in rows]}
        case dict():
            pass
        case _:
            return {"": document if isinstance(document, list) else [document]}
    lists = {key: value for key, value in document.items() if _all_are(dict, value)}
    objects = {key: value for key, value in document.items() if value and isinstance(value, dict)}
    holders = {key: inner for key, inner in objects.items() if _holds_rows(inner)}
    for key in (lists | holders).keys() & {path.partition(".")[0] for path in wanted if "." in path}:
        return {"": [row | {key: row} for row in _only_table(name, document[key], wanted)]}
    if lists:
        return _listed(name, lists)
    values, known = list(document.values()), _count_known(document, wanted)
    if _all_are(list, values) and len(set(map(len, values))) == 1 and (known or len(values) <= len(values[0])):
        return {"": [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]}
    if len(holders) == 1 and not known:
        return _tables_in(name, *holders.values(), wanted)
    if 1 < len(holders) < min(map(len, holders.values()), default=0):
        return {key: _only_table(name, inner, wanted) for key, inner in holders.items()}
    if objects and _count_known(document.keys() - objects.keys(), wanted) <= _count_known(objects, wanted):
        return {"": _from_objects(objects, wanted)}
    if not known and len(values) > 2 and _all_are(list | int | float, values):
        return {"": [{"id": key, "value": value} for key, value in document.items()]}
    return {"": [document]}


def _only_table(name: str, document: Any, wanted: Collection[str]) -> list[Any]:
    return list(chain.from_iterable(_tables_in(name, document, wanted).values()))


def _holds_rows(inner: Record) -> bool:
    return _all_are(dict, list(inner.values())) or any(_all_are(dict, value) for value in inner.values())


def _listed(name: str, lists: dict[str, list[Record]]) -> dict[str, list[Any]]:
    """Lists of like records under several keys are tables if the records have ids. If not, the keys are the ids."""
    first, *others = lists.values()
    if not others:
        return {"": first}
    if any(first[0].keys().isdisjoint(rows[0]) for rows in others):
        raise NoSamples(
            f"{name} holds several tables ({cells.some(list(lists))}). Name a column of one by its path, "
            f"as in --column id={next(iter(lists))}.{next(iter(first[0]), 'id')}."
        )
    if any(map(names.is_id, first[0])):
        return dict(lists)
    return {"": [{"id": key} | row for key, rows in lists.items() for row in rows]}


def _from_objects(objects: dict[str, Record], wanted: Collection[str]) -> list[Record]:
    """An object of objects is records keyed by id, or columns keyed by id. Names tell which; failing that, length."""
    inner = list(dict.fromkeys(chain.from_iterable(objects.values())))
    if (_count_known(inner, wanted), len(objects)) >= (_count_known(objects, wanted), len(inner)):
        return [{"id": key} | record for key, record in objects.items()]
    # pandas keys its columns by the row's number, which is no id where the rows say what they are about.
    index = "" if any(names.is_id(field) or names.rank("question", field) is not None for field in objects) else "id"
    return [{index: key} | {field: cell.get(key) for field, cell in objects.items()} for key in inner]


def fields(path: str, values: list[Any], depth: int = 1) -> Iterator[tuple[str, list[Any]]]:
    """Yield each leaf's dotted path with its value on every row. A list of objects gives a list of each field."""
    if depth > limits.MAX_DEPTH:
        raise RecursionError
    items = chain.from_iterable(value if isinstance(value, list) else [value] for value in values)
    keys = dict.fromkeys(chain.from_iterable(item for item in items if isinstance(item, dict)))
    if not keys:
        yield path, values
    elif len(keys) <= _MOST_FIELDS:
        for key in keys:
            yield from fields(f"{path}.{key}", [_field(value, key) for value in values], depth + 1)


def _field(value: Any, key: str) -> Any:
    return [_field(item, key) for item in value] if isinstance(value, list) else harnesses.at(value, key)
