"""A Hugging Face model run in this process, on a CPU or a GPU."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import itemgetter
from random import Random
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from pydantic import Field

from crs_assets.columns import LIST_LENGTH
from crs_assets.core.hardware import free_gpu_memory
from crs_assets.core.machine import Machine
from crs_assets.core.settings.fields import Count, Index, Pretrained, Weights
from crs_assets.core.storage.files import hash_of
from crs_assets.llm.backend import Backend, PendingCalls, Request, Watch, too_long
from crs_assets.llm.chat_template import ChatTemplate, TemplateArguments
from crs_assets.llm.language_model import Dtype, LanguageModel
from crs_assets.llm.local.constraints import (
    JsonConstraint,
    TitleConstraint,
    line_tokens,
    why_not_enforceable,
)
from crs_assets.llm.local.loading import device_named, loaded_model, with_memory_explained
from crs_assets.llm.local.room import Room
from crs_assets.llm.local.tool_calls import CallReader
from crs_assets.llm.probabilities import WrittenToken, opening_probabilities
from crs_assets.llm.prompts import (
    ANY_TITLES,
    LIKELIHOOD,
    Choices,
    Messages,
    numbered,
    split_choices,
    split_prompt,
    wants_probabilities,
)
from crs_assets.llm.replies import Reply, Sampling, StoredToolCall, split_thinking, with_arguments
from crs_assets.llm.spelling import Spelling

if TYPE_CHECKING:
    from crs_assets.llm.local.decoding import Constraint, Prefill, Row, Runner

_TOKENS_PER_BATCH = 48_000  # Bounds the memory of the attention cache when prompts are long.


class Tokenized(NamedTuple):
    tokens: list[int]
    call_keys: list[str]
    choices: Choices | None


class TransformersSpec(LanguageModel):
    gives_likelihoods = True
    operational: ClassVar[set[str]] = LanguageModel.operational | {"device", "batch_size"}

    model: Pretrained
    revision: str | None = None
    adapter: Pretrained | None = None
    dtype: Dtype = "float32"
    seed: Index = 42
    template_arguments: TemplateArguments = Field(default={})
    device: str | None = None
    batch_size: Count = 32

    @property
    def is_local(self) -> bool:
        return True

    @property
    def calls_at_once(self) -> int:
        return self.batch_size

    @property
    def adapter_weights(self) -> Weights | None:
        return self.adapter

    def open(self, machine: Machine) -> Backend:
        return TransformersBackend(self, machine)


class TransformersBackend(Backend):
    def __init__(self, spec: TransformersSpec, machine: Machine) -> None:
        self.spec, self.machine = spec, machine
        self.template = ChatTemplate(
            spec.model, spec.revision, spec.template_arguments, spec.adapter
        )
        self._calls = CallReader(self.template)
        self._spelling = Spelling(lambda: self._calls.knows_the_format)

    @property
    def identity(self) -> dict[str, Any]:
        optional = {
            "adapter": self.spec.adapter and self.spec.adapter.identity,
            "template_arguments": self.spec.template_arguments,
            **self.template.adapters_identity(self.machine.home),
        }
        return {
            "backend": "transformers",
            "model": self.spec.model.identity,
            "revision": self.spec.revision,
            "dtype": self.spec.dtype,
            "seed": self.spec.seed,
        } | {name: value for name, value in optional.items() if value}

    @property
    def context_length(self) -> int | None:
        return self.template.context_length

    def count_tokens(self, messages: Messages) -> int:
        return len(self._read_by_the_model(messages)[0])

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float:
        return 0.0

    def check_ready(self) -> None:
        if self.spec.device:
            device_named(self.spec.device)

    def answer(self, pending: PendingCalls) -> None:
        with_memory_explained(partial(self._answer, pending), self.spec.model)

    def _answer(self, pending: PendingCalls) -> None:
        if not (fitting := sorted(self._that_fit(pending), key=itemgetter(0))):
            return None
        from crs_assets.llm.local.decoding import decode

        loaded = self.machine.load(hash_of([self.identity, self.spec.device]), self._loaded)
        room, started = Room(loaded.runner.cache_layers), time.monotonic()
        room.require(self.spec.model.name, fitting[-1][0], pending.sampling.most_tokens)
        # Tokenized again as each one's turn comes, since all of them may not fit in memory.
        prompts = (self._tokenized(request) for _, request in fitting)
        _, choices = split_choices(fitting[0][1].messages())
        if choices and choices.decoding == LIKELIHOOD:
            return self._rank_by_likelihood(loaded, prompts, pending)
        requests = {key: request for _, request in fitting for key in request.call_keys}
        for rows in self._batches(loaded.runner, prompts, pending.sampling, room):
            for row in rows:
                row.watch = partial(self._show, pending.watch) if pending.watch else None
                row.likeliest = (
                    [] if wants_probabilities(requests[row.call_key].messages()) else None
                )
            for row in decode(loaded.runner, rows, pending.sampling, loaded.stops):
                prompt = requests[row.call_key].messages()
                pending.deliver(row.call_key, self._reply(row, prompt, started))
            pending.trial.check()
            started = time.monotonic()
        return None

    def _show(self, watch: Watch, tokens: list[int]) -> None:
        text = self.template.tokenizer.decode(tokens, skip_special_tokens=True)
        watch(split_thinking(text, self.template.opens_thinking)[1])

    def _rank_by_likelihood(
        self, loaded: Any, prompts: Iterable[Tokenized], pending: PendingCalls
    ) -> None:
        """Rank titles by how much likelier they are after the prompt than after a neutral one."""
        from crs_assets.llm.local.decoding import log_likelihoods

        def measure(prefill: "Prefill", titles: list[str]) -> dict[str, float]:
            lines = line_tokens(self.template.tokenize, 1, titles)
            found = log_likelihoods(loaded.runner, prefill, lines, self.spec.batch_size)
            return dict(zip(titles, found, strict=True))

        neutral = loaded.runner.prefill(self.template.tokens(ANY_TITLES))
        usual: dict[str, float] = {}
        for tokens, call_keys, choices in prompts:
            started, titles = time.monotonic(), choices.titles if choices else []
            usual |= measure(neutral, [title for title in titles if title not in usual])
            here = measure(loaded.runner.prefill(tokens), titles)
            text = numbered(sorted(titles, key=lambda t: usual[t] - here[t])[:LIST_LENGTH])
            for key in call_keys:
                pending.deliver(key, self._reply_of(text, "stop", len(tokens), 0, started))

    def _tokenized(self, request: Request) -> Tokenized:
        tokens, choices = self._read_by_the_model(request.messages())
        return Tokenized(tokens, request.call_keys, choices)

    def _read_by_the_model(self, prompt: Messages) -> tuple[list[int], Choices | None]:
        messages, tools, choices = split_prompt(self._spelling.prompt(prompt))
        return self.template.tokens(messages, tools), choices

    def _that_fit(self, pending: PendingCalls) -> Iterator[tuple[int, Request]]:
        """Yield each request that needs the model, with its length. Answer the rest at once."""
        from jinja2 import TemplateError

        for request in pending.requests:
            try:
                tokens, _, choices = self._tokenized(request)
            except TemplateError as error:
                refusal = f"The model's chat template refuses these messages: {error}"
                pending.deliver_to_all(request, Reply(error=refusal))
                continue
            problem = too_long(len(tokens), pending.sampling.most_tokens, self.context_length)
            schema = choices.schema if choices else None
            if problem:
                pending.deliver_to_all(request, Reply.too_long(problem))
            elif schema is not None and (problem := why_not_enforceable(schema)):
                pending.deliver_to_all(request, Reply(error=problem))
            elif choices and not choices.titles and schema is None:
                pending.deliver_to_all(request, Reply("", "stop", cost=0.0))
            else:
                yield len(tokens), request

    def _batches(
        self, runner: "Runner", prompts: Iterable[Tokenized], sampling: Sampling, room: Room
    ) -> Iterator[list["Row"]]:
        from crs_assets.llm.local.decoding import Row

        rows: list[Row] = []
        for tokens, call_keys, choices in prompts:
            prefill = None
            # Trials share their prompt's memory, so the more of them, the more rows fit.
            most = _TOKENS_PER_BATCH // (len(tokens) // len(call_keys) + sampling.most_tokens)
            # Prompts come by length, so all that follow such a one go alone too.
            if len(tokens) + sampling.most_tokens > runner.longest_in_a_batch:
                most = 1
            most = min(most, runner.most_rows, self.spec.batch_size)
            for key in call_keys:
                n_prompts = len({prefill, *(row.prefill for row in rows)})
                fits = room.fits(n_prompts, len(tokens), (len(rows) + 1) * sampling.most_tokens)
                if rows and (len(rows) >= most or not fits):
                    yield rows
                    rows.clear()
                prefill = prefill or runner.prefill(tokens)
                prefill.is_needed_again = key != call_keys[-1]
                # The key covers the seed, the prompt and the trial.
                rows.append(Row(key, prefill, Random(key), choices and self._constraint(choices)))
        yield rows

    def _constraint(self, choices: Choices) -> "Constraint":
        if choices.schema is not None:
            return JsonConstraint(choices.schema, self.template.tokenizer)
        return TitleConstraint(choices.titles, self.template.tokenize)

    def _parts(self, row: "Row", prompt: Messages) -> tuple[str | None, str, list[StoredToolCall]]:
        """Split what a row has written into thinking, words and tool calls."""
        if isinstance(row.constraint, TitleConstraint):
            return None, numbered(row.constraint.chosen), []
        is_thinking = row.finish_reason == "length" and self.template.opens_thinking
        if split_prompt(prompt).tools and not row.constraint:
            if self._calls.knows_the_format:
                prefix, tools = self._read_by_the_model(prompt)[0], split_prompt(prompt).tools
                return self._calls.read(row.tokens, prefix, tools, is_thinking)
            thinking, text = split_thinking(self.template.text_with_tags(row.tokens), is_thinking)
            return thinking, *self._spelling.read(prompt, text)
        has_stop_token = row.finish_reason == "stop" and not row.constraint
        written = row.tokens[:-1] if has_stop_token else row.tokens
        decoded = self.template.tokenizer.decode(written, skip_special_tokens=True)
        thinking, text = (None, decoded) if row.constraint else split_thinking(decoded, is_thinking)
        return thinking, *self._spelling.read(prompt, text)

    def _reply(self, row: "Row", prompt: Messages, started: float) -> Reply:
        thinking, words, calls = self._parts(row, prompt)
        n_read, n_written = row.prefill.n_tokens, len(row.tokens)
        text = with_arguments(words, calls)
        reply = self._reply_of(text, row.finish_reason, n_read, n_written, started)
        probabilities = opening_probabilities(self._written(row), words)
        reply = replace(reply, tool_calls=calls or None, probabilities=probabilities)
        if not thinking:
            return reply
        n_thought = len(self.template.tokenize([thinking])[0])
        return replace(reply, thinking=thinking, thinking_tokens=n_thought)

    def _written(self, row: "Row") -> list[WrittenToken]:
        """List a row's tokens with their rivals, if the row has kept those."""
        spelled = self.template.tokenizer.decode
        return [
            WrittenToken(spelled([token]), [(spelled([rival]), score) for rival, score in rivals])
            for token, rivals in zip(row.tokens, row.likeliest or (), strict=False)
        ]

    def _reply_of(
        self, text: str, finish_reason: str | None, n_read: int, n_written: int, started: float
    ) -> Reply:
        latency, merged = time.monotonic() - started, not self.template.has_system_role
        return Reply(text, finish_reason, n_read, n_written, latency, 0.0, system_merged=merged)

    def _stop_tokens(self, model: Any) -> set[int]:
        declared = model.generation_config.eos_token_id
        tokens = declared if isinstance(declared, list) else [declared]
        return {*tokens, self.template.tokenizer.eos_token_id} - {None}

    @contextmanager
    def _loaded(self) -> Iterator[SimpleNamespace]:
        # Only this holder refers to the model, so emptying it gives the GPU's memory back.
        loaded = self._load()
        try:
            yield loaded
        finally:
            vars(loaded).clear()
            free_gpu_memory()

    def _load(self) -> SimpleNamespace:
        spec = self.spec
        model = loaded_model(spec.model, spec.revision, spec.dtype, spec.device, spec.adapter)
        from crs_assets.llm.local.runners import runner_for

        runner = runner_for(model)
        note = (
            f"'{spec.model.name}' writes one answer at a time, since this backend cannot batch "
            "its architecture. `backend: vllm` or `llamacpp` can write several at once."
        )
        if runner.most_rows == 1 < spec.batch_size and note not in self.machine.notes:
            self.machine.notes.append(note)
        return SimpleNamespace(runner=runner, stops=self._stop_tokens(model))
