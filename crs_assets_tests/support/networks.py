"""The neural recommenders at a size that trains on the invented dialogues in seconds."""

import torch

from crs_assets.core.needs import Ref
from crs_assets.study.components.learner import Checkpoint
from crs_assets.study.components.queries import Query
from crs_assets.study.components.trainable import fitted_model
from crs_assets_tests.support import films, tastes
from crs_assets_tests.support.building import builder_in, make
from crs_assets_tests.support.tokenizers import word_pieces

DATASET = tastes.DATASET | {"word_graph": "words.csv"}
_QUICKLY = {"epochs": 10, "batch_size": 32, "learning_rate": 0.02}
SETTINGS = {
    "autorec": _QUICKLY
    | {"width": 64, "sentiment_width": 8, "sentiment_epochs": 1, "patience": 10},
    "kbrd": _QUICKLY | {"width": 16},
    "kgsf": _QUICKLY | {"width": 16, "alignment_epochs": 1},
    "neural": _QUICKLY | {"width": 16, "dropout": 0.1, "folds": 1},
    "unicrs": {
        **{"language_model": "./tiny-gpt2", "encoder": "./tiny-bert", "context_tokens": 4},
        **{"entity_width": 32, "pretrain_epochs": 1, "generate_epochs": 0},
        **_QUICKLY | {"learning_rate": 0.01},
    },
}
_NARROW = {
    "sasrec": {"hidden_size": 16, "inner_size": 16, "n_layers": 1},
    "gru4rec": {"embedding_size": 16, "hidden_size": 16},
    "narm": {"embedding_size": 16, "hidden_size": 16},
    "srgnn": {"embedding_size": 16},
}


def recbole_settings(name):
    return {"epochs": 6, "learning_rate": 0.01, "train_batch_size": 128} | _NARROW.get(name, {})


def write_corpus(folder):
    """The dialogues with tastes, a graph of words, and two models with random weights."""
    from transformers import BertConfig, BertModel, GPT2Config, GPT2LMHeadModel

    tastes.write_corpus(folder)
    edges = "".join(f"{subject},RelatedTo,{subject[:-1]}\n" for subject in tastes.SUBJECTS)
    (folder / "words.csv").write_text("head,relation,tail\nloved,RelatedTo,love\n" + edges)
    talk = [message["text"] for each in tastes.records("r", 20) for message in each["messages"]]
    tokenizer = word_pieces([*talk, "User: System: @"], 200, eos_token="[SEP]")
    size = {"vocab_size": len(tokenizer), "hidden_size": 32, "num_hidden_layers": 1}
    size |= {"num_attention_heads": 2, "eos_token_id": tokenizer.eos_token_id}
    torch.manual_seed(0)
    models = {
        "tiny-gpt2": GPT2LMHeadModel(GPT2Config(**size, bos_token_id=None, initializer_range=0.1)),
        "tiny-bert": BertModel(BertConfig(**size, intermediate_size=32)),
    }
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)


def study_of(workspace, name, study, settings=None, **keys):
    """The builder of a study that has one of these recommenders."""
    file = workspace.write(
        **{"name": study, "dataset": DATASET, "protocol": "next-turn"} | keys,
        baselines={name: SETTINGS[name] | (settings or {})},
        models={name: {"backend": "baseline", "model": name}},
    )
    return builder_in(workspace, file)


def fitted(builder, name):
    """Its checkpoint, and the model that is loaded from it."""
    make(builder, ("baselines", name))
    stored = builder.get(Ref("baselines", (name,)))
    return Checkpoint.from_stored(stored), builder.get(fitted_model(name))


def saying(text):
    return Query(0, "new", turns=[text], roles=["user"], turn=1, allows_repeats=True)


def with_requests(corpus, name, request_for):
    """A dataset in which the seeker names no film, and asks for the target in other words."""
    records = [films.dialogue(f"r{n}", "100", str(100 + n % 6)) for n in range(120)]
    for number, record in enumerate(records):
        record["messages"][0]["text"] = request_for(number % 6)
    films.write_lines(corpus.folder / f"{name}.jsonl", records)
    return DATASET | {"train_dialogues": f"{name}.jsonl"}
