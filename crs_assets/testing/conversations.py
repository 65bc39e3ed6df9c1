"""What every system and every simulated user that is a class or a service must do."""

from typing import Any, ClassVar

import polars as pl
import pytest

from crs_assets.core.builder import Builder
from crs_assets.testing.contract import Contract, Laboratory, make, offered_in_a_chat

_KEY, _N_CASES = "tested", 4
_SAID = ["case_index", "repeat", "role", "content", "items"]


class _InConversations(Contract):
    """The base of both contracts. `settings` may have `options` and `uses`."""

    entries: ClassVar[dict[str, Any]] = {}
    """The study's `models` and `pools`, for `uses` to name."""

    @classmethod
    def _study(cls, **simulation: Any) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _turns(cls, laboratory: Laboratory, **simulation: Any) -> pl.DataFrame:
        builder = cls._builder(laboratory, **simulation)
        make(builder, "simulated_turns", _KEY)
        return builder.gather(builder.graph.step("simulated_turns")).filter(pl.col("round") > 0)

    @classmethod
    def _builder(cls, laboratory: Laboratory, **simulation: Any) -> Builder:
        keys = cls._study(**{"cases": _N_CASES, "rounds": 3} | simulation)
        models = {"popular": {"backend": "baseline", "model": "popularity"}}
        return laboratory.builder(
            **{**cls.entries, **keys, "models": models | cls.entries.get("models", {})}
        )

    @pytest.fixture(scope="class")
    @classmethod
    def turns(cls, laboratory: Laboratory) -> pl.DataFrame:
        return cls._turns(laboratory)

    def test_one_conversation_does_not_change_another(
        self, laboratory: Laboratory, turns: pl.DataFrame
    ) -> None:
        """Keep no state on the instance, and draw random numbers only from the argument `seed`."""
        others = self._turns(laboratory, cases=2 * _N_CASES, repeats=2)
        same = others.filter(pl.col("case_index").is_in(turns["case_index"].implode()), repeat=0)
        assert same[_SAID].rows() == turns[_SAID].rows()


class SystemContract(_InConversations):
    """The tests of a pipeline that is a class, or whose `component` is a service's address."""

    @classmethod
    def _study(cls, **simulation: Any) -> dict[str, Any]:
        entry = {"url" if "://" in cls.component else "class": cls.component, **cls.settings}
        return {"pipelines": {_KEY: entry}, "simulation": simulation}

    def test_it_offers_items_and_no_more_than_are_shown(self, turns: pl.DataFrame) -> None:
        replies = turns.filter(role="assistant")
        assert replies["n_listed"].sum() > 0
        assert (replies["n_listed"] == replies["items"].list.len()).all()

    def test_it_serves_a_chat_from_its_saved_folder(self, laboratory: Laboratory) -> None:
        builder, message = self._builder(laboratory), "Please suggest something."
        first, second = (offered_in_a_chat(builder, _KEY, message) for _ in range(2))
        assert first == second


class UserContract(_InConversations):
    """The tests of a simulated user that is a class."""

    @classmethod
    def _study(cls, **simulation: Any) -> dict[str, Any]:
        pipeline = {"class": "crs_assets.testing.conversations:AsksAndOffers"}
        user = {"class": cls.component, **cls.settings}
        return {"pipelines": {_KEY: pipeline}, "simulation": {"user": user, **simulation}}

    def test_it_answers_every_reply(self, turns: pl.DataFrame) -> None:
        said = turns.filter(role="user")["content"]
        assert said.len() > 0 and "" not in said

    def test_it_names_no_target(self, turns: pl.DataFrame) -> None:
        assert not turns["names_target"].any()


class AsksAndOffers:
    """The system that a tested user meets. It asks for a genre and offers an item, in turns."""

    version = "1"

    def __init__(self, catalog: pl.DataFrame) -> None:
        self._ids = catalog["item_id"].to_list()

    def reply(self, messages: list[dict[str, Any]]) -> dict[str, Any]:
        n_replies = sum("items" in message for message in messages)
        if n_replies % 2:
            return {"text": "How about this one?", "items": [self._ids[n_replies // 2]]}
        return {"text": "Which genre would you like?", "items": []}
