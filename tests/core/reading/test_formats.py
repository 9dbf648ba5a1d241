import bz2
import gzip
import hashlib
import io
import json
import lzma
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import limits, read_frame, read_table
from tests.core.reading.helpers import assert_same, csv_text, jsonl_text, read, records, refusal, upload

ROWS = records()
CLEAN = read(ROWS)


def parquet(rows):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), sink)
    return sink.getvalue()


def workbook(**pages):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in pages.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append([str(cell) if isinstance(cell, list) else cell for cell in row])
    sink = io.BytesIO()
    book.save(sink)
    return sink.getvalue()


GRID = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
FORMATS = {
    "a.csv.gz": gzip.compress(csv_text(ROWS).encode()),
    "a.csv.bz2": bz2.compress(csv_text(ROWS).encode()),
    "a.jsonl.xz": lzma.compress(jsonl_text(ROWS).encode()),
    "a.jsonl.zst": pa.compress(jsonl_text(ROWS).encode(), "zstd", asbytes=True),
    "bom.jsonl": jsonl_text(ROWS).encode("utf-8-sig"),
    "deep.json": json.dumps({"model": "m", "results": {"accuracy": 0.5, "rows": ROWS}}),
    "keyed-under-a-key.json": json.dumps({"model": "m", "results": {row["id"]: row for row in ROWS}}),
    "a.tsv": csv_text(ROWS, delimiter="\t"),
    "a.tsv.gz": gzip.compress(csv_text(ROWS, delimiter="\t").encode()),
    "a.parquet": parquet(ROWS),
    "parquet-under-another-name.csv": parquet(ROWS),
    "a.jsonl": jsonl_text(ROWS),
    "a.jsonl.gz": gzip.compress(jsonl_text(ROWS).encode()),
    "array.json": json.dumps(ROWS),
    "indented.json": json.dumps(ROWS, indent=2),
    "stream.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapped.json": json.dumps({"model": "m", "rows": ROWS}),
    "lists.json": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "keyed.json": json.dumps({row["id"]: row for row in ROWS}),
    "columns.json": pd.DataFrame(ROWS).to_json(),
    "index.json": pd.DataFrame(ROWS).set_index("id").to_json(orient="index"),
    "split.json": pd.DataFrame(ROWS).to_json(orient="split"),
    "a.xlsx": workbook(data=GRID),
    "titled.xlsx": workbook(notes=[["About"]], data=[["Delta"], [], *([None, *row] for row in GRID)]),
}


def test_the_clean_file_is_read_as_written():
    assert CLEAN.column("id").tolist() == [row["id"] for row in ROWS]
    assert CLEAN.original.counts.student.tolist() == [sum(row["student_samples"][:32]) for row in ROWS]
    assert CLEAN.heldout.counts.teacher.tolist() == [sum(row["teacher_samples"][32:]) for row in ROWS]
    assert CLEAN.labelled.tolist() == [row["skipped_reason"] is None for row in ROWS]
    assert CLEAN.detectors["tokens"].scores.tolist() == [row["tokens"] for row in ROWS]
    assert CLEAN.digest == hashlib.sha256(csv_text(ROWS).encode()).hexdigest()
    assert CLEAN.notices == ()


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_by_upload_and_by_path(name, tmp_path):
    file = upload(FORMATS[name], name)
    (tmp_path / name).write_bytes(file.data)
    assert_same(read_table(file), CLEAN)
    assert_same(read_table(tmp_path / name), CLEAN)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("id"),
        lambda frame: frame.set_axis(range(80, 0, -2)),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"skipped_reason": "category", "student_reward": "float32"}),
        lambda frame: pd.read_parquet(io.BytesIO(parquet(ROWS))),
        lambda frame: pd.read_parquet(io.BytesIO(parquet(ROWS)), dtype_backend="pyarrow"),
    ],
)
def test_dataframes(change):
    assert_same(read_table(change(pd.DataFrame(ROWS))), CLEAN)


def test_two_levels_of_headers_gain_no_column_of_row_numbers():
    frame = pd.DataFrame({("student", "reward"): [0, 0.5], ("teacher", "reward"): [1, 0.5]})
    assert list(read_table(frame).frame) == ["student_reward", "teacher_reward"]


def test_a_table_does_not_follow_later_edits_of_its_frame():
    frame = pd.DataFrame(ROWS)
    table = read_table(frame)
    frame.loc[0, "entropy"] = 99.0
    assert_same(table, CLEAN)
    assert read_table(frame).digest != table.digest


@pytest.fixture
def download(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "README.md").write_text("A dataset card")
    for number, part in enumerate((ROWS[:1], ROWS[1:])):
        (tmp_path / "data" / f"train-{number:05d}-of-00002.parquet").write_bytes(parquet(part))
    return tmp_path


def test_a_folder_of_shards(download):
    assert_same(read_table(download), CLEAN)


def test_shards_whose_lists_differ_in_type(tmp_path):
    for number, grades in enumerate(([1.0, 0.0], [0.5, 0.25])):
        rows = [{"student_samples": grades, "teacher_samples": [True, True]}]
        (tmp_path / f"part-0000{number}-c{number}f.snappy.parquet").write_bytes(parquet(rows))
    assert read_table(tmp_path).original.delta.tolist() == [0.5, 0.625]


