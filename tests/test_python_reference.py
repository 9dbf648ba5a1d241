"""docs/python.md lists exactly the public attributes of the exported classes."""

import dataclasses
import re
from pathlib import Path

import pytest

from rarscope.core import Analysis, Comparison, Estimate, Selection, Table

PAGE = Path(__file__).parents[1] / "docs" / "python.md"


def public_attributes(exported):
    # A field without a default is no attribute of the class, so `dir` misses it.
    fields = dataclasses.fields(exported) if dataclasses.is_dataclass(exported) else ()
    names = {*dir(exported), *(field.name for field in fields)}
    return {name for name in names if not name.startswith("_")}


def documented_attributes(heading):
    """Return the names in the first column of the table under a heading. A mention elsewhere does not count."""
    section = PAGE.read_text(encoding="utf-8").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    first_column = " ".join(re.findall(r"^\|([^|]*)\|", section, re.M))
    return set(re.findall(r"`(\w+)[^`]*`", first_column))


@pytest.mark.parametrize("exported", [Table, Analysis, Selection, Comparison, Estimate])
def test_the_page_lists_every_public_attribute_and_no_other(exported):
    assert documented_attributes(exported.__name__) == public_attributes(exported)
