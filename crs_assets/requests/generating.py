"""The asset `requests`, and the requests to train on.

They are drawn evenly over their kinds and sizes, and a language model may then reword them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import count, islice, zip_longest
from random import Random
from typing import Annotated, Any

import polars as pl

from crs_assets.catalog.graph import OF_THE_METADATA, Fact, KnowledgeGraph
from crs_assets.catalog.items import Catalog
from crs_assets.columns import integer, text, texts
from crs_assets.core.machine import Machine
from crs_assets.core.needs import Derived, FromSetup, Given, Need, Observed, Ref, setting
from crs_assets.core.progress import Progress
from crs_assets.core.step import step
from crs_assets.core.storage.files import hash_of_file
from crs_assets.core.storage.formats import Column, Table
from crs_assets.core.storage.home import Home
from crs_assets.data.protocols import WholeDialogue
from crs_assets.errors import CrsError, InputError
from crs_assets.llm.asking import LiveModel
from crs_assets.llm.language_model import LanguageModel, Live, with_adapter
from crs_assets.llm.ledger import Series
from crs_assets.llm.prompts import Messages
from crs_assets.llm.replies import Sampling
from crs_assets.requests.draft import (
    MOST_CONDITIONS,
    GraphRequests,
    GroupRequests,
    RequestDraft,
    UserHistory,
    other_users,
    personal_facts,
    shared_facts,
    users_of,
)
from crs_assets.requests.rewording import REWORDING_CHECK, RewordingCheck
from crs_assets.requests.study import (
    IF_REQUESTS,
    NATURAL,
    OF_GROUPS,
    RequestsSpec,
    RequestsStudy,
    as_dialogues,
)
from crs_assets.requests.wording import NaturalWording, TemplateWording, templates_file
from crs_assets.study.components.assets import CATALOG, INTERACTIONS, KNOWLEDGE_GRAPH, Reporter
from crs_assets.study.components.dataset import DatasetSpec
from crs_assets.study.components.queries import Example, read_examples
from crs_assets.study.components.training_data import TrainingData
from crs_assets.study.study import Study

PERSON = {
    "gender": text("The user's gender, where it is known"),
    "age": text("The user's age band"),
    "occupation": text("The user's occupation"),
}
_CONDITION: dict[str, pl.DataType] = {
    "relation": pl.String(),
    "value": pl.String(),
    "via": pl.List(pl.String),
    "claimed": pl.String(),
}
KIND = {"kind": text("explicit, implicit, misinformed, interest or demographic")}
N_CONDITIONS = {"n_conditions": integer("Number of conditions")}
REQUESTS = Table(
    "requests",
    "Requests with conditions, made from users' histories.",
    {
        "request_id": text("Its id. Its cases' dialogue ids are this, and this with +history"),
        "user_id": text("The test dialogue from whose history it is made"),
        **KIND,
        "text": text("The request"),
        **N_CONDITIONS,
        "conditions": Column(
            pl.List(pl.Struct(_CONDITION)),
            "The true conditions; the items through which the text points at one; and the wrong "
            "value that it claims",
        ),
        "answers": texts("Ids of all right answers, without the items that it points through"),
        "matching": texts("Ids of the items that count as a match: for a group, more than those"),
        "history": texts("Ids of the user's liked items, without the right answers"),
        "wording": text("template; reworded; or template kept, with what the rewording got wrong"),
        **PERSON,
    },
)


_ONLY_OF_FILMS = " For attributes other than those of films, add `templates: natural`."
Seed = tuple[UserHistory, tuple[Fact, ...]]


class TooFewRequests(InputError):
    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count

    def __str__(self) -> str:
        return f"Only {self.count:,} requests can be made. Lower `requests.count`."


def requests_table(
    spec: RequestsSpec,
    users: Sequence[UserHistory],
    others: Sequence[UserHistory],
    graph: KnowledgeGraph,
    catalog: Catalog,
    item_word: str = "film",
    taken: Set[frozenset[Fact]] = frozenset(),
) -> pl.DataFrame:
    """Draw the rows of `requests`.

    `others` are the training users, and no request has a set of conditions that is `taken`.
    A smaller `count` gives the first of the same requests.
    """
    is_natural = spec.templates == NATURAL
    by_graph = GraphRequests(graph, catalog, spec.most_answers, pairs_any_relation=is_natural)
    by_groups = GroupRequests(graph, others)
    relations = graph.relations if is_natural else OF_THE_METADATA
    of_items = [(user, facts) for user in users for facts in shared_facts(user, graph, relations)]
    of_people = [(user, facts) for user in users for facts in personal_facts(user)]

    def drafts(kind: str, size: int) -> Iterator[RequestDraft | None]:
        seeds = [s for s in (of_people if kind == "demographic" else of_items) if len(s[1]) == size]
        (random := Random(f"{spec.seed}/{kind}/{size}")).shuffle(seeds)
        for user, facts in _varied(seeds, graph):
            if frozenset(facts) in taken:
                continue
            if kind in OF_GROUPS:
                draft = by_groups.draft(kind, user, facts)
            else:
                draft = by_graph.draft(kind, user, facts, random)
            yield _within_history(draft) if draft and spec.answers == "history" else draft

    sizes = range(1, MOST_CONDITIONS + 1)
    strata = (filter(None, drafts(kind, size)) for size in sizes for kind in spec.kinds)
    drawn = list(islice((d for row in zip_longest(*strata) for d in row if d), spec.count))
    _require_enough(spec, drawn)
    wording, random = TemplateWording(spec.templates, catalog), Random(spec.seed)
    if is_natural:
        wording = NaturalWording(spec.templates, catalog, spec.item_word or item_word)
    rows = [_row(n, draft, wording.text(draft, random)) for n, draft in enumerate(drawn)]
    return REQUESTS.frame(rows)


def _within_history(draft: RequestDraft) -> RequestDraft | None:
    """Keep the right answers that the user has liked, as RecBench+'s own script does."""
    liked = set(draft.user.liked)
    answers = [item for item in draft.matching if item in liked]
    return replace(draft, answers=answers) if answers else None


