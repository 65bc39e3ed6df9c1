"""Sphinx's settings for the manual's site."""

import tomllib
from pathlib import Path
from typing import Any

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx
from sphinx.ext.napoleon import GoogleDocstring
from sphinx.util.logging import getLogger

_PACKAGE = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]

project, release = _PACKAGE["name"], _PACKAGE["version"]
root_doc = "README"
extensions = ["myst_parser", "sphinx.ext.autodoc"]

myst_heading_anchors = 6
smartquotes = False  # They would turn the two hyphens of an option into a dash.
highlight_language = "text"
# Pygments cannot read all of DuckDB's SQL, and shows such a block with less colour.
suppress_warnings = ["misc.highlighting_failure"]

default_role = "code"  # A docstring's backticks mean what they do in Markdown.
add_module_names = False
autodoc_member_order = "bysource"
autodoc_mock_imports = ["torch"]  # It is slow to load, and only annotations name it.
python_use_unqualified_type_names = True
maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = html_copy_source = False


def _convert_docstring(
    app: Sphinx, kind: str, name: str, documented: Any, options: Any, lines: list[str]
) -> None:
    """Require a docstring, and turn its sections, such as "Args", into Sphinx's fields."""
    if kind != "attribute" and not any(lines):
        getLogger(__name__).warning("%s is public, and has no docstring", name)
    # Napoleon as an extension would take all before an attribute's first colon for its type.
    lines[:] = GoogleDocstring(lines).lines()


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("autodoc-process-docstring", _convert_docstring)
