"""What otlp sends, decoded by OpenTelemetry's own definitions, against each runtime's own figures."""
import collections
import json
import re
import socket
import time
from pathlib import Path

import pytest

from dotnet import managed
from harness import GCTAP, ROOT, gctap, java, other_version, parse_records, records, summary, the, trace, until
from otlp_receiver import HANG, Receiver
from replays import replay, young
from runtimes import WORKLOADS, program

pytestmark = other_version

MB = 1 << 20
POOL = "jvm.memory.type", "jvm.memory.pool.name"
# Each metric's instrument, unit and attributes, by version 1.44 of the semantic conventions.
CONVENTIONS = {
    "jvm.gc.duration": ("histogram", "s", "jvm.gc.name", "jvm.gc.action"),
    **{f"jvm.memory.{name}": ("updowncounter", "By", *POOL)
       for name in ("used", "committed", "limit", "used_after_last_gc")},
    "jvm.class.count": ("updowncounter", "{class}"),
    "jvm.buffer.memory.used": ("updowncounter", "By", "jvm.buffer.pool.name"),
    "dotnet.gc.collections": ("counter", "{collection}", "dotnet.gc.heap.generation"),
    "dotnet.gc.pause.time": ("counter", "s"),
    "dotnet.gc.heap.total_allocated": ("counter", "By"),
    "dotnet.gc.last_collection.memory.committed_size": ("updowncounter", "By"),
    "dotnet.process.memory.working_set": ("updowncounter", "By"),
    "v8js.gc.duration": ("histogram", "s", "v8js.gc.type"),
    "v8js.memory.heap.used": ("updowncounter", "By", "v8js.heap.space.name"),
    "v8js.memory.heap.space.size": ("updowncounter", "By", "v8js.heap.space.name"),
    "cpython.gc.collections": ("counter", "{collection}", "cpython.gc.generation"),
    "cpython.gc.collected_objects": ("counter", "{object}", "cpython.gc.generation"),
    "process.memory.usage": ("updowncounter", "By"),
    "process.thread.count": ("updowncounter", "{thread}"),
}
BOUNDS = {"jvm.gc.duration": [0.01, 0.1, 1, 10],
          "v8js.gc.duration": [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10]}


@pytest.fixture
def receiver(monkeypatch):
    with Receiver() as running:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", running.url)
        yield running


def assert_follows_the_conventions(receiver, family):
    manual = (ROOT / "docs/reference/otlp.md").read_text()
    points = receiver.points()
    for point in points:
        assert f"`{point.name}`" in manual
        assert point.start < point.time
        if not point.name.startswith("gctap."):
            kind, unit, *attributes = CONVENTIONS[point.name]
            assert (point.kind, point.unit) == (kind, unit), point.name
            assert set(attributes) - {"jvm.memory.pool.name"} <= set(point.attributes) <= set(attributes), point.name
        if point.name in BOUNDS:
            assert point.raw["explicit_bounds"] == BOUNDS[point.name]
    assert {name for name in CONVENTIONS if name.startswith((family, "process."))} <= {each.name for each in points}


def export(command, *flags, **options):
    return trace("otlp,summary", command, "-s", "otlp.drain=4s", *flags, **options)


@pytest.mark.parametrize("version, collector", [(17, "Serial"), (25, "Parallel"), (21, "G1"), (17, "Z"), (25, "Z"),
                                                (25, "Shenandoah")])
