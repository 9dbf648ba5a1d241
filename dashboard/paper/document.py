"""A two-column LaTeX document of every figure and table, to look through and to copy from."""

from collections.abc import Mapping, Sequence

from rarscope.dashboard.content import latex

_GUTTER, _MARGIN = 0.25, 0.75


def document(captions: Mapping[str, str], tables: Sequence[str], format: str, width: float) -> str:
    """`captions` is by the name of the chart. The page is made as wide as the figures need, so that none is scaled."""
    wide = width > latex.WIDEST_COLUMN
    text = max(width if wide else 2 * width + _GUTTER, latex.PAGE_WIDTH) + 0.05
    figures = [
        latex.floating(
            "figure",
            [
                rf"\includegraphics{{{name}.{format}}}",
                rf"\caption{{{latex.prose(caption)}}}",
                rf"\label{{fig:{name}}}",
            ],
            wide=wide,
        )
        for name, caption in captions.items()
    ]
    page = f"paperwidth={text + 2 * _MARGIN:.2f}in,paperheight=11in,margin={_MARGIN}in,columnsep={_GUTTER}in"
    return "\n".join(
        [
            r"\documentclass[twocolumn]{article}",
            rf"\usepackage[{page}]{{geometry}}",
            r"\usepackage{booktabs,graphicx}",
            r"\extrafloats{200}",
            r"\begin{document}",
            r"\sloppy",
            r"\section*{Methods}",
            "\\input{methods}\n",
            *figures,
            *(rf"\input{{{name}}}" for name in tables),
            "\\end{document}\n",
        ]
    )
