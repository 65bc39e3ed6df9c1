"""A provider's batch interface in OpenAI's form, reached through LiteLLM."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crs_assets.errors import InputError
from crs_assets.llm.hosted.faults import fault_of
from crs_assets.llm.hosted.library import litellm
from crs_assets.llm.hosted.routes import Route
from crs_assets.network import keep_loopback_direct

_ENDPOINTS = {"openai": "/v1/chat/completions", "azure": "/chat/completions"}
_PAGE = 100


@dataclass(frozen=True)
class BatchService:
    """Each method raises Fault if the provider cannot be reached, or refuses."""

    route: Route

    def check_offered(self) -> None:
        if (provider := self.route.name_and_provider[1]) not in _ENDPOINTS:
            raise InputError(
                f"`batch` works with OpenAI, Azure and gateways that have their batch interface, "
                f"but not with {provider} itself. Remove `batch`, or go through such a gateway."
            )

    def line(self, name: str, body: dict[str, Any]) -> bytes:
        """Write one request of a batch's input file."""
        request = {"custom_id": name, "method": "POST", "url": self._endpoint, "body": body}
        return json.dumps(request).encode() + b"\n"

    def upload(self, content: bytes) -> str:
        file = ("calls.jsonl", content, "application/jsonl")
        return str(self._call("create_file", file=file, purpose="batch").id)

    def create(self, file_id: str) -> str:
        # Sending this twice could make two batches, so only `find` may decide on a second try.
        settings = {"completion_window": "24h", "endpoint": self._endpoint, "max_retries": 0}
        return str(self._call("create_batch", input_file_id=file_id, **settings).id)

    def find(self, file_id: str) -> str | None:
        """Look for the batch of an input file, whose id never arrived."""
        after = None
        while True:
            page = self._call("list_batches", limit=_PAGE, **{"after": after} if after else {})
            if found := [batch.id for batch in page.data if batch.input_file_id == file_id]:
                return str(found[0])
            if not (page.data and page.has_more):
                return None
            after = page.data[-1].id

    def state(self, batch_id: str) -> Any:
        return self._call("retrieve_batch", batch_id=batch_id)

    def results(self, batch: Any) -> Iterator[dict[str, Any]]:
        """Yield the lines of an ended batch's output and of its errors, in any order."""
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            lines = self._call("file_content", file_id=file_id).content.splitlines()
            yield from (json.loads(line) for line in lines if line.strip())

    @property
    def _endpoint(self) -> str:
        return _ENDPOINTS[self.route.name_and_provider[1]]

    def _call(self, function: str, **arguments: Any) -> Any:
        keep_loopback_direct(self.route.api_base)
        names = ("api_base", "api_key", "api_version", "organization")
        access = {name: value for name, value in self.route.arguments.items() if name in names}
        provider = self.route.name_and_provider[1]
        try:
            return getattr(litellm(), function)(custom_llm_provider=provider, **access, **arguments)
        except Exception as error:
            raise fault_of(error, self.route) from None
