"""`crs report`, in Chromium, on a study whose text looks like markup."""

import json
from itertools import permutations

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
    workspace.edit('BagOfWords"}', 'BagOfWords", seeds: [1, 2]}')
    with (workspace.folder / "study.yaml").open("a") as study:
        study.write("scoring: strict\nslices: {late: case_index > 3, never: case_index < 0}\n")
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
    assert ({each.partition("#")[0] for each in requests}, errors) == ({address}, [])


def column(page, number):
    return page.locator(f"#board tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_the_leaderboard_is_the_warehouses_and_sorts(report, page):
    query = "SELECT ndcg_10 FROM books.leaderboard WHERE scoring = '{}' ORDER BY ndcg_10 DESC"
    for scoring in ("strict", "resolved"):
        page.select_option("#board-scoring", scoring)
        page.wait_for_selector(f"#board[data-showing='{scoring}']")
        assert column(page, 3) == [f"{x:.4f}" for x in report.column(query.format(scoring))]
    descending = column(page, 3)
    page.locator("#board").get_by_role("button", name="NDCG@10", exact=True).click()
    assert column(page, 3) == descending[::-1] != descending
    page.select_option("#board-pool", "none")
    page.wait_for_selector("#board[data-showing='none resolved']")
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
    page.wait_for_selector("#shown[data-showing='1 none resolved']")
    assert answer.locator(".hit").inner_text() == "The Turn of the Screw"


@pytest.mark.parametrize("width", [1280, 375])
def test_every_section_fits_the_screen(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    screenshot(page, f"report-{width}", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#cost img").evaluate("image => image.naturalWidth") > 0
    for image in page.locator("figure img").all():  # None is shrunk by more than a tenth.
        assert image.evaluate("image => image.width / image.naturalWidth") > 0.9
    assert "catalog.csv" in page.locator("#provenance").text_content()
    assert "@inproceedings{steck2019ease," in page.locator("#bibtex").text_content()


def follow(page, address):
    page.evaluate("address => location.hash = address", address)


@pytest.mark.parametrize(("metric", "scoring"), [("ndcg_10", "strict"), ("mrr_10", "resolved")])
def test_two_runs_are_compared_as_the_command_does(report, page, metric, scoring):
    runs = page.evaluate("RUNS")
    for a, b in permutations([runs[0], runs[3], runs[-1]], 2):
        options = "--metric", metric, "--scoring", scoring, "--format", "json"
        expected = json.loads(report.crs("compare", "study.yaml", a, b, *options).out)
        follow(page, f"#compare?a={a}&b={b}&metric={metric}&scoring={scoring}")
        page.wait_for_selector(f"#comparison[data-showing='{a} {b} {metric} {scoring}']")
        shown = page.locator("#comparison dd").all_inner_texts()
        assert shown[0].startswith(f"{expected['mean_a']:.4f}")
        gap = "{difference:+.4f}, 95% interval {low:+.4f} to {high:+.4f}".format(**expected)
        assert shown[2].replace("\N{MINUS SIGN}", "-") == gap.replace("-0.0000", "+0.0000")
        assert f"; {expected['p_holm']:.3g} corrected for {expected['n_tests']} pairs" in shown[4]
        assert "A wins {wins}, ties {ties} and loses {losses}".format(**expected) in shown[3]
        assert page.inner_text(".verdict")[-20:] == expected["verdict"][-20:]


def test_the_cases_that_one_run_hit_and_another_missed_are_the_warehouses(report, page):
    hit = "SELECT case_index FROM books.scores WHERE scoring = 'strict' AND pool = 'none'"
    hit += " AND hit_10 = "
    expected = report.column(f"{hit}1 AND model = 'pop' INTERSECT {hit}0 AND model = 'assistant'")
    follow(page, "#cases?pool=none&hit=pop:none&missed=assistant:none")
    for index in sorted(expected):
        page.wait_for_selector(f"#shown[data-showing='{index} none strict']")
        assert f"Cases that fit: {len(expected)}." in page.inner_text("#matches")
        page.click("#next")
    assert page.locator(".answer h3").all_inner_texts()[0].startswith("pop")


def test_hits_and_misses_are_those_of_the_metric_that_is_compared(report, page):
    hit = "SELECT case_index FROM books.scores WHERE scoring = 'strict' AND pool = 'none'"
    hit += " AND sign(mrr_10) = "
    expected = report.column(f"{hit}1 AND model = 'ease' INTERSECT {hit}0 AND model = 'pop'")
    follow(page, "#compare?a=ease:none&b=pop:none&metric=mrr_10&scoring=strict")
    page.wait_for_selector("#comparison[data-showing='ease:none pop:none mrr_10 strict']")
    page.get_by_role("link", name="A hit and B missed").click()
    page.get_by_text(f"Cases that fit: {len(expected)}.").wait_for(timeout=10_000)
    assert page.input_value("#case-metric") == "mrr_10"


def test_a_case_has_an_address_and_a_wrong_one_is_told(page):
    page.select_option("#case-pool", "none")
    page.fill("#case", "3")
    page.press("#case", "Enter")
    page.wait_for_url("**case=3**")
    page.reload()
    page.wait_for_selector("#shown[data-showing='3 none strict']")
    follow(page, "#cases?case=900&pool=gone")
    page.get_by_text("There is no such case").wait_for()
    assert "no pool “gone”" in page.inner_text("#bad-address")


def test_the_audit_leads_to_its_cases_and_to_nothing_that_the_reader_lacks(report, page):
    query = "SELECT case_index FROM books.answer_flags WHERE missed_by_matching AND pool = '{}'"
    assert not {"`", "_"} & set(page.locator("#audit").text_content())
    page.locator("#audit-missed_by_matching a").click()
    page.get_by_text("Cases that fit").wait_for()
    flagged = report.column(query.format(page.input_value("#case-pool")))
    assert int(page.input_value("#case")) == min(flagged)
    assert "A right title is not counted" in page.inner_text(".answer")


def test_a_slice_filters_the_cases_and_empty_sections_are_left_out(report, page):
    headings = page.locator("nav a").all_inner_texts()
    assert {"Slices", "Seeds"} <= set(headings) and not {"Stability", "Replies"} & set(headings)
    assert len(page.locator("h2").all()) == len(headings)
    assert "No case is in never." in page.inner_text("#slices")
    page.select_option("#case-slice", "late")
    page.wait_for_selector("#shown[data-showing^='4 ']")


def test_a_model_with_seeds_shows_the_score_of_the_list_that_it_shows(report, page):
    scores = "SELECT ndcg_10 FROM books.{} WHERE model = 'learner' AND pool = 'none'"
    scores += " AND scoring = 'strict' {} ORDER BY case_index"
    first = report.column(scores.format("seed_scores", "AND seed = 1"))
    assert first != report.column(scores.format("scores", ""))
    for index, score in enumerate(first):
        follow(page, f"#cases?model=learner&pool=none&case={index}")
        page.wait_for_selector(f"#shown[data-showing='{index} none strict']")
        assert page.inner_text(".answer h3 span") == f"NDCG {round(score, 3):.2f}"
    assert "first of 2 seeds" in page.inner_text(".answer")


def test_a_phone_shows_each_runs_score_and_p_value_without_scrolling(page):
    page.set_viewport_size({"width": 375, "height": 800})
    box = page.locator("#board .against:visible").first.bounding_box()
    assert box["x"] + box["width"] <= 375
