"""What is particular to each neural recommender. Their common contract is tested beside this."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from crs_assets.core.builder import Builder
from crs_assets.errors import CrsError
from crs_assets.recommenders.ranks import ScoringRetriever
from crs_assets.recommenders.trainable.networks import trainer
from crs_assets.recommenders.trainable.networks.tensors import EmbeddedTexts
from crs_assets.recommenders.trainable.neural import (
    Conversation,
    MessageStep,
    Slot,
    masked,
    named_later,
)
from crs_assets.recommenders.trainable.neural_network import ConversationNetwork, ItemFeatures
from crs_assets.recommenders.training import WITH_TEXT_AND_GRAPH
from crs_assets.study.components.assets import EXAMPLES, OPINIONS, QUERIES
from crs_assets.study.components.kinds import trainable_named
from crs_assets.study.components.queries import Query
from crs_assets_tests.support import films, networks, tastes
from crs_assets_tests.support.building import make
from crs_assets_tests.support.networks import fitted, study_of
from crs_assets_tests.support.workspace import Workspace


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("tastes"))
    networks.write_corpus(workspace.folder)
    return workspace


def saying(text):
    return Query(0, "new", turns=[text], roles=["user"], turn=1, allows_repeats=True)


def network_of(neural):
    """Its networks without the other signals, which could find the target by its overview."""
    return neural.scorer._sources[0].network


def with_requests(corpus, name, request_for):
    """A dataset in which the seeker names no film, and asks for the target in other words."""
    records = [films.dialogue(f"r{n}", "100", str(100 + n % 6)) for n in range(120)]
    for number, record in enumerate(records):
        record["messages"][0]["text"] = request_for(number % 6)
    films.write_lines(corpus.folder / f"{name}.jsonl", records)
    return networks.DATASET | {"train_dialogues": f"{name}.jsonl"}


@pytest.mark.parametrize("name", ["kgsf", "neural"])
def test_it_recommends_from_words_alone(corpus, name):
    dataset = with_requests(corpus, "words", lambda n: f"Something with {tastes.SUBJECTS[n]}")
    _, scorer = fitted(study_of(corpus, name, "words", dataset=dataset), name)
    scorer = network_of(scorer) if name == "neural" else scorer
    scores = scorer.scores([saying(f"Anything about {each}?") for each in tastes.SUBJECTS])
    assert scores.argmax(1).tolist() == list(range(6))


def test_kbrd_links_people_and_reaches_their_films_through_the_graph(corpus):
    people = [f"{name} Voss" for name in ("Ada", "Bo", "Cy", "Di", "Eli", "Flo")]
    edges = "".join(f"{100 + n},director,{person}\n" for n, person in enumerate(people))
    (corpus.folder / "edges.csv").write_text("head,relation,tail\n" + edges)
    dataset = with_requests(corpus, "people", lambda n: f"Something by {people[n]}")
    dataset |= {"graph": {"edges": "edges.csv"}}
    _, scorer = fitted(study_of(corpus, "kbrd", "people", dataset=dataset), "kbrd")
    scores = scorer.scores([saying(f"i adore {person.lower()}'s work") for person in people])
    assert scores.argmax(1).tolist() == list(range(6))


def test_a_killed_training_goes_on_to_the_weights_of_a_whole_one(corpus, home, monkeypatch):
    monkeypatch.setattr(trainer, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    epochs, train_epoch = [], trainer._Run.train_epoch
    whole, _ = fitted(builder := study_of(corpus, "kgsf", "resumed", {"epochs": 3}), "kgsf")

    def interrupted_once(run, progress):
        epochs.append(run)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        train_epoch(run, progress)

    monkeypatch.setattr(trainer._Run, "train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        fitted(Builder(builder.graph, home, builder.write), "kgsf")
    assert list(home.checkpoints.rglob("*.pt"))
    resumed, _ = fitted(Builder(builder.graph, home, builder.write), "kgsf")
    assert [each.stage for each in resumed.card.stages] == ["align", *["recommend"] * 3]
    assert len(epochs) == 5
    assert all(np.array_equal(array, resumed.arrays[key]) for key, array in whole.arrays.items())
    assert not list(home.checkpoints.rglob("*.pt"))


def test_another_seed_gives_other_weights(corpus):
    first, second = (
        fitted(study_of(corpus, "kbrd", f"seed{seed}", {"seed": seed, "epochs": 1}), "kbrd")[0]
        for seed in (1, 2)
    )
    assert not np.allclose(first.arrays["entity_vectors"], second.arrays["entity_vectors"])


def test_kgsf_is_refused_without_a_graph_of_words(corpus):
    with pytest.raises(CrsError, match="kgsf needs a graph of words"):
        study_of(corpus, "kgsf", "wordless", dataset=tastes.DATASET)


def test_autorec_tells_which_of_two_films_is_liked(corpus):
    def said(liked, hated, starts_with_the_liked):
        return [f"I loved {liked}", f"I hated {hated}"][:: 1 if starts_with_the_liked else -1]

    records = []
    for number in range(150):
        liked, hated, target = (str(100 + n) for n in Random(number).sample(range(30), 3))
        record = films.dialogue(f"r{number}", liked, target)
        record["initiatorQuestions"][hated] = films.LIKED | {"liked": 0}
        texts = said(f"@{liked}", f"@{hated}", number % 2)
        record["messages"][:1] = [{"senderWorkerId": 1, "text": text} for text in texts]
        records.append(record)
    films.write_lines(corpus.folder / "moods.jsonl", records)
    settings = {"epochs": 1, "sentiment_epochs": 25, "sentiment_width": 16, "learning_rate": 0.005}
    dataset = networks.DATASET | {"train_dialogues": "moods.jsonl"}
    _, model = fitted(study_of(corpus, "autorec", "moods", settings, dataset=dataset), "autorec")
    for starts_with_the_liked in (True, False):
        turns = said(films.title(3), films.title(9), starts_with_the_liked)
        query = Query(0, "new", mentioned=["103", "109"], turns=turns, roles=["user"] * 2)
        (ratings,) = model.scorer.ratings([query])
        assert ratings[3] > 0.5 > ratings[9]


def test_autorec_is_pretrained_on_the_films_that_movielens_has_too(corpus):
    settings = {"movielens": True, "epochs": 2}
    with pytest.raises(CrsError, match="too few of MovieLens's films"):
        fitted(study_of(corpus, "autorec", "unknown", settings), "autorec")
    known = "900,Toy Story (1995),1\n901,The Godfather (1972),1\n"
    (corpus.folder / "more.csv").write_text((corpus.folder / "movies.csv").read_text() + known)
    dataset = networks.DATASET | {"catalog": "more.csv"}
    checkpoint, _ = fitted(
        study_of(corpus, "autorec", "known", settings, dataset=dataset), "autorec"
    )
    stages = dict.fromkeys(each.stage for each in checkpoint.card.stages)
    assert list(stages) == ["sentiment", "movielens", "ratings", "recommend"]


def test_unicrs_with_its_aids_for_few_steps_takes_a_batch_of_one(corpus):
    aids = {"embedding_scale": 30, "normalize_state": True, "batch_size": 119, "epochs": 1}
    builder = study_of(corpus, "unicrs", "aided", aids)
    _, model = fitted(builder, "unicrs")
    assert len(builder.get(WITH_TEXT_AND_GRAPH).train) == 120
    queries = [saying("I loved it"), saying("Try a story")]
    np.testing.assert_allclose(model.scores(queries)[1], model.scores(queries[1:])[0], atol=1e-4)


def likeliest_first_tokens(writer, contexts):
    """By the path that training takes, which must agree with the one that writes."""
    frozen, prompt = writer.frozen, writer.prompter(writer.vectors, contexts, for_reply=True)
    states = frozen._states(prompt, frozen._openings([each.messages for each in contexts]))
    return frozen._tokenizer.batch_decode(frozen._model.lm_head(states[:, -1:]).argmax(2))


def test_unicrs_learns_to_write_the_reply_that_its_recommender_reads(corpus):
    settings = {"generate_epochs": 3, "generate_learning_rate": 0.01, "generate_batch_size": 32}
    builder = study_of(corpus, "unicrs", "writing", settings | {"reply_tokens": 6, "epochs": 1})
    checkpoint, model = fitted(builder, "unicrs")
    stages = checkpoint.card.stages
    assert [each.stage for each in stages] == ["pretrain", *["generate"] * 3, "recommend"]
    assert stages[3].validation_loss < stages[1].validation_loss
    make(builder, ("cases",))
    queries = builder.get(QUERIES)[:3]
    contexts = model.scorer.reader.contexts(queries)
    replies = [each.messages[-1] for each in contexts]
    assert all(reply.role == "assistant" and reply.text for reply in replies)
    asked = [each._replace(messages=each.messages[:-1]) for each in contexts]
    firsts = likeliest_first_tokens(model.scorer.reader.writer, asked)
    assert all(reply.text.startswith(first) for reply, first in zip(replies, firsts, strict=True))
    np.testing.assert_allclose(model.scores(queries)[1], model.scores(queries[1:2])[0], atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"language_model": "./tiny-bert"}, "needs a GPT-2"),
        ({"layers": 2}, "has 1 layers"),
        ({"generate_epochs": 1, "reply_tokens": 2000}, "Lower `context_tokens` or `reply_tokens`"),
    ],
)
def test_unicrs_names_a_setting_that_its_language_model_cannot_meet(corpus, settings, message):
    with pytest.raises(CrsError, match=message):
        fitted(study_of(corpus, "unicrs", "misfit", settings), "unicrs")


def test_neural_fills_a_mask_from_the_words_after_it(corpus):
    builder = study_of(corpus, "neural", "masks", protocol="whole-dialogue")
    checkpoint, scorer = fitted(builder, "neural")
    make(builder, ("cases",))
    cases = builder.get(EXAMPLES)
    firsts = ScoringRetriever(films.catalog(), network_of(scorer)).retrieve(
        [case.query for case in cases], 1
    )
    found = [[int(c.targets[0]) - 100] == first for c, first in zip(cases, firsts, strict=True)]
    assert np.mean(found) > 0.8  # The liked films alone leave three to choose from.
    assert {each.stage for each in checkpoint.card.stages} == {"recommend", "recommend 2"}
    unmasked = replace(cases[0].query, turns=cases[0].turns[:1], roles=["user"])
    assert np.isfinite(scorer.scores([unmasked])).all()


def test_without_hold_out_neural_is_refitted_for_as_many_epochs_as_were_best(corpus):
    settings = {"epochs": 40, "patience": 1, "hold_out": False}
    checkpoint, _ = fitted(study_of(corpus, "neural", "early", settings), "neural")
    scores = [epoch.validation_ndcg_10 for epoch in checkpoint.card.epochs]
    refits = [each for each in checkpoint.card.stages if each.stage == "refit"]
    assert len(refits) == np.argmax(scores) + 1 < len(scores)


AS_AT_FIRST = {"networks": 1, "weight_of_similar": 0, "weight_of_later": 0.5} | dict.fromkeys(
    ("learns_words", "uses_talk", "uses_style", "uses_order"), False
)


def test_weights_from_before_neurals_later_settings_stay_valid_and_score_alike(corpus):
    assert trainable_named("neural", AS_AT_FIRST | {"hold_out": False}).chosen_settings == {}
    checkpoint, scorer = fitted(
        study_of(corpus, "neural", "first", AS_AT_FIRST | {"epochs": 1}), "neural"
    )
    for key in AS_AT_FIRST.keys() - {"weight_of_later"}:
        del checkpoint.card.settings[key]
    np.savez(corpus.folder / "first.npz", **checkpoint.stored)
    _, restored = fitted(study_of(corpus, "neural", "later", {"checkpoint": "first.npz"}), "neural")
    query = saying("Anything about sailors?")
    assert np.array_equal(restored.scores([query]), scorer.scores([query]))


def test_neural_learns_from_a_further_corpus_first_and_from_its_own_last(corpus):
    other = with_requests(corpus, "other", lambda n: f"Something with {tastes.SUBJECTS[n]}")
    own = with_requests(corpus, "own", lambda n: "Anything")
    keys = {"dataset": own, "also_learn_from": {"other": other}}
    checkpoint, scorer = fitted(
        study_of(corpus, "neural", "both", {"networks": 1}, **keys), "neural"
    )
    stages = dict.fromkeys(each.stage for each in checkpoint.card.stages)
    assert list(stages) == ["pretrain for recommend", "recommend"]
    scores = network_of(scorer).scores([saying(f"Something with {s}") for s in tastes.SUBJECTS])
    assert scores.argmax(1).tolist() == list(range(6))


def test_in_a_chat_an_item_that_is_not_liked_moves_no_score(corpus):
    _, scorer = fitted(study_of(corpus, "neural", "chat", {"epochs": 1}), "neural")
    query = replace(saying(f"I loved {films.title(0)}"), liked=["100"], is_live=True)
    alone, with_a_dislike, with_a_like = (
        scorer.scores([replace(query, **items)])
        for items in (
            {"mentioned": ["100"]},
            {"mentioned": ["100", "110", "120"], "disliked": ["110"]},
            {"mentioned": ["100", "110"], "liked": ["100", "110"]},
        )
    )
    assert np.array_equal(alone, with_a_dislike) and not np.allclose(alone, with_a_like)


def test_whole_dialogues_are_split_apart_and_all_their_messages_name_a_training(corpus):
    def data_of(study, last_words):
        records = list(tastes.records("r", 20))
        for record in records:
            record["messages"].append({"senderWorkerId": 1, "text": last_words})
        films.write_lines(corpus.folder / f"{study}.jsonl", records)
        dataset = networks.DATASET | {"train_dialogues": f"{study}.jsonl"}
        builder = study_of(corpus, "autorec", study, dataset=dataset)
        make(builder, ("opinions",), ("validation",), ("knowledge_graph",))
        return builder, builder.get(WITH_TEXT_AND_GRAPH)

    (builder, data), (_, other) = data_of("glad", "Thanks"), data_of("sad", "No")
    tables = data.train_dialogues, data.validation_dialogues, builder.get(OPINIONS)
    learnt, held, with_opinions = (set(table["dialogue_id"]) for table in tables)
    assert (len(learnt), len(held)) == (16, 4)
    assert learnt | held == with_opinions == {f"r{number}" for number in range(20)}
    spec = builder.study.trainable("autorec")
    assert data.identity() == other.identity()
    assert spec.fitted_on(data, None) != spec.fitted_on(other, None)


class _Letters:
    """Stands in for an encoder, since only the flow of information is tested with it."""

    def embed(self, texts):
        return np.array([[text.count(letter) for letter in "abcd"] for text in texts], np.float32)


def random_steps(random):
    return [
        MessageStep(
            random.choice("abcd"),
            random.random() < 0.5,
            random.sample(range(9), random.randrange(3)),
        )
        for _ in range(random.randrange(1, 8))
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_slot_sees_neither_later_messages_nor_other_conversations(seed):
    random, texts = Random(seed), EmbeddedTexts("abcd", _Letters())
    torch.manual_seed(seed)
    items = ItemFeatures(torch.randn(9, 4), torch.randint(3, (9, 2)))
    network, steps = (
        ConversationNetwork(items, 8, 0.3, reads_ahead=False).eval(),
        random_steps(random),
    )
    slots = [Slot(place) for place in range(len(steps) + 1)]
    batch = [Conversation(random_steps(random), [Slot(1)]), Conversation(steps, slots)]
    together = network(batch, texts, network.items())[1:]
    for slot, row in zip(slots, together, strict=True):
        alone = network([Conversation(steps[: slot.place], [slot])], texts, network.items())
        torch.testing.assert_close(alone[0], row, atol=1e-4, rtol=0)


def test_a_slots_later_items_are_those_that_are_new_after_its_turn():
    steps = [
        MessageStep("", True, [1]),
        MessageStep("", False, [2, 3]),
        MessageStep("", True, [1, 2, 4]),
    ]
    slots = [Slot(1, False, [2, 3]), Slot(2, True, [1, 2, 4])]
    assert named_later(Conversation(steps, slots)) == [[4], []]


def test_a_masked_item_is_nowhere_in_its_conversation():
    for random in map(Random, range(200)):
        whole = [*random_steps(random), MessageStep("a", False, [0])]
        steps, slots = masked(Conversation(whole, []), random)
        hidden = {item for slot in slots for item in slot.targets}
        assert hidden and hidden.isdisjoint(item for step in steps for item in step.items)
        assert all(slot.targets[0] in whole[slot.place].items for slot in slots)
