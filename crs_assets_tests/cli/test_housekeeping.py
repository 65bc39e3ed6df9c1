import asyncio
import json

import pytest

from crs_assets import open_study
from crs_assets.errors import InputError
from crs_assets_tests.support.gateway import answer
from crs_assets_tests.support.shop import LEARNER, POP, study_of


def test_clean_says_what_it_removes_and_spares_the_ledger_and_the_weights(shop, gateway):
    gateway.script = lambda seen: answer("1. Horror Story 1")
    study_of(shop, models={"hosted": gateway.model(), "learner": LEARNER}, limit=2)
    shop.run()
    (listed,) = json.loads(shop.crs("list", "--format", "json").out)
    assert (listed["study"], listed["runs"], listed["weights_bytes"] > 0) == ("shop", 2, True)
    assert "in data/tables/shop" in shop.crs("clean", "study.yaml", "--dry-run").out
    assert len(shop.sql("FROM shop.leaderboard")) == 6

    assert shop.crs("clean", "shop", "--yes").status == 0
    assert shop.crs("sql", "FROM shop.leaderboard").status == 2
    built = shop.run().built
    assert ("scores" in built, "baselines" in built, len(gateway.seen)) == (True, False, 2)

    assert shop.crs("clean", "shop", "--weights", "--yes").status == 0
    assert json.loads(shop.crs("list", "--format", "json").out) == []
    assert shop.value("SELECT count(*) FROM ledger.calls") == 2


@pytest.mark.parametrize("name", ["..", "ledger", "*", "smal"])
def test_clean_takes_only_the_name_of_a_stored_study(finished, name):
    assert "holds no study" in finished.crs("clean", name, "--yes").err


@pytest.mark.system
def test_a_notebook_runs_a_study_from_its_event_loop(shop, gateway, monkeypatch):
    monkeypatch.setenv("CRS_HOME", str(shop.home.root))
    gateway.script = lambda seen: answer("1. Horror Story 1")
    file = study_of(shop, models={"hosted": gateway.model(), "pop": POP}, limit=2)
    study = open_study(shop.folder / file)
    with pytest.raises(InputError, match="Call `run` first"):
        study.table("leaderboard")

    async def cell():
        study.run(select="leaderboard")

    asyncio.run(cell())
    assert study.table("leaderboard")["model"].unique().sort().to_list() == ["hosted", "pop"]
    assert study.compare("hosted", "pop")["n_cases"] == 2
    with pytest.raises(InputError, match="Did you mean 'pop'"):
        study.run(models=["pip"])
