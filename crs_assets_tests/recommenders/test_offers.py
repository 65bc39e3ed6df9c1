"""What the constructor of a user's class is offered."""

import pytest

from crs_assets.pipelines import load_pipeline
from crs_assets_tests.support.building import build
from crs_assets_tests.support.shop import study_of

READER = """
class Reader:
    def __init__(self, titles):
        self.titles = titles

    def rank(self, request):
        named = next(iter(self.titles.attitudes(request["messages"])))
        return [self.titles.link(self.titles.title(named[:-1] + str(n))) for n in range(4)]

class Learner(Reader):
    def fit(self, train, validation): ...
    def save(self, folder): (folder / "nothing").touch()
    def load(self, folder): ...
"""


@pytest.mark.parametrize("name", ["Reader", "Learner"])
def test_titles_serve_a_study_and_a_saved_pipeline(shop, name):
    (shop.folder / "reader.py").write_text(READER)
    models = {"mine": {"backend": "python", "class": f"reader:{name}"}}
    study_of(shop, models=models, pipelines={"talk": {"recommender": "mine"}})
    build(shop, "leaderboard,pipelines")
    turn = load_pipeline(shop.home.models / "shop/pipelines/talk").reply("I loved Horror Story 1")
    assert {each.item_id[:-1] for each in turn.recommendations} == {"horror"}
