"""Text and tables as LaTeX that needs only the booktabs package. Text from a file stays text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

COLUMN_WIDTH = 3.3  # One column of a two-column page, in inches.
WIDEST_COLUMN = 3.5  # Anything wider spans both columns.
PAGE_WIDTH = 6.5  # The narrowest text that is usual across both columns.
_GAP, _NARROWEST = 8, 30  # In points: between two columns, and a column of names.
_LONG_WORDS = 80  # In points: a last column any wider holds remarks.
_LONGEST_WORD = 36  # In letters: most of a line of one column.
_MOST_LINES = 46  # A float cannot break across pages, so a longer table is continued in another.
_FIGURE = re.compile(r"[<>±+−]? ?[\d.,]+%?( \(.*\))?|–|")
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
    words = (_in_letters(word) if len(word) > _LONGEST_WORD else escape(word) for word in text.split())
    return re.sub(r"\b([nk]) = ", r"\1~=~", " ".join(words))


def _in_letters(word: str) -> str:
    return r"\allowbreak{}".join(map(escape, unicodedata.normalize("NFC", word)))


def floating(kind: str, lines: Sequence[str], *, wide: bool) -> str:
    """A figure or table around these lines, across both columns if it is wide."""
    name = kind + "*" * wide
    return "\n".join([rf"\begin{{{name}}}[tp]", r"\centering", *lines, rf"\end{{{name}}}", ""])


def to_latex(frame: pd.DataFrame, caption: str, label: str, width: float = COLUMN_WIDTH) -> str:
    """A table of text that fits a column `width` inches wide if it can, and else spans both, with wrapped cells."""
    columns = [_Column(name, list(frame.iloc[:, place])) for place, name in enumerate(frame.columns)]
    if sum(column.comfortable for column in columns) > _room(width, columns):
        width = max(width, PAGE_WIDTH)
    notes = [""] * len(frame)
    wordy = len(columns) > 2 and not columns[-1].of_figures and columns[-1].under_heading > _LONG_WORDS
    if wordy and sum(column.comfortable for column in columns) > _room(width, columns):
        notes = columns.pop().cells  # With no room for them in the table, they go under it.
    widths = _shared_out(columns, _room(width, columns))
    kinds = "".join(column.kind(allowed) for column, allowed in zip(columns, widths, strict=True))
    header, *body = zip(*(column.set(allowed) for column, allowed in zip(columns, widths, strict=True)), strict=True)
    heights = [*map(max, zip(*(column.lines(at) for column, at in zip(columns, widths, strict=True)), strict=True))]
    # Where rows wrap, some space shows where each ends.
    between = "\n\\addlinespace[2pt]\n" if max(heights, default=0) > 1 else "\n"

    tables: list[str] = []
    for rows in _pages(heights):
        used = dict.fromkeys(notes[row] for row in rows if notes[row])
        marks = {note: rf"\textsuperscript{{({number})}}" for number, note in enumerate(used, 1)}
        heading = [rf"\caption{{{prose(caption)}}}", rf"\label{{tab:{label}}}"]
        lines = [
            *([rf"\caption{{Table~\ref{{tab:{label}}}, continued.}}"] if tables else heading),
            rf"\medskip\footnotesize\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}",
            rf"\begin{{tabular}}{{@{{}}{kinds}@{{}}}}",
            *(r"\toprule", _line(*header), r"\midrule"),
            between.join(_line(body[row][0] + marks.get(notes[row], ""), *body[row][1:]) for row in rows),
            *(r"\bottomrule", r"\end{tabular}" + r"\par\smallskip" * bool(marks)),
            *(f"{mark}~{escape(note)}." for note, mark in marks.items()),
        ]
        tables.append(floating("table", lines, wide=width > WIDEST_COLUMN))
    return "\n".join(tables)


class _Column:
    """One column, with the widths in points that it takes whole, under a wrapped heading, and fully wrapped."""

    def __init__(self, heading: str, cells: list[str]) -> None:
        self.heading, self.cells = heading, cells
        self.of_figures = all(map(_FIGURE.fullmatch, cells))
        self.wrapped = max(_width(piece) for text in (heading, *cells) for piece in _pieces(text))
        self.under_heading = max([self.wrapped, *map(_width, cells)])
        self.whole = max(self.under_heading, _width(heading))
        self.comfortable = max(self.wrapped, self.under_heading // 2)  # No cell takes much over two lines.

    def kind(self, width: int) -> str:
        return f"p{{{width}pt}}" if width < self.whole else "r" if self.of_figures else "l"

    def set(self, width: int) -> list[str]:
        """The heading and the cells as LaTeX."""
        if width >= self.whole:
            return [escape(text) for text in (self.heading, *self.cells)]
        # If one interval must go under its figure, all do.
        between = r"\\" if self.of_figures and width < self.under_heading else " "
        texts = [_breakable(self.heading, width, " "), *(_breakable(text, width, between) for text in self.cells)]
        return [(r"\raggedleft " if self.of_figures else r"\raggedright ") + text for text in texts]

    def lines(self, width: int) -> list[int]:
        return [math.ceil(_width(text) / max(width, 1)) for text in self.cells]


def _width(text: str) -> int:
    """Roughly, in points, at the \\footnotesize of a 10-point document."""
    return math.ceil(sum(2.9 if c in " .,()il" else 6.8 if c in "+−%<>mw" or c.isupper() else 4.4 for c in text))


def _room(inches: float, columns: list[_Column]) -> int:
    return int(72 * inches) - _GAP * (len(columns) - 1)


def _pieces(text: str) -> list[str]:
    """What a line should not break within: a figure, its interval, or a word."""
    return re.split(r" (?=\()", text) if _FIGURE.fullmatch(text) else text.split(" ")


def _shared_out(columns: list[_Column], room: int) -> list[int]:
    """Each column's width. Headings wrap first, then cells between their pieces, and last of all long names."""
    widths = [column.whole for column in columns]
    for floors in (
        [column.under_heading for column in columns],
        [column.wrapped for column in columns],
        [column.wrapped if column.of_figures else _NARROWEST for column in columns],
    ):
        while sum(widths) > room and (can := [at for at, floor in enumerate(floors) if widths[at] > floor]):
            widths[max(can, key=widths.__getitem__)] -= 1
    return widths


def _breakable(text: str, width: int, between: str) -> str:
    return between.join(
        _in_letters(piece) if _width(piece) > width else escape(piece).replace(" ", "~") for piece in _pieces(text)
    )


def _line(*cells: str) -> str:
    return " & ".join(cells) + r" \tabularnewline"  # In a ragged cell, \\ would not end the row.


def _pages(heights: Iterable[int]) -> Iterator[list[int]]:
    """The rows of each float, given the lines that each row takes."""
    page: list[int] = []
    used = 0
    for row, lines in enumerate(heights):
        if page and used + lines > _MOST_LINES:
            yield page
            page, used = [], 0
        page.append(row)
        used += lines
    yield page
