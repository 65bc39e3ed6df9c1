"""Trains a tagger, from the pretrained encoder or onwards from another tagger."""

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
from crs_assets.text.wishes.muon import Muon
from crs_assets.text.wishes.network import Example, TaggerNetwork
from crs_assets.text.wishes.tagger import ENCODER, Tagger, TaggerCard, TaggerEpoch, tagged_by
from crs_assets.text.wishes.tags import Tagged

_PACE_OF_OUTPUTS, _PACE_OF_VECTORS = 2.0, 0.3
"""Multiples of the learning rate: for the last layers, and for biases, norms and embeddings."""
_WARMUP_SHARE = 0.05
_NO_HINTS, _LOST_HINT, _FALSE_HINT = 0.05, 0.12, 0.2
"""The chances that a message has no hints, that one hint is lost, and that a false one is added."""


class Schedule(NamedTuple):
    """How long and how fast a tagger learns."""

    epochs: int
    learning_rate: float
    seed: int
    batch_size: int = 384
    """The most word pieces in a batch."""
    device: str = "cpu"
    bfloat16: bool = False
    """Whether to multiply in that type, which is slow on a processor that lacks it."""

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
    with torch.random.fork_rng([]):
        torch.manual_seed(schedule.seed)
        network = start.new_network() if start else TaggerNetwork(Weights(ENCODER))
        learner = _Learner(network.to(schedule.device), schedule)
        card = TaggerCard(
            encoder_checksum=network.encoder_checksum,
            learnt_from={},
            settings=schedule._asdict(),
            epochs=[],
        )
        for epoch in range(schedule.epochs):
            examples, total = list[Example](), 0.0
            counts = Counter[str]()
            for source in sources:
                messages = source.draw(random)
                counts[source.name] += len(messages)
                for message in messages:
                    hints = _unreliable(source.hints(message.text), message.text, random)
                    examples += _examples(network, message, hints)
            card.learnt_from, batches = (
                dict(counts),
                _batches(examples, schedule.batch_size, random),
            )
            network.train()
            for step, batch in enumerate(batches):
                share = (epoch + (step + 0.5) / len(batches)) / schedule.epochs
                total += learner.learn(batch, schedule.rate_at(share))
                progress(round(100 * share), 100, f"percent, epoch {epoch + 1}")
            network.eval()
            n_right = sum(tagged_by(network, m.text, hints) == m for m, hints in checks)
            card.epochs.append(
                TaggerEpoch(
                    loss=round(total / len(examples), 4),
                    validation_exact=round(n_right / len(checks), 4),
                )
            )
            after_epoch(Tagger(card, network.arrays))
    return Tagger(card, network.arrays)


class _Learner:
    """Takes the steps of a training: by Muon for the hidden layers, and by Adam for the rest."""

    def __init__(self, network: TaggerNetwork, schedule: Schedule) -> None:
        self._precision = torch.autocast(schedule.device, torch.bfloat16, schedule.bfloat16)
        self._network, self._weights = network, list(network.trained.values())
        outputs = network.outputs
        inner = [each for each in self._weights if all(each is not other for other in outputs)]
        hidden = {each for each in inner if each.ndim > 1 and each is not network.features_in}
        self._muon = Muon(each for each in inner if each in hidden)
        groups = [
            {"params": outputs, "pace": _PACE_OF_OUTPUTS},
            {"params": [each for each in inner if each not in hidden], "pace": _PACE_OF_VECTORS},
        ]
        self._adam = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)

    def learn(self, batch: list[Example], rate: float) -> float:
        """Learn from one batch, and return the sum of its messages' losses."""
        self._network.zero_grad()
        with self._precision:
            loss = self._network.loss(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        for group in self._adam.param_groups:
            group["lr"] = rate * group["pace"]
        self._adam.step()
        self._muon.step(rate)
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


def _batches(examples: list[Example], size: int, random: Random) -> list[list[Example]]:
    """Group examples of about one length, so that little is padding, and shuffle the groups."""
    lengths = [2 + sum(len(word.pieces) for word in example.words) for example in examples]
    batches: list[list[Example]] = [[]]
    for at in sorted(range(len(examples)), key=lambda at: (lengths[at], random.random())):
        if (len(batches[-1]) + 1) * lengths[at] > size:
            batches.append([])
        batches[-1].append(examples[at])
    random.shuffle(batches)
    return batches
