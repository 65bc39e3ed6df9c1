"""`crs report`, in Chromium, on a study whose text looks like markup."""

import pytest

from crs_assets_tests.support.browser import browser_page, needs_chromium, screenshot

pytestmark = [pytest.mark.system, needs_chromium]
MARKUP = "</script><img src=x onerror=alert(1)> {{ 7 * 7 }} &amp;"


@pytest.fixture(scope="module")
def report(_sample_once, tmp_path_factory):
    workspace = _sample_once.copy_to(tmp_path_factory.mktemp("page") / "copy")
    workspace.edit(",Emma,", f",Emma {MARKUP},", file="catalog.csv")
    workspace.edit("in a village.", MARKUP, file="dialogues.jsonl")
    workspace.edit('"1. Emma', f'"1. Emma {MARKUP}', file="answers.jsonl")
    workspace.edit('{"dialogue_id"', '{"cost": 0.002, "dialogue_id"', file="answers.jsonl")
    workspace.run()
    assert workspace.crs("report", "study.yaml", "-o", "out.html").status == 0
    return workspace


@pytest.fixture
def page(report):
    with browser_page(1280, 900) as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address := (report.folder / "out.html").as_uri())
        page.wait_for_selector("#shown[data-showing]")
        yield page
    assert (requests, errors) == ([address], [])


def column(page, number):
    return page.locator(f"#board tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_the_leaderboard_is_the_warehouses_and_sorts(report, page):
    query = "SELECT ndcg_10 FROM books.leaderboard WHERE scoring = '{}' ORDER BY ndcg_10 DESC"
    for scoring in ("strict", "resolved"):
        page.select_option("#board-scoring", scoring)
        assert column(page, 3) == [f"{x:.4f}" for x in report.column(query.format(scoring))]
    descending = column(page, 3)
    page.locator("#board").get_by_role("button", name="NDCG@10", exact=True).click()
    assert column(page, 3) == descending[::-1] != descending
    page.select_option("#board-pool", "none")
    page.locator("#board").get_by_role("button", name="Model").click()
    assert column(page, 1) == ["assistant", "ease", "genres", "learner", "pop"]


def test_a_case_shows_its_text_as_text_and_marks_the_hits(page):
    assert MARKUP in page.locator(".message").first.inner_text()
    answer = page.locator(".answer", has_text="assistant")
    assert answer.locator(".hit").inner_text() == f"Emma {MARKUP}"
    assert page.locator("#shown img").count() == 0
    page.fill("#search", "governess")
    page.select_option("#case-pool", "none")
    page.wait_for_selector("#shown[data-showing='1 none strict']")
    assert "Missed The Turn of the Screw: unmatched title" in answer.inner_text()
    page.select_option("#case-scoring", "resolved")
    assert answer.locator(".hit").inner_text() == "The Turn of the Screw"


@pytest.mark.parametrize("width", [1280, 375])
def test_every_section_fits_the_screen(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    screenshot(page, f"report-{width}", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#cost img").evaluate("image => image.naturalWidth") > 0
    assert "missed_by_matching" in page.locator("#audit .warns").all_inner_texts()[0]
    assert "catalog.csv" in page.locator("#provenance").text_content()
