"""The public names for components, and the page that lists them."""

import re
import subprocess
import sys
from pathlib import Path

from crs_assets import components, testing
from crs_assets_tests.support.docstrings import failed_examples

PAGE = (Path(__file__).parents[1] / "docs/reference/python.md").read_text()
ROWS = [line.split(" | ") for line in PAGE.splitlines() if line.startswith("| `")]


def names_in(cell):
    return re.findall(r"`(\w+)[`(]", cell)


def test_the_reference_lists_exactly_the_public_names():
    listed = [name for row in ROWS for name in names_in(row[0])]
    assert sorted(listed) == sorted([*components.__all__, *testing.__all__])
    assert all(getattr(components, name) is not None for name in components.__all__)


def test_each_member_in_the_reference_exists():
    for row in (row for row in ROWS if len(row) == 3):
        found = getattr(components, names_in(row[0])[0])
        fields = [vars(each).get("__annotations__", {}) for each in getattr(found, "__mro__", ())]
        members = {*dir(found), *(name for each in fields for name in each)}
        assert {*names_in(row[2])} <= {*members, *components.__all__}, row[0]


def test_the_base_classes_load_no_heavy_library():
    code = (
        "import sys, crs_assets.components as c; assert 'polars' not in sys.modules;"
        "c.Kbrd, c.RetrieverSpec, c.DatasetSpec, c.dialogues_from;"
        "assert not {'torch', 'dagster', 'pytest'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_examples_in_their_docstrings_work():
    names = {name: getattr(components, name) for name in components.__all__}
    documented = [each for each in names.values() if ">>>" in (each.__doc__ or "")]
    assert failed_examples(documented, names) == 0
