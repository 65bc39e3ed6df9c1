"""What the constructor of a user's class is offered."""

import json

import pytest

from crs_assets.core.needs import Ref
from crs_assets.errors import InputError
from crs_assets.evaluation.leaderboard_topics import BASELINE_LOSS
from crs_assets.pipelines import load_pipeline
from crs_assets.report.topics import draw
from crs_assets_tests.support.building import build, builder_in
from crs_assets_tests.support.guides import save_files_of
from crs_assets_tests.support.shop import study_of
from crs_assets_tests.support.workspace import MINILM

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


SPY = """
import json, pathlib

def note(*what):
    with open(pathlib.Path(__file__).with_name("notes.log"), "a") as log:
        print(json.dumps(what), file=log)

class Net:
    version = 1

    def __init__(self, catalog, seed, log_epoch):
        self.items, self.log_epoch = catalog["item_id"].to_list(), log_epoch

    def fit(self, train, validation):
        note("fit", self.log_epoch(3, stage="warm"), self.log_epoch(2, 2.5, validate=True))

    def save(self, folder):
        (folder / "order").write_text(" ".join(self.items))

    def load(self, folder):
        self.items = (folder / "order").read_text().split()

    def rank(self, request):
        return self.items

class Linking(Net):
    def __init__(self, catalog, linked_entities, entities, knowledge_graph):
        self.items, self.linked = catalog["item_id"].to_list(), linked_entities
        self.names = dict(entities["entity_id", "name"].rows())
        note("relations", sorted(set(knowledge_graph["relation"])))

    def fit(self, train, validation):
        note("fit", [self.names[each] for each in self.linked(train[0])], train[0]["liked"])

    def rank(self, request):
        note("rank", [self.names[each] for each in self.linked(request)])
        return self.items

class Near:
    def __init__(self, catalog, embeddings):
        self.items, self.embeddings = catalog["item_id"], embeddings

    def rank(self, request):
        scores = self.embeddings.items @ self.embeddings.encode(request["messages"][-1]["content"])
        return list(self.items[(-scores).argsort()])

class Wordy(Near):
    def __init__(self, word_edges): ...

class Namesake:
    def __init__(self, embeddings="horror1"):
        self.rank = lambda request: [embeddings]

    def rank(self, request): ...
"""


@pytest.fixture
def notes(shop):
    (shop.folder / "spy.py").write_text(SPY)
    (log := shop.folder / "notes.log").touch()
    lines = lambda: map(json.loads, log.read_text().splitlines())  # noqa: E731
    return lambda kind: [rest for first, *rest in lines() if first == kind]


def with_class(shop, name, pipelines=None, **keys):
    entry = {"backend": "python", "class": f"spy:{name}", **keys}
    study_of(shop, models={"mine": entry}, pipelines=pipelines)


def first_items(shop):
    answers = builder_in(shop).get(Ref("rankings", ("mine", "none")))
    return set(answers.filter(scoring="raw")["item_ids"].list.first())


TALK = {"talk": {"recommender": "mine"}}


def test_entities_are_linked_in_fit_in_rank_and_in_a_chat(shop, notes):
    with_class(shop, "Linking", TALK)
    assert "entities" in build(shop, "responses,pipelines")
    ((names, (liked,)),) = notes("fit")
    assert {name.lower() for name in names} == {"horror", f"horror story {liked[-1]}"}
    assert notes("relations")[0] == [["genre"]]
    assert {"western", "western story 0"} == {name.lower() for name in notes("rank")[-1][0]}
    saved = shop.home.models / "shop/pipelines/talk"
    load_pipeline(saved).reply("A comedy, like Western Story 2")
    _, names = json.loads((saved / "notes.log").read_text().splitlines()[-1])
    assert {name.lower() for name in names} == {"comedy", "western story 2"}


def test_only_what_is_asked_for_is_built(shop, notes):
    with_class(shop, "Namesake")
    assert build(shop, "rankings").keys().isdisjoint({"entities", "overview_embeddings"})
    assert first_items(shop) == {"horror1"}


def test_embeddings_serve_a_study_and_a_chat(shop, notes):
    with_class(shop, "Near", TALK, encoder=MINILM)
    assert build(shop, "responses,pipelines")["overview_embeddings"] == 1
    turn = load_pipeline(shop.home.models / "shop/pipelines/talk").reply("Recommend a western")
    assert turn.recommendations[0].item_id.startswith("western")


