"""A damaged file yields our error or a correct result, and nothing else."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import export_bytes
from rarscope.core.reading import check_table, cluster_choices
from tests.core.reading.helpers import assert_same, csv_text, jsonl_text, read, records, snapshot, upload

ROWS = records(rows=8, k=4, later=2)
CLEAN = read(ROWS)
LOG = (Path(__file__).parent / "fixtures" / "student.eval").read_bytes()


def attempt(content, **options):
    try:
        return read(content, **options)
    except RarscopeError:
        return None


def damage(data, rng):
    start = int(rng.integers(len(data)))
    junk = rng.choice([b"", b'"', b",", b"\n", b"\0", b"\xff", b"[", b"7", b"-", b"{", b"e"])
    return data[:start] if rng.random() < 0.2 else data[:start] + bytes(junk) + data[start + int(rng.integers(3)) :]


def assert_sound(table):
    delta, counts = table.original.delta, table.original.counts
    assert table.labelled.any()
    assert (np.abs(delta[table.labelled]) <= 1).all()
    assert all(
        len(found.scores) == len(table) and not np.isinf(found.scores).any() for found in table.detectors.values()
    )
    if counts is not None:
        assert ((counts.teacher_k > 0) == table.labelled).all()
        assert ((counts.student <= counts.student_k) & (counts.teacher <= counts.teacher_k)).all()
    assert len(check_table(table)) == 7
    assert set(cluster_choices(table)) - {table.suggested_cluster} <= set(table.frame.columns)


@pytest.mark.parametrize(
    ("data", "options"),
    [(gzip.compress(csv_text(ROWS).encode(), mtime=0), {}), (LOG, {"teacher": upload(LOG), "metric": "match"})],
    ids=["gzip", "eval"],
)
def test_damage_under_a_checksum_is_caught(data, options):
    rng, clean = np.random.default_rng(0), read(data, **options)
    for _ in range(40):
        if table := attempt(damage(data, rng), **options):
            assert_same(table, clean)


@pytest.mark.parametrize(
    "data",
    [csv_text(ROWS).encode(), jsonl_text(ROWS).encode(), export_bytes(pd.DataFrame(ROWS), ".parquet")],
    ids=["csv", "jsonl", "parquet"],
)
def test_damage_never_changes_a_delta_in_silence(data):
    """Lists, rewards and deltas vouch for each other, so a question keeps its delta or there is a notice."""
    rng = np.random.default_rng(0)
    truth = dict(zip(CLEAN.column("id"), snapshot(CLEAN)["original"][0], strict=True))
    for _ in range(30):
        if table := attempt(damage(data, rng)):
            assert_sound(table)
            found = snapshot(table)
            for key, delta in zip(found.get("id", ()), found["original"][0], strict=False):
                assert table.notices or delta == truth.get(key, delta)


NAMES = [
    *ROWS[0],
    "side",
    "correct",
    "round",
    "k",
    "student_correct",
    "gate",
    "theory",
    "teacher_capped",
    "",
    "rewrite",
]
CELLS = [
    None,
    0,
    1,
    0.5,
    4,
    -1,
    1e400,
    10**30,
    True,
    "",
    "a",
    "student",
    "teacher",
    "0,5",
    [],
    [1, 0],
    [[1]],
    ["a"],
    {},
]


@given(
    st.dictionaries(st.sampled_from(NAMES), st.lists(st.sampled_from(CELLS), min_size=1, max_size=2), max_size=3),
    st.sets(st.sampled_from(list(ROWS[0])), max_size=6),
    st.sampled_from([csv_text, jsonl_text]),
)
def test_any_cells_in_any_columns(replaced, dropped, write):
    rows = [
        {key: cell for key, cell in row.items() if key not in dropped}
        | {key: cells[place % len(cells)] for key, cells in replaced.items()}
        for place, row in enumerate(ROWS)
    ]
    if table := attempt(write(rows)):
        assert_sound(table)
