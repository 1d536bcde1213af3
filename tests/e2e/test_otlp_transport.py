"""otlp against the specification's rules for an exporter: its variables, TLS, retries and partial success."""
import os
import socket
import ssl

import pytest

from harness import GCTAP, ROOT, gctap, parse_records, run, tool, until
from otlp_receiver import HANG, HANG_UP, Receiver, field

RECORDING = ROOT / "tests/recordings/explicit-gc-Ills.gctap.xz"
SECRET = "s3cret-t0ken"
IDLE = "/usr/bin/python3", "-c", "import sys; sys.stdin.read(); sys.exit(3)"


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def environment(**variables):
    """Names are without OTEL_EXPORTER_OTLP_, unless they begin with OTEL_."""
    return {**os.environ, **{name if name.startswith("OTEL_") else "OTEL_EXPORTER_OTLP_" + name: value
                             for name, value in variables.items()}}


def send(*flags, is_refused=False, **variables):
    """Replays a run that has metrics and one finding. `counts` has what was sent and dropped, by signal."""
    done = gctap("replay", "-t", "otlp", "--format", "json", "-s", "otlp.long_stop=1h", *flags, RECORDING,
                 env=environment(**variables), status=None)
    assert SECRET not in done.stdout + done.stderr
    done.counts = {each["signal"]: (each["sent"], each["dropped"]) for each in parse_records(done.stdout, "export")}
    assert done.returncode == int(is_refused or any(dropped for _, dropped in done.counts.values())), done.stderr
    return done


def test_a_check_of_the_plugin_sends_none_of_its_made_up_events(receiver):
    assert "otlp passes" in gctap("plugins", "check", "otlp", env=environment(ENDPOINT=receiver.url)).stdout
    assert receiver.requests == []


def paths(receiver):
    return sorted(each.path for each in receiver.requests)


@pytest.mark.parametrize("variables, expected, said", [
    ({"ENDPOINT": "{}"}, ["/v1/logs", "/v1/metrics"], ""),
    ({"ENDPOINT": " {}/base/ ", "METRICS_ENDPOINT": ""}, ["/base/v1/logs", "/base/v1/metrics"], ""),
    ({"ENDPOINT": "{}/base", "METRICS_ENDPOINT": "{}"}, ["/", "/base/v1/logs"], ""),
    ({"LOGS_ENDPOINT": "{}/in?key=a"}, ["/in?key=a"], ""),
    ({"ENDPOINT": "{}", "OTEL_METRICS_EXPORTER": "none", "OTEL_LOGS_EXPORTER": "console,OTLP"},
     ["/v1/logs"], "no metrics"),
    ({"ENDPOINT": "{}", "TIMEOUT": "5s"}, ["/v1/logs", "/v1/metrics"], "TIMEOUT is ignored"),
    ({"ENDPOINT": "{}", "OTEL_SDK_DISABLED": "TRUE"}, [], "nothing is sent"),
    ({"ENDPOINT": "{}", "PROTOCOL": "grpc", "LOGS_PROTOCOL": "http/protobuf"}, ["/v1/logs"], "is grpc"),
    ({"ENDPOINT": "file:///" + SECRET}, [], "not a URL"),
    ({}, [], "nothing is sent until"),
])
def test_the_variables_choose_where_each_signal_goes(receiver, variables, expected, said):
    done = send(**{name: value.format(receiver.url) for name, value in variables.items()})
    assert paths(receiver) == expected and len(done.counts) == len(expected)
    assert said in done.stderr if said else done.stderr == ""


def test_an_option_that_is_no_url_is_refused():
    assert "must be a URL" in send("-s", "otlp.endpoint=" + SECRET, is_refused=True).stderr


def test_headers_and_compression_are_as_asked(receiver):
    send(ENDPOINT=receiver.url)
    plain = {each.path: each.body for each in receiver.requests}
    receiver.requests.clear()
    done = send(ENDPOINT=receiver.url, COMPRESSION="GZIP", LOGS_COMPRESSION="none", LOGS_HEADERS="X-Logs=1",
                HEADERS=f"Authorization = Basic%20{SECRET}==,{SECRET},bad={SECRET}%0d%0aX-Added: 1,")
    logs, metrics = sorted(receiver.requests, key=lambda each: each.path)
    assert {each.path: each.body for each in receiver.requests} == plain
    names = "Content-Type", "Content-Encoding", "Authorization", "X-Logs", "bad", "X-Added"
    assert [metrics.headers[name] for name in names] == [
        "application/x-protobuf", "gzip", f"Basic {SECRET}==", None, None, None]
    assert [logs.headers[name] for name in names] == ["application/x-protobuf", None, None, "1", None, None]
    assert "entry 2 of OTEL_EXPORTER_OTLP_HEADERS" in done.stderr and "entry 3 of" in done.stderr


