"""Ranks candidates by their likelihood on llama.cpp's server, as `transformers` does in process.

The server gives no likelihoods of a prompt's tokens. So it is made to write each token in a request
of its own, and reports how likely that was. It keeps the prompt in its slot between requests.
"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crs_assets.columns import LIST_LENGTH
from crs_assets.llm.hosted.completions import Completions, Form, Transport
from crs_assets.llm.hosted.faults import Fault, FaultKind
from crs_assets.llm.hosted.transports import Post, posting
from crs_assets.llm.ledger import Call
from crs_assets.llm.prompts import ANY_TITLES, Messages, split_choices

_CERTAIN = 1e4  # A bias that outweighs any logit.
_LIST_SIZES = (100, 10_000, 1_000_000)
_SECONDS_FOR_A_TOKEN = 600.0  # The first one waits until the prompt has been read.


class Token(NamedTuple):
    id: int
    is_text: bool
    """Whether it holds whole characters. The server fails if it is made to write any other."""


async def line_tokens(post: Post, title: str) -> list[Token]:
    """Tokenize a title as the first line of a numbered list."""
    line = {"content": f"1. {title}\n", "parse_special": False, "with_pieces": True}
    tokens = (await post("tokenize", line))["tokens"]
    return [Token(token["id"], isinstance(token["piece"], str)) for token in tokens]


@dataclass
class Scorer:
    """Finds how likely titles are as the first line of the answer to one prompt."""

    post: Post
    prompt: list[int]
    known: dict[tuple[int, ...], float]
    """The log-likelihood of each run of tokens so far, since titles share their beginnings."""

    async def of_line(self, line: list[Token]) -> float:
        total, ids = 0.0, [token.id for token in line]
        for place, token in enumerate(line):
            if (run := tuple(ids[: place + 1])) not in self.known:
                self.known[run] = total + await self._of_token(ids[:place], token, line[0])
            total = self.known[run]
        return total

    async def _of_token(self, before: list[int], token: Token, any_text: Token) -> float:
        # A piece of a character is looked for among the tokens that could have been written.
        forced, sizes = (token, (1,)) if token.is_text else (any_text, _LIST_SIZES)
        for size in sizes:
            for written in await self._write(before, forced.id, size):
                for listed in (written, *written["top_logprobs"]):
                    if listed["id"] == token.id:
                        return float(listed["logprob"])
        raise Fault(FaultKind.FATAL, "Its server gives no likelihoods. Use a newer llama-server.")

    async def _write(self, before: list[int], token: int, n_listed: int) -> list[dict[str, Any]]:
        request = {"prompt": self.prompt + before, "n_predict": 1, "cache_prompt": True}
        request |= {"temperature": 0, "logit_bias": [[token, _CERTAIN]], "n_probs": n_listed}
        request |= {"post_sampling_probs": False, "response_fields": ["completion_probabilities"]}
        return list((await self.post("completion", request)).get("completion_probabilities", ()))


@dataclass
class Likelihoods:
    """Answers a prompt with the candidates that it makes likelier than a neutral prompt does."""

    template_arguments: dict[str, Any]
    _lines: dict[str, list[Token]] = field(default_factory=dict)
    _usual: dict[tuple[int, ...], float] = field(default_factory=dict)

    @asynccontextmanager
    async def transport(self, completions: Completions) -> AsyncIterator[Transport]:
        root = str(completions.route.api_base).removesuffix("/v1")
        async with posting(completions.route, _SECONDS_FOR_A_TOKEN) as post_to:

            async def post(path: str, request: dict[str, Any]) -> Any:
                model = {"model": completions.route.name_and_provider[0]}
                return await post_to(f"{root}/{path}", model | request)

            async def send(prompt: Messages, calls: list[Call], form: Form) -> Any:
                return await self._completion(post, prompt, len(calls))

            yield send

    async def _completion(self, post: Post, prompt: Messages, n_choices: int) -> dict[str, Any]:
        messages, choices = split_choices(prompt)
        titles = choices.titles if choices else []
        for title in (title for title in titles if title not in self._lines):
            self._lines[title] = await line_tokens(post, title)
        neutral = Scorer(post, await self._tokens(post, ANY_TITLES), self._usual)
        asked = Scorer(post, await self._tokens(post, messages), {})
        # One prompt after the other, or the slot would read each of them again for every title.
        usual = {title: await neutral.of_line(self._lines[title]) for title in titles}
        here = {title: await asked.of_line(self._lines[title]) for title in titles}
        ranked = sorted(titles, key=lambda title: usual[title] - here[title])[:LIST_LENGTH]
        message = {"content": json.dumps({"titles": ranked}, ensure_ascii=False)}
        return {
            "choices": [{"message": message, "finish_reason": "stop"}] * n_choices,
            "usage": {"prompt_tokens": len(asked.prompt), "completion_tokens": 0},
        }

    async def _tokens(self, post: Post, messages: Messages) -> list[int]:
        chat = {"messages": messages, "chat_template_kwargs": self.template_arguments}
        text = (await post("apply-template", chat))["prompt"]
        return list((await post("tokenize", {"content": text, "add_special": True}))["tokens"])
