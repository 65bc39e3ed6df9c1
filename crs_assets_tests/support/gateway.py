"""An OpenAI-protocol server that does what a test tells it, for the faults of real ones."""

import json
import math
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from crs_assets_tests.support import films
from crs_assets_tests.support.servers import QuietHandler, serving


@dataclass
class Seen:
    body: dict
    headers: dict
    path: str
    number: int
    time: float = field(default_factory=time.monotonic)

    @property
    def case(self):
        """Each case of the small study likes another film."""
        text = self.body["messages"][-1]["content"]
        return next(n for n in range(films.N_CASES) if f"I loved {films.title(n)}" in text)

    @property
    def n(self):
        return self.body.get("n") or 1


def answer(*texts, finish_reason="stop", usage=(100, 10)):
    choices = [
        {"index": n, "message": {"role": "assistant", "content": t}, "finish_reason": finish_reason}
        for n, t in enumerate(texts)
    ]
    body = {"id": "x", "object": "chat.completion", "created": 1, "model": "m", "choices": choices}
    if usage:
        counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
        body["usage"] = counts | {"total_tokens": sum(usage)}
    return 200, body, {}


def with_logprobs(reply, probabilities):
    """Give an answer of one token the probabilities of its rivals."""
    (choice,) = reply[1]["choices"]
    top = [{"token": token, "logprob": math.log(p)} for token, p in probabilities.items()]
    choice["logprobs"] = {"content": [{"token": choice["message"]["content"], "top_logprobs": top}]}
    return reply


def with_fields(reply, **fields):
    return reply[0], reply[1] | fields, reply[2]


def streamed(*pieces, finish_reason="stop", usage=None):
    """A piece is a text or a whole delta. Without a `finish_reason`, the stream just breaks off."""
    deltas = [{"delta": {"content": p} if isinstance(p, str) else p} for p in pieces]
    deltas += [{"delta": {}, "finish_reason": finish_reason}] if finish_reason else []
    events = [{"choices": [{"index": 0, **delta}]} for delta in deltas]
    usage = usage or {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    events += [{"choices": [], "usage": usage}] if finish_reason else []
    head = {"id": "x", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    lines = [json.dumps(head | event) for event in events] + ["[DONE]"] * bool(finish_reason)
    body = "".join(f"data: {line}\n\n" for line in lines)
    return 200, body.encode(), {"Content-Type": "text/event-stream"}


def error(status, message="It went wrong.", **headers):
    return (
        status,
        {"error": {"message": message}},
        {k.replace("_", "-"): v for k, v in headers.items()},
    )


def right_answer(seen):
    """Each choice has the target, and then a line that no other choice has."""
    return answer(*(f"{films.target_of(seen.case)}\nNo. {seen.number}-{n}" for n in range(seen.n)))


class Gateway:
    def __init__(self):
        self.script, self.delay, self.url = right_answer, 0.0, None
        self.seen, self.open, self.most_open = [], 0, 0
        self._lock = threading.Lock()

    def model(self, **settings):
        return {"backend": "litellm", "model": "openai/m", "api_base": self.url, **settings}

    def respond(self, body, headers, path):
        with self._lock:
            self.seen.append(seen := Seen(body, headers, path, len(self.seen)))
            self.open += 1
            self.most_open = max(self.most_open, self.open)
        try:
            time.sleep(self.delay)
            return self.script(seen) or right_answer(seen)
        finally:
            with self._lock:
                self.open -= 1


@contextmanager
def scripted_gateway(address="127.0.0.1"):
    gateway = Gateway()

    class Handler(QuietHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            headers = {name.lower(): value for name, value in self.headers.items()}
            status, body, extra = gateway.respond(asked, headers, self.path)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Content-Length": len(content)}
            for name, value in (usual | extra).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    with serving(Handler, address) as gateway.url:
        yield gateway
