"""The chat page shows the last reply, in whichever order the server's answers reach it."""

import pytest
from playwright.sync_api import expect

from crs_assets_tests.support import small_talk
from crs_assets_tests.support.browser import browser_page, needs_chromium
from crs_assets_tests.support.servers import free_port
from crs_assets_tests.support.workspace import Workspace, wait_until

pytestmark = [pytest.mark.system, needs_chromium]
ECHO = """
class Echo:
    def reply(self, messages):
        return f"You said {messages[-1]['content']}"
"""
JOIN, STREAM = "**/queue/join*", "**/queue/data*"
PATIENCE = {"timeout": 20_000}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    workspace, port = Workspace(tmp_path_factory.mktemp("echo")), free_port()
    (workspace.folder / "echo.py").write_text(ECHO)
    small_talk.write_study(workspace, pipelines={"echo": {"class": "echo:Echo"}})
    server = workspace.start("chat", "study.yaml", "--port", str(port))
    try:
        wait_until(lambda: "The chat is at" in workspace.log or server.poll() is not None)
        assert server.poll() is None, workspace.log
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
    assert server.wait(30) == 0 and "Traceback" not in workspace.log


@pytest.fixture
def page(url):
    with browser_page() as page:
        page.goto(url)
        page.locator("#said .log").wait_for()
        wait_for_silence(page)
        yield page


def wait_for_silence(page):
    """Let the page take in what it has been sent, and finish the requests that follow."""
    page.wait_for_timeout(2500)


def send(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_label("Your message").press("Enter")


def send_and_hold(page, text, pattern):
    """Send a message, and keep one response from the page. Return what lets it through."""
    held = []
    page.route(pattern, lambda route: held.append((route, route.fetch())), times=1)
    send(page, text)
    wait_until(lambda: page.wait_for_timeout(20) or held)
    ((route, response),) = held
    return lambda: route.fulfill(response=response)


def replies(page):
    return page.locator("#said .assistant .text")


def test_an_earlier_reply_that_comes_late_does_not_hide_the_last(page):
    let_through = send_and_hold(page, "one", JOIN)
    page.wait_for_timeout(1000)  # The server writes the first reply.
    send(page, "two")
    expect(replies(page)).to_have_text(["You said one", "You said two"], **PATIENCE)
    let_through()
    wait_for_silence(page)
    assert replies(page).all_inner_texts() == ["You said one", "You said two"]


def test_a_reply_that_comes_late_does_not_bring_back_a_conversation_that_was_left(page):
    let_through = send_and_hold(page, "one", JOIN)
    page.wait_for_timeout(1000)
    send(page, "two")
    expect(replies(page)).to_have_count(2, **PATIENCE)
    page.get_by_role("button", name="New conversation").click()
    expect(replies(page)).to_have_count(0, **PATIENCE)
    let_through()
    wait_for_silence(page)
    assert replies(page).count() == 0


def test_a_message_is_answered_that_is_sent_just_as_the_server_ends_its_stream(page):
    let_through = send_and_hold(page, "one", STREAM)
    with page.expect_response(lambda response: "two" in (response.request.post_data or "")):
        send(page, "two")
    page.wait_for_timeout(200)  # The page finds its stream still open, and so opens none.
    let_through()
    expect(replies(page)).to_have_text(["You said one", "You said two"], **PATIENCE)
    wait_for_silence(page)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    wait_for_silence(page)
    assert requests == [], "an idle page asks for nothing"
