"""Builds the manual as a site in build/site, and fails on any broken link or missing page."""

import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import build_main

from scripts.manual.api import api_pages
from scripts.manual.pages import CHECKOUT, FRONT_PAGE, stage


def main() -> int:
    sources, site = CHECKOUT / "build/site-sources", CHECKOUT / "build/site"
    for folder in (sources, site):
        shutil.rmtree(folder, ignore_errors=True)
    stage(sources, api_pages())
    options = "--fail-on-warning", "--quiet", f"--doctree-dir={sources / '.doctrees'}"
    if status := build_main(
        [*options, f"--conf-dir={Path(__file__).parent}", str(sources), str(site)]
    ):
        return status
    shutil.copy(site / FRONT_PAGE.with_suffix(".html"), site / "index.html")
    print(f"Open {site / 'index.html'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
