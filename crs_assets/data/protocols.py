"""The evaluation protocols, each of which makes the cases that are scored from dialogues."""

from collections.abc import Iterator
from itertools import groupby

from crs_assets.catalog.items import Catalog
from crs_assets.columns import LONGEST_LIST, TURN_CUTOFFS
from crs_assets.data.datasets.dialogue_files import written_out
from crs_assets.study.components.queries import (
    LABELS,
    MASK,
    CaseWording,
    EvaluationProtocol,
    MetricWording,
    Row,
)
from crs_assets.text.named_targets import can_judge, names_any


def written_messages(
    dialogue: Row, end: int | None, catalog: Catalog, masks: dict[str, str]
) -> list[Row]:
    """Return a dialogue's messages before `end`, with a title or a mask in place of each id."""

    def shown_as(item: str) -> str:
        return masks.get(catalog.ids[catalog.position[item]]) or catalog.title(item)

    said = zip(dialogue["messages"][:end], dialogue["message_items"], strict=False)
    return [
        {"role": message["role"], "content": written_out(message["content"], named, shown_as)}
        for message, named in said
    ]


def may_name_any(items: list[str], messages: list[Row], catalog: Catalog) -> bool:
    """Whether the messages name one of these items, or are in a language that hides it if so."""
    texts = [MASK.sub("…", message["content"]) for message in messages]
    return bool(items) and (
        names_any(items, texts, catalog) or not can_judge(items, texts, catalog)
    )


class WholeDialogue(EvaluationProtocol):
    """The paper's protocol: each dialogue is one case, in which the accepted items are masked."""

    citations = ("kapetanovic2026stability",)
    main_metric = "ndcg_10"
    usual_metrics = ("ndcg_10", "hit_10", "mrr_10")
    report_metrics = ("hit_10", "mrr_10", "recall_10")
    case_wording = CaseWording(
        units="dialogues",
        origin="each a whole dialogue",
        task="The items that the seeker accepted, the <i>targets</i>, are hidden. A system reads "
        "the rest and lists ten items.",
    )
    metric_wording = MetricWording(
        in_summary="NDCG@10 is 1 if what the person accepted tops a model's list, and 0 if it is "
        "not in the first ten; a pool is the candidates that the model chose from.",
        in_report="<i>NDCG@10</i> is 1 if the targets head the list, and 0 if none is in it.",
    )
    fits_on_test_users = True

    def cases(self, dialogue: Row, catalog: Catalog, needs_likes: bool) -> Iterator[Row]:
        if dialogue["targets"] and (dialogue["liked"] or not needs_likes):
            yield _whole(dialogue, catalog)

    def what_makes_a_case(self, needs_likes: bool) -> str:
        return "both a liked item and a target" if needs_likes else "a target"


def _whole(dialogue: Row, catalog: Catalog) -> Row:
    labels = {name: catalog.canonical(dialogue[name]) for name in LABELS}
    named = catalog.canonical(item for items in dialogue["message_items"] for item in items)
    order = {item: place for place, item in enumerate(named)}
    hidden = sorted(labels["targets"], key=lambda target: order.get(target, len(order)))
    masks = {target: f"[HIDDEN {number}]" for number, target in enumerate(hidden, 1)}
    messages = written_messages(dialogue, None, catalog, masks)
    return {
        "dialogue_id": dialogue["dialogue_id"],
        "turn": None,
        **labels,
        "messages": messages,
        "mentioned": [item for item in named if item not in masks],
        "names_target": may_name_any(hidden, messages, catalog),
    }


_WITHOUT_REPEATS = tuple(f"recall_{k}_no_repeats" for k in TURN_CUTOFFS)
_OF_ALL_TARGETS = tuple(f"recall_{k}" for k in TURN_CUTOFFS)


class NextTurn(EvaluationProtocol):
    """The field's usual protocol: each turn in which the recommender names an item is a case."""

    citations = ("he2023zeroshot",)
    main_metric = "recall_10_no_repeats"
    usual_metrics = _WITHOUT_REPEATS
    report_metrics = ("recall_1_no_repeats", "recall_50_no_repeats", *_OF_ALL_TARGETS, "ndcg_10")
    summary_recalls = (("without repeats", _WITHOUT_REPEATS), ("all targets", _OF_ALL_TARGETS))
    case_wording = CaseWording(
        units="dialogues",
        origin="from {n_units:,} dialogues",
        task="A system reads a dialogue up to a turn in which the recommender named items, and "
        "lists items. Those that were named are the <i>targets</i>.",
    )
    metric_wording = MetricWording(
        in_summary="Recall@k is the share of the items recommended in a turn that a model lists by "
        "rank k. Without repeats, items that were named earlier count neither as targets nor as "
        "places.",
        in_report="<i>Recall@10 without repeats</i> is the share of the targets among the first "
        "ten, once the items that were named earlier have left both.",
        below_leaderboard="<b>Without repeats</b> leaves out of the targets and the lists what "
        "earlier turns name.",
    )
    notice = "Next-turn protocol: not comparable with scores on whole dialogues."
    depth = LONGEST_LIST
    is_by_turn = True
    allows_repeats = True

    def cases(self, dialogue: Row, catalog: Catalog, needs_likes: bool) -> Iterator[Row]:
        """Make a case of each recommender's turn that names an item.

        A turn is a run of one speaker's messages. The labels of likes are not used, since they were
        given after the dialogue had ended.
        """
        named, at = dialogue["message_items"], 0
        if dialogue["is_one_case"]:
            if dialogue["targets"]:
                yield _before(dialogue, len(named), dialogue["targets"], catalog)
            return
        for role, messages in groupby(message["role"] for message in dialogue["messages"]):
            end = at + len(list(messages))
            targets = [item for of_message in named[at:end] for item in of_message]
            if role == "assistant" and targets:
                yield _before(dialogue, at, targets, catalog)
            at = end
        # Targets that no message names are the turn that is still to come.
        said = set(catalog.positions(item for items in named for item in items))
        if coming := [item for item in dialogue["targets"] if catalog.position[item] not in said]:
            yield _before(dialogue, at, coming, catalog)

    def what_makes_a_case(self, needs_likes: bool) -> str:
        return "a recommender's turn that names an item"


def _before(dialogue: Row, turn: int, targets: list[str], catalog: Catalog) -> Row:
    earlier = [item for items in dialogue["message_items"][:turn] for item in items]
    history = catalog.canonical(reversed(earlier))[::-1]
    targets, messages = catalog.canonical(targets), written_messages(dialogue, turn, catalog, {})
    return {
        "dialogue_id": dialogue["dialogue_id"],
        "turn": turn,
        **{"liked": history, "disliked": [], "rejected": [], "targets": targets},
        "messages": messages,
        "mentioned": history,
        "names_target": may_name_any([t for t in targets if t not in history], messages, catalog),
    }
