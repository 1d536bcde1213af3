"""A receiver of OTLP over HTTP, on a free port of the loopback, which answers as a test tells it to."""
import gzip
import http.server
import json
import threading
import time
from pathlib import Path
from types import SimpleNamespace

from harness import run
from runtimes import program

HANG, HANG_UP = "hang", "hang up"


def field(number, value):
    """One of protobuf's, for a number below 128 or fewer bytes than that."""
    return bytes([number << 3, value]) if isinstance(value, int) else bytes([number << 3 | 2, len(value)]) + value


def attributes_of(message):
    convert = {"string_value": str, "int_value": int, "double_value": float, "bool_value": bool}
    return {each["key"]: convert[kind](value) for each in message.get("attributes", [])
            for kind, value in each["value"].items()}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body, time=time.monotonic())
        answer = self.server.answers.pop(0) if self.server.answers else self.server.usual
        request.taken = answer not in (HANG, HANG_UP) and answer[0] == 200
        self.server.requests.append(request)
        if answer == HANG:
            self.server.closing.wait()
        if answer in (HANG, HANG_UP):
            self.close_connection = True
            return
        status, headers, content = answer
        self.send_response(status)
        headers = {"Content-Type": "application/x-protobuf", "Content-Length": len(content), **headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Receiver(http.server.ThreadingHTTPServer):
    """It gives its `answers` in turn, and then the `usual` one. Each is (status, headers, body), HANG or HANG_UP."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.answers, self.usual, self.decoded = [], [], (200, {}, b""), {}
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """gctap hangs up on purpose in some tests."""

    def items(self, signal, name):
        bodies = [each.body for each in self.requests if each.taken and each.path.endswith(signal)]
        if new := [body for body in bodies if body not in self.decoded]:
            lines = run(program("opentelemetry", "python"), "-B", Path(__file__).with_name("otlp_decode.py"),
                        input="".join(f"{signal} {body.hex()}\n" for body in new)).stdout.splitlines()
            self.decoded.update(zip(new, map(json.loads, lines)))
        return [(attributes_of(resource["resource"]), item) for body in bodies
                for resource in self.decoded[body][f"resource_{signal}"]
                for scope in resource[f"scope_{signal}"] for item in scope[name]]

    def points(self):
        """All data points so far, in order. A histogram's value is its count."""
        found = []
        for resource, metric in self.items("metrics", "metrics"):
            data = metric.get("sum") or metric["histogram"]
            kind = "histogram" if "histogram" in metric else "counter" if data.get("is_monotonic") else "updowncounter"
            for point in data["data_points"]:
                value = point["as_double"] if "as_double" in point else int(point.get("as_int") or point["count"])
                found.append(SimpleNamespace(
                    resource=resource, name=metric["name"], unit=metric["unit"], kind=kind, value=value, raw=point,
                    attributes=attributes_of(point), delta=data["aggregation_temporality"].endswith("DELTA"),
                    start=int(point["start_time_unix_nano"]), time=int(point["time_unix_nano"])))
        return found

    def latest(self, name, *keys):
        """The last value of each series of a metric, by these attributes."""
        return {tuple(point.attributes.get(key) for key in keys): point.value
                for point in self.points() if point.name == name}

    def logs(self, event):
        return [SimpleNamespace(resource=resource, attributes=attributes_of(record), time=int(record["time_unix_nano"]),
                                severity=record["severity_number"], body=record["body"]["string_value"])
                for resource, record in self.items("logs", "log_records") if record["event_name"] == event]
