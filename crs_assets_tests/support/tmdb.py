"""A server that follows TMDB's documented API, with a few invented films."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from crs_assets_tests.support.servers import QuietHandler, serving

KEY, TOKEN = "0123456789abcdef" * 2, "eyJhbGciOiJub25lIn0.e30.x"
PAGE_SIZE = 20


def failure(status, code, **headers):
    return status, {"success": False, "status_code": code, "status_message": "No."}, headers


@dataclass
class FakeTmdb:
    films: dict
    """(title, release date) by id, in the order in which a search lists them."""
    url: str = ""
    requests: list = field(default_factory=list)
    fault: object = lambda number: None
    removed: set = field(default_factory=set)

    def respond(self, address, headers):
        url = urlsplit(address)
        query = dict(parse_qsl(url.query))
        self.requests.append((time.monotonic(), url.path, query))
        if query.get("api_key") != KEY and headers.get("Authorization") != f"Bearer {TOKEN}":
            return failure(401, 7)
        if fault := self.fault(len(self.requests)):
            return fault
        if url.path == "/3/search/movie":
            return 200, self._search(query), {}
        film = url.path.removeprefix("/3/movie/")
        if not film.isdecimal() or int(film) not in self.films.keys() - self.removed:
            return failure(404, 34)
        return 200, self._details(int(film), query), {}

    def _listed(self, film):
        title, date = self.films[film]
        return {"id": film, "title": title, "original_title": title, "release_date": date}

    def _search(self, query):
        word, page = query["query"].lower().split()[0], int(query.get("page", 1))
        found = [
            self._listed(film)
            for film, (title, date) in self.films.items()
            if word in title.lower() and date.startswith(query.get("year", ""))
        ]
        results = found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        return {"page": page, "results": results, "total_pages": -(-len(found) // PAGE_SIZE)}

    def _details(self, film, query):
        details = {"genres": [{"id": 18, "name": "Drama"}], "overview": f"Plot {film}."}
        if "credits" in query.get("append_to_response", ""):
            details["credits"] = {
                "cast": [{"name": f"Actor {n}", "order": n} for n in (3, 0, 1, 2)],
                "crew": [{"name": f"{job} {film}", "job": job} for job in ("Writer", "Director")],
            }
        return self._listed(film) | details


@contextmanager
def serving_tmdb(films):
    tmdb = FakeTmdb(dict(films))

    class Handler(QuietHandler):
        def do_GET(self):
            status, body, headers = tmdb.respond(self.path, self.headers)
            content = json.dumps(body).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(content)

    with serving(Handler) as url:
        tmdb.url = f"{url}/3"
        yield tmdb
