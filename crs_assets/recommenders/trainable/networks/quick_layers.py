"""Layers that train faster on a CPU than torch's own, and give the same results in evaluation."""

from functools import cache

import torch
from torch import Tensor, nn


class ByteDropout(nn.Dropout):
    """Dropout that gets eight chances from each random number, as drawing those is slow."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        numbers = torch.empty(input.numel() // 8 + 1, dtype=torch.long).random_(-(2**63), None)
        chances = numbers.view(torch.uint8)[: input.numel()].view(input.shape)
        n_dropped = int(256 * self.p)
        return input * ((chances >= n_dropped) * (256 / (256 - n_dropped)))


def products(rows: Tensor, others: Tensor) -> Tensor:
    """Multiply each row with each of the others: in training, in 16 bits if the CPU has those."""
    with quick_products():
        return nn.functional.linear(rows, others).float()


def quick_products() -> torch.autocast:
    """Multiply in 16 bits within this context, when training on a CPU that has those."""
    return torch.autocast("cpu", torch.bfloat16, torch.is_grad_enabled() and _has_bfloat16())


@cache
def _has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
