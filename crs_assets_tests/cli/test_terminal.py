"""Escape codes in files and in servers' replies reach the terminal only as text."""

import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.text import Text

from crs_assets.core.printing import console, plain_table
from crs_assets.core.terminal import data_output, escaped, guard_output
from crs_assets_tests.support.gateway import error
from crs_assets_tests.support.shop import study_of

CODES = "a\x1b]0;title\x07\x1b[2J\x9b2J\x1b[8m\rb"


def is_harmless(printed):
    return not set(printed) & set("\x1b\x07\x9b\r")


@given(st.text(st.characters(max_codepoint=0xFF)))
def test_escaping_leaves_json_exact(text):
    printed = escaped(json.dumps(text, ensure_ascii=False))
    assert is_harmless(printed)
    assert json.loads(printed) == text


def test_a_console_keeps_only_its_own_colours(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys, "stdout", screen := io.StringIO())
    monkeypatch.setattr(sys, "stderr", screen)
    guard_output()
    (table := plain_table()).add_row(CODES, Text(CODES))
    table.show_header = False  # It is bold.
    console().print(table, Text.from_ansi("\x1b]8;;x\x07\x1b[2J\x1b\\link"))
    print(CODES)
    print(CODES, file=sys.stderr)
    assert is_harmless(screen.getvalue())
    console().print(CODES, style="red")
    assert screen.getvalue().endswith(f"\x1b[31m{escaped(CODES)}\x1b[0m\n")


def test_a_terminal_that_is_not_utf_8_prints_everything(monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := io.TextIOWrapper(io.BytesIO(), "ascii"))
    monkeypatch.setattr(sys, "stderr", screen)
    guard_output()
    console().print("✓ a × b 长")
    print(json.dumps("é长👍×", ensure_ascii=False))
    print("长", file=data_output(), flush=True)
    for_people, as_json, as_data = screen.buffer.getvalue().decode().splitlines()
    assert (for_people, json.loads(as_json), as_data) == ("+ a x b \\u957f", "é长👍×", "长")


def test_a_servers_error_and_a_key(shop, gateway):
    gateway.script = lambda seen: error(400, CODES)
    study_of(shop, models={"hosted": gateway.model()}, limit=1)
    of_the_server = shop.run("--select=responses", status=1).err
    of_the_key = shop.run(study=shop.write(extends="study.yaml", **{CODES: 1}), status=2).err
    for printed in (of_the_server, of_the_key):
        assert "\\u001b]0;title" in printed
        assert is_harmless(printed)


@pytest.mark.parametrize("style", ["table", "json", "csv"])
def test_a_query_is_escaped_except_as_csv_for_a_file(finished, style):
    printed = finished.crs("sql", f"SELECT '{CODES}' AS id", "--format", style).out
    assert CODES in printed if style == "csv" else is_harmless(printed)
