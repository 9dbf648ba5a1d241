"""JSON and JSON Lines: where a document keeps its rows, and objects in cells as dotted columns."""

import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from operator import itemgetter, methodcaller
from typing import IO, Any

import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, harnesses, limits, names
from rarscope.core.reading.harnesses.log import Record, at, listed
from rarscope.core.reading.sheet import NoSamples, Part, stacked, table_of
from rarscope.core.reading.sources import File, check_shape, unpacked

_BLOCK_ROWS = 2_000  # Rows are Python objects only this many at a time.
_MOST_FIELDS = 100  # An object with more keys than this is a mapping, such as tokens to log-probabilities.


def read_json(
    file: File, stream: IO[bytes], wanted: Collection[str], tick: Callable[[], None], *, leave_texts: bool
) -> list[Part]:
    """Read one JSON document, or many in a row. Whole answers in JSON Lines are left on disk if `leave_texts`."""
    values = _values(file.name, stream)
    start = list(islice(values, 2))
    document = start[0][1]
    if len(start) < 2 and not harnesses.adapter_of(document):
        tables = harnesses.rows_in(file.name, document) or _tables_in(file.name, document, wanted)
        return [part_of(f"{file.name}/{key}".rstrip("/"), rows, tick) for key, rows in tables.items()]
    if start[0][0] is None or not leave_texts:
        return [part_of(file.name, map(itemgetter(1), chain(start, values)), tick)]
    place = 0

    def note_place(line: tuple[Any, Any]) -> Any:
        nonlocal place
        place = line[0]
        return line[1]

    def with_place(row: Record) -> Record:
        return row | {key: place for key in filter(names.holds_texts, row) if row[key] is not None}

    rows = map(with_place, _rows(file.name, map(note_place, chain(start, values))))
    return [Part(file.name, _table(file.name, rows, tick), fetch=_Lines(file))]


def part_of(name: str, records: Iterable[Any], tick: Callable[[], None]) -> Part:
    return Part(name, _table(name, _rows(name, records), tick))


def _rows(name: str, records: Iterable[Any]) -> Iterator[Record]:
    """Yield the records, through the adapter of the tool that wrote them if the first shows one."""

    def checked(record: Any) -> Record:
        if not isinstance(record, dict):
            raise RarscopeError(f"{name} is not a list of JSON objects. Write an object a question, one a line.")
        return record

    objects = map(checked, records)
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
        blocks.append(
            table_of(name, header, (cells.array_of(list(map(methodcaller("get", key), block))) for key in header))
        )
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


def _entries(document: Record, test: Callable[[Any], object]) -> Record:
    return {key: value for key, value in document.items() if test(value)}


def _zipped(keys: Iterable[str], rows: Iterable[Iterable[Any]]) -> list[Record]:
    return [dict(zip(keys, row, strict=False)) for row in rows]


def _tables_in(name: str, document: Any, wanted: Collection[str]) -> dict[str, list[Any]]:
    """Return the rows of a JSON document. Several tables, such as one for each model, are given by their keys."""

    def count_known(keys: Iterable[str]) -> int:
        return len(names.known_among(keys, wanted))

    def only_table(inner: Any) -> list[Any]:
        return list(chain.from_iterable(_tables_in(name, inner, wanted).values()))

    if not isinstance(document, dict):
        return {"": listed(document)}
    if _all_are(list, document.get("data")) and "columns" in document:
        return {"": _zipped(list(map(str, listed(document["columns"]))), document["data"])}
    lists = _entries(document, partial(_all_are, dict))
    objects = _entries(document, lambda value: isinstance(value, dict) and value)
    holders = _entries(
        objects, lambda inner: any(map(partial(_all_are, dict), [list(inner.values()), *inner.values()]))
    )
    for key in (lists | holders).keys() & {path.partition(".")[0] for path in wanted if "." in path}:
        return {"": [row | {key: row} for row in only_table(document[key])]}
    if lists:
        return _listed(name, lists)
    values, known = list(document.values()), count_known(document)
    columns = _entries(document, lambda value: isinstance(value, list))
    # Beside a list of ids or questions, a single value such as the model's name is about the whole run.
    are_all = len(columns) == len(values) > 0 and (known or len(values) <= len(values[0]))
    if len(set(map(len, columns.values()))) == 1 and (are_all or any(map(names.is_key, columns))):
        return {"": _zipped(columns, zip(*columns.values(), strict=True))}
    if len(holders) == 1 and not known:
        return _tables_in(name, next(iter(holders.values())), wanted)
    if 1 < len(holders) < min(map(len, holders.values()), default=0):
        return dict(zip(holders, map(only_table, holders.values()), strict=True))
    if totals := [key for key in objects if key.lower() in names.TOTALS]:
        raise NoSamples(
            f"{name} has an entry '{totals[0]}', so it seems to sum up subjects or tasks. Give the results of each "
            "question, or remove that entry if the others are questions."
        )
    if objects and known <= 2 * count_known(objects):
        return {"": _from_objects(objects, count_known)}
    if not known and len(values) > 2 and _all_are(list | int | float, values):
        return {"": _zipped(("id", "value"), document.items())}
    return {"": [document]}


def _listed(name: str, lists: dict[str, list[Record]]) -> dict[str, list[Any]]:
    """Lists of like records under several keys are tables if the records have ids. If not, the keys are the ids."""
    first, *others = lists.values()
    if not others:
        return {"": first}
    if any(map(first[0].keys().isdisjoint, map(itemgetter(0), others))):
        raise NoSamples(
            f"{name} holds several tables ({cells.some(list(lists))}). Name a column of one by its path, "
            f"as in --column id={next(iter(lists))}.{next(iter(first[0]), 'id')}."
        )
    if any(map(names.is_id, first[0])):
        return dict(lists)
    return {"": [{"id": key} | row for key, rows in lists.items() for row in rows]}


def _from_objects(objects: dict[str, Record], count_known: Callable[[Iterable[str]], int]) -> list[Record]:
    """An object of objects is records keyed by id, or columns keyed by id. Names tell which; failing that, length."""
    inner = list(dict.fromkeys(chain.from_iterable(objects.values())))
    if (count_known(inner), len(objects)) >= (count_known(objects), len(inner)):
        return [{"id": key} | record for key, record in objects.items()]
    # pandas keys its columns by the row's number, which is no id where the rows say what they are about.
    index = "" if any(map(names.is_key, objects)) else "id"
    return _zipped([index, *objects], ([key, *map(methodcaller("get", key), objects.values())] for key in inner))


def fields(path: str, values: list[Any], depth: int = 1) -> Iterator[tuple[str, list[Any]]]:
    """Yield each leaf's dotted path with its value on every row. A list of objects gives a list of each field."""
    if depth > limits.MAX_DEPTH:
        raise RecursionError
    items = chain.from_iterable(map(listed, values))
    keys = dict.fromkeys(chain.from_iterable(item for item in items if isinstance(item, dict)))
    if not keys:
        yield path, values
    elif len(keys) <= _MOST_FIELDS:
        for key in keys:
            yield from fields(f"{path}.{key}", list(map(partial(_field, key), values)), depth + 1)


def _field(key: str, value: Any) -> Any:
    return list(map(partial(_field, key), value)) if isinstance(value, list) else at(value, key)
