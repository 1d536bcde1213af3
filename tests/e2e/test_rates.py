"""Allocation figures cover the time that they are shown with, whenever a plugin starts and whatever the source."""
import re
from pathlib import Path

import pytest

from harness import GCTAP, java, needs_jdk, records, summary, the, until
from jvm_log import find
from replays import summaries

MB = 1 << 20


def bytes_in(record):
    return record["allocation_bytes_per_s"] * record["duration_ms"] / 1000


def traced_service(start, *flags, **options):
    return start(GCTAP, "run", "-t", "summary", "-o", "out", "--format", "json", "--",
                 *java(*flags, "Service", **options)).ready()


def test_beside_so_many_threads_that_pauses_skip_their_walk(start):
    service = traced_service(start, "-Xmn4m", "-Xss256k", heap="256m")
    service.tell("threads 2000")
    service.tell("allocate 600")
    assert service.finish() == 0
    assert bytes_in(summary()) == pytest.approx(600 * MB, rel=0.03)


def test_the_quiet_after_a_burst_counts_and_so_do_the_bytes_after_the_last_pause(start):
    service = start(GCTAP, "run", "-t", "summary", "-s", "summary.interval=1s", "-o", "out", "--format", "json", "--",
                    *java("-Xmn100m", "Service", collector="Serial", heap="256m")).ready()
    service.tell("allocate 150")
    seen = len(records("summary", "interval"))
    until(lambda: len(records("summary", "interval")) >= seen + 2)
    assert service.finish() == 0
    assert bytes_in(summary()) == pytest.approx(150 * MB, rel=0.03)


def test_plugins_that_an_edit_starts_count_from_then(start):
    entry = "  - {name: %s, format: json, output: out/%%n-%%p.%%e}\n"
    Path("c.yaml").write_text("plugins:\n" + entry % "allocctx")
    service = start(GCTAP, "run", "-c", "c.yaml", "--", *java("Service")).ready()
    service.tell("allocate 1000")
    Path("c.yaml").write_text("plugins:\n" + entry % "allocctx" + entry % "report")
    until(lambda: "the config changed" in service.stderr())
    # The first listing of threads after the edit is the plugin's baseline.
    listings = len(records("allocctx", "context"))
    until(lambda: service.tell("gc") or len(records("allocctx", "context")) > listings + 20)
    service.tell("allocate 100")
    assert service.finish() == 0
    report = the(records("report", "report"))
    assert report["allocators"][0]["allocated_bytes"] == pytest.approx(100 * MB, rel=0.03)


@needs_jdk(17)
def test_a_zgc_log_gives_what_it_shows_of_the_allocation(start):
    """A plain log misses what was allocated during cycles, which depends on the machine, and has the rest."""
    service = start(*java("-Xlog:gc*:file=jvm.log", "-Xlog:gc:file=plain.log", "Service", version=17, collector="Z",
                          heap="256m")).ready()
    service.tell("allocate 3000")
    service.tell("gc")
    assert service.finish() == 0 and find("Garbage Collection")
    assert 0.9 * 3000 * MB < bytes_in(the(summaries("jvm.log"))) < 1.1 * 3000 * MB
    sizes = [(int(before), int(after))
             for before, after in re.findall(r" (\d+)M\(\d+%\)->(\d+)M", Path("plain.log").read_text())]
    between_cycles = sum(max(before - last, 0) for (before, _), (_, last) in zip(sizes, [(0, 0), *sizes]))
    assert 0 < between_cycles < 1.1 * 3000
    assert bytes_in(the(summaries("plain.log"))) == pytest.approx(between_cycles * MB, rel=0.001)
