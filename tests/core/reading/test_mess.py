"""Ordinary mess gives the clean file's table."""

import csv

import numpy as np
import pandas as pd
import pytest

from rarscope.core.reading import sources, spreadsheets
from tests.core.reading.helpers import assert_same, codes, csv_text, no_lists, read, records, refusal, without

ROWS = records()
TEXT = csv_text(ROWS)
HEADER, BODY = TEXT.split("\n", 1)
CLEAN = read(ROWS)
PLAIN = no_lists(ROWS)


def only(kind, spell):
    return lambda cell: spell(cell) if isinstance(cell, kind) else cell


def comma(cell):
    return str(cell).replace(".", ",")


def lists(spell):
    return csv_text(ROWS, spell=only(list, spell))


def european(cell):
    return f"{cell:,}".replace(",", ".") if isinstance(cell, int) else only(float, comma)(cell)


MESS = {
    "semicolons and decimal commas": csv_text(ROWS, delimiter=";", spell=only(float, comma)),
    "quoted decimal commas": csv_text(ROWS, spell=only(float, comma)),
    "thousands commas": csv_text(ROWS, spell=only(int, "{:,}".format)),
    "thousands points": csv_text(ROWS, delimiter=";", spell=european),
    "thousands spaces": csv_text(ROWS, spell=only(int, lambda cell: f"{cell:,}".replace(",", "\u202f"))),
    "pipes": csv_text(ROWS, delimiter="|"),
    "everything quoted": csv_text(ROWS, quoting=csv.QUOTE_ALL),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "windows-1252": TEXT.encode("cp1252"),
    "crlf": csv_text(ROWS, lineterminator="\r\n"),
    "no final newline": TEXT.rstrip(),
    "title": f"Delta by question, run 3\n\n{TEXT}",
    "padded title": f"Delta,,,,,,,,,,\nk,32,,,,,,,,,\n,,,,,,,,,,\n{TEXT}",
    "separator hint": "sep=;\n" + csv_text(ROWS, delimiter=";"),
    "blank rows": f"\n{HEADER}\n\n,,,,,,,,,,\n{BODY},,,\n \n\n",
    "repeated header": csv_text(ROWS[:9]) + csv_text(ROWS[9:]),
    "trailing separators": HEADER + "\n" + csv_text([row | {"": None} for row in ROWS]).split("\n", 1)[1],
    "index column": pd.DataFrame(ROWS).to_csv(),
    "index column saved twice": pd.DataFrame(ROWS).rename_axis("Unnamed: 0").reset_index().to_csv(),
    "headers in words": csv_text(ROWS, header=[f" {name.replace('_', ' ').title()} " for name in ROWS[0]]),
    "headers in capitals": csv_text(ROWS, header=[name.upper() for name in ROWS[0]]),
    "other list names": TEXT.replace("student_samples", "student_rewards").replace(
        "teacher_samples", "Teacher Correct"
    ),
    "unfamiliar list names": TEXT.replace("_samples", "_hits"),
    "percentages": csv_text(ROWS, spell=only(float, lambda cell: f"{round(cell * 100, 6)}%")),
    "unicode minus": csv_text(ROWS, spell=only(float, lambda cell: str(cell).replace("-", "−"))),
    "padded numbers": csv_text(ROWS, spell=only(float | int, " {} ".format)),
    "boolean lists": lists(lambda cell: [bool(grade) for grade in cell]),
    "json boolean lists": lists(lambda cell: str([bool(grade) for grade in cell]).lower()),
    "float lists": lists(lambda cell: [float(grade) for grade in cell]),
    "padded float lists": lists(lambda cell: "[" + ", ".join(f"{grade:.2f}" for grade in cell) + "]"),
    "numpy lists": lists(np.array),
    "numpy float lists": lists(lambda cell: np.array(cell, dtype=float)),
    "numpy boolean lists": lists(lambda cell: np.array(cell, dtype=bool)),
    "numpy reprs": lists(lambda cell: repr(np.array(cell, dtype=np.int8))),
    "numpy scalars": lists(lambda cell: list(np.array(cell))),
    "numpy boolean scalars": lists(lambda cell: list(np.array(cell, dtype=bool))),
    "tuples": lists(tuple),
    "bare lists": lists(lambda cell: ",".join(map(str, cell))),
    "empty cells for empty lists": lists(lambda cell: cell or ""),
    **{
        f"missing as {word}": csv_text(ROWS, missing=word) for word in ("NA", "N/A", "nan", "None", "NULL", "#N/A", "-")
    },
}


