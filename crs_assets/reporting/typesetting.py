"""One table as CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from tabulate import tabulate

from crs_assets.readers.spreadsheets import spreadsheet_csv
from crs_assets.storage.formats import Encoded

Row = dict[str, Any]
Cell = Callable[[Row], str]

_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"*": "$^{*}$", "×": r"$\times$", "–": "--", "<": "$<$", ">": "$>$"}
    | {"[": "{[}", "]": "{]}", "|": "$|$", "`": "'", "…": r"\ldots{}", "\n": " "}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)
# An underscore inside a word, as in a key, means nothing to Markdown.
_MARKDOWN = re.compile(r"[\\|*`<&~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])")


@dataclass(frozen=True)
class PaperTable:
    caption: str
    data: pl.DataFrame
    """Unrounded, as the CSV file has it."""
    columns: Mapping[str, Cell]
    """The heading of each printed column, and how to write its cells."""
    n_labels: int = 1
    """How many of the first columns hold text."""

    @property
    def rows(self) -> list[list[str]]:
        return [[write(row) for write in self.columns.values()] for row in self.data.to_dicts()]


def typeset(name: str, table: PaperTable, notes: Sequence[str]) -> Encoded:
    rows, caption = table.rows, " ".join([table.caption, *notes])
    data = table.data.with_columns(note=pl.lit(" ".join(notes))) if notes else table.data
    body = _laid_out(table, rows, "pipe", _markdown)
    markdown = f"{body}\n\n{_markdown(caption)}\n"
    return {
        ".csv": spreadsheet_csv(data, with_mark=False),
        ".md": markdown.encode(),
        ".tex": _latex(name, table, rows, caption).encode(),
    }


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.splitlines()))


def _latex(name: str, table: PaperTable, rows: list[list[str]], caption: str) -> str:
    lines = _laid_out(table, rows, "latex_raw", _latex_cell).splitlines()
    rules = iter([r"\toprule", r"\midrule", r"\bottomrule"])
    body = [next(rules) if line == r"\hline" else line for line in lines]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,adjustbox}.",
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{caption.translate(_LATEX)}}}",
            rf"\label{{tab:{name}}}",
            r"\begin{adjustbox}{max width=\textwidth}",
            *body,
            r"\end{adjustbox}",
            "\\end{table*}\n",
        ]
    )


def _latex_cell(text: str) -> str:
    """A star takes no width, so that the digits of a column stay in line."""
    return text.translate(_LATEX).replace("$^{*}$", r"\rlap{$^{*}$}")


def _laid_out(
    table: PaperTable, rows: list[list[str]], style: str, escape: Callable[[str], str]
) -> str:
    return tabulate(
        [list(map(escape, row)) for row in rows],
        list(map(escape, table.columns)),
        tablefmt=style,
        disable_numparse=True,
        colalign=["left" if n < table.n_labels else "right" for n in range(len(table.columns))],
    )
