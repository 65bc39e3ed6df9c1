"""A small archive in He et al.'s layout for Reddit-Movie: titles with years, and IMDb's ids."""

import json

from crs_assets_tests.support.films import write_lines

TITLES = ["Alien (1979)", "Heat (1995)", "Heat (1986)", "Up (2009)", "Fargo (1996)", "Jaws (1975)"]
ALIEN, HEAT, OLD_HEAT, UP, FARGO, JAWS = FILMS = [f"tt000000{n}" for n in range(6)]


def case(dialogue, context, targets, earlier=()):
    ids = {"rec": targets, "entity": targets, "prev_entity": list(earlier)}
    return {"dialog_id": dialogue, "turn_id": 1, "is_user": 0, "context": context, **ids}


CASES = [
    case("t3_a", ["", "Films like Alien?"], [JAWS, ALIEN], [ALIEN]),
    case("t3_b", ["", "Something for the children"], [UP]),
    case("t3_a", ["", "Films like Alien?"], [FARGO], [ALIEN]),
    case("t3_c", ["", "Crime, please", "Fargo?", "Seen it"], [OLD_HEAT], [FARGO]),
]
ANSWERS = [
    "1. Alien\n2. Zzzzzzzzzzzz\n3. Jaws (1975)",
    "1. Jaws. Human: more\n1. Up",
    "Fargo, Up",
    "1. Fargo\n2. Heat (1995)",
]
RANKS = {
    "with_repeats": [(0, 12), (0, 1), (1, None), (2, 1), (3, 2)],
    "no_repeats": [(0, 10), (0, None), (1, None), (2, 1), (3, 1)],
}
DATASET = {
    **{"format": "he2023", "catalog": "entities.json"},
    **{"items": "items.json", "dialogues": "cases.jsonl"},
}
_FILES = {name: f"{name}.csv" for name in RANKS}
STUDY = {
    "name": "he",
    "dataset": DATASET | {"namesakes": "merged"},
    "archived_cases": {"file": "cases.jsonl", "entities": "entities.json"},
    "matching": {"entities": "entities.json", "max_distance": 2},
    "scoring": "strict",
    "models": {
        "text": {"backend": "he2023", "answers": "answers.jsonl", "stop": "Human:"},
        "ranks": {"backend": "he2023", "ranks": {"raw": _FILES, "strict": _FILES}},
    },
}


def write_archive(folder):
    (folder / "entities.json").write_text(json.dumps(dict(zip(TITLES, FILMS, strict=True))))
    (folder / "items.json").write_text(json.dumps(FILMS))
    write_lines(folder / "cases.jsonl", CASES)
    training = [case(f"t3_{n}", ["", f"Up, {n} times"], [JAWS], [UP]) for n in range(10)]
    write_lines(folder / "training.jsonl", training)
    replies = ({"choices": [{"message": {"content": text}}]} for text in ANSWERS)
    write_lines(folder / "answers.jsonl", [{"index": n, "resp": r} for n, r in enumerate(replies)])
    for name, ranks in RANKS.items():
        lines = (f"{index},rec,{1 / rank if rank else 0}\n" for index, rank in ranks)
        (folder / _FILES[name]).write_text("idx,condition,mrr@20\n" + "".join(lines))
