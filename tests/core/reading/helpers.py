"""A small clean file, ways to write it again, and a comparison of everything that results rest on."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import Unclear, Upload, read_table


def records(rows=40, k=32, later=8, seed=0):
    """The card's shape: a 0.75 gate, held-out samples on the labelled rows, two detectors and awkward text."""
    rng = np.random.default_rng(seed)
    made = []
    for row in range(rows):
        rate = rng.uniform(0.05, 1)
        student, teacher = ((rng.random(k + later) < rate).astype(int).tolist() for _ in range(2))
        own, taught = sum(student[:k]) / k, sum(teacher[:k]) / k
        skipped = own > 0.75
        made.append(
            {
                "id": f"{row:03d}",
                "student_reward": own,
                "teacher_reward": None if skipped else taught,
                "delta_rar": None if skipped else taught - own,
                "skipped_reason": "student_reward_above_threshold" if skipped else None,
                "k_original": k,
                "student_samples": student[:k] if skipped else student,
                "teacher_samples": [] if skipped else teacher,
                "entropy": None if row == 5 else round(float(rng.normal()), 4),
                "tokens": int(rng.integers(900, 3000)),
                "question": f'Is café {row} “open”, or "shut";\nwhy{"?" * (row % 7)}',
            }
        )
    return made


def without(rows, *names):
    return [{key: value for key, value in row.items() if key not in names} for row in rows]


def no_lists(rows):
    return without(rows, "student_samples", "teacher_samples")


def csv_text(rows, *, spell=str, missing="", header=None, **dialect):
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n", **dialect})
    writer.writerow(header or rows[0])
    writer.writerows([missing if cell is None else spell(cell) for cell in row.values()] for row in rows)
    return out.getvalue()


def jsonl_text(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def upload(content, name="data.csv"):
    """Text, bytes, or records to be written as CSV."""
    content = csv_text(content) if isinstance(content, list) else content
    return Upload(name, content.encode() if isinstance(content, str) else content)


def read(content, name="data.csv", **options):
    return read_table(upload(content, name), **options)


def refusal(content, name="data.csv", **options):
    with pytest.raises(RarscopeError) as caught:
        read(content, name, **options)
    return str(caught.value)


def codes(table):
    return [notice.code for notice in table.notices]


def automatic(table):
    return [name for name, detector in table.detectors.items() if detector.automatic]


def _plain(values):
    return None if values is None else [None if pd.isna(value) else value for value in values.tolist()]


def _measurement(found):
    if found is None:
        return None
    counts = found.counts and [_plain(column) for column in found.counts.columns]
    return [_plain(found.delta), _plain(found.student), _plain(found.teacher), counts]


def snapshot(table):
    texts = {role: _plain(table.column(table.roles[role])) for role in ("id", "question") if role in table.roles}
    samples = (table.student_samples, table.teacher_samples)
    return texts | {
        "original": _measurement(table.original),
        "heldout": _measurement(table.heldout),
        "samples": [side and [side.row(row) for row in table.positions] for side in samples],
        "detectors": {name.lower(): _plain(table.detectors[name].scores) for name in automatic(table)},
        "gate": (table.gate, table.gate_inferred),
        "k_inferred": table.k_inferred,
        "notices": codes(table),
    }


def assert_same(table, clean, **differences):
    found, expected = snapshot(table), snapshot(clean) | differences
    for key in found.keys() | expected.keys():
        assert found.get(key) == expected.get(key), f"{key}: {found.get(key)} != {expected.get(key)}"


def question(content, name="data.csv", **options):
    """What the reader asks about a file that it finds unclear."""
    with pytest.raises(Unclear) as caught:
        read(content, name, **options)
    return caught.value


def offers(content, name="data.csv", **options):
    """The flags of each reading that the reader has tried and offers."""
    return [" ".join(offer.flags) for offer in question(content, name, **options).offers]


def mean(table):
    return float(np.nanmean(table.original.delta))