@pytest.mark.parametrize("mess", MESS)
def test_mess_changes_nothing(mess):
    assert_same(read(MESS[mess]), CLEAN, notices=["encoding"] * mess.startswith(("utf-16", "windows")))


@pytest.mark.parametrize("mess", ["windows-1252", "utf-16", "repeated header", "missing as NA", "numpy lists"])
def test_mess_across_chunks(mess, monkeypatch):
    monkeypatch.setattr(spreadsheets, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(spreadsheets, "_HEAD_BYTES", 2000)
    monkeypatch.setattr(spreadsheets, "_BYTES_A_COLUMN", 0)
    monkeypatch.setattr(spreadsheets, "_BLOCKS_PACKED_AT_ONCE", 2)
    monkeypatch.setattr(sources, "_BLOCK_BYTES", 2000)
    test_mess_changes_nothing(mess)


@pytest.mark.parametrize("text", ["−0.5", "∀x∃y (x→y) ∧ ¬z ≤ ≥", "é=é+é@é", "中文问题"])
def test_symbols_are_not_taken_for_another_encoding(text):
    for encoding in ("utf-8", "utf-16"):
        assert read(f"delta,question\n0,{text}\n0,{text}\n".encode(encoding)).column("question")[0] == text


def test_one_stray_byte_does_not_garble_the_other_rows():
    table = read(TEXT.encode().replace("café 30".encode(), b"caf\xe9 30"))
    expected = [row["question"].replace("café 30", "caf\ufffd 30") for row in ROWS]
    assert (table.column("question").tolist(), table.reading.files[0].encoding) == (expected, "utf-8")


def test_a_stray_byte_before_any_accent_costs_one_character_once_utf_8_is_named():
    table = read(b"delta,question\n0,caf\xe9\n" + "0,naïve\n".encode(), encoding="utf-8")
    assert table.column("question").tolist() == ["caf\ufffd", "naïve"]


def test_an_encoding_can_be_named():
    data = "delta,question\n0,中文问题\n".encode("gbk")
    assert (read(data).column("question")[0], codes(read(data))) == ("中文问题", ["encoding"])
    table = read(data, encoding="GBK")
    assert (table.column("question")[0], table.reading.files[0].encoding) == ("中文问题", "gbk")


def test_spaces_after_separators():
    rows = without(PLAIN, "question")
    assert_same(read(csv_text(rows).replace(",", ", ")), read(rows))


def test_quoted_newlines_and_a_late_accent_in_a_large_file(monkeypatch):
    monkeypatch.setattr(spreadsheets, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(spreadsheets, "_BLOCKS_PACKED_AT_ONCE", 2)
    rows = [{"id": row, "delta": row % 5 / 4, "question": 'a,"b"\n' * 20} for row in range(3_000)]
    rows[-1]["question"] = "Où est le café préféré de Hélène, à côté de l’école ?"
    reported = []
    read(rows, progress=lambda fraction, _: reported.append(fraction))
    table = read(csv_text(rows).encode("cp1252"))
    assert table.original.delta.tolist() == [row["delta"] for row in rows]
    assert table.column("question").tolist() == [row["question"] for row in rows]
    assert reported == sorted(reported)
    assert any(0.1 < fraction < 0.8 for fraction in reported)


@pytest.mark.parametrize("decimals", [2, 3])
@pytest.mark.parametrize("dropped", [(), ("k_original",), ("teacher_reward",), ("k_original", "teacher_reward")])
def test_rounded_rewards_snap_back(decimals, dropped):
    rows = without(PLAIN, *dropped)
    rounded = [
        row | {key: round(row[key], decimals) for key in list(row)[1:4] if type(row[key]) is float} for row in rows
    ]
    assert_same(read(rounded), read(PLAIN), k_inferred="k_original" in dropped)


def summary(rows, how, **labels):
    return dict.fromkeys(rows[0]) | pd.DataFrame(rows).select_dtypes("number").agg(how).to_dict() | labels


@pytest.mark.parametrize("rows", [ROWS, PLAIN], ids=["lists", "rewards"])
@pytest.mark.parametrize("how", ["sum", "mean"])
@pytest.mark.parametrize("label", ["Total", "Grand total:", "AVERAGE", "Mean (n=40)", None])
def test_a_totals_row_is_never_a_question(rows, how, label):
    assert_same(read([*rows, summary(rows, how, id=label)]), read(rows), notices=["totals_row"])


def test_totals_without_ids_subtotals_and_footnotes():
    bare = without(PLAIN, "id")
    assert_same(read([*bare, summary(bare, "mean")]), read(bare), notices=["totals_row"])
    assert_same(read([*bare, summary(bare, "sum", student_reward="Total")]), read(bare), notices=["totals_row"])
    inner = [*PLAIN[:20], summary(PLAIN[:20], "mean", id="Subtotal"), *PLAIN[20:]]
    assert_same(read(csv_text(inner) + "\nExported on 3 May\n"), read(PLAIN), notices=["totals_row"])


def test_a_row_of_units_and_a_code_fence_are_not_questions():
    units = dict.fromkeys(ROWS[0]) | {"student_reward": "(%)", "tokens": "[tokens]"}
    assert_same(read(f"```csv\n{csv_text([units, *ROWS])}```\n"), CLEAN, notices=["totals_row"])


def test_a_row_of_dashes_is_not_a_question():
    assert len(read("id,delta\n,-\na,0.5\n")) == 1


def test_questions_that_only_sound_like_totals_stay():
    assert len(read([*ROWS[:-1], ROWS[-1] | {"id": "total"}])) == 40
    assert len(read([*PLAIN[:-1], PLAIN[-1] | {"id": "sum"}])) == 40
    assert len(read("task,delta\ncount,0.5\nsum,0\ncount,0.25\n")) == 3
    assert len(read("question,delta\nAdd one,0.5\nFind the total,0\n")) == 2


@pytest.mark.parametrize("cell", ["oops", "#DIV/0!", "inf"])
def test_a_stray_cell_costs_one_score_and_is_reported(cell, monkeypatch):
    monkeypatch.setattr(spreadsheets, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(spreadsheets, "_HEAD_BYTES", 2000)
    monkeypatch.setattr(spreadsheets, "_BYTES_A_COLUMN", 0)
    monkeypatch.setattr(spreadsheets, "_BLOCKS_PACKED_AT_ONCE", 2)
    table = read([*ROWS[:-1], ROWS[-1] | {"entropy": cell}])
    expected = read([*ROWS[:-1], ROWS[-1] | {"entropy": None}])
    assert_same(table, expected, notices=["infinite_score" if cell == "inf" else "stray_text"])
    assert "row 40 (id '039')" in table.notices[0].message


def test_a_score_column_that_is_mostly_missing_does_not_vanish():
    for filler in ("NA", "failed"):
        rows = [
            {"delta": 0.5, "score": filler if row < (1500 if filler == "NA" else 900) else row} for row in range(1600)
        ]
        assert read(rows).detectors["score"].scores[-1] == 1599


def test_a_column_of_numbers_in_an_unknown_notation_is_reported():
    assert codes(read([{"delta": 0, "score": f"({row})" if row % 4 else row} for row in range(20)])) == ["stray_text"]


def test_a_comma_that_could_be_either_is_named():
    table = read("id;delta;size\na;1;1,234\nb;0;987\n")
    assert "size" not in table.detectors
    assert "'size', row 1 (id 'a'): '1,234'" in table.notices[0].message
    assert read("id;delta;size\na;0,5;1,234\nb;0;987\n").detectors["size"].scores.tolist() == [1.234, 987]


def test_short_rows_are_reported_and_empty_cells_are_not():
    assert codes(read("id,delta,a,b\nx,0.5,1,2\ny,0,34\n")) == ["short_rows"]
    assert codes(read("id,delta,a,b\nx,0.5,1,2\ny,0,34,\n")) == []


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        ("student_reward", 1.5, "'1.5' is outside 0 to 1"),
        ("teacher_reward", "high", "'high' is not a number"),
        ("delta_rar", -12, "'-12' is outside -1 to 1"),
        ("k_original", 2.5, "'2.5' is not a count"),
        ("student_samples", "[1, 0", "'[1, 0' is not a whole list"),
        ("student_samples", "[1 0 ... 1]", "shortened"),
        ("student_samples", "[1, 2]", "holds 2"),
        ("student_samples", "[1, 10]", "holds 10"),
        ("student_samples", "[1,, 0]", "an empty entry"),
        ("teacher_samples", "[1, None]", "not a grade"),
    ],
)
def test_a_bad_cell_is_located(column, cell, expected):
    message = refusal([*ROWS[:2], ROWS[2] | {column: cell}, *ROWS[3:]])
    assert message.startswith(f"data.csv, column '{column}', row 3 (id '002')")
    assert expected in message


def test_markup_in_names_and_cells_is_kept_literally():
    names = ["<img src=x>", "![a](b)", "p<0.05 & q>1"]
    table = read([{"id": name, "delta": 0.5} | dict.fromkeys(names, row) for row, name in enumerate(names)])
    assert [name for name, detector in table.detectors.items() if detector.automatic] == names
    assert table.column("id").tolist() == names
