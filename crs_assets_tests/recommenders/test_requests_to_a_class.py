from unittest.mock import Mock

from crs_assets.core.progress import silent
from crs_assets.recommenders.plugin import Asked, PluginRecommender
from crs_assets.study.components.queries import Query
from crs_assets_tests.support import films


class Emptying:
    n_calls = 0

    def rank(self, request):
        self.n_calls += 1
        return [request["candidates"].pop()]


def test_a_request_is_built_once_and_its_answer_is_kept_though_the_class_changes_it(tmp_path):
    candidates = Mock(side_effect=lambda query: ["100", "101"])
    asked = [Asked(Query(index, f"d{index}"), candidates, 1) for index in range(3)]
    recommender = PluginRecommender("mine:Emptying", instance := Emptying(), films.catalog())
    recommender = recommender.for_run(tmp_path / "journal.jsonl", 1, False, silent)
    recommender.answers(asked[:2])
    assert candidates.call_count == instance.n_calls == 2
    assert [answer.item_ids for answer in recommender.answers(asked)] == [["101"]] * 3
    assert instance.n_calls == 3
