"""Trains a tagger, from the pretrained encoder or onwards from another tagger."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import torch

from crs_assets.core.progress import Progress, silent
from crs_assets.core.settings.fields import Weights
from crs_assets.text.wishes.features import windows
from crs_assets.text.wishes.generating import Source
from crs_assets.text.wishes.hints import HINT_KINDS, Hint
from crs_assets.text.wishes.network import Example, TaggerNetwork
from crs_assets.text.wishes.tagger import ENCODER, Tagger, TaggerCard, TaggerEpoch, tagged_by
from crs_assets.text.wishes.tags import Tagged

_PIECES_IN_A_BATCH = 384
_WARMUP_SHARE = 0.05
_NO_HINTS, _LOST_HINT, _FALSE_HINT = 0.06, 0.15, 0.2
"""The chances that a message has no hints, that one hint is lost, and that a false one is added."""


class Schedule(NamedTuple):
    """How long and how fast a tagger learns."""

    epochs: int
    learning_rate: float
    seed: int

    def rate_at(self, share: float) -> float:
        """The learning rate after a share of the training: it rises briefly, and falls to zero."""
        return self.learning_rate * min(share / _WARMUP_SHARE, (1 - share) / (1 - _WARMUP_SHARE))


def trained_tagger(
    sources: Sequence[Source],
    validation: Sequence[Source],
    schedule: Schedule,
    start: Tagger | None = None,
    progress: Progress = silent,
    after_epoch: Callable[[Tagger], None] = lambda tagger: None,
) -> Tagger:
    """Train on messages that the sources draw afresh for each epoch, and keep the last weights."""
    random = Random(schedule.seed)
    checks = [(m, each.hints(m.text)) for each in validation for m in each.draw(Random("checks"))]
    with torch.random.fork_rng([]), torch.device("cpu"):
        torch.manual_seed(schedule.seed)
        network = start.new_network() if start else TaggerNetwork(Weights(ENCODER))
        optimizer = torch.optim.AdamW(
            network.trained.values(), betas=(0.9, 0.98), weight_decay=0.0, fused=True
        )
        card = TaggerCard(
            encoder_checksum=network.encoder_checksum,
            learnt_from={},
            settings=schedule._asdict(),
            epochs=[],
        )
        for epoch in range(schedule.epochs):
            started, examples, total = time.monotonic(), list[Example](), 0.0
            counts = Counter[str]()
            for source in sources:
                messages = source.draw(random)
                counts[source.name] += len(messages)
                for message in messages:
                    hints = _unreliable(source.hints(message.text), message.text, random)
                    examples += _examples(network, message, hints)
            card.learnt_from, batches = dict(counts), _batches(examples, random)
            network.train()
            for step, batch in enumerate(batches):
                share = (epoch + (step + 0.5) / len(batches)) / schedule.epochs
                total += _learn(network, optimizer, batch, schedule.rate_at(share))
                progress(round(100 * share), 100, f"percent, epoch {epoch + 1}")
            network.eval()
            n_right = sum(tagged_by(network, m.text, hints) == m for m, hints in checks)
            card.epochs.append(
                TaggerEpoch(
                    loss=round(total / len(examples), 4),
                    validation_exact=round(n_right / len(checks), 4),
                    seconds=round(time.monotonic() - started, 1),
                )
            )
            after_epoch(Tagger(card, network.arrays))
    return Tagger(card, network.arrays)


def _learn(
    network: TaggerNetwork, optimizer: torch.optim.Optimizer, batch: list[Example], rate: float
) -> float:
    optimizer.param_groups[0]["lr"] = rate
    optimizer.zero_grad()
    loss = network.loss(batch)
    loss.backward()
    torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0, foreach=True)
    optimizer.step()
    return loss.item()


def _examples(network: TaggerNetwork, message: Tagged, hints: Iterable[Hint]) -> Iterator[Example]:
    words = network.splitter.words(message.text, hints)
    return (Example(window, message) for window in windows(message.text, words))


def _unreliable(hints: Sequence[Hint], text: str, random: Random) -> list[Hint]:
    """Lose some hints and add false ones, as another catalogue would."""
    if random.random() < _NO_HINTS:
        return []
    # A title that a catalogue lacks has neither of its hints, so those at one place go together.
    lost = {start for start in sorted({h.start for h in hints}) if random.random() < _LOST_HINT}
    kept = [hint for hint in hints if hint.start not in lost]
    while text and random.random() < _FALSE_HINT:
        start = random.randrange(len(text))
        kept.append(Hint(start, start + random.choice([1, 1, 5, 10]), random.choice(HINT_KINDS)))
    return kept


def _batches(examples: list[Example], random: Random) -> list[list[Example]]:
    """Group examples of about one length, so that little is padding, and shuffle the groups."""
    lengths = [2 + sum(len(word.pieces) for word in example.words) for example in examples]
    batches: list[list[Example]] = [[]]
    for at in sorted(range(len(examples)), key=lambda at: (lengths[at], random.random())):
        if (len(batches[-1]) + 1) * lengths[at] > _PIECES_IN_A_BATCH:
            batches.append([])
        batches[-1].append(examples[at])
    random.shuffle(batches)
    return batches
