"""Stacks and samples from Node, CPython and Boehm, against what the workloads themselves count."""
import collections
import json
from pathlib import Path

import pytest

from dumped import dump, events
from harness import GCTAP, records, run, the, tool, trace, until
from runtimes import WORKLOADS, between_markers, program, v8_log, versions

SITES = WORKLOADS / "sites.js"


@pytest.fixture(params=versions("node", "node24", "node26"))
def node(request):
    return program(request.param, "node")


@pytest.fixture(params=versions("python", "python313"))
def python(request):
    return program(request.param, "python3")


def line_of(file, text):
    return the([number for number, line in enumerate(Path(file).read_text().splitlines(), 1) if text in line])


def place(frame):
    return frame["function"], Path(frame["file"]).name, frame.get("line")


def bytes_by_function(sites):
    """Each site counts under its innermost frame that is the program's own."""
    totals = collections.Counter()
    for site in sites:
        totals[next((frame["function"] for frame in site["stack"] if not frame.get("builtin")), None)] += site["bytes"]
    return totals


def requester_stacks(cause):
    return [cycle.get("requester_stack") for cycle in events("cycle_end") if cycle.get("cause") == cause]


def unavailable():
    return {event["name"]: event["reason"] for event in events("unavailable")}


def test_nodes_bytes_per_site_and_survivors_match_its_own_count(node):
    counted = json.loads(dump(node, "--expose-gc", "--random-seed=1", SITES).stdout)
    samples = events("allocation_sample")
    allocated = bytes_by_function(samples)
    assert {site: allocated[site] for site in counted} == pytest.approx(counted, rel=0.1)
    large = bytes_by_function(each for each in samples if each.get("large"))
    assert large["huge"] == pytest.approx(counted["huge"], rel=0.1)
    assert {each["thread"] for each in samples} == {"main"}

    last = events("survivors")[-1]
    assert bytes_by_function(last["sites"])["leak"] == pytest.approx(counted["leak"], rel=0.1)
    assert last["bytes"] == pytest.approx(counted["leak"], rel=0.1)
    own = [frame for frame in last["sites"][0]["stack"] if not frame.get("builtin")]
    assert place(own[0]) == ("leak", "sites.js", line_of(SITES, "function leak"))
    assert last["sites"][0]["stack"][-1]["builtin"] and set(unavailable()) == {"stall"}


def test_nodes_bytes_hold_when_it_collects_too_often_for_every_reading(node):
    counted = json.loads(dump(node, "--expose-gc", "--random-seed=1", "--max-semi-space-size=1", SITES).stdout)
    assert sum(bytes_by_function(events("allocation_sample")).values()) == pytest.approx(sum(counted.values()), rel=0.1)


def test_sampling_hides_no_collection_of_nodes(node):
    done = dump(node, "--expose-gc", "--trace-gc-nvp", "--max-semi-space-size=1", "--no-allocation-site-pretenuring",
                WORKLOADS / "churn.js", 400_000)
    logged = len(v8_log(done.stdout, "main")) - 1
    assert len(between_markers(events("pause_end"), "forced")) == logged > 20


def test_node_names_the_caller_of_gc(node):
    dump(node, "--expose-gc", "-e", "function tidy() {\n  gc();\n}\ntidy();")
    stack = the(requester_stacks("forced"))
    assert list(map(place, stack[:2])) == [("tidy", "[eval]", 2), ("(anonymous)", "[eval]", 4)]


def test_a_workers_samples_are_its_own_and_its_survivors_end_with_it(node):
    Path("worker.js").write_text("function hoard() { global.kept = new Array(5e6); }\nhoard(); gc();")
    dump(node, "--expose-gc", "-e", "new (require('worker_threads').Worker)('./worker.js').on('exit', () => gc())")
    samples = [each for each in events("allocation_sample") if each["thread"] == "worker 1"]
    assert bytes_by_function(samples)["hoard"] == pytest.approx(8 * 5e6, rel=0.1)
    assert "hoard" not in bytes_by_function(events("survivors")[-1]["sites"])


def test_nodes_own_heap_profile_and_gctap_both_get_samples(node):
    dump(node, "--heap-prof", "--heap-prof-name=own.json", "-e", "global.kept = new Array(5e6)")
    assert max(each["size"] for each in json.loads(Path("own.json").read_text())["samples"]) >= 8 * 5e6
    assert max(each["object_bytes"] for each in events("allocation_sample")) >= 8 * 5e6


