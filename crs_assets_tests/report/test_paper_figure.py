"""Every figure can be set at a paper's width, with legible type and no caption."""

import json
import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crs_assets.errors import InputError
from crs_assets.report.greyscale import tell_series_apart
from crs_assets.report.paper_figure import laid_out, points_of
from crs_assets.report.topics import chart_needs
from crs_assets.report.vega_lite import encodings, panels_of
from crs_assets_tests.support.results import InventedInputs


def panels(name):
    return panels_of(InventedInputs().get(chart_needs()[name]).specification)


@pytest.mark.parametrize("name", chart_needs())
def test_it_has_the_width_of_a_column_and_type_of_seven_points_or_more(name):
    chart = InventedInputs().get(chart_needs()[name])
    _, svg = laid_out(panels_of(chart.specification), points_of("3.33in"))
    assert ElementTree.fromstring(svg).get("viewBox").split()[2] == "239.760"
    assert min(map(float, re.findall(r'font-size="([\d.]+)px"', svg))) >= 7
    words = "".join(ElementTree.fromstring(svg).itertext())
    assert chart.title not in words and "…" not in words and "talker" not in words


def test_panels_wrap_to_the_width():
    figures = (laid_out(panels("rq4_stability"), points_of(w))[0] for w in ("2in", "3.33in", "7in"))
    assert [figure["columns"] for figure in figures] == [1, 2, 3]


def test_a_width_that_leaves_no_plot_is_refused():
    with pytest.raises(InputError, match="greater --width"):
        laid_out(panels("miss_causes"), points_of("1in"))


def test_bars_differ_in_grey_and_lines_without_points_in_their_dashes():
    bars, lines = ({"concat": panels(name)} for name in ("miss_causes", "adapter_reward"))
    tell_series_apart(bars)
    tell_series_apart(lines)
    colours = [bytes.fromhex(each[1:]) for each in encodings(bars, "color")[0]["scale"]["range"]]
    greys = [0.3 * red + 0.59 * green + 0.11 * blue for red, green, blue in colours]
    assert all(lighter - darker > 20 for darker, lighter in pairwise(greys))
    assert {dash["field"] for dash in encodings(lines, "strokeDash")} == {"adapter"}


@given(st.text("0123456789. -incmptb", max_size=8))
def test_any_width_is_read_or_explained(written):
    try:
        assert 72 <= points_of(written) <= 1440
    except InputError as error:
        assert str(error).startswith("--width: ")


def test_the_units_are_those_of_tex():
    widths = [points_of(width) for width in ("2in", "5.08cm", "50.8mm", "144.54pt", "144bp")]
    assert widths == pytest.approx([144] * 5)


def test_the_command_writes_a_panel_for_each_study_and_prints_the_caption(finished):
    finished.write("other.yaml", name="other", label="Films & more", extends="study.yaml")
    finished.run("--select", "leaderboard,significance,cells", study="other.yaml")
    options = "--out", "figures/f.pdf", "--metric", "Hit@10", "--format", "latex"
    result = finished.crs("figure", "study.yaml", "other.yaml", "rq1_models", *options)
    assert r"\includegraphics{figures/f.pdf}" in result.out and r"95\% intervals" in result.out
    pdf = (finished.folder / "figures/f.pdf").read_bytes()
    assert re.search(rb"MediaBox \[0 0 239\.76 ", pdf) and b"FontFile2" in pdf
    source = json.loads((finished.folder / "figures/f.vl.json").read_text())
    assert [panel["title"] for panel in source["concat"]][1:] == ["Films & more"]
    assert "hit_10" in {encoding["field"] for encoding in encodings(source)}

    (finished.folder / "paper.pdf").touch()
    for arguments, message in {
        ("rq1_models", "--out=paper.pdf"): "is no figure that crs wrote",
        (): "Name a figure. These can be drawn from the results:\n  rq1_models",
        ("rq1_model",): "Did you mean 'rq1_models'?",
        ("adapter_loss",): "No adapter has been trained.",
        ("rq4_stability", "--metric=hit_10"): "It is for rq1_models",
        ("rq1_models", "--out=f.eps"): "ends in .pdf or .svg or .png",
    }.items():
        result = finished.crs("figure", "study.yaml", *arguments)
        assert (result.status, message in result.err) == (2, True), result.err
