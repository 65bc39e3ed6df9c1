"""How likely a model is to go on from a prompt with each of several texts."""

from collections.abc import Sequence

import torch

from crs_assets.llm.local.decoding import Prefill, Runner


@torch.inference_mode()
def log_likelihoods(
    runner: Runner, prefill: Prefill, texts: Sequence[list[int]], batch_size: int
) -> list[float]:
    """Score each text as a continuation of one prefill. Texts of like length share a batch."""
    order, size = (
        sorted(range(len(texts)), key=lambda n: len(texts[n])),
        min(batch_size, runner.most_rows),
    )
    totals: dict[int, float] = {}
    for start in range(0, len(order), size):
        numbers = order[start : start + size]
        totals |= zip(numbers, _of_batch(runner, prefill, [texts[n] for n in numbers]), strict=True)
    return [totals[number] for number in range(len(texts))]


def _of_batch(runner: Runner, prefill: Prefill, texts: list[list[int]]) -> list[float]:
    longest, device = max(map(len, texts)), prefill.logits.device
    tokens = torch.tensor([text + [0] * (longest - len(text)) for text in texts], device=device)
    lengths = torch.tensor(list(map(len, texts)), device=device)
    batch, logits = (
        runner.start([prefill] * len(texts), longest),
        prefill.logits.expand(len(texts), -1),
    )
    totals = torch.zeros(len(texts), device=device)
    for place in range(longest):
        if place:
            logits = batch.step(tokens[:, place - 1, None])
        of_token = logits.float().log_softmax(-1).gather(1, tokens[:, place, None])[:, 0]
        totals += of_token.where(place < lengths, 0)
    return list(totals.tolist())
