import re
import tomllib
from pathlib import Path

import pytest
import yaml

from scripts.manual.pages import CONTENTS, navigation

CHECKOUT = Path(__file__).parents[1]
PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/**/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_within_the_project_leads_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", prose)
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [(t.name, a) for t, a in targets if not t.exists() or (a and a not in anchors(t))] == []


def test_every_page_of_the_manual_is_in_its_contents():
    listed = [
        page for pages in navigation((CHECKOUT / CONTENTS).read_text()).values() for page in pages
    ]
    pages = {page.relative_to(CHECKOUT) for page in CHECKOUT.glob("docs/**/*.md")}
    assert sorted(listed) == sorted(pages - {CONTENTS})


def test_the_citation_file_is_of_this_release():
    cited = yaml.safe_load((CHECKOUT / "CITATION.cff").read_text())
    package = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert [cited[key] for key in ("title", "version", "license")] == [
        package[key] for key in ("name", "version", "license")
    ]
