"""A result that was stored in format 1 fits its cases in every later release. Never rewrite it."""

import json
from pathlib import Path

from crs_assets.core.storage.versions import RESULT
from crs_assets_tests.support.shop import POP, study_of

KEPT = Path(__file__).with_name("result_v1.jsonl")


def test_the_kept_result_passes_the_check_and_todays_format_is_its_own(shop):
    study = study_of(shop, protocol="next-turn", models={"pop": POP})
    checked = shop.crs("leaderboard", "check", study, str(KEPT))
    assert checked.status == 0, checked.err

    shop.run("--select", "leaderboard")
    shop.crs("leaderboard", "store", study, "pop", "--out", "new.jsonl")
    (old_card, *old), (new_card, *new) = (
        map(json.loads, file.read_text().splitlines()) for file in (KEPT, shop.folder / "new.jsonl")
    )
    assert (RESULT, list(new_card), new) == (1, list(old_card), old)
