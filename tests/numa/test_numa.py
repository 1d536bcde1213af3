"""numa and allocctx on a kernel with real nodes. `./dev numa` runs these; emulation makes them too slow for CI."""
import shlex
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from harness import GCTAP, java, records, run  # noqa: E402
from jvm_log import find  # noqa: E402

QUICK = "-XX:TieredStopAtLevel=1", "-XX:+AlwaysPreTouch", "-Dmb=120", "-Dlive=10", "-Ddumps=0"
REGIONS = 64


def traced(name, *prefix, flags=(), collector="G1"):
    command = [GCTAP, "run", "-t", "numa,allocctx,doctor", "-s", "numa.residency=true", "-o", name, "--format", "json",
               "--",
               *prefix, *java(*QUICK, *flags, "Churn", collector=collector)]
    return shlex.join(map(str, command))


def boot(layout, folder, *lines):
    (folder / "job.sh").write_text("\n".join(lines) + "\n")
    run(Path(__file__).with_name("guest.sh"), layout, folder, timeout=1000)
    return folder


def reports(folder):
    """Each of numa's reports, as {node: record}, with None for "any"."""
    found = {}
    for record in records("numa", "node", folder):
        found.setdefault((record["cycle"], record["at"]), {})[record.get("node")] = record
    assert found
    return found


def column(report, key):
    return {node: record[key] for node, record in report.items()}


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    bound = "numactl", "--cpunodebind=0", "--membind=1"
    # Regions that are mapped from the class archive lie wherever its file's pages do.
    spread = "-XX:+UseNUMA", "-Xshare:off", "-Xlog:gc+heap+numa=trace:file=jvm.log"
    return boot("two", tmp_path_factory.mktemp("two"), traced("spread", flags=spread), traced("bound", *bound),
                *(traced(collector, *bound, collector=collector)
                  for collector in ("Serial", "Parallel", "Shenandoah", "Z")))


def test_g1s_regions_are_on_the_nodes_that_it_says(two):
    requested = find(r"Request memory \[(0x\w+), (0x\w+)\) to be NUMA id \((\d)\)", two / "jvm.log")
    heap = list({start: int(node) for start, end, node in requested
                 if int(end, 16) - int(start, 16) == 1 << 20}.values())
    expected = heap.count(0), heap.count(1)
    assert sum(expected) == REGIONS and min(expected) > 0
    for report in reports(two / "spread").values():
        assert column(report, "regions") == {0: expected[0], 1: expected[1], None: 0}
        assert column(report, "threads") == {0: 0, 1: 0, None: report[None]["threads"]}


@pytest.mark.parametrize("name", ["bound", "Serial", "Parallel", "Shenandoah", "Z"])
def test_a_heap_bound_to_node_1_and_threads_pinned_to_node_0(two, name):
    for report in reports(two / name).values():
        assert report[0]["regions"] == 0 < report[1]["regions"]
        assert report[0]["threads"] > report[0]["gc_threads"] > 0 == report[1]["threads"] == report[None]["threads"]
        assert report[0]["last_ran"] > 0 == report[1]["last_ran"]
        # ZGC's free memory has no address, and its pages are mapped only where the program has touched them.
        if name != "Z":
            assert report[1]["committed"] == sum(column(report, "committed").values())
            assert report[1]["resident_bytes"] >= REGIONS << 20
    placed = [context for context in records("allocctx", "context", two / name) if "node" in context]
    assert {(context["node"], context["local"], context["foreign"] - context["regions"])
            for context in placed} == {(0, 0, 0)}


def test_doctor_finds_the_remote_heap_and_not_the_spread_one(two):
    def findings(name):
        return {finding["finding"] for finding in records("doctor", "finding", two / name)}
    assert "numa-remote" in findings("bound") - findings("spread")


def test_a_node_without_memory(tmp_path):
    boot("memoryless", tmp_path, traced("out", "taskset", "-c", "1"))
    for report in reports(tmp_path / "out").values():
        assert column(report, "regions") == {0: REGIONS, 1: 0, None: 0}
        assert report[1]["threads"] == sum(column(report, "threads").values()) > 0


def test_a_node_without_cpus(tmp_path):
    boot("cpuless", tmp_path, traced("out", "numactl", "--membind=1"))
    for report in reports(tmp_path / "out").values():
        assert column(report, "regions") == {0: 0, 1: REGIONS, None: 0}
        assert report[0]["threads"] == sum(column(report, "threads").values()) > 0
