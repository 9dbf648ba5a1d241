"""Tables are shared between browser sessions, so nothing that one holder does may reach another."""

from collections.abc import Mapping
from dataclasses import FrozenInstanceError, fields, is_dataclass

import numpy as np
import pandas as pd
import pytest

from rarscope.core import read_table
from tests.core.builders import simulated


@pytest.fixture
def table():
    return read_table(simulated(rows=60, k=8), cluster="theory_id")


def arrays_in(value, path="table"):
    if isinstance(value, np.ndarray):
        yield path, value
    elif is_dataclass(value):
        for field in fields(value):
            yield from arrays_in(getattr(value, field.name), f"{path}.{field.name}")
    elif isinstance(value, Mapping):
        for key, child in value.items():
            yield from arrays_in(child, f"{path}.{key}")


@pytest.mark.parametrize(
    "derive",
    [
        lambda table: table,
        lambda table: table.keep(table.labelled),
        lambda table: read_table(table.frame, gate=0.5, cluster="theory_id"),
    ],
    ids=["as read", "filtered", "gated"],
)
def test_no_array_can_be_written_to(table, derive):
    table = derive(table)
    arrays = dict(arrays_in(table)) | {"labelled": table.labelled, "delta": table.original.counts.delta}
    assert {"table.cluster", "table.heldout.counts.teacher", "table.detectors.headroom.scores"} <= set(arrays)
    assert [path for path, array in arrays.items() if array.flags.writeable] == []


def test_editing_the_frame_or_a_column_changes_only_the_copy(table):
    before = table.frame.copy(deep=True)
    frame, column = table.frame, table.column("probe_weak")
    frame.loc[0, "probe_strong"] = 99
    frame["new"] = 1
    frame.index.name = "renamed"
    del frame["depth"]
    column.iloc[0] = 99
    assert (frame.loc[0, "probe_strong"], column[0]) == (99, 99)
    with pytest.raises(ValueError, match="read-only"):
        table.frame["difficulty"].to_numpy()[0] = 99
    pd.testing.assert_frame_equal(table.frame, before)


def test_editing_the_source_afterwards_changes_nothing():
    source = pd.DataFrame({"delta": [0.5, 0.25], "probe": [1.0, 2.0]})
    table = read_table(source)
    source.loc[0, ["delta", "probe"]] = 0
    assert table.frame.to_numpy().tolist() == [[0.5, 1], [0.25, 2]]
    assert (table.original.delta[0], table.detectors["probe"].scores[0]) == (0.5, 1)


@pytest.mark.parametrize("name", ["detectors", "roles"])
def test_the_mappings_cannot_be_edited(table, name):
    mapping = getattr(table, name)
    with pytest.raises(TypeError):
        mapping["new"] = None
    with pytest.raises(TypeError):
        del mapping[next(iter(mapping))]


@pytest.mark.parametrize("name", ["frame", "gate", "detectors", "labelled"])
def test_no_attribute_can_be_replaced(table, name):
    with pytest.raises(FrozenInstanceError):
        setattr(table, name, None)
