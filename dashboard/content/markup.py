"""Cautions, readouts and tables as HTML and Markdown. Text from a file stays text in each."""

import re
from collections.abc import Iterable
from html import escape

import pandas as pd

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.text.caution_order import most_serious_first
from rarscope.dashboard.content.section import Readout

CAUTIONS_SHOWN = 2
_INTERVAL = re.compile(r"\([+−\d.%]+ to [+−\d.%]+\)")
_LONG_NAME = re.compile(r"\w{20,}")


def cautions_html(notices: Iterable[Notice], shown: int = CAUTIONS_SHOWN) -> str:
    """The most serious few, and the rest folded away under their number."""
    lines = [f'<p class="rs-caution">{escape(notice.message)}</p>' for notice in most_serious_first(notices)]
    if folded := lines[shown:]:
        summary = f"<summary>{count(len(folded), 'more note')}</summary>"
        lines[shown:] = [f'<details class="rs-folded">{summary}{"".join(folded)}</details>']
    return "".join(lines)


def readouts_html(found: list[Readout]) -> str:
    cards = (
        f'<div class="rs-readout"><span class="rs-label">{escape(entry.label)}</span>'
        f'<i tabindex="0" role="note" aria-label="{escape(entry.help)}">?</i>'
        f'<b>{escape(entry.value)}</b><span class="rs-note">{escape(entry.note)}</span></div>'
        for entry in found
    )
    return f'<div class="rs-readouts">{"".join(cards)}</div>'


def to_html(frame: pd.DataFrame) -> str:
    with pd.option_context("display.max_colwidth", None):
        table = frame.to_html(index=False, escape=True, border=0, classes="rs-table")
    # A narrow column breaks before an interval, never inside it.
    table = _INTERVAL.sub(r'<span style="white-space: nowrap">\g<0></span>', table)
    # A long name may break after an underscore, or it would push the last columns out of view.
    table = _LONG_NAME.sub(lambda name: name[0].replace("_", "_<wbr>"), table)
    return f'<div class="rs-scroll">{table}</div>'


def to_markdown(frame: pd.DataFrame, caption: str) -> str:
    def cell(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&!~$@#:])", r"\\\1", " ".join(text.split()))

    rows = [[cell(text) for text in row] for row in (frame.columns, *frame.to_numpy())]
    rows.insert(1, ["---"] * len(frame.columns))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{cell(caption)}\n"
