"""doctor finds each planted ill in a real JVM, and nothing in its control."""
import re

import pytest

from cgroups import cpu_quota
from harness import GCTAP, gctap, java, records, run, the, trace

pytestmark = pytest.mark.usefixtures("two_processors")

# The finding, the collector, and whether a thread is to blame.
ILLS = [("slow-to-stop", "Serial", True), ("explicit-gc", "G1", True), ("allocation-hog", "G1", True),
        ("large-objects", "G1", True), ("heap-growth", "G1", False), ("card-storm", "G1", False),
        ("allocation-stall", "Z", True), ("gc-thrash", "Serial", False)]


def ills(*arguments, collector="G1"):
    return java("Ills", *arguments, collector=collector, heap="128m")


def findings():
    found = {record["finding"]: record for record in records("doctor", "finding")}
    assert the(records("doctor", "verdict"))["findings"] == len(found)
    return found


@pytest.mark.parametrize("name, collector, blames", ILLS)
def test_finds_the_ill_and_its_thread(name, collector, blames):
    trace("doctor", ills(name, collector=collector))
    finding = findings()[name]
    assert finding.get("thread") == ("culprit" if blames else None)
    assert finding["evidence"] and finding["advice"]


@pytest.mark.parametrize("name, collector", [ill[:2] for ill in ILLS])
def test_finds_nothing_in_the_control(name, collector):
    trace("doctor", ills(name, "control", collector=collector))
    assert findings() == {}


@pytest.mark.parametrize("quota, expected", [(0.2, ["cpu-throttled"]), (4, [])])
def test_a_quota_is_a_finding_when_it_holds_the_program_back(quota, expected):
    with cpu_quota(quota) as enter:
        trace("doctor", enter + ills("cpu-throttled"))
    assert list(findings()) == expected


def test_a_bare_run_shows_the_summary_and_then_the_findings():
    text = gctap("run", "--", *ills("explicit-gc")).stderr
    assert re.search(r'^summary: .*^doctor: .*explicit-gc, thread "culprit".*ExplicitGCInvokesConcurrent', text,
                     re.MULTILINE | re.DOTALL)


def test_a_replay_gives_the_same_findings():
    trace("doctor", ills("large-objects"), "--record", "run.gctap")
    run(GCTAP, "replay", "-t", "doctor", "-o", "again", "--format", "json", "run.gctap")
    assert records("doctor", "finding", "again") == records("doctor", "finding") != []
