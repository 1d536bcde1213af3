"""What the tests of Node, CPython and Boehm share."""
import json
import os
import re
import shutil
import statistics
import xml.etree.ElementTree as ElementTree
from pathlib import Path

from harness import ALL_VERSIONS, BUILD, FIVE, GCTAP, ROOT, RUNTIMES, gctap, missing, records, the, trace, until

WORKLOADS = ROOT / "tests/workloads"
BOEHM = BUILD / "workloads/boehm"
SOAK = bool(os.environ.get("GCTAP_SOAK"))
# For tests of each cycle's CPU time, which must hold when periodic samples fall inside pauses.
FREQUENT_SAMPLES = "-s", "mmu.interval=50ms"


def versions(prefix, *required):
    """The distribution's. A run on all versions adds those that CI needs, and any other that is beside it."""
    if not ALL_VERSIONS:
        return ["system"]
    return ["system", *sorted({*required, *(folder.name for folder in RUNTIMES.glob(prefix + "*"))})]


def program(version, name):
    assert version == "system" or ALL_VERSIONS, f"a test that uses {version} must be marked with other_version"
    path = Path("/usr/bin") / name if version == "system" else RUNTIMES / version / "bin" / name
    return path if path.exists() else missing(path)


def between_markers(pauses, cause):
    """The pauses between the first and the last one with this cause."""
    marks = [index for index, pause in enumerate(pauses) if pause.get("cause") == cause]
    assert len(marks) >= 2, pauses
    return pauses[marks[0] + 1:marks[-1]]


def v8_log(text, thread):
    """The collections that --trace-gc-nvp shows between churn.js's marks. From Node 25, its lines are JSON."""
    text = text.split(f"begin {thread}")[1].split(f"end {thread}")[0]
    return [json.loads(line) if line[0] == "{" else dict(re.findall(r"(\S+)=(\S+)", line))
            for line in re.findall(r'pause=.*|{"pause".*', text)]


def assert_durations_match(ours_ms, theirs_ms, waited_ms, share=0.1, each_ms=0):
    """Compares a probe's pauses with a runtime's, to within `share`, and `each_ms` for each pause.

    The two read their clocks at slightly different places, and the thread can lose its processor in between. So most
    pauses must agree, and the totals may differ further only by the time for which the kernel kept the thread waiting.
    """
    assert len(ours_ms) == len(theirs_ms)
    excess = [abs(ours - theirs) - share * theirs - each_ms for ours, theirs in zip(ours_ms, theirs_ms)]
    assert statistics.median(excess) <= 0, (ours_ms, theirs_ms)
    assert abs(sum(ours_ms) - sum(theirs_ms)) <= share * sum(theirs_ms) + each_ms * len(theirs_ms) + waited_ms


def reasons(plugin):
    return {record["name"]: record["reason"] for record in records(plugin, "unavailable")}


def text_reports(command, **options):
    """Runs the five tracers, checks what holds for every runtime, and returns each one's text."""
    gctap("run", "-t", FIVE, "-o", "text", "--", *command, **options)
    texts = {name: the(list(Path("text").glob(name + "-*"))).read_text() for name in FIVE.split(",")}
    assert ElementTree.fromstring(texts["verbose"]).find("sys/gc") is not None
    assert "At end of " in texts["mmu"] and "MMU: " in texts["mmu"]
    assert "NUMA node any has" in texts["numa"]
    assert "AC sum GCSTART" in texts["allocctx"] and "allocctx: exit" in texts["allocctx"]
    for text in texts.values():
        assert "this source does not give it" not in text
    return texts


def await_gc_threads(start, count, command):
    """Placement is sampled, so this watches a command that goes on collecting."""
    def last_report():
        nodes = records("numa", "node")
        return [node for node in nodes if (node["cycle"], node["at"]) == (nodes[-1]["cycle"], "start")]

    start(GCTAP, "run", "-t", "numa", "-o", "out", "--format", "json", "--", *command)
    until(lambda: sum(node.get("gc_threads", 0) for node in last_report()) == count, f"{count} GC threads")


def cpu_ms(key, cycles):
    """CPU time, from the percentages in mmu's cycle records."""
    return sum(cycle.get(key, 0) / 100 * cycle["period_ms"] * cycle["processors"] for cycle in cycles)


def campaign(command):
    """Runs a command that prints the pids of its processes, again and again: each must have one output."""
    for _ in range(200 if SOAK else 3):
        shutil.rmtree("out", ignore_errors=True)
        done = trace("summary,verbose", command, timeout=60)
        pids = sorted(done.stdout.split())
        assert len(pids) >= 3
        assert sorted(file.stem.removeprefix("verbose-") for file in Path("out").glob("verbose-*")) == pids
        summaries = records("summary", "summary")
        assert sorted(str(summary["pid"]) for summary in summaries) == pids
        assert not any(summary["events_lost"] for summary in summaries)
