import json
import subprocess
import sys
from unittest.mock import patch

import pytest

from crs_assets.core.storage import versions
from crs_assets.errors import CrsError, InputError
from crs_assets.pipelines import load_pipeline
from crs_assets_tests.support import films, hub
from crs_assets_tests.support.gateway import answer, error, streamed
from crs_assets_tests.support.talking import RETRIEVERS, talking_workspace

TASTE = "I loved Silent Harbour, and I hated Lucky Planet."
SAID = f"{TASTE} Maybe a story about sailors"


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    workspace = talking_workspace(tmp_path_factory.mktemp("talk"))
    workspace.run("--select", "pipelines")
    with patch.dict("os.environ", workspace.environment):
        yield workspace


def folder_of(talk, key, study="talk"):
    return talk.home.models / study / "pipelines" / key


@pytest.fixture
def quick(talk):
    return load_pipeline(folder_of(talk, "quick"))


def recommended(talk, *arguments, study="study.yaml"):
    result = talk.crs("recommend", study, *arguments, "--format", "json")
    assert result.status == 0, result.err
    return json.loads(result.out)


@pytest.mark.parametrize(
    "key",
    [*(f"{name}-4" for name in RETRIEVERS), "hybrid", "sasrec", "own", "fused", "crag", "local"],
)
def test_every_retriever_and_ranker_offers_only_new_items_of_the_catalogue(talk, key):
    rows = recommended(talk, SAID, "--recommender", key, "-n", "3")
    assert [row["rank"] for row in rows] == [1, 2, 3]
    assert all(films.TITLES[row["item_id"]] == row["title"] and row["reason"] for row in rows)
    assert len({row["item_id"] for row in rows} - {"100", "114"}) == 3


def test_a_pipeline_ranks_as_its_model_does_on_the_leaderboard(talk, quick):
    talk.run("--model", "ease", "--pool", "none", "--select", "responses")
    (case,) = talk.sql(
        "FROM talk.cases JOIN talk.responses USING (case_index) WHERE case_index = 0"
    )
    offered = quick.with_arguments(size=3).recommend(case["messages"][:1])
    assert [each.item_id for each in offered] == case["item_ids"][:3]


def test_nothing_comes_twice_in_a_conversation(talk):
    quick = load_pipeline(folder_of(talk, "slots")).with_arguments(size=2)
    messages, seen = [], []
    for text in ("i liked silent harbour", "Not those. I have seen Silent Dragon", "More, please"):
        messages.append({"role": "user", "content": text})
        messages.append((turn := quick.reply(messages)).message)
        seen += [each.item_id for each in turn.recommendations]
        assert all(each.title in turn.text for each in turn.recommendations)
    assert len(set(seen) - {"100"}) == 6
    assert "105" not in seen[2:]
    assert [turn.attitudes[item] for item in seen[:2]] == [-1, -1]


def test_an_unwanted_genre_is_left_out_until_it_is_asked_for(quick):
    def genres(*texts, **arguments):
        messages = [{"role": "user", "content": text} for text in texts]
        offered = quick.with_arguments(size=5, **arguments).recommend(messages)
        return {genre for each in offered for genre in each.genres}

    squeamish = "I loved Silent Harbour, but nothing too gory"
    assert genres(squeamish) == {"Drama"}
    for refusal in (
        "I can't stand horror",
        "Horror is not my thing",
        "Horror? No thanks.",
        "less gore",
        "I'm not into war films or horror",
    ):
        assert genres(f"I loved Silent Harbour. {refusal}") == {"Drama"}, refusal
    assert genres("I loved Silent Harbour. No drama, something scary") == {"Horror"}
    assert genres(squeamish, "Make it scary after all") == {"Horror"}
    assert genres(squeamish, heeds_genres=False) == {"Drama", "Horror"}


@pytest.mark.parametrize("key", ["quick", "slots"])
def test_with_nothing_to_go_on_it_asks(talk, key):
    turn = load_pipeline(folder_of(talk, key)).reply("Hello")
    assert (turn.recommendations, "Tell me" in turn.text) == ([], True)


