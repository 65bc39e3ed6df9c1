"""A Hugging Face model run in this process, on a CPU or a GPU."""

import gc
import time
from collections.abc import Iterator, Sequence
from random import Random
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from crs_assets.catalog.hub import loading
from crs_assets.errors import InputError
from crs_assets.llm.chat_template import ChatTemplate, too_long
from crs_assets.llm.protocol import Deliver, Reply, Request, Sampling
from crs_assets.storage.home import Home
from crs_assets.study.models import TransformersSpec

if TYPE_CHECKING:
    from crs_assets.llm.decoding import Row

_TOKENS_PER_BATCH = 48_000  # Bounds the memory of the attention cache when prompts are long.

Tokenized = tuple[list[int], list[str]]
"""A prompt's tokens, and the keys of its calls."""


class TransformersBackend:
    def __init__(self, spec: TransformersSpec, home: Home) -> None:
        self.spec, self.home = spec, home
        self.template = ChatTemplate(spec.model, spec.revision)

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "backend": "transformers",
            "model": self.spec.model.identity,
            "revision": self.spec.revision,
            "dtype": self.spec.dtype,
            "seed": self.spec.seed,
        }

    def answer(self, requests: Sequence[Request], sampling: Sampling, deliver: Deliver) -> None:
        # Parallel runs take turns: one local model at a time gets the cores and the GPU.
        with FileLock(self.home.locks / "local-model.lock"):
            if prompts := list(self._that_fit(requests, sampling, deliver)):
                self._generate(sorted(prompts, key=lambda p: len(p[0])), sampling, deliver)
                _release_memory()

    def _that_fit(
        self, requests: Sequence[Request], sampling: Sampling, deliver: Deliver
    ) -> Iterator[Tokenized]:
        for request in requests:
            tokens = self.template.tokens(request.messages())
            if problem := too_long(len(tokens), sampling.max_tokens, self.template.context_length):
                for key in request.call_keys:
                    deliver(key, Reply(error=problem))
            else:
                yield tokens, request.call_keys

    def _generate(self, prompts: list[Tokenized], sampling: Sampling, deliver: Deliver) -> None:
        from crs_assets.llm.decoding import decode

        model = self._load()
        stops, started = self._stop_tokens(model), time.monotonic()
        for rows in self._batches(model, prompts, sampling):
            for row in decode(model, rows, sampling, stops):
                deliver(row.call_key, self._reply(row, time.monotonic() - started))
            started = time.monotonic()

    def _batches(
        self, model: Any, prompts: list[Tokenized], sampling: Sampling
    ) -> Iterator[list["Row"]]:
        from crs_assets.llm.decoding import Row, read_prompt

        rows: list[Row] = []
        for tokens, call_keys in prompts:
            reading = None
            room = _TOKENS_PER_BATCH // (len(tokens) + sampling.max_tokens)
            for key in call_keys:
                if len(rows) >= max(1, min(room, self.spec.batch_size)):
                    yield rows
                    rows.clear()
                reading = reading or read_prompt(model, tokens)
                # The key covers the seed, the prompt and the trial.
                rows.append(Row(key, reading, Random(key)))
        yield rows

    def _reply(self, row: "Row", latency: float) -> Reply:
        written = row.tokens[:-1] if row.finish_reason == "stop" else row.tokens
        text = self.template.tokenizer.decode(written, skip_special_tokens=True)
        return Reply(text, row.finish_reason, row.reading.n_tokens, len(row.tokens), latency, 0.0)

    def _stop_tokens(self, model: Any) -> set[int]:
        declared = model.generation_config.eos_token_id
        tokens = declared if isinstance(declared, list) else [declared]
        return {*tokens, self.template.tokenizer.eos_token_id} - {None}

    def _load(self) -> Any:
        with loading(self.spec.model):
            from transformers import AutoModelForCausalLM

            device = _device(self.spec.device)
            model = AutoModelForCausalLM.from_pretrained(
                self.spec.model.location, revision=self.spec.revision, dtype=self.spec.dtype
            )
        return model.to(device).eval()


def _device(chosen: str | None) -> Any:
    import torch

    try:
        return torch.empty(
            0, device=chosen or ("cuda" if torch.cuda.is_available() else "cpu")
        ).device
    except (AssertionError, ImportError, RuntimeError):
        raise InputError(f"There is no device '{chosen}' here. Try `device: cpu`.") from None


def _release_memory() -> None:
    import torch

    gc.collect()
    torch.cuda.empty_cache()