def test_a_missing_word_graph_is_named(shop, notes):
    with_class(shop, "Wordy")
    with pytest.raises(InputError, match=r"Add `dataset\.word_graph`"):
        build(shop, "responses")


def test_logged_epochs_reach_the_table_and_the_figure(shop, notes):
    with_class(shop, "Net", label="Ours")
    build(shop, "baseline_fits")
    fits = builder_in(shop).get(Ref("baseline_fits", ("mine",)))
    ((nothing, ndcg),) = notes("fit")
    logged = [(e["stage"], e["loss"], e["validation_ndcg_10"]) for e in fits["stages"][0]]
    assert logged == [("warm", 3, nothing), ("recommend", 2, ndcg)] and 0 < ndcg < 1
    assert fits["n_epochs"].item() == 1
    assert "Ours: warm" in json.dumps(draw(BASELINE_LOSS, builder_in(shop).get).specification)


def test_a_version_keeps_the_weights_through_an_edit_but_not_the_answers(shop, notes):
    with_class(shop, "Net")
    build(shop, "rankings")
    before = first_items(shop)
    edited = SPY.replace("return self.items\n", "return self.items[::-1]\n", 1)
    (shop.folder / "spy.py").write_text(edited)
    assert build(shop, "rankings").keys() == {"responses", "rankings"}
    assert first_items(shop).isdisjoint(before) and len(notes("fit")) == 1
    (shop.folder / "spy.py").write_text(edited.replace("version = 1", "version = 2"))
    assert "baselines" in build(shop, "rankings")


def test_a_version_of_anothers_base_class_keeps_no_weights(shop, notes):
    source = "from spy import Net\nclass Variant(Net):\n    depth = 1\n"
    (shop.folder / "variant.py").write_text(source)
    study_of(shop, models={"mine": {"backend": "python", "class": "variant:Variant"}})
    build(shop, "baselines")
    (shop.folder / "variant.py").write_text(source.replace("1", "2"))
    assert build(shop, "baselines") == {"baselines": 1}


def test_released_weights_are_loaded_without_fitting(shop, notes):
    (shop.folder / "released").mkdir()
    with_class(shop, "Net", pretrained="released")
    with pytest.raises(InputError, match=r"could not load the weights in .*released.*spy\.py:"):
        build(shop, "rankings")
    for item in ("comedy1", "western2"):
        (shop.folder / "released/order").write_text(item)
        assert "baselines" not in build(shop, "rankings")
        assert first_items(shop) == {item}
    assert notes("fit") == []


def test_released_weights_come_from_the_hub_at_their_revision(shop, notes, monkeypatch, tmp_path):
    (tmp_path / "order").write_text("comedy3")
    folders = {("someone/net", "v2"): tmp_path}
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda n, revision: folders[n, revision]
    )
    with_class(shop, "Net", pretrained="someone/net@v2")
    build(shop, "rankings")
    assert first_items(shop) == {"comedy3"}
    with_class(shop, "Net", pretrained="someone/net@v3")
    with pytest.raises(InputError, match="cannot be had from the hub"):
        build(shop, "rankings")


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("Net", {"weights": "released.npz"}, "write `pretrained: FOLDER`"),
        ("Net", {"pretrained": "spy.py"}, "gets a folder"),
        ("Net", {"pretrained": "a/b", "seeds": [1]}, "mine.seeds: .* is not fitted"),
        ("Near", {"pretrained": "a/b"}, "needs a method `load`"),
        ("Net", {"encoder": "a/b"}, "no parameter `embeddings`"),
        ("Net", {"weight": 1}, "(?s)unknown key(?!.*weights)"),
    ],
)
def test_keys_that_cannot_work_are_refused(shop, notes, name, keys, message):
    with_class(shop, name, **keys)
    with pytest.raises(InputError, match=message):
        builder_in(shop)


def test_the_class_of_the_guide_learns(shop):
    save_files_of("own-models.md", shop.folder)
    study_of(shop, models={"mine": {"backend": "python", "class": "linked:Linked"}})
    build(shop, "baseline_fits,responses")
    (first, *_, last) = builder_in(shop).get(Ref("baseline_fits", ("mine",)))["stages"][0]
    assert last["loss"] < first["loss"] and last["validation_ndcg_10"] > 0.3