class Saying:
    def __init__(self, text):
        self.text, self.offered = text, None

    def write(self, messages, offered):
        self.offered = [each.title for each in offered]
        yield from (self.text[:end] for end in range(len(self.text) + 1))


class Listing:
    def recommend(self, messages, attitudes, excluded):
        return ["999", "100", "129", "129", "128"]


@pytest.mark.parametrize(
    "stray",
    [
        "Also try Frozen Planet.",
        'You will love "zorblax" too.',
        "I also suggest Zorblax Rising (2031).",
        "Watch Silent Harbour again!",
        "Zorblax is also a must-see.",
        "Try Last Wedding (1998) or Lucky Planet.",
        "You might like Silent Harbour or Last Wedding (1998).",
        "\n1. Zorblax\n",
    ],
)
def test_a_reply_never_shows_another_title_even_while_it_streams(quick, stray):
    sound = f"As you liked Silent Harbour, try {films.title(29)}."
    own = quick.with_modules(recommender=Listing(), generator=Saying(f"{sound} {stray} Enjoy!"))
    turns = list(own.stream(TASTE))
    assert [each.item_id for each in turns[0].recommendations] == ["129", "128"]
    assert turns[-1].text.split() == f"{sound} Enjoy!".split()
    assert len({turn.text for turn in turns}) > 3
    assert not any(
        word in turn.text.lower() for turn in turns for word in ("zorb", "froz", "again", "lucky")
    )


def test_fill_blank_writes_slots_and_then_fills_them(talk):
    writer = Saying("Start with [ITEM], then [item]. Or else [ITEM].")
    slots = load_pipeline(folder_of(talk, "slots"))
    turn = slots.with_modules(recommender=Listing(), generator=writer).reply(TASTE)
    assert writer.offered == ["[ITEM]"] * 2
    assert turn.text == f"Start with {films.title(29)}, then {films.title(28)}."


@pytest.mark.system
def test_a_real_model_streams_after_the_recommendations_and_is_asked_once(talk):
    written = load_pipeline(folder_of(talk, "written")).with_arguments(strategy="encouragement")
    first, *_, last = written.stream(TASTE)
    assert (first.text, first.recommendations) == ("", last.recommendations)
    assert any(each.title[:-7] in last.text for each in last.recommendations)
    assert written.reply(TASTE).text == last.text
    calls = "FROM ledger.calls JOIN ledger.prompts USING (prompt_hash) WHERE max_tokens = 40"
    assert "urge them to try" in talk.value(f"SELECT messages[-1].content {calls}")


@pytest.fixture
def hosted(talk, gateway):
    model = gateway.model(price={"input": 1000, "output": 0}, retries=0)
    pipelines = {"p": {"linker": "m", "recommender": "ease", "generator": "m"}}
    study = talk.write(
        name="hosted", extends="study.yaml", models={"m": model}, pipelines=pipelines
    )
    gateway.script = lambda seen: answer("Crimson Orchard | 2")
    assert recommended(talk, "Hello", "--pipeline", "p", study=study)
    return load_pipeline(folder_of(talk, "p", "hosted"))


def test_a_served_model_links_and_streams_while_a_preview_shows(talk, hosted, gateway):
    pieces = "That is ", "a fine ", "choice."
    gateway.script = lambda s: (
        streamed(*pieces) if s.body.get("stream") else answer("Last Planet | 1")
    )
    preview, chosen, *_, last = hosted.stream(TASTE)
    assert preview.is_preview and preview.recommendations[0].title.startswith("Silent")
    assert chosen.recommendations[0].title.startswith("Last")
    assert last.text.startswith("That is a fine choice. You might enjoy Last")
    assert talk.value("SELECT cost FROM ledger.calls WHERE text = 'That is a fine choice.'") == 0.1


STATUS, CUT_OFF, HEADERS = streamed("That is ", finish_reason=None)
OVERLOADED = CUT_OFF + b'data: {"error": {"message": "Overloaded."}}\n\n'


