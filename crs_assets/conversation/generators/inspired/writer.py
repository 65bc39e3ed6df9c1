"""Writes a reply with INSPIRED's networks, and trains the networks in two stages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, takewhile
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import DynamicCache, TopPLogitsWarper

from crs_assets.catalog.titles import listed
from crs_assets.conversation.generators.inspired.networks import (
    TITLE,
    ClassifierInput,
    Names,
    Placeholders,
    RecommendationClassifier,
    Script,
    Speakers,
    Token,
    Use,
    classifier_input,
)
from crs_assets.conversation.generators.inspired.spec import InspiredReplies
from crs_assets.conversation.generators.interface import DraftReply, ReplyLoss, ReplyStyle
from crs_assets.conversation.generators.network import GENERATE
from crs_assets.core.needs import Inputs
from crs_assets.core.storage.formats import NamedArrays
from crs_assets.errors import InputError
from crs_assets.recommenders.trainable.networks.dialogues import Dialogue, Message, names_a_new_item
from crs_assets.recommenders.trainable.networks.tensors import arrays_of, with_arrays
from crs_assets.recommenders.trainable.networks.trainer import Stage, Trainer, mean_loss
from crs_assets.study.components.assets import CATALOG, KNOWLEDGE_GRAPH

_TEMPERATURE = 0.8


@dataclass(frozen=True)
class InspiredWriter:
    """INSPIRED's trained generator. It samples several replies, chooses one and fills it in."""

    spec: InspiredReplies
    names: Names
    script: Script
    speakers: Speakers
    classifier: RecommendationClassifier

    @classmethod
    def pretrained(cls, spec: InspiredReplies, strategies: Sequence[str], inputs: Inputs) -> Self:
        names = Names(inputs.get(CATALOG), inputs.get(KNOWLEDGE_GRAPH))
        script = Script(spec.language_model, strategies)
        speakers = Speakers(spec.language_model, script)
        return cls(spec, names, script, speakers, RecommendationClassifier(spec.classifier))

    @classmethod
    def from_arrays(cls, spec: InspiredReplies, arrays: NamedArrays, inputs: Inputs) -> Self:
        writer = cls.pretrained(spec, arrays["strategies"].tolist(), inputs)
        with_arrays(writer.speakers, arrays, "speakers")
        with_arrays(writer.classifier, arrays, "classifier")
        return writer

    @property
    def arrays(self) -> NamedArrays:
        """The weights to store, in half precision because each saved pipeline has a copy."""
        weights = arrays_of(self.speakers, "speakers") | arrays_of(self.classifier, "classifier")
        halved = {name: array.astype(np.float16) for name, array in weights.items()}
        return halved | {"strategies": np.array(list(self.script.strategies), str)}

    def loss(self, context: Sequence[Message], reply: Sequence[Message]) -> ReplyLoss:
        placeholders, n_places = Placeholders(self.names), self.speakers.n_places
        before = self.script.tokens(context, placeholders)
        of_reply = self.script.tokens(reply, placeholders)
        tokens = [*before, *of_reply[:n_places]][-n_places:]
        losses, uses = self.speakers.losses(tokens, first=len(tokens) - len(of_reply[:n_places]))
        of_words, of_strategies = losses[uses == Use.WORD], losses[uses == Use.STRATEGY]
        chosen = of_strategies.sum().item() if self.script.strategies else None
        return ReplyLoss(of_words.sum().item(), len(of_words), chosen)

    def write(
        self, context: Sequence[Message], ranked: Sequence[str], style: ReplyStyle
    ) -> DraftReply:
        placeholders = Placeholders(self.names)
        tokens = [*self.script.tokens(context, placeholders), self.script.opening()]
        earlier_titles = placeholders.values[TITLE]
        banned = [] if ranked or earlier_titles else [self.script.id(TITLE)]
        written = self._chosen(self._samples(tokens, banned, style))
        template = self.script.text(written)
        recommends = bool(ranked and TITLE in template) and (
            not earlier_titles
            or self.classifier.recommends(classifier_input(context, template, self.names))
        )
        strategy = next((s for s, id in self.script.strategies.items() if id == written[0]), None)
        text = placeholders.fill(template, ranked if recommends else ())
        return DraftReply(text, recommends, template, strategy)

    def _samples(
        self, tokens: list[Token], banned: list[int], style: ReplyStyle
    ) -> list[list[int]]:
        spec, script, speakers = self.spec, self.script, self.speakers
        openings = self._openings(style.strategy)
        ids, turns, _ = zip(*tokens[-max(1, speakers.n_places - spec.reply_tokens) :], strict=True)
        states = speakers.states(torch.tensor([ids]), turns, cache := DynamicCache())[:, -1]
        cache.batch_repeat_interleave(spec.candidates)
        states, written = states.expand(spec.candidates, -1), torch.zeros(spec.candidates, 0).long()
        for step in range(min(spec.reply_tokens, speakers.n_places - 1)):
            logits = speakers.logits(states) / (style.temperature or _TEMPERATURE)
            logits[:, [*script.never_written, *banned]] = -torch.inf
            if step == 0 and openings:
                is_opening = torch.isin(torch.arange(len(script)), torch.tensor(openings))
                logits[:, ~is_opening] = -torch.inf
            elif step == (1 if openings else 0):  # A reply has at least one word.
                logits[:, [script.end, *script.strategies.values()]] = -torch.inf
            likeliest = logits.topk(min(spec.top_k, len(script)))
            nucleus = TopPLogitsWarper(spec.top_p)(written, likeliest.values)
            drawn = nucleus.softmax(1).multinomial(1)
            written = torch.cat([written, likeliest.indices.gather(1, drawn)], 1)
            if (written == script.end).any(1).all():
                break
            states = speakers.states(written[:, -1:], [True], cache)[:, -1]
        return [list(takewhile(lambda id: id != script.end, row)) for row in written.tolist()]

    def _openings(self, strategy: str | None) -> list[int]:
        """The strategies' tokens with which a reply may begin."""
        known = self.script.strategies
        if strategy and strategy not in known:
            choices = listed([*known], "or")
            raise InputError(f"No training dialogue has {strategy}. Choose {choices}.")
        return [known[strategy]] if strategy else list(known.values())

    def _chosen(self, samples: list[list[int]]) -> list[int]:
        """Choose a reply among the samples with the fewest repeated bigrams."""
        repeats = [repeated_bigrams(self.script.text(sample)) for sample in samples]
        kept = [sample for sample, n in zip(samples, repeats, strict=True) if n == min(repeats)]
        return max(kept, key=len) if self.spec.choice == "longest" else kept[0]


