"""doctor finds each planted ill in a real JVM, and nothing in its control."""
import re

import pytest

from cgroups import cpu_quota
from harness import GCTAP, SYSTEM_JDK, gctap, java, other_version, records, run, the, trace
from ills import ILLS

pytestmark = pytest.mark.usefixtures("two_processors")

CASES = [pytest.param(ill, id=str(ill), marks=other_version(needed=ill.program.endswith(".cs")))
         for ill in ILLS if SYSTEM_JDK in ill.jdks]


def ills(*arguments, collector="G1"):
    return java("Ills", *arguments, collector=collector, heap="128m")


def findings():
    found = {record["finding"]: record for record in records("doctor", "finding")}
    assert the(records("doctor", "verdict"))["findings"] == len(found)
    return found


@pytest.mark.parametrize("ill", CASES)
def test_finds_the_ill_with_its_thread_and_line(ill):
    """Which finding is first can depend on the machine, so `./dev campaign doctor` checks that."""
    trace("doctor,summary", ill.command())
    finding = findings()[ill.finding]
    assert ill.thread in (None, finding.get("thread"))
    assert ill.line() in (None, *(frame.get("line") for frame in finding.get("stack", [])[:5]))
    verdict, summary = the(records("doctor", "verdict")), the(records("summary", "summary"))
    assert sum(line["stopped_ms"] for line in verdict["ledger"]) == pytest.approx(summary["stopped_ms"], abs=0.02)


@pytest.mark.parametrize("ill", CASES)
def test_finds_no_ill_in_the_control(ill):
    trace("doctor", ill.command(control=True))
    # Large harm counts by the clock, so a machine that is busy enough is a true cause of it.
    assert ill.finding not in findings()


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
