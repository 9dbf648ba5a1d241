import pandas as pd
import pytest

from rarscope.core import Estimate
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.section import TextTable

GAIN = Estimate(0.012345, 0.01, -0.0075, 0.0321)


@pytest.fixture
def table():
    rows = {
        "": ["007", "1,000"],
        "Gain": [cells.points(GAIN), "too few rows"],
        "Share": [cells.ratio(GAIN, ".1%"), cells.ratio(None, ".1%")],
        "p": [cells.p_value(2e-7), cells.p_value(None)],
        "Rows": [cells.whole(12345), cells.whole(7.6)],
    }
    return TextTable("Gains", pd.DataFrame(rows))


def test_a_reader_gets_rounded_text(table):
    assert table.frame.to_numpy().tolist() == [
        ["007", "+1.23 (−0.75 to +3.21)", "1.2% (−0.8% to 3.2%)", "< 0.001", "12,345"],
        ["1,000", "too few rows", "–", "–", "8"],
    ]


def test_a_program_gets_unrounded_numbers_in_the_same_unit(table):
    first, second = table.numbers().to_dict("records")
    gain, share = {"Gain": 1.2345, "Gain, low": -0.75, "Gain, high": 3.21}, {"Share, %": 1.2345}
    share |= {"Share, %, low": -0.75, "Share, %, high": 3.21}
    assert first == pytest.approx({"Figure": "007", **gain, "Gain, note": "", **share, "p": 2e-7, "Rows": 12345})
    known = {name: value for name, value in second.items() if not pd.isna(value)}
    assert known == {"Figure": "1,000", "Gain, note": "too few rows", "Rows": 7.6}