def repeated_bigrams(text: str) -> int:
    bigrams = list(pairwise(re.findall(r"[\w']+", text.lower())))
    return len(bigrams) - len(set(bigrams))


_WEIGHT_DECAY, _LABEL_SMOOTHING, _LONGEST_WARMUP = 0.01, 0.02, 0.2
_REPLIES_IN_A_BATCH = 16
Dialogues = Sequence[Dialogue]


def train(
    spec: InspiredReplies, trainer: Trainer, learnt: Dialogues, held: Dialogues, inputs: Inputs
) -> NamedArrays:
    strategies = _strategies_in(learnt) if spec.strategies else []
    writer = InspiredWriter.pretrained(spec, strategies, inputs)
    classifying = classifying_stage(spec, writer.classifier, writer.names, learnt, held)
    trainer.run(_generating(writer, learnt, held))
    trainer.run(classifying)
    return writer.arrays


def _strategies_in(dialogues: Dialogues) -> list[str]:
    turns = (turn for dialogue in dialogues for _, turn in dialogue.replies())
    if not (found := {message.strategy for turn in turns for message in turn if message.strategy}):
        raise InputError(
            "No training dialogue has strategies for the generator inspired to learn. Give it "
            "`strategies: false`."
        )
    return sorted(found)


def _generating(writer: InspiredWriter, dialogues: Dialogues, held_dialogues: Dialogues) -> Stage:
    spec, speakers = writer.spec, writer.speakers
    learnt, held = _windows(writer, dialogues), _windows(writer, held_dialogues)

    def loss(batch: list[int]) -> Tensor:
        losses = [speakers.losses(learnt[n], smoothing=_LABEL_SMOOTHING)[0] for n in batch]
        return torch.cat(losses).mean()

    def validation_loss() -> float:
        """Compute the mean loss on words only, to compare runs with and without strategies."""
        scored = map(speakers.losses, held)
        return torch.cat([losses[uses == Use.WORD] for losses, uses in scored]).mean().item()

    n_steps = spec.epochs * len(learnt) / spec.batch_size
    return Stage(
        name=GENERATE,
        network=speakers,
        loss=loss,
        n_examples=len(learnt),
        epochs=spec.epochs,
        batch_size=spec.batch_size,
        learning_rate=spec.learning_rate,
        weight_decay=_WEIGHT_DECAY,
        max_gradient_norm=1.0,
        warmup_share=min(spec.warmup_steps / n_steps, _LONGEST_WARMUP),
        validation_loss=validation_loss,
        patience=spec.patience,
    )


