import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarscope.dashboard.content.latex import escape, prose, to_latex

GAIN = "+2.95 (+2.89 to +3.02)"


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a|b_c & 5% [x]", r"a\textbar{}b\_c \& 5\% {[}x{]}"),
        (r"\input{x} $y^2$ #1 ~", r"\textbackslash{}input\{x\} \$y\textasciicircum{}2\$ \#1 \textasciitilde{}"),
        ("run--3 a\n\nb\x00", "run-{}-3 a  b "),
        ("Δλ ≥ −1 ↓", r"$\Delta$$\lambda$ $\geq$ $-$1 $\downarrow$"),
        ("cafe\u0301", "café"),
    ],
)
def test_text_is_escaped(text, written):
    assert escape(text) == written


@given(st.text(st.characters(max_codepoint=127)))
def test_no_ascii_text_leaves_a_character_that_tex_acts_on(text):
    ours = r"\\[&%$#_{}]|\\text[a-z]+\{\}|\\texttt\{\\char34\}|\{[][*]?\}"
    assert not re.search(r"[\\&%$#_{}^~<>|\[\]*`\"\x00-\x1f]", re.sub(ours, "", escape(text)))


def test_only_a_very_long_name_may_break_anywhere():
    assert prose("by probe_weak, n = 8") == r"by probe\_weak, n~=~8"
    assert prose("by " + "a_" * 20) == "by " + r"\allowbreak{}".join(["a", r"\_"] * 20)


def test_a_narrow_table_takes_one_column_with_figures_on_the_right():
    written = to_latex(pd.DataFrame({"Rule": ["a_b"], "Gain": [GAIN]}), "5% of it", "gains")
    for line in (r"\begin{table}[tp]", r"\caption{5\% of it}", r"\label{tab:gains}"):
        assert line in written.splitlines()
    assert r"\raggedright a\_\allowbreak{}b & \raggedleft +2.95\\\mbox{\scriptsize(+2.89 to +3.02)}" in written


def test_a_table_that_may_be_wider_than_a_column_spans_both():
    assert to_latex(pd.DataFrame({"Gain": [GAIN]}), "", "gains", width=6.5).startswith(r"\begin{table*}")


def test_a_wide_table_spans_the_page_and_its_columns_share_the_line():
    frame = pd.DataFrame({"Rule": ["a", "c" * 90], **{f"Gain {place}": [GAIN] * 2 for place in range(5)}})
    written = to_latex(frame, "", "wide")
    assert written.startswith(r"\begin{table*}")
    shares, gaps = np.array(re.findall(r"([\d.]+)\\linewidth-([\d.]+)\\tabcolsep", written), dtype=float).T
    assert (shares.sum(), gaps.sum()) == pytest.approx((1, 10), rel=0.005)


def test_a_long_table_continues_and_loses_no_row():
    written = to_latex(pd.DataFrame({"Rule": [f"r{row}" for row in range(100)]}), "All", "long")
    assert re.findall(r"^\\raggedright r(\d+)", written, re.M) == [str(row) for row in range(100)]
    assert (written.count(r"\begin{table}"), written.count("continued"), written.count(r"\label")) == (5, 4, 1)