def _varied(seeds: list[Seed], graph: KnowledgeGraph) -> list[Seed]:
    """Interleave the seeds by their rarest fact, so that sequels do not dominate the requests."""
    turns: dict[Fact, Iterator[int]] = defaultdict(count)
    rarest = [min(facts, key=lambda f: len(graph.items.get(f, ()))) for _, facts in seeds]
    rounds = [next(turns[fact]) for fact in rarest]
    return [seeds[at] for at in sorted(range(len(seeds)), key=rounds.__getitem__)]


def _require_enough(spec: RequestsSpec, drawn: list[RequestDraft]) -> None:
    made = {draft.kind for draft in drawn}
    for kind in (kind for kind in spec.kinds if kind not in made and spec.count >= len(spec.kinds)):
        needs = "users' demographics" if kind == "demographic" else "metadata and histories"
        raise InputError(
            f"No {kind} request can be made from this dataset's {needs}. Take it out of "
            "`requests.kinds`, or raise `most_answers`."
            + ("" if spec.templates == NATURAL else _ONLY_OF_FILMS)
        )
    if len(drawn) < spec.count:
        raise TooFewRequests(len(drawn))


def _row(number: int, draft: RequestDraft, text: str) -> dict[str, Any]:
    return {
        "request_id": f"request-{number}",
        "user_id": draft.user.id,
        "kind": draft.kind,
        "text": text,
        "n_conditions": len(draft.conditions),
        "conditions": [
            {**condition.fact._asdict(), "via": list(condition.via), "claimed": condition.claimed}
            for condition in draft.conditions
        ],
        "answers": draft.answers,
        "matching": draft.matching,
        "history": [item for item in draft.user.liked if item not in draft.answers],
        "wording": "template",
        **{name: draft.user.person.get(name) for name in PERSON},
    }


def training_requests(
    spec: RequestsSpec,
    count: int | None,
    dataset: DatasetSpec,
    data: TrainingData,
    scored: pl.DataFrame,
) -> pl.DataFrame:
    """Draw requests of training users, with other conditions than any scored request has."""
    people, catalog = dataset.demographics(), data.catalog
    if not (users := users_of(data.train_dialogues, people, catalog)):
        raise InputError(
            "There is no training user to make requests of. Add `dataset.train_dialogues`."
        )
    taken = {
        frozenset(Fact(c["relation"], c["value"]) for c in conditions)
        for conditions in scored["conditions"]
    }
    others = other_users(data.interactions, people, catalog)
    spec = spec.model_copy(update={"count": count or spec.count})
    try:
        table = requests_table(spec, users, others, data.graph, catalog, dataset.item_word, taken)
    except TooFewRequests as too_few:
        raise InputError(
            f"Only {too_few.count:,} requests to train on can be made. Lower the adapter's `limit`."
        ) from None
    return table.with_columns(request_id="training-" + pl.col("request_id"))