def _windows(writer: InspiredWriter, dialogues: Dialogues) -> list[list[Token]]:
    """Tokenize the dialogues, and cut each into pieces that fit the model's context."""
    size = writer.speakers.n_places
    scripts = (writer.script.tokens(d.messages, Placeholders(writer.names)) for d in dialogues)
    windows = (tokens[at : at + size] for tokens in scripts for at in range(0, len(tokens), size))
    return [window for window in windows if any(token.use for token in window[1:])]


def classifying_stage(
    spec: InspiredReplies,
    classifier: RecommendationClassifier,
    names: Names,
    dialogues: Dialogues,
    held_dialogues: Dialogues,
) -> Stage:
    learnt, held = (labelled_replies(split, names) for split in (dialogues, held_dialogues))
    if not learnt:
        raise InputError("No reply in the training dialogues has a title written out.")
    weights = class_weights([label for _, label in learnt]) if spec.classifier_balanced else None

    def loss(examples: list[tuple[ClassifierInput, bool]], batch: list[int]) -> Tensor:
        readings, labels = zip(*(examples[n] for n in batch), strict=True)
        classes = torch.tensor(labels).long()
        return nn.functional.cross_entropy(classifier(readings), classes, weights)

    validation_loss = partial(mean_loss, partial(loss, held), len(held), _REPLIES_IN_A_BATCH)
    return Stage(
        name="classify",
        network=classifier,
        loss=partial(loss, learnt),
        n_examples=len(learnt),
        epochs=spec.classifier_epochs,
        batch_size=_REPLIES_IN_A_BATCH,
        learning_rate=spec.classifier_learning_rate,
        weight_decay=_WEIGHT_DECAY,
        warmup_share=0.1,
        validation_loss=validation_loss if held else None,
    )


def class_weights(labels: list[bool]) -> Tensor:
    """Weigh the classes False and True so that each has half of the loss."""
    return torch.tensor([len(labels) / (2 * max(labels.count(kind), 1)) for kind in (False, True)])


def labelled_replies(dialogues: Dialogues, names: Names) -> list[tuple[ClassifierInput, bool]]:
    """List the replies with a title, labelled by whether they name a not yet mentioned item."""
    examples = []
    for context, turn in (reply for dialogue in dialogues for reply in dialogue.replies()):
        template = " ".join(Placeholders(names).hide(message)[0] for message in turn)
        if TITLE in template:
            reading = classifier_input(context, template, names)
            examples.append((reading, names_a_new_item(context, turn)))
    return examples
