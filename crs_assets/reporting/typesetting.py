"""Typesetting writes a table as CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable, Sequence

import polars as pl
from tabulate import tabulate

from crs_assets.readers.spreadsheets import spreadsheet_csv
from crs_assets.reporting.tables import PaperTable
from crs_assets.storage.formats import Encoded

_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"*": "$^{*}$", "×": r"$\times$", "–": "--", "<": "$<$", ">": "$>$"}
    | {"[": "{[}", "]": "{]}", "|": "$|$", "`": "'", "…": r"\ldots{}", "\n": " "}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)
# An underscore inside a word, as in a key, means nothing to Markdown.
_MARKDOWN = re.compile(r"[\\|*`<&~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])")


def typeset(name: str, table: PaperTable, notes: Sequence[str]) -> Encoded:
    caption = " ".join([table.caption, *notes])
    data = table.data.with_columns(note=pl.lit(" ".join(notes))) if notes else table.data
    body = _laid_out(table, "pipe", _markdown)
    return {
        ".csv": spreadsheet_csv(data, with_mark=False),
        ".md": f"{body}\n\n{_markdown(caption)}\n".encode(),
        ".tex": _latex(name, table, caption).encode(),
    }


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.splitlines()))


def _latex(name: str, table: PaperTable, caption: str) -> str:
    lines = _laid_out(table, "latex_raw", _latex_cell).splitlines()
    rules = iter([r"\toprule", r"\midrule", r"\bottomrule"])
    body = "\n".join(next(rules) if line == r"\hline" else line for line in lines)
    return rf"""% Needs \usepackage{{booktabs,adjustbox}}.
\begin{{table*}}
\centering
\caption{{{caption.translate(_LATEX)}}}
\label{{tab:{name}}}
\begin{{adjustbox}}{{max width=\textwidth}}
{body}
\end{{adjustbox}}
\end{{table*}}
"""


def _latex_cell(text: str) -> str:
    """Escape a cell. A star takes no width, so that the digits of a column stay in line."""
    return text.translate(_LATEX).replace("$^{*}$", r"\rlap{$^{*}$}")


def _laid_out(table: PaperTable, style: str, escape: Callable[[str], str]) -> str:
    return tabulate(
        [list(map(escape, row)) for row in table.rows],
        list(map(escape, table.columns)),
        tablefmt=style,
        disable_numparse=True,
        colalign=["left" if n < table.n_labels else "right" for n in range(len(table.columns))],
    )
