"""The optimizer Muon (Jordan et al., 2024), which trains the tagger in fewer steps than Adam.

Torch's own computes in bfloat16, which on most CPUs takes longer than all the rest of a step.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ, _N_ITERATIONS = (3.4445, -4.775, 2.0315), 5
_SIZE_OF_ADAMS_STEP = 0.2


class Muon:
    """Moves each matrix along its momentum, with all singular values of that set to about one."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        self._groups = [(own, torch.zeros_like(torch.stack(own))) for own in by_shape.values()]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrices, momenta in self._groups:
            # A batch without spans leaves some heads without a gradient.
            own = [torch.zeros_like(each) if each.grad is None else each.grad for each in matrices]
            gradients = torch.stack(own)
            momenta.lerp_(gradients, 1 - _MOMENTUM)
            steps = _orthogonal(gradients.lerp(momenta, _MOMENTUM).flatten(2))
            size = rate * _SIZE_OF_ADAMS_STEP * max(steps.shape[1:]) ** 0.5
            for matrix, step in zip(matrices, steps.reshape(momenta.shape), strict=True):
                matrix.sub_(step, alpha=size)


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_N_ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = a * matrices + (b * gram + c * gram @ gram) @ matrices
    return matrices
