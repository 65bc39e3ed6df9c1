"""Five small studies that together have every kind of asset. All of their data is invented."""

import csv
import json
from random import Random

from crs_assets_tests.support import credits, films, four_titles, tastes, tau_rec
from crs_assets_tests.support.gateway import answer, with_logprobs
from crs_assets_tests.support.networks import SETTINGS
from crs_assets_tests.support.random_models import write_random_model
from crs_assets_tests.support.small_talk import write_pretrained
from crs_assets_tests.support.workspace import MINILM

_CLASSES = """
class Reversed:
    def rank(self, request):
        return {"item_ids": [str(n) for n in range(129, 99, -1)], "trace": [{"step": "reverse"}]}


class Bot:
    def __init__(self, search):
        self.search = search

    def reply(self, messages):
        return {"text": "How about these?", "items": self.search.search(messages, k=2)}
"""
_PAID = {"backend": "litellm", "model": "openai/m", "price": {"input": 1, "output": 2}}
_ONCE = {"epochs": 1, "width": 4}
_SLOTS = _ONCE | {"layers": 1, "vocabulary": 300, "reply_tokens": 6}
_SMALL_JUDGE = {"class": "crs_assets.judges.small:SmallJudge", "aspect": "overall"}
_FILMS = {"format": "custom", "catalog": "films.csv", "dialogues": "talks.jsonl"}
_FIGURES = {"table": "leaderboard", "metrics": ["recall_10"], "tolerance": 1}
_FIGURES |= {"rows": [["ease", "none", 0.5]]}
_BASELINES = ("ease", "sasrec", "itemknn", "hybrid", "autorec", "kgsf", "neural", "unicrs")


def _baseline(name, **settings):
    return {"backend": "baseline", "model": name, "pools": ["none"], **settings}


TALK = {
    "protocol": "next-turn",
    "budget": 5,
    "dataset": _FILMS | {"word_graph": "words.csv"},
    "also_learn_from": {"more": _FILMS | {"train_dialogues": "more.jsonl"}},
    "baselines": {
        "ease": {"tune": {"trials": 2, "search": {"regularization": [10, 100]}}},
        "sasrec": {"settings": {"epochs": 1, "hidden_size": 4, "inner_size": 4}},
        "autorec": _ONCE | {"sentiment_width": 4, "sentiment_epochs": 1},
        "kbrd": _ONCE,
        "kgsf": _ONCE | {"alignment_epochs": 1},
        "neural": _ONCE | {"encoder": "./talk-bert", "folds": 1},
        "unicrs": SETTINGS["unicrs"]
        | {"epochs": 1, "entity_width": 4, "language_model": "./talk-gpt2"}
        | {"encoder": "./talk-bert"},
    },
    "pools": {
        "none": {},
        "ease-12": {"retriever": "ease", "size": 12},
        "dense-12": {"retriever": "dense", "size": 12},
        "semantic-12": {"retriever": "semantic", "size": 12, "encoder": MINILM},
    },
    "models": {
        **{name: _baseline(name) for name in _BASELINES},
        "kbrd": _baseline("kbrd", seeds=[1, 2]),
        "swept": _baseline("ease", sweep={"regularization": [1, 5]}),
        "own": {"backend": "python", "class": "mine:Reversed", "pools": ["none"]},
        "paid": _PAID | {"pools": ["ease-12", "semantic-12"]},
        "agreed": _PAID | {"pools": ["ease-12"], "temperature": 1, "consensus": {"samples": 3}},
        "crag": _PAID | {"pools": ["none"], "crag": {}},
        "rewriting": {"backend": "python", "class": "crs_assets.systems:QueryRewriting"}
        | {"uses": {"llm": "paid", "search": "dense-12"}, "pools": ["none"]},
        "fused": {"backend": "fusion", "of": ["ease", "own"], "pools": ["none"]},
    },
    "significance": {"baseline": "ease", "pool": "none"},
    "stability": {"models": ["paid"], "pool": "ease-12", "cases": 2, "trials": 6}
    | {"temperatures": [0, 1]},
    "published": {"protocol": "next-turn", "cases": 6, "figures": [_FIGURES]},
    "metrics": {"novelty": "novelty"},
    "slices": {"long": "len(messages) > 1"},
    "generators": {
        "redial": _SLOTS,
        "inspired": {"language_model": "./talk-gpt2", "classifier": "./talk-bert"}
        | {"epochs": 1, "classifier_epochs": 1, "reply_tokens": 6},
    },
    "pipelines": {
        "neural": {"recommender": "neural", "size": 3},
        "slots": {"recommender": "kbrd", "generator": "redial", "size": 3},
        "social": {"recommender": "hybrid", "generator": "inspired", "size": 3},
        "bot": {"class": "mine:Bot", "uses": {"search": "dense-12"}},
    },
    "replies": {"pipelines": ["neural", "slots", "social", "bot"], "cases": 3},
    "simulation": {"user": "paid", "pipelines": ["neural", "bot"], "cases": 3, "rounds": 2}
    | {"people": "arena.json"},
    "judges": {
        "rubric": {"model": "paid", "aspect": "relevance", "pipelines": ["neural", "bot"]},
        "small": _SMALL_JUDGE | {"learns_from": "arena.json"},
    },
}
_ADAPTER = {"base": "./tiny", "pool": "graph-5", "rank": 1, "modules": ["k_proj"], "limit": 4}
_ADAPTER |= {"max_steps": 1, "batch_size": 2, "accumulation": 1}
ASK = {
    "dataset": {"format": "custom", "catalog": "credits.csv", "dialogues": "users.jsonl"},
    "requests": {"count": 6, "templates": "development"},
    "tagger": {"messages": 4, "epochs": 1},
    "pools": {"none": {}, "graph-5": {"retriever": "graph", "size": 5}},
    "adapters": {
        "first": _ADAPTER,
        "second": _ADAPTER | {"after": "first", "grpo": {"samples": 2, "max_tokens": 2}},
    },
    "models": {
        "graph": {"backend": "graph", "pools": ["none"]},
        "tuned": four_titles.MODEL | {"adapter": "second", "pools": ["graph-5"]},
    },
    "pipelines": {"graph": {"recommender": "graph", "size": 3}},
}
ARENA = {
    "dataset": {"format": "crsarena", "conversations": "arena.json"},
    "judges": {"small": _SMALL_JUDGE},
}
AGENTS = {
    "models": {"paid": _PAID},
    "tau_rec": {
        "repeats": 2,
        "agents": {
            "paid": {"model": "paid"},
            "asking": {"class": "crs_assets.tau_rec.scripted:AsksAndLearns"},
        },
    },
}
RESULT = "kbrd.jsonl.xz"
STUDIES = ("talk", "ask", "arena", "agents", "joined")
"""In the order of their runs: `joined` reads a stored result of `talk`."""