def test_folders_that_are_not_one_whole_table(download):
    other = download / "data" / "test-00000-of-00001.parquet"
    other.write_bytes(parquet(ROWS))
    with pytest.raises(RarscopeError, match="several tables or splits"):
        read_table(download)
    assert_same(read_table(download / "data" / "train*.parquet"), CLEAN)
    other.unlink()
    for expected in ("1 of 2 shards", "no file of results"):
        next(download.rglob("*.parquet")).unlink()
        with pytest.raises(RarscopeError, match=expected):
            read_table(download)


def test_a_folder_from_save_to_disk(tmp_path):
    for split in ("train", "test"):
        (tmp_path / split).mkdir()
        (tmp_path / split / "state.json").write_text('{"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}')
        table = pa.Table.from_pylist(ROWS)
        with pa.ipc.new_stream(tmp_path / split / "data-00000-of-00001.arrow", table.schema) as writer:
            writer.write_table(table, max_chunksize=7)
    assert_same(read_table(tmp_path / "train"), CLEAN)
    with pytest.raises(RarscopeError, match=r"several tables or splits \(test/data\*.arrow, train/data\*.arrow"):
        read_table(tmp_path)


def test_worksheets_are_read_as_the_files_of_a_folder_are():
    table = read(workbook(notes=[["About"], ["A run"]], first=GRID[:9], second=GRID[:1] + GRID[9:]), "a.xlsx")
    assert_same(table, CLEAN, notices=["files_left_out", "files_stacked"])


def zipped(name):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, "0" * 100_000)
    return sink.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("", "a.csv", "is empty"),
        (" \n\n", "a.jsonl", "is empty"),
        ("id,delta\n", "a.csv", "no rows"),
        ("id,delta", "a.csv", "no rows"),
        (",,\n,,\n", "a.csv", "no rows"),
        ("[]", "a.json", "no rows"),
        ("[1, 2]", "a.json", "not a list of JSON objects"),
        (jsonl_text(ROWS)[:-9], "a.jsonl", "line 40"),
        (FORMATS["a.csv.gz"][:-20], "a.csv.gz", "damaged or incomplete"),
        *((FORMATS[name][:-20], name, "damaged or incomplete") for name in ("a.csv.bz2", "a.jsonl.xz", "a.jsonl.zst")),
        (FORMATS["a.parquet"][:-20], "a.parquet", "damaged or incomplete"),
        (FORMATS["a.xlsx"][:-40], "a.xlsx", "damaged or incomplete"),
        (zipped("a.csv"), "a.zip", "Unpack it first"),
        (bytes(range(128)), "a.bin", "not a table"),
        ("version https://git-lfs.github.com/spec/v1\n", "a.parquet", "git lfs pull"),
        ('id,delta,question\na,0.5,"open\nb,0.25,x\n', "a.csv", "quote opens and never closes"),
        ("id,delta\na,0.5\nb,0,25\n", "a.csv", "row 2 has more cells"),
        ("id,delta\n" + "a,0.5\n" * 300 + "b,0,2,5,1\n", "a.csv", "row 301"),
        ("id,delta,delta\na,0.5,0.25\n", "a.csv", "two different columns named 'delta'"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_name(content, name, expected):
    message = refusal(content, name)
    assert expected in message
    assert name in message


def test_a_missing_file(tmp_path):
    with pytest.raises(RarscopeError, match="no file or folder"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("limit", "value", "content", "expected"),
    [
        ("MAX_BYTES", 5_000, ROWS, "is more than the limit"),
        ("MAX_BYTES", 5_000, FORMATS["a.csv.gz"], "unpacks to"),
        ("MAX_BYTES", 5_000, zipped("xl/workbook.xml"), "unpacks to"),
        ("MAX_BYTES", 5_000, FORMATS["a.jsonl.xz"], "unpacks to"),
        ("MAX_BYTES", 50_000, parquet([{"delta": 0.5, "question": "x" * 1000}] * 1000), "unpacks to"),
        (
            "MAX_BYTES",
            50_000,
            parquet([{"delta": 0.5, "question": "x" * 1000 * (n > 99)} for n in range(999)]),
            "unpacks to",
        ),
        ("MAX_ROWS", 39, FORMATS["a.parquet"], "39 rows"),
        ("MAX_ROWS", 39, ROWS, "39 rows"),
        ("MAX_COLUMNS", 10, ROWS, "11 columns"),
        ("MAX_SAMPLES", 39, ROWS, "limit of 39 samples"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(limit, value, content, expected, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    assert expected in refusal(content)


@pytest.mark.parametrize("write", [csv_text, jsonl_text])
def test_read_frame_keeps_ids_and_answers_as_typed(write):
    answers = ["None", "True", "NA", "1.50"]
    rows = [{"id": f"00{n}", "question": "1e3", "answer": answer, "depth": n} for n, answer in enumerate(answers)]
    assert read_frame(upload(write(rows))).to_dict("records") == rows


def test_reading_csv_imports_nothing_heavy(tmp_path):
    (tmp_path / "a.csv").write_text("id,delta\na,0.5\n")
    script = "import sys; from rarscope.core.reading import read_table; read_table(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.csv"], text=True).split()
    assert not {"openpyxl", "huggingface_hub", "scipy.stats", "streamlit", "plotly"} & {*loaded}