def test_a_jvms_metrics_are_those_of_its_management_beans(receiver, start, version, collector):
    # No concurrent cycle may be under way when the beans are read, so those collectors get no reason to start one.
    concurrent = collector in ("Z", "Shenandoah")
    work = ["-XX:-ZProactive", "Beans", 4] if concurrent else ["-Xmn32m", "Beans", 80]
    traced = start(GCTAP, "run", "-t", "otlp", "-s", "otlp.interval=200ms", "--",
                   *java(*work, version=version, collector=collector, heap="512m"))
    lines = [line.strip().split("|") for line in iter(traced.process.stdout.readline, "done\n")]
    pools = {(kind.lower(), name): list(map(int, sizes)) for _, name, kind, *sizes in
             (line for line in lines if line[0] == "pool")}
    heap = [pool for pool in pools if pool[0] == "heap"]

    def in_heap(metric):
        return sum(value for (kind, _), value in receiver.latest(metric, *POOL).items() if kind == "heap")

    # The 6 MB since the last collection come with the next reading of the heap. A concurrent collector also counts
    # pages that it has yet to touch, which no such reading shows.
    used = sum(pools[pool][0] for pool in heap)
    until(lambda: concurrent or time.sleep(0.3) or in_heap("jvm.memory.used") >= used - 2 * MB)
    assert traced.finish() == 0
    assert_follows_the_conventions(receiver, "jvm.")
    theirs = {(name, action): int(count) for _, name, action, count in (line for line in lines if line[0] == "gc")}
    assert receiver.latest("jvm.gc.duration", "jvm.gc.name", "jvm.gc.action") == theirs

    for index, metric in enumerate(("used", "committed", "limit", "used_after_last_gc")):
        for pool, value in receiver.latest("jvm.memory." + metric, *POOL).items():
            if pool[1] and not (concurrent and pool in heap and metric == "used"):
                assert value == pytest.approx(pools[pool][index], abs=2 * MB), pool
    assert 0 < in_heap("jvm.memory.used_after_last_gc") <= in_heap("jvm.memory.used") <= used + 4 * MB
    named = [pool for pool in receiver.latest("jvm.memory.used", *POOL) if pool[0] == "heap"]
    assert sorted(named) == ([("heap", None)] if (version, collector) == (25, "Z") else sorted(heap))
    assert in_heap("jvm.memory.limit") == 512 * MB


def test_nodes_metrics_are_those_of_its_performance_entries(receiver):
    Path("app.js").write_text(f"""
        const {{PerformanceObserver, constants}} = require('perf_hooks');
        const kinds = {{[constants.NODE_PERFORMANCE_GC_MINOR]: 'minor',
                       [constants.NODE_PERFORMANCE_GC_MAJOR]: 'major'}};
        const observer = new PerformanceObserver(list => {{
            const spaces = require('v8').getHeapSpaceStatistics();
            const types = list.getEntries().map(each => kinds[each.detail.kind]);
            console.log(JSON.stringify({{pid: process.pid, spaces, types}}));
            process.exit();
        }});
        observer.observe({{entryTypes: ['gc']}});
        require({json.dumps(str(WORKLOADS / "churn.js"))})(400000);
        gc();
        setTimeout(() => {{}}, 60000);""")
    before = time.time_ns()
    done = export([program("system", "node"), "--expose-gc", "--min-semi-space-size=4", "app.js"])
    theirs = json.loads(done.stdout)
    assert_follows_the_conventions(receiver, "v8js.")
    assert receiver.latest("v8js.gc.duration", "v8js.gc.type") == collections.Counter(
        (kind,) for kind in theirs["types"] if kind)
    ours = receiver.latest("v8js.memory.heap.used", "v8js.heap.space.name")
    old = the([space for space in theirs["spaces"] if space["space_name"] == "old_space"])
    assert ours["old_space", ] == pytest.approx(old["space_used_size"], abs=MB / 2)
    pauses = [point for point in receiver.points() if point.name == "gctap.pause.duration"]
    assert sum(point.raw["sum"] for point in pauses) == pytest.approx(summary()["pauses"]["total_ms"] / 1e3, abs=1e-5)
    assert receiver.latest("process.memory.usage") == {(): summary()["resident_bytes"]}
    point = pauses[0]
    assert before - 1e8 < point.start < point.time < time.time_ns()
    assert [point.resource[key] for key in ("service.name", "process.pid", "host.name", "process.runtime.name")] == [
        "app.js", theirs["pid"], socket.gethostname(), "Node"]


