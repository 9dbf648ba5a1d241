import re

import pandas as pd

from rarscope.core import analyze
from rarscope.core.data.errors import Notice
from rarscope.dashboard.content import markup
from rarscope.dashboard.content.detectors import DetectorsSection
from rarscope.dashboard.content.latex import to_latex
from rarscope.dashboard.content.report import render_report
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import Inputs


def test_names_stay_text_in_every_download():
    name = "=1+1 </script><img src=x> a|b_c & 5% [x]"
    analysis = analyze(pd.DataFrame({"delta": [0.5, 0.25, 0, -0.25], name: [4, 3, 2, 1]}))
    board = DetectorsSection(analysis).leaderboard().frame
    assert r"| =1+1 \</script\>\<img src=x\> a\|b\_c \& 5% \[x\] |" in markup.to_markdown(board, "")
    assert r"a\textbar{}b\_c \& 5\% {[}x{]}" in to_latex(board, "", "board").replace(r"\allowbreak{}", "")
    assert b"'=1+1 </script>" in DetectorsSection(analysis).auc_by_fraction().csv(simulated=False)
    report = render_report(Inputs(name), Choices(), analysis, analysis.select(name, 3))
    assert "<img src=x>" not in report
    assert "&lt;/script&gt;&lt;img src=x&gt;" in report


def test_two_cautions_show_the_most_serious_first_and_the_rest_fold():
    codes = ("needs_rewrite", "few_rows", "inflated", "few_rows", "noise_only", "unscored_rows")
    shown, _, folded = markup.cautions_html(Notice(code, f"<{code}>") for code in codes).partition("<details")
    assert re.findall("&lt;(.*?)&gt;", shown) == ["noise_only", "inflated"]
    assert re.findall("&lt;(.*?)&gt;", folded) == ["few_rows", "needs_rewrite", "unscored_rows"]
    assert "3 more notes" in folded
    assert "<details" not in markup.cautions_html([Notice("tie", "a"), Notice("tie", "b")])


def test_only_a_long_name_may_break_in_a_table():
    table = markup.to_html(pd.DataFrame({"Detector": ["probe_weak", "linear_probe_layer_12<b>"]}))
    assert re.findall("<td>(.*)</td>", table) == ["probe_weak", "linear_<wbr>probe_<wbr>layer_<wbr>12&lt;b&gt;"]
