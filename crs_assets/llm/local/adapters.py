"""Merging an adapter into a loaded model, with any tokens that it adds."""

import warnings
from typing import Any

from crs_assets.catalog.hub import loading
from crs_assets.core.settings.fields import Weights
from crs_assets.errors import InputError
from crs_assets.llm.adapter_tokenizer import saved_vocabulary_size
from crs_assets.llm.chat_template import ChatTemplate


def with_merged_adapter(model: Any, adapter: Weights, template: ChatTemplate) -> Any:
    """Merge an adapter into the weights. Refuse one that lacks layers, where PEFT only warns."""
    with loading(adapter), warnings.catch_warnings():
        from peft import PeftConfig, PeftModel

        warnings.filterwarnings("error", ".*missing adapter keys")
        config = PeftConfig.from_pretrained(adapter.location)
        if config.is_prompt_learning:
            raise InputError(
                f"The adapter '{adapter.name}' is a learned prompt, which cannot be merged "
                "into the weights. Use a LoRA adapter."
            )
        _resize_embeddings(model, adapter, config, template)
        try:
            # PEFT would read the weights onto the first GPU, wherever the model is.
            wrapped = PeftModel.from_pretrained(model, adapter.location, torch_device="cpu")
            merged = wrapped.merge_and_unload()
        except (RuntimeError, UserWarning) as error:
            if "out of memory" in str(error):
                raise
            raise InputError(f"The adapter '{adapter.name}' was made for another model.") from None
    if template.adapters_tokenizer is not None and template.highest_own_token >= _size(merged):
        raise InputError(
            f"The chat template of the adapter '{adapter.name}' writes added tokens, and the "
            "adapter has no embeddings for them. Save it with `save_embedding_layers=True`."
        )
    return merged


def _resize_embeddings(model: Any, adapter: Weights, config: Any, template: ChatTemplate) -> None:
    """Give the embeddings the number of rows that they had while the adapter was trained."""
    if (n_saved := saved_vocabulary_size(adapter)) is None:
        # This kind of adapter may store no more than the rows of its new tokens.
        has_rows = getattr(config, "trainable_token_indices", None)
        if has_rows and len(template.tokenizer) > _size(model):
            model.resize_token_embeddings(len(template.tokenizer))
    elif n_saved > _size(model) and template.adapters_tokenizer is None:
        raise InputError(
            f"The adapter '{adapter.name}' has embeddings for {n_saved:,} tokens, and the model "
            f"for {_size(model):,}. If it adds tokens, save its tokenizer into its folder. If not, "
            "it was made for another model."
        )
    elif n_saved != _size(model) and n_saved >= len(template.tokenizer):
        model.resize_token_embeddings(n_saved, mean_resizing=False)  # The adapter fills the rows.


def _size(model: Any) -> int:
    return int(model.get_input_embeddings().weight.shape[0])
