"""A shop with namesakes and columns of its own, from its files to each place that uses them."""

import json
import re
from itertools import product

import pytest
import yaml

from crs_assets.conversation.pipeline.questions import question_about
from crs_assets.conversation.section import require_in_graph
from crs_assets.conversation.starts import Wishes
from crs_assets.conversation.users import AttributeUser
from crs_assets.core.needs import Ref
from crs_assets.errors import InputError
from crs_assets.runs.graph import builder_of
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH, METADATA
from crs_assets.study.loading import load_study
from crs_assets.text.wishes.reader import READER
from crs_assets_tests.support.workspace import Workspace

ITEMS = list(product(("Mug", "Kettle", "Lamp"), ("Tavo", "Norr"), ("crimson", "teal")))
"""The item with the id n costs 10 n."""
OWN_CODE = """
class Dearest:
    def __init__(self, catalog):
        self.ids = catalog.sort("price", descending=True)["item_id"].to_list()

    def rank(self, request):
        return self.ids


def first_price(ranked, targets, catalog):
    return catalog.filter(item_id=ranked[0])["price"][0]
"""
PROMPT = "{% for title in liked %}{{ title }} costs {{ catalog[title].price }}.{% endfor %}"
STUDY = {
    "name": "shop",
    "dataset": {"format": "custom", "catalog": "items.csv", "dialogues": "talks.jsonl"},
    "models": {
        "twin": {"backend": "file", "path": "twins.jsonl"},
        "dearest": {"backend": "python", "class": "own:Dearest"},
    },
    "metrics": {
        "brands": {"function": "diversity", "attribute": "Brand"},
        "first_price": "own:first_price",
    },
    "slices": {"cheap": {"target": "price < 45 AND brand = 'Tavo'"}},
}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    workspace = Workspace(folder := tmp_path_factory.mktemp("attributes"))
    rows = (f"{n},{','.join(item)},{10 * n}\n" for n, item in enumerate(ITEMS))
    (folder / "items.csv").write_text("".join(["id,title,brand,colour,price\n", *rows]))
    (folder / "own.py").write_text(OWN_CODE)
    talks, twins = [], []
    for n in range(6):
        said = [("user", "I liked @11."), ("assistant", f"Try @{n}, and not @{n ^ 1}.")]
        messages = [{"role": role, "content": text} for role, text in said]
        talks.append({"id": n, "messages": messages, "liked": [11], "targets": [n]})
        twins.append({"dialogue_id": n, "item_ids": [n ^ 1, n ^ 2]})
    write_lines(folder / "talks.jsonl", talks)
    write_lines(folder / "twins.jsonl", twins)
    workspace.write("study.yaml", **STUDY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Workspace, "uses_dagster", False)
        workspace.run()
    return workspace


def test_a_namesake_of_the_target_is_a_miss_and_is_not_masked(shop):
    assert shop.value("SELECT max(ndcg_10) FROM shop.leaderboard WHERE model = 'twin'") == 0
    said = shop.value("SELECT messages[2].content FROM shop.cases WHERE case_index = 0")
    assert said == "Try [HIDDEN 1], and not Mug (Tavo, teal)."


def test_classes_metrics_slices_and_sql_have_the_attributes(shop):
    board = "SELECT brands, first_price FROM shop.leaderboard WHERE scoring = 'raw' ORDER BY model"
    dearest, twin = shop.sql(board)
    assert (dearest["first_price"], twin["brands"]) == (110, 1)
    assert shop.column("SELECT case_index FROM shop.slices") == [0, 1, 4]
    assert shop.value("SELECT avg(price) FROM shop.metadata WHERE brand = 'Norr'") == 65


def test_the_report_says_which_attribute_is_the_maker(shop):
    assert shop.crs("report", "study.yaml", "-o", "page.html").status == 0
    listed = re.findall(r"<li><b>(\w+)</b>: ([^<]*)</li>", (shop.folder / "page.html").read_text())
    assert [name for name, said in listed if "It is the maker" in said] == ["brand"]


def test_a_prompt_has_the_attributes_of_its_titles(shop):
    messages = [{"role": "user", "content": PROMPT}]
    (shop.folder / "prompt.yaml").write_text(yaml.safe_dump({"messages": messages}))
    live = {"backend": "litellm", "model": "openai/m", "api_base": "http://127.0.0.1:9/v1"}
    live |= {"prompt": "prompt.yaml", "price": {"input": 1, "output": 1}}
    file = shop.write(name="asking", dataset=STUDY["dataset"], models={"live": live})
    result = shop.crs("plan", file, "--show-prompt")
    assert "Lamp (Norr, teal) costs 110." in result.out, result.err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"slices": {"s": {"targets": "price < 5"}}}, "have the form"),
        ({"slices": {"s": {"target": "price <"}}}, "syntax error"),
        ({"metrics": {"m": {"function": "novelty", "attribute": "brand"}}}, "takes no attribute"),
    ],
)
def test_a_wrong_use_of_an_attribute_is_refused(shop, keys, message):
    with pytest.raises(InputError, match=message):
        load_study(str(shop.folder / shop.write(**STUDY | keys)))


def test_a_simulated_users_answers_on_any_attribute_are_understood_and_add_up(shop):
    builder = builder_of(load_study(str(shop.folder / "study.yaml")), shop.home)
    catalog, graph = builder.get(CATALOG), builder.get(KNOWLEDGE_GRAPH)
    edges = builder.get(Ref("knowledge_graph"))
    tables = catalog, builder.get(METADATA), edges
    wish, user = Wishes(*tables, None).wish_for(["2"]), AttributeUser(edges)
    assert Wishes(*tables, ["price"]).wish_for(["2"]) == {"price": "20"} and "price" not in wish
    with pytest.raises(InputError, match=r"no attribute 'prize'.*price"):
        Wishes(*tables, ["prize"])
    questions = [[{"role": "assistant", "content": question_about(n)}] for n in ("brand", "colour")]
    answers = [user.say(asked, wish) for asked in questions]
    assert answers[0] == "I would like something whose brand is Norr."
    reader = builder.get(READER)
    context = reader.after({"role": "user", "content": answer} for answer in answers)
    assert reader.index.meeting(context.conditions) == {"2", "6", "10"}
    with pytest.raises(InputError, match=r"asks: the knowledge graph has no 'price'.*describes"):
        require_in_graph("asks", ["genre", "brand", "price"], graph.relations)
