#!/usr/bin/python3
"""What a client feels: Tomcat's latency at a fixed rate of requests, on 127.0.0.1."""
import contextlib
import functools
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import jdk, until
from jvms import PRODUCTION, RECORDER, run_cases
from pairs import ROOT, in_turns, median, ratio, report
from test_tomcat import HOME, lay_out_base

RATE = 1000
# Such a nursery is collected often enough for pauses to decide the 99th percentile.
FLAGS = "-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "-Xmn2m"
CASES = {"bare": ((), ()), "bare again": ((), ()), "production": (PRODUCTION, ()), "Flight Recorder": ((), RECORDER)}
REQUEST = b"GET /?healthy HTTP/1.1\r\nHost: localhost\r\n\r\n"


@contextlib.contextmanager
def serving(prefix, flags):
    """Gives a connection to a new server."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w") as log:
        lay_out_base(Path(folder), 'maxKeepAliveRequests="-1" keepAliveTimeout="-1"')
        subprocess.run([jdk() / "bin/javac", "-cp", HOME / "lib/servlet-api.jar", "-d", "webapps/ROOT/WEB-INF/classes",
                        ROOT / "tests/workloads/tomcat/ShopServlet.java"], cwd=folder, check=True)
        environment = {**os.environ, "JAVA_HOME": str(jdk()), "CATALINA_HOME": str(HOME), "CATALINA_BASE": folder,
                       "CATALINA_OPTS": " ".join((*FLAGS, *flags)), "LOGS_DIRECTORY": folder}
        with subprocess.Popen([*prefix, HOME / "bin/catalina.sh", "run"], cwd=folder, env=environment, stdout=log,
                              stderr=log) as server:
            try:
                port = until(lambda: re.search(r"auto-1-(\d+)", Path(log.name).read_text()), "Tomcat to listen")[1]
                with socket.create_connection(("127.0.0.1", int(port))) as connection:
                    yield connection
            finally:
                server.terminate()


def request(connection):
    connection.sendall(REQUEST)
    answer = b""
    while len(answer.partition(b"\r\n\r\n")[2]) < 100:
        answer += connection.recv(4096) or b"\r\n\r\n" + bytes(100)
    if not answer.startswith(b"HTTP/1.1 200"):
        raise SystemExit(f"Tomcat answered {answer!r}")


def percentile_99(connection):
    """A second of requests. Each counts from when it was due, so a pause is charged to all that it held up."""
    began, microseconds = time.perf_counter(), []
    for number in range(RATE):
        due = began + number / RATE
        time.sleep(max(0, due - time.perf_counter()))
        request(connection)
        microseconds.append((time.perf_counter() - due) * 1e6)
    return statistics.quantiles(microseconds, n=100)[98]


def launch(turns):
    with contextlib.ExitStack() as stack:
        connections = {name: stack.enter_context(serving(*case)) for name, case in CASES.items()}
        for connection in connections.values():
            for _ in range(25_000):
                request(connection)
        return in_turns(turns + 1, **{name: functools.partial(percentile_99, connection)
                                      for name, connection in connections.items()})[1:]


def latency(count):
    rounds = [each for _ in range(3) for each in launch(count // 3)]
    for name in list(CASES)[1:]:
        report(f"Tomcat's 99th percentile at {RATE} requests a second: {name} / bare", ratio(rounds, name, "bare"),
               "no target", f"bare {median(rounds, 'bare'):.0f} us, {name} {median(rounds, name):.0f} us")


if __name__ == "__main__":
    run_cases(__doc__, 45, latency)
