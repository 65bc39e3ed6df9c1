"""From a message to its recommendations: in the pipeline, and on the page in Chromium."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks.measuring import Figure
from crs_assets.pipelines import load_pipeline
from crs_assets_tests.support.browser import browser_page
from crs_assets_tests.support.servers import free_port
from crs_assets_tests.support.workspace import Workspace, wait_until

_MESSAGES = [
    f"I loved {title}, but nothing too gory"
    for title in ("Alien", "Fargo", "Toy Story", "Casablanca", "Jaws", "Babe", "Heat", "Vertigo")
]
# The page's own clock, from the key going down until the cards have changed.
_WATCH = """() => { window.shown = new Promise((resolve) => {
  const cards = document.getElementById("said");
  document.addEventListener("keydown", (event) => new MutationObserver(() => {
    if (cards.querySelector("h3")) resolve(performance.now() - event.timeStamp);
  }).observe(cards, { childList: true, subtree: true }), { once: true, capture: true });
}); }"""


def chat(folder: Path) -> Iterator[Figure]:
    if not shutil.which("chromium"):
        print("chat: skipped, since chromium is not on the PATH")
        return
    workspace, port = Workspace(folder), free_port()
    server = workspace.start("chat", "demo", "--pipeline", "expansion", "--port", str(port))
    try:
        wait_until(lambda: "The chat is at" in workspace.log, seconds=900, pause=1)
        times = list(_on_the_page(f"http://127.0.0.1:{port}"))[1:]
    finally:
        server.terminate()
        server.wait()
    yield Figure("chat on demo, from Enter to cards on the page", median(times), "ms", at_most=300)
    with patch.dict(os.environ, workspace.environment):
        times = list(_in_the_pipeline(workspace.home.models / "demo/pipelines/expansion"))[1:]
    yield Figure("  of that, in the pipeline", median(times), "ms", at_most=300)


def _on_the_page(url: str) -> Iterator[float]:
    with browser_page() as page:
        page.goto(url)
        for message in _MESSAGES:
            page.get_by_label("Your message").fill(message)
            page.evaluate(_WATCH)
            page.get_by_label("Your message").press("Enter")
            yield page.evaluate("window.shown")
            page.locator("#said .card button").first.wait_for()
            page.get_by_role("button", name="New conversation").click()
            page.locator("#said h3").first.wait_for(state="detached")


def _in_the_pipeline(folder: Path) -> Iterator[float]:
    pipeline = load_pipeline(folder)
    for message in _MESSAGES:
        started = time.perf_counter()
        next(pipeline.stream(message))
        yield 1000 * (time.perf_counter() - started)