def test_a_failed_reply_is_told_in_plain_words_and_is_asked_again(hosted, gateway):
    faults = {
        "It went wrong.": error(500),
        "The reply broke off before its end.": (STATUS, CUT_OFF, HEADERS),
        "its end. The server said: Overloaded.": (STATUS, OVERLOADED, HEADERS),
    }
    for words, fault in faults.items():
        gateway.script = lambda seen, fault=fault: fault
        with pytest.raises(CrsError, match=f"'m' failed.*{words}$"):
            hosted.reply("Hello")
    gateway.script = lambda seen: streamed("Fine.")
    assert hosted.reply("Hello").text.startswith("Fine.")


@pytest.mark.system
def test_a_saved_pipeline_has_no_pickle_and_needs_neither_study_nor_dagster(talk, tmp_path):
    pipeline = load_pipeline(folder_of(talk, "quick")).with_arguments(size=3)
    pipeline.save(tmp_path / "saved")
    kinds = {path.suffix for path in (tmp_path / "saved").rglob("*.*")}
    assert kinds == {".yaml", ".md", ".parquet", ".npz"}
    start = "import sys; from crs_assets.pipelines import load_pipeline\n"
    fetch = start + "load_pipeline('someone/saved').save(sys.argv[1])"
    reply = (
        start
        + "print(load_pipeline(sys.argv[1]).reply(sys.argv[2]).text, 'dagster' in sys.modules)"
    )
    copy, environment = tmp_path / "copy", talk.environment | {"CRS_HOME": str(tmp_path / "empty")}
    with hub.serving_folder(tmp_path / "saved", "someone/saved") as variables:
        subprocess.check_call([sys.executable, "-c", fetch, copy], env=environment | variables)
    printed = subprocess.check_output([sys.executable, "-c", reply, copy, SAID], env=environment)
    assert printed.decode() == f"{pipeline.reply(SAID).text} False\n"


def test_code_from_the_hub_runs_only_if_it_is_trusted(talk, monkeypatch):
    recommended(talk, SAID, "--recommender", "own")
    folder = folder_of(talk, "own-alone")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: folder)
    with pytest.raises(InputError, match="runs code of its own"):
        load_pipeline("someone/own")
    assert load_pipeline("someone/own", trusted=True).recommend(SAID)[0].item_id == "129"


def test_a_newer_or_broken_folder_is_refused_and_nothing_is_overwritten(talk, quick, tmp_path):
    load_pipeline(folder_of(talk, "slots")).save(saved := tmp_path / "saved")
    quick.save(saved)
    assert list(saved.glob("hybrid/*")) == []
    with pytest.raises(InputError, match="holds something else"):
        quick.save(tmp_path)
    (saved / "catalog.parquet").unlink()
    with pytest.raises(InputError, match=r"lacks catalog\.parquet"):
        load_pipeline(saved)
    (saved / "pipeline.yaml").write_text(f"version: {versions.PIPELINE + 1}")
    with pytest.raises(InputError, match="newer crs-assets"):
        load_pipeline(saved)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "MESSAGE is empty"),
        (["Hi", "--pipeline", "quik"], "Did you mean 'quick'"),
        (["Hi", "--recommender", "bpr"], "bpr serves only users that it was fitted on"),
        (["Hi", "--recommender", "none"], "'none' ranks nothing"),
        (["x" * 10_001], "at most 10,000 characters"),
    ],
    ids=range(5),
)
def test_bad_arguments_get_one_line(talk, arguments, message):
    result = talk.crs("recommend", "study.yaml", *arguments)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_a_study_without_pipelines_talks_through_a_model_that_can(finished):
    printed = finished.crs("recommend", "study.yaml", "I liked Silent Orchard").out
    assert " 1. Silent Harbour (1970)\n    Ranked high for someone who likes Silent Orch" in printed
    refused = finished.crs("recommend", "study.yaml", "Hi", "--recommender", "sharp")
    assert "'sharp' is only a file of earlier lists" in refused.err
