"""doctor puts each planted problem first, and finds nothing in its control.

A verdict depends on the machine's speed, so verdicts are asserted on the runs in tests/recordings. The live tests
assert what holds at any speed.
"""
import re
from pathlib import Path

import pytest

from cgroups import cpu_quota
from harness import ROOT, SYSTEM_JDK, gctap, other_version, parse_records, records, run, the, tool, trace
from planted import PROBLEMS, QUOTAS, THROTTLED
from replays import replay

pytestmark = pytest.mark.usefixtures("two_processors")

BY_NAME = {str(problem): problem for problem in PROBLEMS}
RECORDED = pytest.mark.parametrize("problem", [*PROBLEMS, THROTTLED], ids=str)
LIVE = [pytest.param(problem, id=str(problem), marks=other_version(needed=problem.program.endswith(".cs")))
        for problem in PROBLEMS if SYSTEM_JDK in problem.jdks]
# The ledger's cause of each problem whose program brings it about itself, however fast it runs.
CAUSES = {"explicit-gc": "explicit", "large-objects": "large-objects", "direct-memory": "direct-memory",
          "metaspace-growth": "metadata", "tool-stops": "other-stops"}


def assert_blames_the_culprit(finding, problem):
    assert problem.thread in (None, finding.get("thread"))
    assert problem.line() in (None, *(frame.get("line") for frame in finding.get("stack", [])[:5]))


def assert_the_ledger_adds_up(verdict, summary):
    assert sum(line["stopped_ms"] for line in verdict["ledger"]) == pytest.approx(summary["stopped_ms"], abs=0.02)


@RECORDED
def test_the_planted_problem_is_the_verdict_with_its_thread_and_line(problem):
    output = replay(problem.recording(), tracers="doctor,summary").stdout
    findings, verdict = parse_records(output, "finding"), the(parse_records(output, "verdict"))
    # It is a leak that runs the first out of memory, and the second is killed.
    second = {"out-of-memory": ["heap-growth"], "over-limit": ["out-of-memory"]}
    expected = [problem.finding, *second.get(problem.finding, [])]
    assert [(each["rank"], each["finding"]) for each in findings] == list(enumerate(expected, 1))
    is_fatal = "out-of-memory" in expected or str(problem) == "heap-growth-Ills"
    assert {each["severity"] for each in findings} == {"fatal" if is_fatal else "harm"}
    assert verdict["findings"] == len(expected)
    assert_blames_the_culprit(findings[0], problem)
    assert_the_ledger_adds_up(verdict, the(parse_records(output, "summary")))


@RECORDED
def test_the_control_has_no_finding(problem):
    output = replay(problem.recording(control=True), tracers="doctor").stdout
    assert (parse_records(output, "finding"), the(parse_records(output, "verdict"))["findings"]) == ([], 0)


@pytest.mark.parametrize("problem", [each for each in PROBLEMS if each.finding == "premature-promotion"], ids=str)
def test_a_finding_and_the_summary_agree_on_the_bytes_promoted(problem):
    output = replay(problem.recording(), tracers="doctor,summary").stdout
    assert the(parse_records(output, "finding"))["figures"]["promoted_bytes"] == \
        the(parse_records(output, "summary"))["promoted_bytes"]


def test_the_text_names_the_thread_and_the_remedy():
    text = gctap("replay", "-t", "doctor", BY_NAME["explicit-gc-Ills"].recording()).stdout
    assert re.search(r'1\. explicit-gc, thread "culprit".*Flags: -XX:\+ExplicitGCInvokesConcurrent', text, re.DOTALL)


@pytest.mark.parametrize("problem", LIVE)
def test_a_live_run_books_all_stopped_time_and_replays_the_same(problem):
    with problem.place() as enter:
        trace("doctor,summary", enter + problem.command(), "--record", "run.gctap", status=-9 if enter else 0)
    verdict, findings = the(records("doctor", "verdict")), records("doctor", "finding")
    assert_the_ledger_adds_up(verdict, the(records("summary", "summary")))
    assert parse_records(replay("run.gctap", tracers="doctor").stdout, "finding") == findings
    if problem.finding in CAUSES:
        assert CAUSES[problem.finding] in [line["cause"] for line in verdict["ledger"]]
        for finding in findings:
            if finding["finding"] == problem.finding:
                assert_blames_the_culprit(finding, problem)


def test_a_quota_that_cannot_be_used_up_is_no_finding():
    with cpu_quota(QUOTAS[1]) as enter:
        trace("doctor", enter + THROTTLED.command())
    assert "cpu-throttled" not in [finding["finding"] for finding in records("doctor", "finding")]


def test_a_bare_run_shows_the_summary_and_then_the_findings():
    text = gctap("run", "--", *BY_NAME["out-of-memory-ServiceIlls"].command()).stderr
    assert re.search(r'^summary: .*^doctor: .*1\. out-of-memory \(fatal\), thread "culprit"', text, re.M | re.S)


def test_no_heap_is_offered_for_one_allocation_that_is_too_large():
    Path("Huge.java").write_text("class Huge { public static void main(String[] a) { var b = new byte[1 << 30]; } }")
    run(tool("javac"), "Huge.java")
    gctap("run", "-t", "doctor", "-o", "out", "--format", "json", "--", tool("java"), "-Xmx64m", "Huge", status=1)
    found = records("doctor", "finding")[0]
    assert found["finding"] == "out-of-memory" and "too large" in found["evidence"] and "-Xmx" not in str(found)


def test_a_lesser_cost_of_cards_does_not_rank_above_the_promotion_that_brings_it():
    """The recording is of .NET's planted premature promotion, on a machine where its cards are a finding too."""
    output = replay(ROOT / "tests/recordings/cards-beside-promotion.gctap.xz", tracers="doctor").stdout
    assert [each["finding"] for each in parse_records(output, "finding")] == ["premature-promotion", "card-storm"]
