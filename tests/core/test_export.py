import csv
import io
import json
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import SUFFIXES, export_bytes, write_atomically, write_export
from rarscope.core.reading import check_table, read_table
from tests.core.reading.helpers import assert_same, automatic, jsonl_text, read, records, refusal

ROWS = records()
TEXT = st.text(st.sampled_from("=+-@'\t\r\n\",; 07.eé−\U0001f600a"), min_size=1, max_size=6)
GRADES = st.lists(st.integers(0, 1), min_size=1, max_size=6)
QUESTION = st.fixed_dictionaries(
    {
        "id": TEXT | st.sampled_from(["007", "NA", "None", "-5", "1e3", "total"]),
        "student_samples": GRADES,
        "teacher_samples": GRADES,
        "=score": st.floats(allow_infinity=False),
        "question": TEXT,
    }
)


@given(st.lists(QUESTION, min_size=1, max_size=6, unique_by=lambda row: row["id"]), st.sampled_from(SUFFIXES))
def test_any_table_reads_back_the_same(rows, suffix):
    table = read_table(pd.DataFrame(rows))
    assert_same(read(export_bytes(table.frame.assign(rarscope_format=1), suffix)), table)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_annotations_survive_an_export(suffix):
    extra = {
        "answer": "None",
        "gate": 0.75,
        "rewrite": "- Put another way",
        "rewrite_capped": False,
        "teacher_tokens": [440, 6],
        "teacher_capped": [False, False],
        "student_texts": ['He said "no",\nthen', "=1"],
        "annotation_format": 1,
        "annotation": {"model": "m", "k": 32, "stop": None, "extra_body": {}},
    }
    table = read(jsonl_text([row | extra for row in ROWS]))
    assert_same(table, read([row | {"rewrite": extra["rewrite"]} for row in ROWS]), gate=(0.75, False))
    every = np.arange(len(table))
    again = read(export_bytes(table.whole_rows(every).assign(rarscope_format=1), suffix))
    assert_same(again, table)
    assert check_table(again) == check_table(table)
    for name, value in extra.items():
        cell = again.whole_rows(every)[name][0]
        assert (json.loads(cell) if isinstance(cell, str) and not isinstance(value, str) else cell) == value


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_selection_reopens_with_a_warning_and_no_inferred_gate(suffix):
    table = read(ROWS)
    frame = table.frame.assign(
        posterior_delta=range(40), fisher_p=range(40), rarscope_selection="delta >= 0.4", rarscope_format=1
    )
    again = read(export_bytes(frame[table.labelled], suffix))
    assert_same(again, table.keep(table.labelled), gate=(None, False), notices=["preselected"])
    assert (again.preselected, automatic(again)) == ("delta >= 0.4", automatic(table))
    assert read(export_bytes(frame, suffix)).gate is None
    assert "Upgrade rarscope" in refusal(export_bytes(frame.assign(rarscope_format=2), suffix))


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    frame = pd.DataFrame({"@name": ["=1+1", "+a", "-b", "@c", "\t=d", " =e", "-0.5", "it's"], "delta": -0.25})
    header, *rows = csv.reader(io.StringIO(export_bytes(frame, ".csv").decode()))
    assert header == ["'@name", "delta"]
    assert [row[0] for row in rows] == ["'=1+1", "'+a", "'-b", "'@c", "'\t=d", "' =e", "-0.5", "it's"]
    assert {row[1] for row in rows} == {"-0.25"}


def test_other_peoples_apostrophes_are_kept():
    assert read("id,delta\n'=a,0.5\n").column("id")[0] == "'=a"


def test_json_lines_are_strict_and_parquet_opens_in_pandas():
    frame = read(ROWS).frame.assign(odd=float("inf"))
    for line in export_bytes(frame, ".jsonl").splitlines():
        json.loads(line, parse_constant=pytest.fail)
    opened = pd.read_parquet(io.BytesIO(export_bytes(frame, ".parquet")))
    assert opened["student_samples"][0].tolist() == ROWS[0]["student_samples"]


@pytest.mark.parametrize("alias", [None, os.link, os.symlink])
def test_an_input_is_never_overwritten(alias, tmp_path):
    source = target = tmp_path / "in.csv"
    source.write_text("kept")
    if alias:
        alias(source, target := tmp_path / "out.csv")
    with pytest.raises(RarscopeError, match="would overwrite the input"):
        write_export(pd.DataFrame(ROWS), target, inputs=[pd.DataFrame(), source])
    assert source.read_text() == "kept"


def test_places_that_cannot_be_written(tmp_path):
    for name, expected in [("a.parquet", "inside the input"), ("a.xls", "End the name"), ("no/a.csv", "Cannot write")]:
        with pytest.raises(RarscopeError, match=expected):
            write_export(pd.DataFrame(ROWS), tmp_path / name, inputs=[tmp_path])
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    target = tmp_path / "out.csv"
    write_atomically(target, b"old", inputs=[])
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(RarscopeError, match="No space left"):
        write_atomically(target, b"new", inputs=[])
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out.csv", b"old")]
