"""What Go prints under GODEBUG=gctrace=1."""
import os
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT, parse_records, run, the, tool
from test_replay_logs import figures, of_text, replay, summaries

TRACE = """listening on :8080
gc 1 @1.000s 0%: 0.25+10+0.50 ms clock, 1.0+2.0/9.0/3.0+2.0 ms cpu, 4->5->2 MB, 4 MB goal, 4 P
GC forced
2020-02-03T04:05:06Z stderr F gc 2 @122.000s 1%: 1.0+20+2.0 ms clock, 4.0+0/20/0+8.0 ms cpu, 3->3->1 MB, \
4 MB goal, 0 MB stacks, 0 MB globals, 4 P
scvg0: inuse: 1, idle: 3, sys: 4, released: 0, consumed: 4 (MB)
gc 3 @123.000s 1% (a remark): 0+1.5+4.0 ms clock, 0+0/1.0/0+16 ms cpu, 2->2->1 MB, 8532210231531 MB goal, 4 P (forced)
"""


def cycles(first, last):
    return "".join(f"gc {n} @{n}.000s 0%: 1.0+5.0+1.0 ms clock, 1+0/5/0+1 ms cpu, 4->4->1 MB, 4 MB goal, 1 P\n"
                   for n in range(first, last + 1))


def test_a_real_trace_agrees_with_the_runtimes_own_counts():
    environment = {**os.environ, "GOCACHE": str(Path("cache").resolve()), "GOFLAGS": "", "CGO_ENABLED": "0"}
    run(tool("go"), "build", "-o", "churn", ROOT / "tests/workloads/churn.go", env=environment)
    done = run("./churn", env={"GODEBUG": "gctrace=1", "GOMAXPROCS": "1"})
    counted, forced, paused_ns = map(int, done.stdout.split())
    summary = the(of_text(done.stderr))
    assert (summary["runtime"], summary["pauses"]["count"], summary["lines_unparsed"]) == ("Go", 2 * counted, 0)
    assert Counter(pause["cause"] for pause in of_text(done.stderr, "pause", "verbose"))["forced"] == 2 * forced > 0
    # The trace cuts each time down to two digits, and to a microsecond.
    assert paused_ns / 1.1 - 2000 * counted <= summary["pauses"]["total_ms"] * 1e6 <= paused_ns + 1000


def test_each_cycle_has_two_pauses_and_a_cause():
    pauses = of_text(TRACE, "pause", "verbose")
    assert [(each["kind"], each["duration_ms"], each["t_ms"]) for each in pauses[:2]] == [
        ("sweep termination", 0.25, 1000.25), ("mark termination", 0.5, 1010.75)]
    assert [each["cause"] for each in pauses[::2]] == ["heap goal", "periodic", "forced"]
    summary = the(of_text(TRACE))
    assert figures(summary) == (6, 7.75, 0)
    assert (summary["stalls"]["count"], summary["stalls"]["total_ms"]) == (1, 2)


def test_a_line_that_the_program_cut_into_is_counted():
    done = replay("-", input=cycles(1, 2) + cycles(3, 3).replace("+5.0", "+request done\n5.0") + cycles(4, 5))
    summary = the(parse_records(done.stdout, "summary"))
    assert (summary["pauses"]["count"], summary["lines_unparsed"], summary["events_lost"]) == (8, 2, 1)


def test_parts_find_their_order_and_a_restart_gets_its_own_report():
    Path("a").write_text(cycles(6, 9))
    Path("b").write_text(cycles(1, 5))
    assert the(summaries("a", "b"))["pauses"]["count"] == 18
    assert [each["pauses"]["count"] for each in of_text(cycles(1, 3) + cycles(1, 2))] == [6, 4]


@pytest.mark.parametrize("line", ["gc 1 @0.1s 0%: 0.1+0.2+0.3+0.4+0.5 ms clock, 1+1+0+0/1/1+1 ms cpu, 4->4->1 MB, 4 P",
                                  "gc 1 @0.1s 0%: " + "9" * 30 + "+1+1 ms clock"])
def test_a_trace_with_no_line_that_can_be_read_is_refused(line):
    assert "Go 1.6 and later" in replay("-", input=line, status=1).stderr
