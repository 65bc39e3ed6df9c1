"""The chat template and the tokens that an adapter's folder may bring along.

Trainers often save an unchanged copy of the model's tokenizer beside an adapter. So a tokenizer is
the adapter's own only if it differs from the model's.
"""

import copy
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from crs_assets.catalog.hub import loading
from crs_assets.core.readers.files import json_file, record_at
from crs_assets.core.settings.fields import Weights
from crs_assets.core.storage.files import hash_of, hash_of_file

_VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt")
_TEMPLATE, _SETTINGS = "chat_template.jinja", "tokenizer_config.json"
TOKENIZER_FILES = (
    *(*_VOCABULARIES, _TEMPLATE, _SETTINGS, "merges.txt", "added_tokens.json"),
    *("special_tokens_map.json", "additional_chat_templates/*.jinja"),
)
_WHOLE_EMBEDDINGS = re.compile(
    r"\.(embed_tokens|embed_in|embeddings|word_embeddings|wte|lm_head)"
    r"(\.token_adapter)?(\.base_layer|\.modules_to_save)?\.weight$"
)


@dataclass(frozen=True)
class TokenizerFiles:
    """The files of a tokenizer in an adapter's folder."""

    adapter: Weights
    folder: Path

    @property
    def paths(self) -> list[Path]:
        return sorted(path for pattern in TOKENIZER_FILES for path in self.folder.glob(pattern))

    @property
    def digest(self) -> str:
        return hash_of([[path.name, hash_of_file(path)] for path in self.paths])

    @property
    def has_vocabulary(self) -> bool:
        return any((self.folder / name).is_file() for name in _VOCABULARIES)

    def own_tokenizer(self, of_model: Any) -> Any:
        """Load the adapter's tokenizer, or return None if it works as the model's does.

        What the files lack, a vocabulary or a template, is taken from the model's.
        """
        with loading(self.adapter):
            from transformers import AutoTokenizer

            if self.has_vocabulary:
                own = AutoTokenizer.from_pretrained(self.folder)
            else:
                own = copy.copy(of_model)
                own.chat_template = self._lone_template()
        own.chat_template = own.chat_template or of_model.chat_template
        return None if _behaviour(own) == _behaviour(of_model) else own

    def _lone_template(self) -> str | dict[str, str] | None:
        if (path := self.folder / _TEMPLATE).is_file():
            return path.read_text(encoding="utf-8")
        if not (path := self.folder / _SETTINGS).is_file():
            return None
        with record_at(path, 1):
            written = json_file(path).get("chat_template")
            if isinstance(written, list):
                return {named["name"]: named["template"] for named in written}
        return written and str(written)


def tokenizer_files(adapter: Weights) -> TokenizerFiles | None:
    files = TokenizerFiles(adapter, adapter.folder or _downloaded(adapter))
    return files if files.paths else None


def saved_vocabulary_size(adapter: Weights) -> int | None:
    """Count the tokens in the embeddings that an adapter has saved whole, as after a resizing."""
    with loading(adapter):
        from peft import load_peft_weights

        saved = load_peft_weights(adapter.location, device="cpu")
    return next((len(saved[name]) for name in saved if _WHOLE_EMBEDDINGS.search(name)), None)


def _behaviour(tokenizer: Any) -> list[Any]:
    """List what decides a prompt's tokens and an answer's end. Padding does not."""
    template = tokenizer.chat_template
    return [template, tokenizer.bos_token, tokenizer.eos_token, tokenizer.get_vocab()]


@cache
def _downloaded(adapter: Weights) -> Path:
    with loading(adapter):
        from huggingface_hub import snapshot_download

        return Path(
            snapshot_download(
                adapter.name, allow_patterns=["adapter_config.json", *TOKENIZER_FILES]
            )
        )