def test_node_samples_only_while_there_is_demand(node, start):
    Path("probe.js").write_text("""
        const steps = {early() { global.kept = new Array(1e6); }, wanted() { global.kept = new Array(1e6); }};
        console.log('ready', process.pid);
        require('readline').createInterface({input: process.stdin}).on('line', (step) => {
            steps[step]();
            gc();
            console.log('ok', step);
        });""")
    config = Path("gctap.yaml")
    config.write_text("plugins: [{name: summary, output: summary.txt}]")
    running = start(GCTAP, "run", "-c", config, "--", node, "--expose-gc", "probe.js").ready()
    running.tell("early")
    for visit in range(2):
        output = Path(f"sites{visit}.txt")
        config.write_text(f"plugins: [{{name: sites, output: {output}, options: {{interval: 1s}}}}]")
        until(lambda: running.tell("wanted") or output.exists() and "wanted" in output.read_text(), "samples")
        assert "early" not in output.read_text()
        config.write_text(f"plugins: [{{name: summary, output: summary{visit}.txt, options: {{interval: 1s}}}}]")
        until(lambda: running.tell("wanted") or Path(f"summary{visit}.txt").exists())
    assert running.finish() == 0


PYTHON_SITES = """import copy, gc
kept = []
class Shop:
    def order(self):
        for _ in range(900_000):
            kept.append([])
def refund():
    for _ in range(300_000):
        kept.append([])
class Tidy:
    def __deepcopy__(self, memo):
        gc.collect()
def collections():
    return sum(each["collections"] for each in gc.get_stats())
# The stacks of so few collections fit in the ring, however late gctap reads it.
gc.set_threshold(600, 1_000_000)
for work in Shop().order, refund:
    before = collections()
    work()
    print(collections() - before)
copy.deepcopy(Tidy())
"""


def test_cpython_names_who_asked_and_counts_each_sites_collections(python):
    Path("shop.py").write_text(PYTHON_SITES)
    orders, refunds = map(int, dump(python, "shop.py").stdout.split())
    asked = the(requester_stacks("gc.collect()"))
    assert [(frame["function"], bool(frame.get("builtin"))) for frame in asked] == [
        ("Tidy.__deepcopy__", False), ("deepcopy", True), ("<module>", False)]
    assert place(asked[0])[1:] == ("shop.py", line_of("shop.py", "gc.collect()"))
    triggers = collections.Counter(tuple(frame["function"] for frame in stack or [])
                                   for stack in requester_stacks("threshold"))
    found = [triggers["Shop.order", "<module>"], triggers["refund", "<module>"]]
    assert found == pytest.approx([orders, refunds], abs=2)
    assert "sampler" in unavailable()["allocation_sample"]


def test_sites_shows_cpythons_triggers(python):
    Path("shop.py").write_text(PYTHON_SITES)
    trace("sites", [python, "shop.py"])
    assert [site["stack"][0]["function"] for site in records("sites", "site")[:2]] == ["Shop.order", "refund"]


BOEHM_ASKER = """#include <gc.h>
static void tidy(void) {
    GC_gcollect();
}
int main(void) {
    GC_INIT();
    tidy();
    return 0;
}
"""


@pytest.mark.parametrize("flags, expected", [
    (["-g"], [("tidy", "asker.c", 3), ("main", "asker.c", 7)]),
    (["-no-pie"], [("tidy", "a.out", None), ("main", "a.out", None)])])
def test_boehm_names_who_asked(flags, expected):
    Path("asker.c").write_text(BOEHM_ASKER)
    run(tool("gcc"), "asker.c", *flags, "-lgc")
    dump("./a.out")
    assert [place(frame) for frame in the(requester_stacks("GC_gcollect")) if not frame.get("builtin")] == expected


def test_a_stripped_program_gets_addresses_and_no_wrong_name():
    Path("asker.c").write_text(BOEHM_ASKER)
    run(tool("gcc"), "asker.c", "-s", "-rdynamic", "-lgc")
    dump("./a.out")
    tidy, main, *_ = the(requester_stacks("GC_gcollect"))
    assert tidy["function"].startswith("a.out+0x") and main["function"] == "main"
