"""What Go prints under GODEBUG=gctrace=1."""
import xml.etree.ElementTree as ElementTree
from collections import Counter
from pathlib import Path

import pytest

from harness import GCTAP, gctap, parse_records, run, the, tool, until
from planted import go_program
from test_replay_incident import Follower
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


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    return go_program("churn.go", tmp_path_factory.mktemp("go"))


def test_a_real_trace_agrees_with_the_runtimes_own_counts(churn):
    done = run(churn, env={"GODEBUG": "gctrace=1", "GOMAXPROCS": "1"})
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


def paced(count, live, goal, apart_ms=100, cpu="10/20/5", end=""):
    """Cycles on two processors. `cpu` is that of assists, of background workers and of idle ones."""
    return "".join(f"gc {n} @{n * apart_ms / 1000:.3f}s 9%: 0.1+30+0.1 ms clock, 0.2+{cpu}+0.2 ms cpu, "
                   f"{goal - 1}->{goal}->{live} MB, {goal} MB goal, 2 P{end}\n" for n in range(1, count + 1))


def findings(trace):
    return of_text(trace, "finding", "doctor")


@pytest.mark.parametrize("live, goal, remedy", [(50, 100, {"GOGC": "300"}), (50, 200, {"GOGC": "700"}),
                                                (0, 4, {"GOGC": "800"}), (50, 450, None)])
def test_dear_marking_is_a_small_heap_and_gogc_doubles_its_goal(live, goal, remedy):
    found = the(findings(paced(100, live, goal)))
    assert (found["finding"], found.get("remedy", {}).get("environment")) == ("small-heap", remedy)
    # Each cycle has 0.2 ms of pauses, and 30 ms of CPU time on two processors. Idle workers cost nothing.
    assert found["cost_ms"] == pytest.approx(100 * 15.2)
    assert (found["figures"]["live_bytes"], found["figures"]["goal_bytes"]) == (live << 20, goal << 20)


def test_a_goal_just_above_the_live_data_is_thrashing():
    found = the(findings(paced(100, 400, 420)))
    assert found["finding"] == "gc-thrash"
    assert found["remedy"]["environment"] == {"GOGC": "100", "GOMEMLIMIT": "928MiB"}
    assert "Environment: GOGC=100 GOMEMLIMIT=928MiB\n" in gctap("replay", "-", input=paced(100, 400, 420)).stdout


def test_a_log_as_an_editor_saves_it_gives_the_same_findings():
    trace = paced(100, 50, 100)
    saved = "\ufeffMonday's log\r\n\r\n" + trace.replace("\n", " \r\n\r\n").rstrip()
    assert findings(saved) == findings(trace) != []
    assert of_text(trace.replace(" ", "\N{NO-BREAK SPACE}")) == of_text(trace)


@pytest.mark.parametrize("trace, expected", [
    (paced(100, 50, 100, apart_ms=400), []),
    (paced(100, 400, 420, apart_ms=400), []),
    (paced(100, 50, 100, cpu="1/2/50"), []),
    (paced(100, 50, 100, cpu="0/20/0", end=" (forced)"), ["explicit-gc"]),
    ("".join(paced(n, 10 * n, 20 * n, 1000).splitlines(True)[-1] for n in range(1, 100)), ["heap-growth"]),
], ids=["rare", "rare near the limit", "idle", "forced", "leak"])
def test_assists_alone_are_no_problem_and_hide_none(trace, expected):
    assert [found["finding"] for found in findings(trace)] == expected


def test_verbose_gives_each_cycles_goal_and_cpu_time():
    done = gctap("replay", "-t", "verbose", "-s", "verbose.extended=true", "--format", "json", "-", input=TRACE)
    assert parse_records(done.stdout, "custom")[0]["items"] == {
        "cycle": 1, "heap_goal_bytes": 4 << 20, "assist_cpu_ns": 2e6, "background_cpu_ns": 9e6, "idle_cpu_ns": 3e6,
        "gc_percent": 0}
    text = gctap("replay", "-t", "verbose", "-s", "verbose.extended=true", "-", input=TRACE).stdout
    assert ElementTree.fromstring(text).find("custom/item[@key='heap_goal_bytes']").get("number") == str(4 << 20)


def test_following_a_running_program_gives_the_runtimes_count(start, churn):
    follower = Follower(start, "gc.log")
    until(lambda: "waiting for it" in follower.running.stderr())
    counted = int(run("sh", "-c", 'GODEBUG=gctrace=1 GOMAXPROCS=1 "$0" 2>gc.log', churn).stdout.split()[0])
    follower.await_pauses(2 * counted)
    assert follower.interrupt() == [2 * counted]


def test_run_leaves_a_go_program_alone_and_says_how_to_get_its_log(start, churn):
    done = gctap("run", "-t", "summary", "--", churn)
    *own, hint = done.stderr.splitlines()
    assert own == [f"[info] gc round {number} is done" for number in range(3)]
    assert "is a Go program" in hint and "GODEBUG=gctrace=1" in hint and "gctap replay" in hint
    # It waits for its input, as a service would.
    service = start(GCTAP, "run", "-t", "summary", "--", tool("gofmt"))
    until(lambda: "GODEBUG=gctrace=1" in service.stderr())
    assert service.finish() == 0 and service.stderr().count("\n") == 1
