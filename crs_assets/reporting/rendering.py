"""One figure as HTML, PNG and PDF."""

import html
import json
from importlib.metadata import version
from typing import Any

from crs_assets.storage.files import write_atomically
from crs_assets.storage.formats import Encoded
from crs_assets.storage.home import cache_folder

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head><meta charset="utf-8"><title>{title}</title><script>{library}</script></head>
<body>
<div id="figure"></div>
<script>vegaEmbed("#figure", {chart}, {{renderer: "svg"}})</script>
</body>
</html>
"""


def render_chart(chart: dict[str, Any]) -> Encoded:
    import vl_convert

    svg = vl_convert.vegalite_to_svg(chart)
    page = _PAGE.format(
        title=html.escape(chart["title"]["text"]),
        library=_vega_library(),
        chart=json.dumps(chart).replace("<", r"\u003c"),
    )
    return {
        ".html": page.encode(),
        ".png": vl_convert.svg_to_png(svg, ppi=200),
        ".pdf": vl_convert.svg_to_pdf(svg),
    }


def _vega_library() -> str:
    """Each page holds it, and so works offline. Bundling it takes seconds, so it is kept."""
    import vl_convert

    path = cache_folder() / f"vega-{version('vl-convert-python')}.js"
    if not path.exists():
        write_atomically(path, vl_convert.javascript_bundle(None).encode())  # type: ignore[arg-type]
    return path.read_text(encoding="utf-8")
