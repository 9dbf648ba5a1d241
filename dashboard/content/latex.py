"""Text and tables as LaTeX that needs only the booktabs package. Text from a file stays text."""

import re
import unicodedata
from collections.abc import Sequence

import pandas as pd

COLUMN_WIDTH = 3.3  # One column of a two-column page, in inches.
WIDEST_COLUMN = 3.5  # Anything wider spans both columns.
PAGE_WIDTH = 6.5  # The narrowest text that is usual across both columns.
_MOST_IN_A_COLUMN = 3  # A table with more columns spans the page.
_MOST_ROWS = 24  # A float cannot break across pages, so a longer table is continued in another.
_LONGEST_WORD, _LONGEST_IN_A_CELL = 36, 16  # In letters. A line may break anywhere within a longer one.
_FIGURE = re.compile(r"[<>±+−]?\s?[\d.,]+%?( to [+−\d.,]+%?)?( \(.*\))?|–|")
_END = r" \tabularnewline"  # In a ragged cell, \\ would not end the row.
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)


def _greek_letter(name: str) -> str:
    case = "CAPITAL" if name.istitle() else "SMALL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


_MATHS = {"−": "-", "≥": r"\geq", "≤": r"\leq", "±": r"\pm", "×": r"\times", "↓": r"\downarrow", "→": r"\rightarrow"}
_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
        **{"`": r"\textasciigrave{}", '"': r"\texttt{\char34}", "–": "--", "…": r"\dots{}"},
        **{character: f"${command}$" for character, command in _MATHS.items()},
        **{_greek_letter(name): f"$\\{name}$" for name in _GREEK.split()},
    }
)


def escape(text: str) -> str:
    """Return LaTeX that prints `text`, on one line. Scripts other than Latin and Greek are left to the engine."""
    text = "".join(character if character.isprintable() else " " for character in unicodedata.normalize("NFC", text))
    # TeX would join two hyphens into a dash.
    return "{}".join(part.translate(_ESCAPES) for part in re.split("(?<=-)(?=-)", text))


def prose(text: str) -> str:
    """Return escaped text in which a line may break anywhere within a very long name, but not within n = 800."""
    words = (_breakable(word, _LONGEST_WORD) for word in text.split())
    return re.sub(r"\b([nk]) = ", r"\1~=~", " ".join(words))


def _breakable(word: str, longest: int) -> str:
    letters = unicodedata.normalize("NFC", word)
    return r"\allowbreak{}".join(map(escape, letters)) if len(letters) > longest else escape(word)


def floating(kind: str, lines: Sequence[str], *, wide: bool) -> str:
    """A figure or table around these lines, across both columns if it is wide."""
    name = kind + ("*" if wide else "")
    return "\n".join([rf"\begin{{{name}}}[tp]", r"\centering", *lines, rf"\end{{{name}}}", ""])


def to_latex(frame: pd.DataFrame, caption: str, label: str, width: float = COLUMN_WIDTH) -> str:
    """A table of text for a column `width` inches wide, or across the page if it has many columns.

    Each column gets a share of the line, whatever the document makes that, and LaTeX wraps the cells to fit.
    """
    of_figures = [all(map(_FIGURE.fullmatch, cells)) for cells in frame.to_numpy().T]
    shares = [2 if figures else 3 for figures in of_figures]
    gaps = 2 - 2 / len(shares)  # Each column's part of the space between columns.
    kinds = "".join(rf"p{{\dimexpr{share / sum(shares):.3f}\linewidth-{gaps:.2f}\tabcolsep\relax}}" for share in shares)
    header, *body = (" & ".join(map(_cell, row, of_figures)) + _END for row in (frame.columns, *frame.to_numpy()))
    heading = [rf"\caption{{{prose(caption)}}}", rf"\label{{tab:{label}}}"]
    tables = []
    for first in range(0, len(body), _MOST_ROWS):
        lines = [
            *([rf"\caption{{Table~\ref{{tab:{label}}}, continued.}}"] if first else heading),
            r"\medskip\footnotesize\setlength{\tabcolsep}{3pt}",
            *(rf"\begin{{tabular}}{{@{{}}{kinds}@{{}}}}", r"\toprule", header, r"\midrule"),
            "\n\\addlinespace[2pt]\n".join(body[first : first + _MOST_ROWS]),
            *(r"\bottomrule", r"\end{tabular}"),
        ]
        tables.append(floating("table", lines, wide=width > WIDEST_COLUMN or len(shares) > _MOST_IN_A_COLUMN))
    return "\n".join(tables)


def _cell(text: str, in_figures: bool) -> str:
    """An interval goes under its figure. A name may break after an underscore."""
    figure, bracket, interval = text.partition(" (")
    if bracket and _FIGURE.fullmatch(text):
        written = rf"{escape(figure)}\\\mbox{{\scriptsize({escape(interval)}}}"
    else:
        parts = re.split(r"(?<=[_ ])|(?<=[a-z]-)(?!-)", text)
        written = r"\allowbreak{}".join(_breakable(part, _LONGEST_IN_A_CELL) for part in parts)
    return (r"\raggedleft " if in_figures else r"\raggedright ") + written.replace(r" \allowbreak{}", " ")