def test_dotnets_metrics_are_the_runtimes_own(receiver):
    export(managed("churn", 40, settings=["GCgen0size=400000"]))
    theirs = json.loads(Path("oracle.json").read_text())
    assert_follows_the_conventions(receiver, "dotnet.")
    # The runtime counts a collection for the younger generations too, and the conventions do not.
    counts = [*theirs["counts"], 0]
    assert receiver.latest("dotnet.gc.collections", "dotnet.gc.heap.generation") == {
        (f"gen{number}",): counts[number] - counts[number + 1] for number in range(3)}
    assert receiver.latest("dotnet.gc.last_collection.memory.committed_size") == {(): theirs["committed_bytes"]}
    paused_ms = 1e3 * receiver.latest("dotnet.gc.pause.time")[()]
    assert paused_ms == pytest.approx(theirs["paused_ms"], abs=0.1 * theirs["paused_ms"] + theirs["waited_ms"])


def test_cpythons_metrics_are_its_own_counts(receiver, start):
    script = """if True:
        import gc, json, os
        gc.disable()
        before = gc.get_stats()
        for generation in 0, 0, 0, 1, 1, 2:
            ring = []
            ring.append(ring)
            gc.collect(generation)
        print(json.dumps([before, gc.get_stats()]), flush=True)
        os.read(0, 1)
        os._exit(0)"""
    traced = start(GCTAP, "run", "-t", "otlp", "-s", "otlp.interval=200ms", "-s", "otlp.drain=4s", "--",
                   program("system", "python3"), "-c", script)
    before, after = json.loads(traced.process.stdout.readline())
    until(lambda: receiver.latest("process.memory.usage"))
    assert traced.finish() == 0
    assert_follows_the_conventions(receiver, "cpython.")
    for metric, key in ("collections", "collections"), ("collected_objects", "collected"):
        ours = receiver.latest("cpython.gc." + metric, "cpython.gc.generation")
        # Only young collections can have run while the interpreter started, before the probe.
        assert after[0][key] - before[0][key] <= ours[0, ] <= after[0][key]
        assert [ours[1, ], ours[2, ]] == [after[1][key], after[2][key]]


def dated_log(last):
    def decorate(seconds):
        return f"[{1_700_000_000_000 + round(seconds * 1000)}ms][{seconds:.3f}s][info][gc] "
    Path("gc.log").write_text(young(0, last, decorate))
    return "gc.log"


@pytest.mark.parametrize("temporality", ["cumulative", "Delta"])
def test_a_replay_loses_nothing_through_a_small_queue(receiver, monkeypatch, temporality):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", temporality)
    monkeypatch.setenv("OTEL_METRIC_EXPORT_INTERVAL", "10000")
    done = replay(dated_log(95), tracers="otlp", flags=["-s", "otlp.queue=2KB"])
    points = [point for point in receiver.points() if point.name == "jvm.gc.duration"]
    began = 1_700_000_000 * 10**9
    assert [round((point.time - began) / 1e9) for point in points] == [*range(10, 91, 10), 95]
    if temporality == "Delta":
        assert [point.value for point in points] == [10] * 9 + [5]
        assert [point.start for point in points[1:]] == [point.time for point in points[:-1]]
    else:
        assert [point.value for point in points] == [*range(10, 91, 10), 95]
        assert len({point.start for point in points}) == 1
        assert (points[-1].raw["bucket_counts"], points[-1].raw["sum"]) == (["95", "0", "0", "0", "0"], 0.19)
    assert {point.kind for point in receiver.points() if point.delta} == (
        {"counter", "histogram"} if temporality == "Delta" else set())
    assert [(each["sent"], each["dropped"]) for each in parse_records(done.stdout)] == [
        (len(receiver.points()), 0), (0, 0)]


