"""JSON and JSON Lines: a harness's log, or records wherever the document keeps them."""

import json
import re
from typing import Any

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import cells, limits
from rarscope.core.reading.files.grid import frame_of, frame_of_rows
from rarscope.core.reading.files.nested import all_are, records_in
from rarscope.core.reading.files.sources import File
from rarscope.core.reading.harnesses import evalplus, inspect_ai, lighteval, lm_eval, opencompass, verl
from rarscope.core.reading.options import Progress, Request
from rarscope.core.reading.sheet import Sheet


def read_json(file: File, request: Request) -> Sheet:
    values = _json_values(file, request.progress)
    document: Any = values[0] if len(values) == 1 else values
    if isinstance(document, dict):
        lighteval.refuse_totals(file.name, document)
        lm_eval.refuse_totals(file.name, document)
        if inspect_ai.is_inspect(document):
            return inspect_ai.read_inspect(file.name, document, request)
        if evalplus.is_evalplus(document):
            return evalplus.read_evalplus(file.name, document, request)
        if opencompass.is_opencompass(document):
            return opencompass.read_opencompass(file.name, document, request)
        if isinstance(document.get("columns"), list) and all_are(list, document.get("data")):
            return Sheet(file.name, frame_of_rows(file.name, document["columns"], document["data"]))
        document = [document] if lm_eval.is_lm_eval(document) else records_in(file.name, document, request.wanted)
    if not all_are(dict, document):
        raise RarscopeError(f"{file.name} is not a list of JSON objects. Write an object a question, one a line.")
    if document and lm_eval.is_lm_eval(document[0]):
        return lm_eval.read_lm_eval(file.name, document, request)
    header = list({key: None for record in document for key in record})
    columns = (cells.series_of([record.get(key) for record in document]) for key in header)
    sheet = Sheet(file.name, frame_of(file.name, header, columns))
    return verl.read_verl(sheet) if verl.is_verl(sheet) else sheet


def _json_values(file: File, progress: Progress) -> list[Any]:
    """Every top-level value: one for JSON, one a line for JSON Lines."""
    values: list[Any] = []
    stored = file.stored()
    with file.text(stored) as text:
        for number, line in enumerate(text, 1):
            line = line.removeprefix("\ufeff")
            if not line.strip():
                continue
            try:
                values.append(json.loads(line))
            except ValueError as error:
                if values:
                    raise _bad_json(file, number, line, error) from error
                return _spread_values(file, "\n" * (number - 1) + line + text.read())
            if number % 5_000 == 0:
                limits.check_shape(file.name, rows=len(values))
                progress(stored.tell() / file.size, f"Reading {file.name}")
    return values


def _spread_values(file: File, text: str) -> list[Any]:
    """Values that span lines: an indented document, or several in a row as jq prints them."""
    values, decoder, position = [], json.JSONDecoder(), 0
    next_value = re.compile(r"\S")
    while start := next_value.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except ValueError as error:
            at = getattr(error, "pos", position)
            raise _bad_json(file, text.count("\n", 0, at) + 1, text[max(at - 30, 0) : at + 30], error) from error
        values.append(value)
    return values


def _bad_json(file: File, line: int, near: str, error: ValueError) -> RarscopeError:
    return RarscopeError(
        f"{file.name}, line {line:,}: {cells.quote(near)} is not valid JSON ({getattr(error, 'msg', error)}). "
        "Correct the line, or remove it if the file was cut off there."
    )