def examples_of(
    requests: pl.DataFrame, histories: Sequence[bool], catalog: Catalog
) -> list[Example]:
    """Turn training requests into examples, in the same way as the scored requests."""
    protocol = WholeDialogue()
    cases = protocol.cases_table(as_dialogues(requests, histories), catalog, False)
    return read_examples(cases, protocol)


def _from_templates(
    spec: RequestsSpec,
    dataset: DatasetSpec,
    dialogues: pl.DataFrame,
    interactions: pl.DataFrame,
    graph: KnowledgeGraph,
    items: Catalog,
) -> pl.DataFrame:
    people = dataset.demographics()
    users = users_of(dialogues.filter(split="test"), people, items)
    others = other_users(interactions, people, items)
    return requests_table(spec, users, others, graph, items, dataset.item_word)


def kind_of_dataset(study: RequestsStudy) -> Need[DatasetSpec]:
    dataset = study.dataset
    is_renamed = "item_word" in dataset.chosen_settings
    fact = [dataset.format, dataset.item_word] if is_renamed else dataset.format
    return Given("dataset", dataset, fact=fact)


FROM_TEMPLATES = Derived(
    _from_templates,
    setting("requests"),
    FromSetup(kind_of_dataset),
    Ref("dialogues"),
    INTERACTIONS,
    KNOWLEDGE_GRAPH,
    CATALOG,
)
"""The requests before any model has reworded them."""


def reworder_of(study: Study) -> LanguageModel | None:
    spec = RequestsStudy.of(study).requests
    model = study.models.get(spec.reworder) if spec and spec.reworder else None
    return model if isinstance(model, LanguageModel) else None


def wording_of_requests(study: RequestsStudy, home: Home) -> tuple[str, str | None]:
    """A hash of the templates, and the ledger's key for the model that rewords them."""
    assert study.requests
    series = None
    if model := reworder_of(study):
        identity = with_adapter(model, study, home).open(Machine(home)).identity
        sampling = Sampling(model.sent_temperature, model.max_tokens)
        series = Series(home, identity, sampling, "main").key
    return hash_of_file(templates_file(study.requests.templates)), series


@step(REQUESTS, "data", IF_REQUESTS, version="1", citations=("huang2026recbench",))
def requests(
    drafts: Annotated[pl.DataFrame, FROM_TEMPLATES],
    model: Annotated[LiveModel | None, lambda study, part: (m := reworder_of(study)) and Live(m)],
    wording: Annotated[Any, Observed("wording", wording_of_requests)],
    check: Annotated[RewordingCheck, REWORDING_CHECK],
    progress: Reporter,
) -> pl.DataFrame:
    return reworded(drafts, model, check, progress) if model else drafts


_SYSTEM = (
    "Say the user's request again in other words, as that person might. Keep every name, title, "
    "genre, period and claim as it is, even a wrong one. Add nothing, and do not answer it."
)


def prompts_for(requests: pl.DataFrame) -> list[Messages]:
    system = {"role": "system", "content": _SYSTEM}
    return [[system, {"role": "user", "content": text}] for text in requests["text"]]


def reworded(
    requests: pl.DataFrame, model: LiveModel, check: RewordingCheck, progress: Progress
) -> pl.DataFrame:
    replies = model.ask([prompt.copy for prompt in prompts_for(requests)], 1, progress)
    texts, notes = [], []
    for request, (_, reply) in zip(requests.to_dicts(), replies, strict=True):
        if reply.error:
            raise CrsError(f"Rewording {request['request_id']} failed: {reply.error}")
        fault = next(check.faults(request, reply), None)
        texts.append(request["text"] if fault else " ".join((reply.text or "").split()))
        notes.append(f"template kept: {fault}" if fault else "reworded")
    return requests.with_columns(text=pl.Series(texts), wording=pl.Series(notes))
