"""CSV is cut into blocks of whole rows. Wherever the cuts fall, it must read as Python's csv module reads it."""

import csv
import io
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarscope.core.reading import read_frame, spreadsheets
from tests.core.reading.helpers import read, refusal, upload


def in_blocks_of(size, **others):
    return mock.patch.multiple(spreadsheets, _BLOCK_BYTES=size, _BYTES_A_COLUMN=0, _BLOCKS_PACKED_AT_ONCE=2, **others)


def cells_of(text):
    return read_frame(upload(text)).fillna("").to_numpy().tolist()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.text('a ,;"\n\ré', max_size=6), min_size=2, max_size=2), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 40),
    st.booleans(),
)
def test_any_cut_gives_the_cells_that_were_written(texts, separator, ending, size, is_ended):
    rows = [[f"q{place}", f"word{question}", answer] for place, (question, answer) in enumerate(texts)]
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writerows([["id", "question", "answer"], *rows])
    with in_blocks_of(size):
        assert cells_of(out.getvalue().removesuffix("" if is_ended else ending)) == rows


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["ab", '"', '""']), max_size=3), min_size=1, max_size=5), st.integers(1, 40))
def test_typed_quotes_are_read_as_python_reads_them_or_refused(pieces, size):
    lines = [f"q{place},{''.join(each)},word\n" for place, each in enumerate(pieces)]
    text, expected = "id,question,answer\n" + "".join(lines), list(csv.reader(lines))
    # The rows must all be there, unless a cell that spans lines is quoted just as a program would quote it.
    spanning = [cell for row in expected for cell in row if "\n" in cell]
    with in_blocks_of(size):
        if all(',"{}",'.format(cell.replace('"', '""')) in text for cell in spanning):
            assert cells_of(text) == expected
        else:
            assert "a quote opens and never closes" in refusal(text)


@pytest.mark.parametrize("size", [7, 64, 2**20])
@pytest.mark.parametrize("later", ['5" nail', '"open too', "plain"])
def test_a_stray_quote_is_refused_at_its_row_in_any_block(size, later):
    questions = ["fine"] * 9 + ['"open', "fine", later, '"a, b"']
    text = "id,delta,question\n" + "".join(f"q{row},0.5,{each}\n" for row, each in enumerate(questions))
    with in_blocks_of(size):
        assert "row 10: a quote opens and never closes" in refusal(text)


def test_a_row_may_be_longer_than_a_block_but_not_than_the_limit():
    rows = [{"delta": 0, "question": "x\n" * size} for size in (1, 4500, 1)]
    with in_blocks_of(2000):
        assert len(read(rows).column("question")[1]) == 9000
    with in_blocks_of(2000, _LONGEST_ROW=8000):
        assert "row 2: it is over the limit" in refusal(rows)
        assert "row 1: " in refusal("delta,question\n0," + "x" * 9000 + "\n")


def test_spaces_before_a_quoted_cell_that_spans_lines():
    text = 'id, question, answer\nq1, "one, ""two"",\n three", four\nq2, five, "six"\n'
    with in_blocks_of(9):
        assert cells_of(text) == [["q1", 'one, "two",\n three', "four"], ["q2", "five", "six"]]


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        ("12", "007", "007"),
        ("12", "0.5", 0.5),
        ("0.25", "NA", None),
        ("", "3.5", 3.5),
        ("12", "n/a", None),
        ("3.9", "3.10", "3.10"),
        ("12", "12345678901234567", "12345678901234567"),
    ],
)
def test_a_late_cell_of_another_kind_is_read_as_in_a_small_file(first, later, expected):
    text = "id,delta,other\n" + "".join(f"q{row},0.5,{first}\n" for row in range(1100)) + f"q,0.5,{later}\n"
    with in_blocks_of(200, _HEAD_BYTES=200):
        found = read_frame(upload(text))["other"]
    assert found.equals(read_frame(upload(text))["other"])
    assert found.isna().iloc[-1] if expected is None else found.iloc[-1] == expected


@pytest.mark.parametrize("size", [5, 2**20])
@pytest.mark.parametrize("row", ['q1, "a, b",c', 'q1,"a, b" ,c', 'q1, "a, b" , "c"'])
def test_spaces_around_quotes_under_a_header_that_has_none(row, size):
    with in_blocks_of(size):
        assert cells_of(f'id,question,answer,text\n{row}\nq2,"d\ne" ,f,g\n') == [
            ["q1", "a, b", "c", ""],
            ["q2", "d\ne", "f", "g"],
        ]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_header_may_span_lines(ending):
    table = read('id,student_reward,teacher_reward,"k\noriginal"\nq1,0.25,0.5,4\n'.replace("\n", ending))
    assert (table.column("id").tolist(), table.roles["k_original"]) == (["q1"], f"k{ending}original")


@pytest.mark.parametrize("title", [",base,cot\nid,student_reward,teacher_reward", "student,base\n\nid,base,cot"])
def test_a_title_that_names_the_pair_is_not_the_header(title):
    assert read(f"{title}\nq1,0,1\nq2,1,1\n", pair=("base", "cot")).original.delta.tolist() == [1, 0]


@pytest.mark.parametrize("between", [0, 5])
@pytest.mark.parametrize(("first", "second"), [('"', '"'), ('"abc', 'nail 5"')], ids=["ditto marks", "inches"])
@pytest.mark.parametrize("template", ["{id},{text},0,1\n", "{id},0,1,{text}\r\n"])
def test_two_stray_quotes_that_make_valid_csv_do_not_swallow_rows(template, first, second, between):
    header = template.replace("0,1", "student_reward,teacher_reward").format(id="id", text="question")
    texts = ["fine", first, *["fine"] * between, second, "fine"]
    rows = [template.format(id=f"q{row}", text=text) for row, text in enumerate(texts)]
    assert "row 2: the cell" in refusal(header + "".join(rows))


def test_texts_that_hold_small_tables_are_not_taken_for_swallowed_rows():
    questions = ["x,y\n1,2\n", "x,y\n1,2\n3,4", "Take 1, 2\nand 3, 4", "a,1\nb,2", "one\ntwo"]
    rows = [{"id": row, "question": text, "delta": 0.5} for row, text in enumerate(questions)]
    assert read(rows).column("question").tolist() == questions


def test_an_export_opens_even_if_its_text_looks_like_rows():
    rows = [{"id": "a", "question": "x,1,1\nb,y", "delta": 0.5, "rarscope_format": 1}]
    assert read(rows).column("question")[0] == "x,1,1\nb,y"
