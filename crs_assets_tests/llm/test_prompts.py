import json

import pytest

from crs_assets.errors import InputError
from crs_assets.llm.prompts import archived_prompts, render
from crs_assets.study.components.queries import Query
from crs_assets.study.sections import ArchivedPrompts
from crs_assets_tests.support import films


@pytest.fixture
def wordings(tmp_path):
    def wordings(dialogue_id):
        turns = [{"role": role, "content": role} for role in ("system", "user", "assistant")]
        contents = {
            "with_pool": {"prompt": "{n_recommendations} of {relevant_movie_titles} :-} {x}"},
            "zero_shot": {"prompt": "{n_recommendations} films {"},
            "zero_shot_messages": {"messages": turns},
        }
        files = {
            name: str(films.write_lines(tmp_path / name, [record | {"dialogue_id": 7}]))
            for name, record in contents.items()
        }
        cases = [Query(0, dialogue_id)]
        return archived_prompts(cases, ArchivedPrompts(**files), lambda file: file.path).to_dicts()

    return wordings


def test_slots_are_filled_and_stray_braces_stay(wordings):
    zero_shot, with_pool = wordings("7")
    assert render(with_pool, ["A {b}", "C"])[1]["content"] == "10 of A {b}\nC :-} {x}"
    assert render(zero_shot, []) == [
        {"role": "system", "content": "system"},
        {"role": "user", "content": "10 films {"},
    ]
    assert "assistant" not in json.dumps([zero_shot, with_pool])


def test_a_dialogue_without_a_wording_gets_no_other_one(wordings):
    with pytest.raises(InputError, match="no prompt for dialogue 8"):
        wordings("8")
