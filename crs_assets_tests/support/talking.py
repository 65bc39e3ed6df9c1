"""A small study with every kind of recommender, for pipelines and the chat page."""

from crs_assets_tests.support import plugins, tastes
from crs_assets_tests.support.workspace import MINILM, SMOLLM, Workspace

LOCAL = {"backend": "transformers", "model": SMOLLM, "max_tokens": 60}
RETRIEVERS = ("lexical", "dense", "semantic", "ease")


def talking_workspace(folder):
    workspace = Workspace.with_small_study(folder)
    tastes.write_corpus(folder)
    facts = (folder / "facts.csv").read_text().splitlines()
    genres = [
        line.replace("[]", "['Horror']" if "Dragon" in line else "['Drama']", 1) for line in facts
    ]
    (folder / "facts.csv").write_text("\n".join(genres))
    plugins.own_class(folder, "range(129, 99, -1)")
    pools = {f"{name}-4": {"retriever": name, "size": 4} for name in RETRIEVERS}
    pools["semantic-4"]["encoder"] = MINILM
    models = {
        name: {"backend": "baseline", "model": name} for name in ("ease", "hybrid", "sasrec", "bpr")
    }
    workspace.write(
        "study.yaml",
        name="talk",
        dataset=tastes.DATASET,
        baselines={"sasrec": {"settings": {"epochs": 1}}},
        pools={"none": {}} | pools,
        models=models
        | {
            "own": {"backend": "python", "class": "my_own:Mine"},
            "local": LOCAL | {"decoding": "constrained", "pools": ["ease-4"]},
            "crag": LOCAL
            | {"crag": dict.fromkeys(("link", "reflect", "recommend", "rerank"), False)},
            "fused": {"backend": "fusion", "of": ["ease", {"model": "hybrid", "pool": "dense-4"}]},
        },
        pipelines={
            "quick": {"recommender": "ease", "size": 2},
            "written": {"recommender": "ease", "generator": "local", "size": 2, "max_tokens": 40},
            "slots": {"kind": "fill-blank", "recommender": "hybrid"},
        },
    )
    return workspace
