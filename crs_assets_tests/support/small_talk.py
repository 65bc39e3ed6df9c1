"""Invented dialogues with strategies and outcomes, and generators that learn them in seconds."""

from random import Random

import torch

from crs_assets_tests.support import cinema, films, networks
from crs_assets_tests.support.tokenizers import byte_pairs, word_pieces

ASKING, OFFERING, RECALLING = "what do you like?", "you should try", "i also loved"
_SLOTS = {"width": 32, "layers": 1, "epochs": 8, "batch_size": 16, "learning_rate": 0.01}
GENERATORS = {
    **{name: _SLOTS | {"vocabulary": 400} for name in ("redial", "kbrd", "kgsf", "unicrs")},
    "inspired": {
        **{"language_model": "./talk-gpt2", "epochs": 6, "learning_rate": 0.01, "reply_tokens": 12},
        **{"classifier": "./talk-bert", "classifier_epochs": 8, "classifier_learning_rate": 0.01},
    },
}


def dialogues(n_training=40, n_test=6):
    """After a like, the recommender either agrees with it or offers another title."""
    random = Random(0)
    for number in range(n_training + n_test):
        liked, offered = map(str, random.sample(range(len(cinema.FILMS) - 2), 2))
        agreeing = [("assistant", f"{RECALLING} @{liked} !", "similarity"), ("user", "more please")]
        said = [
            ("user", "hello"),
            ("assistant", ASKING, "opinion_inquiry"),
            ("user", f"i loved @{liked}"),
            *(agreeing if number % 3 == 0 else []),
            ("assistant", f"{OFFERING} @{offered} .", "encouragement"),
        ]
        yield {
            "id": f"d{number}",
            "split": "test" if number < n_test else "train",
            "messages": [dict(zip(("role", "content", "strategy"), m, strict=False)) for m in said],
            "outcome": random.choice(["success", "failure"]),
        }


def write_study(workspace, **sections):
    cinema.write_study(workspace)
    films.write_lines(workspace.folder / "talks.jsonl", dialogues())
    dataset = {"format": "custom", "catalog": "cinema.csv", "dialogues": "talks.jsonl"}
    study = {"name": "cinema", "protocol": "next-turn", "dataset": dataset}
    study |= {"models": {"pop": {"backend": "baseline", "model": "popularity"}}}
    return workspace.write("study.yaml", **study | sections)


def write_study_of_generators(workspace):
    networks.write_corpus(workspace.folder)
    write_pretrained(workspace.folder)
    write_study(
        workspace,
        baselines={n: networks.SETTINGS[n] | {"epochs": 1} for n in ("kbrd", "kgsf", "unicrs")},
        generators=GENERATORS
        | {"plain": GENERATORS["inspired"] | {"model": "inspired", "strategies": False}},
        pipelines={
            key: {"recommender": "pop", "generator": key, "size": 3}
            for key in (*GENERATORS, "plain")
        },
    )
    (workspace.folder / "words.csv").write_text("head,relation,tail\nloved,RelatedTo,try\n")
    workspace.edit("format: custom", "format: custom\n  word_graph: words.csv")


def write_pretrained(folder):
    """A GPT-2 and a BERT with random weights, and tokenizers of the real kinds."""
    from transformers import BertConfig, BertModel, GPT2Config, GPT2Model

    talk = [message["content"] for each in dialogues() for message in each["messages"]]
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    for name, learnt_from, model_of in (
        ("talk-gpt2", byte_pairs, lambda **s: GPT2Model(GPT2Config(**s))),
        ("talk-bert", word_pieces, lambda **s: BertModel(BertConfig(**s, intermediate_size=32))),
    ):
        tokenizer = learnt_from(talk, 320)
        tokenizer.save_pretrained(folder / name)
        model_of(**size, vocab_size=len(tokenizer)).save_pretrained(folder / name)
