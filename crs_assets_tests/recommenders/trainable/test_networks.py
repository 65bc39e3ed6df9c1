"""What is particular to each neural recommender. Their common contract is tested beside this."""

from random import Random

import numpy as np
import pytest

from crs_assets.core.builder import Builder
from crs_assets.errors import CrsError
from crs_assets.recommenders.trainable.networks import trainer
from crs_assets.recommenders.training import WITH_TEXT_AND_GRAPH
from crs_assets.study.components.assets import OPINIONS, QUERIES
from crs_assets.study.components.queries import Query
from crs_assets_tests.support import films, networks, tastes
from crs_assets_tests.support.building import make
from crs_assets_tests.support.networks import fitted, saying, study_of, with_requests
from crs_assets_tests.support.workspace import Workspace


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    workspace = Workspace.with_small_study(tmp_path_factory.mktemp("tastes"))
    networks.write_corpus(workspace.folder)
    return workspace


def test_kgsf_recommends_from_words_alone(corpus):
    dataset = with_requests(corpus, "words", lambda n: f"Something with {tastes.SUBJECTS[n]}")
    _, scorer = fitted(study_of(corpus, "kgsf", "words", dataset=dataset), "kgsf")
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