def test_credentials_go_only_to_the_collector_that_they_are_for(receiver):
    with Receiver() as other:
        send("-s", "otlp.endpoint=" + other.url, ENDPOINT=receiver.url, HEADERS="key=" + SECRET)
        assert [each.headers["key"] for each in other.requests] == [None, None] and receiver.requests == []
        receiver.usual = 307, {"Location": other.url}, b""
        done = send("-s", "otlp.endpoint=" + receiver.url, HEADERS="key=" + SECRET)
        assert [each.headers["key"] for each in receiver.requests] == [SECRET] * 2 and len(other.requests) == 2
        assert "HTTP 307" in done.stderr


@pytest.mark.parametrize("status, body, said", [
    (401, field(2, f"no key {SECRET}\033[2J".encode()), "HTTP 401: no key ************\\x1b[2J"),
    (400, b"<html>", "HTTP 400\n"), (500, b"", "HTTP 500\n"), (200, bytes(5 << 20), "larger than 4 MB"),
], ids=["401", "400", "500", "large"])
def test_a_lasting_failure_is_not_retried(receiver, status, body, said):
    receiver.usual = status, {}, body
    url = receiver.url.replace("//", f"//user:{SECRET}@") + f"/{SECRET}?{SECRET}"
    done = send(LOGS_ENDPOINT=url, HEADERS=f"Authorization=Bearer%20{SECRET}")
    assert len(receiver.requests) == 1 and done.counts == {"logs": (0, 1)}
    assert said in done.stderr and "dropped 1 log record" in done.stderr


def test_a_partial_success_is_counted_and_not_retried(receiver):
    points = send(METRICS_ENDPOINT=receiver.url).counts["metrics"][0]
    receiver.usual = 200, {}, field(1, field(1, 3) + field(2, b"too old"))
    done = send(METRICS_ENDPOINT=receiver.url)
    assert len(receiver.requests) == 2 and done.counts == {"metrics": (points - 3, 3)}
    assert "rejected some metrics: too old" in done.stderr


def idle(start, *flags, **variables):
    return start(GCTAP, "run", "-t", "otlp", "-s", "otlp.interval=100ms", *flags, "--", *IDLE,
                 env=environment(**variables))


def test_transient_failures_are_retried_ever_later(start):
    scripts = [[(429, {"Retry-After": 2}, b"")], [(502, {}, b""), (503, {}, b""), (504, {}, b"")], [HANG_UP], [HANG]]
    least_waits = [[2], [0.25, 0.5, 1], [0.25], [0.25]]
    with Receiver() as a, Receiver() as b, Receiver() as c, Receiver() as d:
        runs = []
        for receiver, script in zip((a, b, c, d), scripts):
            receiver.answers = list(script)
            runs.append(idle(start, METRICS_ENDPOINT=receiver.url, TIMEOUT="2000" if receiver is d else "0"))
        for receiver, waits, traced in zip((a, b, c, d), least_waits, runs):
            until(lambda: "takes metrics again" in traced.stderr())
            tries = receiver.requests[:len(waits) + 1]
            assert len({each.body for each in tries}) == 1
            assert all(later.time - earlier.time >= wait for earlier, later, wait in zip(tries, tries[1:], waits))
            assert traced.finish() == 3 and traced.stderr().count("cannot send") == 1


def test_the_program_ends_as_it_would_whatever_the_collector_does(receiver, start):
    receiver.usual = HANG
    traced = idle(start, "-s", "otlp.drain=100ms", ENDPOINT=receiver.url, TIMEOUT="0")
    until(lambda: receiver.requests)
    assert traced.finish() == 3 and "otlp: dropped" in traced.stderr()
    # A port that is bound and does not listen refuses connections.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        traced = idle(start, ENDPOINT=f"http://127.0.0.1:{closed.getsockname()[1]}")
        until(lambda: "cannot send metrics" in traced.stderr())
        assert traced.finish() == 3 and "otlp: dropped" in traced.stderr()


def test_tls_checks_both_sides():
    for name in "server", "client":
        run(tool("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
            f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out", f"{name}.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="client.pem")
    tls.load_cert_chain("server.pem", "server.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    client = {"CLIENT_CERTIFICATE": "client.pem", "CLIENT_KEY": "client.key"}
    with Receiver(tls) as receiver:
        for variables in client, {**client, "CERTIFICATE": "client.pem"}, {"CERTIFICATE": "server.pem"}:
            assert send(LOGS_ENDPOINT=receiver.url, **variables).counts == {"logs": (0, 1)}
        assert receiver.requests == []
        assert send(LOGS_ENDPOINT=receiver.url, CERTIFICATE="server.pem", **client).counts == {"logs": (1, 0)}
