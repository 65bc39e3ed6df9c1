"""The two ways in which a request reaches a server: through LiteLLM, or straight over HTTP."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import aiohttp

from crs_assets.core.network import keep_loopback_direct, proxy_for
from crs_assets.llm.backend import Watch
from crs_assets.llm.hosted.completions import Completions, Form, Transport
from crs_assets.llm.hosted.faults import fault_of_reply
from crs_assets.llm.hosted.pricing import CHARGES
from crs_assets.llm.hosted.routes import Route, litellm
from crs_assets.llm.ledger import Call
from crs_assets.llm.prompts import Messages
from crs_assets.llm.replies import split_thinking

Post = Callable[[str, dict[str, Any]], Awaitable[Any]]
"""Posts JSON to an address, and gives the reply as JSON or raises Fault."""
# A gateway's own cache would answer one trial with another, and hide instability.
_HEADERS = {"Cache-Control": "no-cache"}
_SECONDS_TO_CONNECT = 30


def open_transport(
    completions: Completions, timeout: float, watch: Watch | None
) -> AbstractAsyncContextManager[Transport]:
    """Open a transport: plain HTTP where possible, as LiteLLM is slow per call, or else LiteLLM."""
    keep_loopback_direct(completions.route.api_base)
    if completions.own_transport:
        return completions.own_transport(completions)
    takes_chats = completions.pricing.listed.get("mode") != "responses"
    if not watch and _is_plain(completions.route) and takes_chats:
        return _over_http(completions)
    return _through_litellm(completions, timeout, watch)


def _is_plain(route: Route) -> bool:
    from litellm.types.utils import all_litellm_params

    has_only_fields = route.options.keys().isdisjoint([*all_litellm_params, "organization"])
    return route.is_openai_style and has_only_fields and not proxy_for(route.api_base or "")


@asynccontextmanager
async def _over_http(completions: Completions) -> AsyncIterator[Transport]:
    url = f"{completions.route.api_base}/chat/completions"
    async with posting(completions.route) as post:
        yield lambda prompt, calls, form: post(url, completions.body(prompt, calls, form))


@asynccontextmanager
async def posting(route: Route, seconds_to_read: float | None = None) -> AsyncIterator[Post]:
    from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=get_ssl_configuration()),
        headers=_HEADERS | {"Authorization": f"Bearer {route.arguments['api_key']}"},
        timeout=aiohttp.ClientTimeout(sock_connect=_SECONDS_TO_CONNECT, sock_read=seconds_to_read),
    ) as session:

        async def post(url: str, request: dict[str, Any]) -> Any:
            async with session.post(url, json=request) as response:
                body = _parsed(await response.read())
            status = response.status
            # Some gateways answer 200, and put the status of a late error into the body.
            if isinstance(body, dict) and status == 200 and isinstance(body.get("error"), dict):
                status = code if isinstance(code := body["error"].get("code"), int) else 500
            if status != 200:
                headers = {name.lower(): value for name, value in response.headers.items()}
                raise fault_of_reply(status, body, headers, route)
            return body

        yield post


def _parsed(content: bytes) -> Any:
    text = content.decode(errors="replace")
    try:
        return json.loads(text)
    except ValueError:
        return text


@asynccontextmanager
async def _through_litellm(
    completions: Completions, timeout: float, watch: Watch | None
) -> AsyncIterator[Transport]:
    async def send(prompt: Messages, calls: list[Call], form: Form) -> Any:
        request = completions.arguments(prompt, calls, form)
        request |= {"timeout": timeout, "max_retries": 0, "extra_headers": dict(_HEADERS)}
        if not watch:
            return (await litellm().acompletion(**request)).model_dump(warnings=False)
        chunks, text, usage = [], "", {"include_usage": True}
        stream = await litellm().acompletion(**request, stream=True, stream_options=usage)
        async for chunk in stream:
            chunks.append(chunk)
            if chunk.choices and (piece := chunk.choices[0].delta.content):
                watch(completions.cleaned(split_thinking(text := text + piece)[1]))
        whole = litellm().stream_chunk_builder(chunks, request["messages"])
        completion = whole.model_dump(warnings=False)
        return completion | {"usage": _with_charges(completion.get("usage") or {}, stream.chunks)}

    try:
        yield send
    finally:
        await litellm().close_litellm_async_clients()
        litellm().in_memory_llm_clients_cache.flush_cache()


def _with_charges(usage: dict[str, Any], received: list[Any]) -> dict[str, Any]:
    """Put back the server's own total and charges, which LiteLLM drops from a stream's usage."""
    sent = [chunk.usage for chunk in received if getattr(chunk, "usage", None)]
    own = sent[-1].model_dump(exclude_none=True, warnings=False) if sent else {}
    return usage | {name: own[name] for name in ("total_tokens", *CHARGES) if name in own}
