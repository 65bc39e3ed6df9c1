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
    if torch.is_grad_enabled() and rows.is_cpu and _has_bfloat16():
        return nn.functional.linear(rows.bfloat16(), others.bfloat16()).float()
    return nn.functional.linear(rows, others)


@cache
def _has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
