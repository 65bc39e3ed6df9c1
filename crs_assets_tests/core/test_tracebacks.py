"""A failure in a user's code is one line, and its whole traceback is there on request."""

import pytest

from crs_assets_tests.support.shop import study_of

CODE = """
def helper():
    return 1 / 0

class Ranks:
    def rank(self, request):
        return helper()

class Learns(Ranks):
    def fit(self, train, validation):
        helper()

    save = load = print
"""


@pytest.mark.parametrize(("name", "method"), [("Ranks", "rank"), ("Learns", "fit")])
def test_the_short_message_says_how_to_get_the_traceback(shop, name, method):
    (shop.folder / "broken.py").write_text(CODE)
    study_of(shop, models={"mine": {"backend": "python", "class": f"broken:{name}"}})
    short = shop.crs("run", "study.yaml", "--select=responses")
    assert "broken.py:3: ZeroDivisionError" in short.err
    assert "--traceback" in short.err
    assert "Traceback" not in short.err
    whole = shop.crs("run", "study.yaml", "--select=responses", "--traceback")
    assert whole.status == short.status != 0
    assert whole.err.count("Traceback (most recent call last)") == 1
    assert whole.err.index(f", in {method}\n") < whole.err.index(", in helper\n")
    assert "--traceback" not in whole.err


def test_another_error_does_not_offer_a_traceback(shop):
    study_of(shop, models={"mine": {"backend": "python", "class": "my_model:Missing"}})
    assert "--traceback" not in shop.run("--select=responses", status=2).err