@pytest.mark.parametrize("name", ["explicit-gc-Ills", "out-of-memory-ServiceIlls"])
def test_findings_and_long_stops_are_the_doctors(receiver, name):
    flags = "-s", "otlp.evidence=full", "-s", "otlp.long_stop=5ms", "-s", "doctor.long_pause=5ms"
    output = replay(ROOT / f"tests/recordings/{name}.gctap.xz", tracers="otlp,doctor", flags=flags).stdout
    findings, stops = parse_records(output, "finding"), parse_records(output, "long_pause")
    ours = [each for each in receiver.logs("gctap.finding") if each.attributes["gctap.finding.at"] == "exit"]
    assert findings and stops and "host.name" not in ours[0].resource
    severities = {"fatal": "SEVERITY_NUMBER_ERROR", "harm": "SEVERITY_NUMBER_WARN"}
    assert [(each.body, each.severity, each.attributes.get("thread.name"), each.attributes["gctap.finding.advice"])
            for each in ours] == [
        (f"{each['finding']}: {each['evidence']}", severities[each["severity"]],
         each.get("thread"), each["advice"]) for each in findings]
    frame = next(frame for frame in findings[0]["stack"] if not frame["function"].startswith("java."))
    assert f"{frame['function']} ({frame['file']}:{frame['line']})" in ours[0].attributes["code.stacktrace"]
    assert [each.attributes["gctap.stop.duration"] * 1e3 for each in receiver.logs("gctap.long_stop")] == pytest.approx(
        [each["stopped_ms"] for each in stops], abs=0.001)


def test_a_fatal_finding_is_sent_once_while_the_process_lives(receiver):
    replay(ROOT / "tests/recordings/heap-growth-Ills.gctap.xz", tracers="otlp")
    early, last = receiver.logs("gctap.finding")
    assert [(each.attributes["gctap.finding.name"], each.attributes["gctap.finding.at"], each.severity)
            for each in (early, last)] == [("heap-growth", at, "SEVERITY_NUMBER_ERROR") for at in ("tick", "exit")]
    assert early.time < last.time


def test_each_process_is_a_resource_of_its_own(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "shop")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES",
                       "service.name=other, team = a%2Cb%20é,service.instance.id=pod,raw=%ff%ed%a0%80")
    done = export([program("system", "node"), WORKLOADS / "cluster.js"])
    resources = {point.resource["process.pid"]: point.resource for point in receiver.points()}
    assert sorted(resources) == sorted(map(int, done.stdout.split()))
    assert {(each["service.name"], each["team"], each["raw"]) for each in resources.values()} == {
        ("shop", "a,b é", "????")}
    instances = sorted({each["service.instance.id"] for each in resources.values()})
    assert len(instances) == 3 and instances[0] == "pod" and instances[2].startswith("pod-")
    counted = collections.Counter()
    for point in receiver.points():
        counted[point.resource["process.pid"]] += point.value if point.name == "v8js.gc.duration" else 0
    assert counted == {each["pid"]: each["pauses"]["count"] for each in records("summary", "summary")}


def test_a_collector_that_hangs_costs_a_count_of_what_was_dropped(receiver, start, monkeypatch):
    receiver.usual = HANG
    monkeypatch.setenv("OTEL_LOGS_EXPORTER", "none")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0")
    service = start(GCTAP, "run", "-t", "otlp,verbose", "-o", "out", "--format", "json", "-s", "otlp.interval=20ms",
                    "-s", "otlp.queue=16KB", "--", *java("Service")).ready()
    until(lambda: "the oldest are dropped" in service.stderr() and receiver.requests)
    # The request has no timeout, and the bus goes on.
    service.tell("gc")
    until(lambda: records("verbose", "pause"))
    assert len(receiver.requests) == 1
    receiver.usual = 200, {}, b""
    receiver.closing.set()
    until(lambda: time.sleep(0.2) or receiver.latest("gctap.otlp.dropped"))
    assert service.finish() == 0
    dropped = the(records("otlp", "export"))["dropped"]
    assert 0 < receiver.latest("gctap.otlp.dropped", "gctap.otlp.signal")["metrics", ] <= dropped
    assert re.search(f"otlp: dropped {dropped} data points", service.stderr())


def test_a_log_without_dates_is_not_sent(receiver):
    done = gctap("replay", "-t", "otlp", "-", input=young(0, 5))
    assert "without the time of day" in done.stderr and receiver.requests == []
