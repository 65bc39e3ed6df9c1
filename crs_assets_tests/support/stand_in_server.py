"""A script that stands in for a model's server, and notes how it is started and asked."""

SERVER = """#!{python}
import json, os, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

def note(**event):
    with open({events!r}, "a") as file:
        print(json.dumps(event), file=file)

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        note(request=body)
        time.sleep(float(os.environ.get("SLOW", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        choice = {{"message": {{"role": "assistant", "content": "Heat"}}}}
        choice["finish_reason"] = "length" if body["max_tokens"] == 1 else "stop"
        self.wfile.write(json.dumps({{"choices": [choice] * body.get("n", 1)}}).encode())

note(started=sys.argv[1:], pid=os.getpid())
if "org/broken" in sys.argv:
    sys.exit("CUDA out of memory")
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
"""
