"""Stages the site's sources: the Markdown as it is, its navigation, and the files that it links to.

The staged folder has the checkout's layout, so that a link means the same as on a git host.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments.lexers import find_lexer_class_for_filename

CHECKOUT = Path(__file__).resolve().parents[2]
FRONT_PAGE, CONTENTS = Path("README.md"), Path("docs/README.md")
_LARGEST_SHOWN = 100_000
"""The size in bytes above which a linked file is offered as a download, and not shown."""
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_UNLISTED = "---\norphan: true\nnosearch: true\n---\n"


def stage(folder: Path, api: Mapping[Path, str]) -> None:
    """Write all sources of the site into a folder. `api` has the pages of the API reference."""
    found = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]
    pages = {page.relative_to(CHECKOUT): page.read_text() for page in found}
    linked = {
        file for page, text in pages.items() for file in _targets(page, _MARKDOWN.parse(text))
    }
    sections = navigation(pages[CONTENTS]) | {"API reference": list(api)}
    # A page that no section has is left out, and Sphinx then reports it.
    listed = {page for section in sections.values() for page in section} | {FRONT_PAGE}
    beside_the_code = sorted(page for page in pages.keys() - listed if page.parent == Path())
    sections = {"": [CONTENTS], **sections, "The project": beside_the_code}
    pages[FRONT_PAGE] += "".join(_toctree(*section) for section in sections.items())
    shutil.copytree(CHECKOUT / "docs/images", folder / "docs/images")
    for page, text in (pages | dict(api)).items():
        _write(folder / page, text)
    for file in linked - pages.keys():
        _stage_linked(file, folder)


def navigation(contents: str) -> dict[str, list[Path]]:
    """List the manual's pages under each heading of its contents, where each is first named."""
    sections: dict[str, list[Path]] = {}
    tokens, heading, seen = _MARKDOWN.parse(contents), "", {CONTENTS}
    for number, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[number + 1].content
        for page in _targets(CONTENTS, [token]):
            if page.suffix == ".md" and page.is_relative_to(CONTENTS.parent) and page not in seen:
                seen.add(page)
                sections.setdefault(heading, []).append(page)
    return sections


def _targets(page: Path, tokens: list[Token]) -> Iterator[Path]:
    """Yield the paths in the checkout to which these parts of a page link."""
    for link in (child for token in tokens for child in token.children or ()):
        path = str(link.attrGet("href") or "").partition("#")[0]
        if path and not re.match(r"\w+:", path):
            target = Path(os.path.normpath(page.parent / path))
            if not target.is_absolute() and ".." not in target.parts:
                yield target


def _toctree(caption: str, pages: list[Path]) -> str:
    options = ":hidden:\n" + (f":caption: {caption}\n" if caption else "")
    return f"\n```{{toctree}}\n{options}\n" + "".join(f"{page}\n" for page in pages) + "```\n"


def _stage_linked(path: Path, folder: Path) -> None:
    """Give a file or a folder of the checkout a page, to which MyST then leads the link."""
    source, page = CHECKOUT / path, folder / f"{path}.md"
    if source.is_dir():
        names = sorted(each.name for each in source.iterdir() if each.name != "__pycache__")
        items = "".join(f"- [`{name}`]({path.name}/{name})\n" for name in names)
        _write(page, f"{_UNLISTED}# `{path}`\n\n{items}")
        for name in names:
            _stage_linked(path / name, folder)
    elif source.is_file() and (text := _shown_text(source)) is not None:
        lexer = find_lexer_class_for_filename(path.name)
        fence, language = "~" * 12, lexer.aliases[0] if lexer else "text"
        _write(page, f"{_UNLISTED}# `{path}`\n\n{fence}{language}\n{text}\n{fence}\n")
    elif source.is_file():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / path)


def _shown_text(file: Path) -> str | None:
    try:
        return file.read_text().rstrip() if file.stat().st_size <= _LARGEST_SHOWN else None
    except UnicodeDecodeError:
        return None


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