def write_studies(workspace, tmdb_url):
    folder = workspace.folder
    _write_films(folder)
    credits.write_dataset(folder)
    write_pretrained(folder)
    write_random_model(folder / "tiny", hidden_size=8, intermediate_size=8, num_hidden_layers=1)
    films.write_lines(folder / "talks.jsonl", map(_dialogue, range(60)))
    films.write_lines(folder / "more.jsonl", map(_dialogue, range(60, 70)))
    (folder / "arena.json").write_text(json.dumps(list(_labelled_chats())))
    (folder / "words.csv").write_text("head,relation,tail\nloved,RelatedTo,try\n")
    (folder / "mine.py").write_text(_CLASSES)
    tmdb = {"api_base": tmdb_url, "requests_per_second": 1000, "snapshot": "kept"}
    joined = {
        "protocol": "next-turn",
        "dataset": _FILMS | {"tmdb": tmdb},
        "models": {"pop": _baseline("popularity"), "kbrd": {"backend": "stored", "path": RESULT}},
    }
    agents = AGENTS | {"dataset": tau_rec.write_dataset(folder)}
    for name, study in zip(STUDIES, (TALK, ASK, ARENA, agents, joined), strict=True):
        workspace.write(f"{name}.yaml", name=name, **study)


def scripted_answer(seen):
    """What the paid model says as an agent, as a judge, as a recommender and as a user."""
    if "tools" in seen.body:
        call = {"name": "recommend", "arguments": '{"item_id": "f2"}'}
        reply = answer("This one.", finish_reason="tool_calls")
        message = reply[1]["choices"][0]["message"]
        message["tool_calls"] = [{"id": "c1", "type": "function", "function": call}]
        return reply
    if seen.body.get("logprobs"):
        high = (seen.number % 4 + 1) / 5
        return with_logprobs(answer("2"), {"2": high, "0": 1 - high})
    prompt = "\n".join(message["content"] for message in seen.body["messages"])
    named = sorted((title for title in films.TITLES.values() if title in prompt), key=prompt.rfind)
    said = "\n".join(named[-10:]) if len(named) >= 10 else "I would like a comedy."
    return answer(*[said] * seen.n)


def _write_films(folder):
    rows = (
        (film, films.TITLES[film], own["genres"][0], own["director"], tastes.overview(film))
        for film, own in credits.FACTS.items()
    )
    with (folder / "films.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "title", "genres", "director", "overview"), *rows])


def _dialogue(number):
    random = Random(number)
    first = 100 + 6 * random.randrange(5)
    liked, target = (str(first + n) for n in random.sample(range(6), 2))
    asking = [("user", "hello"), ("assistant", "what do you like?", "opinion_inquiry")]
    said = [
        *asking * (number % 2),
        ("user", f"visit {number}. i loved @{liked}"),
        ("assistant", f"you should try @{target} .", "encouragement" if number % 3 else ""),
    ]
    return {
        "id": f"d{number}",
        "split": "test" if number < 6 else "train",
        "messages": [dict(zip(("role", "content", "strategy"), m, strict=False)) for m in said],
        "liked": [liked],
        "targets": [target],
        "outcome": random.choice(["success", "failure"]),
    }


def _labelled_chats():
    replies = ("No.", "I like films.", 'For a comedy, try "Lucky Planet (1984)". Have you seen it?')
    for system in ("x", "y", "z"):
        for grade, reply in enumerate(replies):
            said = [("USER", f"I want a comedy, {system}."), ("ASST", reply), ("USER", "Thanks.")]
            turns = [
                {"turn_ind": place, "role": role, "utterance": words}
                for place, (role, words) in enumerate(said)
            ]
            turns[1]["turn_level_aggregated"] = {"relevance": grade}
            yield {
                "conv_id": f"{system}_redial_{grade}",
                "dialogue": turns,
                "dial_level_aggregated": {"dialogue_overall": 2 * grade},
            }
