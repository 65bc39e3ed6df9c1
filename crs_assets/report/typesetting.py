"""Writes a table for a paper as CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import polars as pl

from crs_assets.core.readers.spreadsheets import spreadsheet_csv
from crs_assets.core.storage.formats import Encoded
from crs_assets.evaluation.paper_table import QUOTED, Cited, Emphasised, PaperTable

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_SYMBOLS = {
    **dict(zip("αβγδεζηθικλμνξ", _GREEK.split(), strict=True)),
    **dict(
        zip("πρστφχψω", ("pi", "rho", "sigma", "tau", "phi", "chi", "psi", "omega"), strict=True)
    ),
    **{"Δ": "Delta", "Σ": "Sigma", "Ω": "Omega", "≤": "leq", "≥": "geq", "≈": "approx"},
    **{"→": "rightarrow", "↑": "uparrow", "↓": "downarrow", "∞": "infty", "±": "pm", "×": "times"},
}
"""The characters that pdflatex sets only in a formula."""
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {symbol: f"$\\{name}$" for symbol, name in _SYMBOLS.items()}
    | {"*": "$^{*}$", "†": r"$^{\dagger}$", QUOTED: r"$^{\ddagger}$"}
    | {"–": "--", "−": "$-$", "<": "$<$", ">": "$>$"}
    | {"[": "{[}", "]": "{]}", "|": "$|$", "`": "'", "…": r"\ldots{}", "\n": " "}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)
_WIDEST_COLUMN = 3.5 * 72
# An underscore inside a word, as in a key, means nothing to Markdown.
_MARKDOWN = re.compile(r"[\\|*`<&~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])")


def typeset(name: str, table: PaperTable, notes: Sequence[str]) -> Encoded:
    caption = " ".join([table.caption, *notes])
    data = table.data.with_columns(note=pl.lit(" ".join(notes))) if notes else table.data
    return {
        ".csv": spreadsheet_csv(data, with_mark=False),
        ".md": f"{markdown_table(table)}\n\n{_markdown(caption)}\n".encode(),
        ".tex": as_latex(name, table, caption).encode(),
    }


def markdown_table(table: PaperTable) -> str:
    """Lay a table out in Markdown, without its caption."""
    return _laid_out(table, "pipe", _markdown_name, _markdown_cell)


def as_text(table: PaperTable) -> str:
    """Lay a table out for a terminal, with brackets for bold and underscores for underlining."""
    body = _laid_out(
        table, "simple", _plain_name, lambda cell: _with_emphasis(cell, str, "[{}]", "_{}_")
    )
    return f"{body}\n\n{table.caption}\n"


def _plain_name(name: str) -> str:
    return f"{name}{QUOTED} [{', '.join(name.keys)}]" if isinstance(name, Cited) else name


def _markdown_name(name: str) -> str:
    if not isinstance(name, Cited):
        return _markdown(name)
    return f"{_markdown(name)}{QUOTED} [{'; '.join(f'@{key}' for key in name.keys)}]"


def _latex_name(name: str) -> str:
    if not isinstance(name, Cited):
        return _escaped(name)
    return rf"{_escaped(name + QUOTED)}~\cite{{{','.join(name.keys)}}}"


def _escaped(text: str) -> str:
    """Escape text for LaTeX, which would also join two hyphens into a dash."""
    return "-{}".join(part.translate(_LATEX) for part in re.split("-(?=-)", text))


def _with_emphasis(cell: str, escape: Callable[[str], str], bold: str, underlined: str) -> str:
    if not isinstance(cell, Emphasised):
        return escape(cell)
    number, rest = re.findall(r"([-\d.,]*[KMB]?)(.*)", cell)[0]
    form = bold if cell.style == "bold" else underlined
    return form.replace("{}", escape(number)) + escape(rest)


def _markdown_cell(cell: str) -> str:
    return _with_emphasis(cell, _markdown, "**{}**", "<u>{}</u>")


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.splitlines()))


_LONG_HEADING = re.compile(r"(\w+@\d+) (without repeats)")


def as_latex(name: str, table: PaperTable, caption: str, one_column: bool = False) -> str:
    """Write a table that spans the page, or one of two columns. If it is wider, it shrinks."""
    kind, width = ("table", r"\columnwidth") if one_column else ("table*", r"\textwidth")
    lines = _laid_out(table, "latex_raw", _latex_name, _latex_cell).splitlines()
    if table.has_groups:
        lines[2:3] = _grouped_headings(table)
    if one_column:  # A heading on two lines leaves room for another metric.
        last = 4 if table.has_groups else 2
        lines[last] = _LONG_HEADING.sub(r"\\shortstack[r]{\1\\\\\2}", lines[last])
    rules = iter([r"\toprule", r"\midrule", r"\bottomrule"])
    body = "\n".join(next(rules) if line == r"\hline" else line for line in lines)
    return rf"""% Needs \usepackage{{booktabs,adjustbox}}.
\begin{{{kind}}}
\centering
\caption{{{_escaped(caption)}}}
\label{{tab:{name}}}
\begin{{adjustbox}}{{max width={width}}}
{body}
\end{{adjustbox}}
\end{{{kind}}}
"""


def latex_figure(path: Path, caption: str, width: float) -> str:
    """Write the environment for a figure of this width in points. A wide one spans two columns."""
    kind = "figure*" if width > _WIDEST_COLUMN else "figure"
    label = re.sub(r"[^A-Za-z0-9_-]", "-", path.stem)
    return rf"""% Needs \usepackage{{graphicx}}. Do not scale the figure, or its type changes size.
\begin{{{kind}}}
\centering
\includegraphics{{{path.as_posix()}}}
\caption{{{_escaped(caption)}}}
\label{{fig:{label}}}
\end{{{kind}}}
"""


def _grouped_headings(table: PaperTable) -> list[str]:
    headings = [_escaped(heading) for heading in table.columns]
    labels = headings[: table.n_labels]
    pairs = [heading.rsplit(": ", 1) for heading in headings[table.n_labels :]]
    spans, rules, first = [""] * len(labels), [], len(labels) + 1
    for group, members in groupby(pairs, itemgetter(0)):
        spans.append(rf"\multicolumn{{{(width := len(list(members)))}}}{{c}}{{{group}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
        first += width
    names = [*labels, *(name for _, name in pairs)]
    return [" & ".join(spans) + r" \\", " ".join(rules), " & ".join(names) + r" \\"]


def _latex_cell(cell: str) -> str:
    """Escape a cell for LaTeX. A star or dagger takes no width, so that digits stay aligned."""
    text = _with_emphasis(cell, _escaped, r"\textbf{{}}", r"\underline{{}}")
    return re.sub(r"\$\^\{[^}]+\}\$", lambda mark: rf"\rlap{{{mark[0]}}}", text)


def _laid_out(
    table: PaperTable, style: str, name: Callable[[str], str], number: Callable[[str], str]
) -> str:
    """Lay a table out, with one function to write its names and another for its numbers."""
    from tabulate import tabulate

    return tabulate(
        [
            [*map(name, row[: table.n_labels]), *map(number, row[table.n_labels :])]
            for row in table.rows
        ],
        list(map(name, table.columns)),
        tablefmt=style,
        disable_numparse=True,
        colalign=["left" if n < table.n_labels else "right" for n in range(len(table.columns))],
    )
