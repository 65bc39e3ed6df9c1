"""`crs chat` in Chromium, with a real language model."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from crs_assets_tests.support import films
from crs_assets_tests.support.browser import browser_page, needs_chromium, screenshot
from crs_assets_tests.support.servers import free_port
from crs_assets_tests.support.talking import talking_workspace
from crs_assets_tests.support.workspace import wait_until

pytestmark = [pytest.mark.system, needs_chromium]
MARKUP = "<img src=x onerror=alert(1)> ${7*7} {{7}} **x**"
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    workspace, port = talking_workspace(tmp_path_factory.mktemp("chat")), free_port()
    workspace.edit("A story about astronauts.", MARKUP, file="facts.csv")
    workspace.edit("recommender: hybrid", "recommender: ease")
    server = workspace.start("chat", "study.yaml", "--port", str(port))
    try:
        wait_until(lambda: "The chat is at" in workspace.log or server.poll() is not None, pause=1)
        assert server.poll() is None, workspace.log
        yield workspace, f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
    assert server.wait(30) == 0
    assert "Traceback" not in workspace.log


@contextmanager
def opened(url):
    with browser_page(1280, 860) as page:
        hosts = set()
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        page.goto(url)
        yield page
    assert hosts == {url.split("/")[2]}


def send(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_label("Your message").press("Enter")


def offered(page, n_replies):
    reply = page.locator("#said .assistant").nth(n_replies - 1)
    reply.get_by_label("Good reply").wait_for()
    return reply.locator("h3").all_inner_texts()


def choose(page, label, option):
    page.get_by_label(label).click()
    page.get_by_role("option", name=option).click()


def test_two_conversations_stay_apart_and_become_a_dataset(chat):
    workspace, url = chat
    with opened(url) as page:
        (other := page.context.browser.new_page()).goto(url)
        send(page, f"I loved Silent Harbour {MARKUP}")
        send(other, "I loved Frozen Orchard")
        first = offered(page, 1)
        assert {title.split()[0] for title in offered(other, 1)} == {"Frozen"}
        page.get_by_label("Good pick").first.click()
        page.get_by_label("Not for me").last.click()
        page.get_by_label("Good reply").click()
        wait_until(lambda: workspace.value("SELECT count(*) FROM ledger.chat_ratings") == 3)
        send(page, "What else is there?")
        second = offered(page, 2)
        send(page, "One more, please")
        third = offered(page, 3)
        assert {title.split()[0] for title in first + second} == {"Silent"}
        assert len({*first, *second, *third}) == len(first + second + third) == 5
        assert MARKUP in page.locator("#said").inner_text()
        assert page.locator("img[src=x]").count() == 0
        assert "Frozen Orchard" not in page.locator("#said").inner_text()
        before = page.locator("#said").inner_text()
        page.reload()
        assert offered(page, 1) == first and page.locator("#said").inner_text() == before
        expect(page.locator("#said [aria-pressed=true]")).to_have_count(3)
        screenshot(page, "chat")
        page.set_viewport_size({"width": 375, "height": 800})
        screenshot(page, "chat-phone", full_page=True)
        page.wait_for_function("document.documentElement.scrollWidth <= 375")
    lengths = "SELECT count(*) FROM ledger.chat_messages GROUP BY conversation_id ORDER BY 1"
    assert workspace.column(lengths) == [2, 6]
    assert workspace.crs("export", "study.yaml", "--format", "chats", "-o", "out").status == 0
    workspace.run("--select", "leaderboard", study="out/chats/study.yaml")
    (case,) = workspace.sql("FROM talk_chats.cases")
    labels = [
        films.TITLES[item] for name in ("liked", "targets", "rejected") for item in case[name]
    ]
    assert labels == [films.title(0), *first]
    # The reply first says that it could make nothing of the markup.
    assert case["messages"][1]["content"].endswith(f" You might enjoy [HIDDEN 1] or {first[1]}.")


def test_debug_mode_shows_each_module_and_changes_its_arguments(chat):
    workspace, url = chat
    with opened(url) as page:
        choose(page, "Pipeline", "written")
        page.get_by_label("Debug").check()
        expect(page.get_by_label("max_tokens")).to_have_value("40")
        send(page, "I loved Lucky Harbour")
        page.locator("#said h3").first.wait_for()
        assert page.locator("#said button").count() == 0  # The reply is still being written.
        assert len(offered(page, 1)) == 2
        page.get_by_label("size", exact=True).fill("0")
        send(page, "Something else")
        expect(page.get_by_role("alert")).to_contain_text("`size`: Input should be greater")
        assert len(offered(page, 1)) == 2
        page.get_by_label("size", exact=True).fill("3")
        choose(page, "strategy", "credibility")
        page.get_by_role("button", name="Try again").click()
        assert len(offered(page, 2)) == 3
        assert page.get_by_role("alert").count() == 0
        shown = page.locator("#timeline dd").all_inner_texts()
        assert shown[:3] == ["recommend", "request more", films.title(12)]
        modules = page.locator("#timeline summary b")
        assert modules.all_inner_texts() == [
            "understanding",
            "linker",
            "policy",
            "recommender",
            "generator",
            "check",
        ]
        modules.nth(1).click()
        modules.nth(4).click()
        assert f'"{films.title(12)}": 2' in page.locator("#timeline").inner_text()
        assert "by citing facts" in page.locator("#timeline").inner_text()
        screenshot(page, "chat-debug", full_page=True)
        page.reload()
        expect(page.get_by_label("size", exact=True)).to_have_value("3")
        expect(page.get_by_label("Pipeline")).to_have_value("written")
        expect(page.get_by_label("strategy")).to_have_value("credibility")
        page.get_by_role("button", name="New conversation").click()
        expect(page.locator("#said h3")).to_have_count(0)
        expect(page.get_by_label("size", exact=True)).to_have_value("3")
        choose(page, "Pipeline", "quick")
        expect(page.get_by_label("size", exact=True)).to_have_value("2")
    sizes = "SELECT arguments->>'size' FROM ledger.chat_messages WHERE pipeline = 'written'"
    assert workspace.column(sizes) == ["2", None, "3"]


def test_a_visitor_is_guided_and_loses_nothing_that_they_type(chat):
    with opened(chat[1]) as page:
        expect(page.locator("#about")).to_contain_text("30 items from 1970 to 1999")
        page.locator("[data-example]").first.click()
        first = offered(page, 1)
        for text in ("what is the second one about?", "thanks, bye"):
            page.get_by_label("Your message").press_sequentially(text)
            page.keyboard.press("Enter")
        page.keyboard.type("and then")
        assert (offered(page, 3), offered(page, 2), offered(page, 1)) == ([], [], first)
        answer, goodbye = page.locator("#said .assistant .text").all_inner_texts()[1:]
        assert answer.startswith(f"{first[1]}: ") and "goodbye" in goodbye
        expect(page.get_by_label("Your message")).to_have_value("and then")
        page.get_by_label("Good pick").first.click()
        expect(page.locator("#said [aria-pressed=true]")).to_have_count(1)
