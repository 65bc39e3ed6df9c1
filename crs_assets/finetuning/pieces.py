"""Splits a step of GRPO into pieces that fit into memory.

TRL writes all of a step's answers in one call of `generate`, which by default makes 160 sequences.
"""

from typing import Any

from crs_assets.core.hardware import free_memory

_TOKENS_IN_A_PIECE = 48_000  # Their keys and values take 6 GB in Llama 3.1 8B, in bfloat16.


def is_left_whole(model: Any, tokens_in_a_pass: int, n_passes: int) -> bool:
    """Whether a step is taken without splitting it, which is only on a CPU that may have room.

    Pieces draw other samples from the same seed, so they would change such a machine's adapters.
    That is why this counts only memory that a step is sure to need.
    """
    import torch

    if torch.cuda.is_available():
        return False
    config = model.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    head_width = getattr(config, "head_dim", None) or config.hidden_size // heads
    keys_and_values = 2 * (getattr(config, "num_key_value_heads", None) or heads) * head_width
    inner = getattr(config, "intermediate_size", None)  # Some models give one for each layer.
    activations = 4 * config.hidden_size + (2 * inner if isinstance(inner, int) else 0)
    of_a_token = config.num_hidden_layers * max(n_passes * keys_and_values, activations)
    return bool(tokens_in_a_pass * of_a_token * model.dtype.itemsize <= free_memory())


def rows_in_a_piece(most: int, tokens_in_a_row: int) -> int:
    return max(1, min(most, _TOKENS_IN_A_PIECE // tokens_in_a_row))


def in_pieces(trainer_class: Any, n_rows: int) -> Any:
    """Subclass TRL's trainer so that it writes at most `n_rows` answers at a time."""

    class InPieces(trainer_class):  # type: ignore[misc]
        def _generate_single_turn(self, prompts: list[Any], *others: Any, **named: Any) -> Any:
            answers = []
            for start in range(0, len(prompts), n_rows):
                piece = prompts[start : start + n_rows]
                written, *of_vllm_alone = super()._generate_single_turn(piece, *others, **named)
                answers += written
            return answers, *of_vllm_alone

    return InPieces
