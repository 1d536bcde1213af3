"""V8's --trace-gc and --trace-gc-nvp, against the probe in the same run."""
import collections
import re
import statistics
import tempfile
from pathlib import Path
from random import Random

import pytest

from dumped import dump, dump_plugin, events
from harness import gctap, parse_records, run, the
from replays import counts, of_text, replay, summaries
from runtimes import WORKLOADS, between_markers, program, versions

MB = 1 << 20
FORMS = pytest.mark.parametrize("flag", ["--trace-gc", "--trace-gc-nvp"])
MARKING = "(+ 5.0 ms in 8 steps since start of marking, biggest step 2.0 ms, walltime since start of marking 1500 ms) "
FATAL = "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n"
MAIN, WORKER = "7:0x55d9ab6b9000", "7:0x7fa488001000"


def line(time, who=MAIN, kind="Scavenge", before=9.0, after=3.0, pause=2.0, marking="", reason="allocation failure"):
    return (f"[{who}] {time:8} ms: {kind} {before} (16.0) -> {after} (12.0) MB, {pause:.2f} / 0.00 ms  {marking}"
            f"(average mu = 1.000, current mu = 1.000) {reason}; \n")


def stamp(time, who=MAIN):
    return f"[{who}] {time:8} ms: "


def pairs(mutator, pause=2.0, before=9 * MB):
    return (f"pause={pause} mutator={mutator} gc=s reduce_memory=0 scavenge.roots=0.50 scavenge.parallel=1.00 "
            f"total_size_before={before} total_size_after={3 * MB} allocated={before} promoted={MB} "
            f"new_space_survived={2 * MB} nodes_promoted=0\n")


PLAIN = line(100) + line(1100) + line(2000, kind="Mark-Compact (reduce)", pause=20, marking=MARKING) + line(2100)
PAIRS = stamp(100) + pairs(98) + stamp(1100) + pairs(998)
REPORT = "\n<--- Last few GCs --->\n\n" + PLAIN.splitlines()[2][:225] + line(2100) + "\n" + FATAL


@pytest.fixture(params=versions("node", "node24", "node26"))
def node(request):
    return program(request.param, "node")


def dumped(*files, **options):
    """The events of all processes, as lines of JSON."""
    with tempfile.TemporaryDirectory() as folder:
        gctap("replay", "-t", dump_plugin(), "-o", folder, *files, **options)
        return [file.read_text() for file in sorted(Path(folder).iterdir())]


def logged(text, *hooks):
    """The events of each hook, in a trace of one process."""
    output = the(dumped("-", input=text))
    return [parse_records(output, hook) for hook in hooks]


def collections_in(text, pid=r"\d+"):
    """Node 26 also stamps a note on its pool of memory."""
    return len(re.findall(rf"\[{pid}:0x[\w:]+\] +\d+ ms: (?!Memory pool)", text))


def pauses_of(text):
    return [(round(each["time"] / 1e6), each["duration"] / 1e6) for each in logged(text, "pause_end")[0]]


@FORMS
def test_the_events_are_the_probes(node, flag):
    Path("waited.js").write_text("""const fs = require('fs');
        process.on('exit', () => fs.writeFileSync('schedstat', fs.readFileSync('/proc/self/schedstat')));""")
    text = dump(node, flag, "--expose-gc", "--max-semi-space-size=4", "--require", "./waited.js",
                WORKLOADS / "churn.js", 1_000_000).stdout
    # The probe misses what V8 collects as it starts, so only what lies between the two calls of gc() is compared.
    after_first_call = len(logged(text.split("begin main")[0], "pause_end")[0])
    processes, pauses, cycles, lost = logged(text, "process_start", "pause_end", "cycle_end", "lost")
    ours, theirs = pauses[after_first_call:-1], between_markers(events("pause_end"), "forced")
    assert lost == [] and "joined_late" not in the(processes)
    for key in "pid", "runtime", "collector":
        assert the(processes)[key] == the(events("process_start"))[key]

    def facts(found, *keys):
        return [[each.get(key) for key in keys] for each in found]

    assert facts(ours, "kind", "scope", "concurrent") == facts(theirs, "kind", "scope", "concurrent")
    assert {pause["kind"] for pause in ours} == {"young", "full"}
    assert facts(cycles[after_first_call:-1], "kind", "outcome") == facts(
        between_markers(events("cycle_end"), "forced"), "kind", "outcome")
    has_reasons = flag == "--trace-gc" or '"reason"' in text
    assert (pauses[-1].get("cause") == "forced") == has_reasons
    # A call of gc() first finishes any marking that is under way, and only the log tells that the call caused this.
    ends_for_the_call = ours[-1].get("concurrent") and ours[-1]["cause"] == "forced"
    for our, their in zip(ours[:-1] if ends_for_the_call else ours, theirs):
        if "cause" in their and (has_reasons or our.get("concurrent")):
            assert (our["cause"], our["trigger"]) == (their["cause"], their["trigger"])
    # The probe reads its clock before V8 does and after, and the thread can lose its processor in between.
    excess_ms = [(their["duration"] - our["duration"]) / 1e6 for our, their in zip(ours, theirs)]
    waited_ms = int(Path("schedstat").read_text().split()[1]) / 1e6
    assert min(excess_ms) > -0.1 and sum(excess_ms) < 0.1 * sum(our["duration"] for our in ours) / 1e6 + waited_ms
    for key in "heap_before_bytes", "heap_used_bytes", "heap_committed_bytes", "promoted_bytes":
        errors = [abs(our[key] - their[key]) for our, their in zip(ours, theirs) if key in our and key in their]
        assert statistics.median(errors) < MB / 4 if errors else not key.endswith(("before_bytes", "used_bytes")), key


@FORMS
def test_processes_and_workers_that_share_an_output_are_told_apart(node, flag):
    churn = f"{node} {flag} --max-semi-space-size=1 {WORKLOADS / 'churn.js'} 60000 2"
    text = dump("sh", "-c", f"{churn} & {churn} & wait").stdout
    found = of_text(text)
    assert sorted(each["pid"] for each in found) == sorted(each["pid"] for each in events("process_start"))
    for each in found:
        assert (each["pauses"]["count"], each["lines_unparsed"]) == (collections_in(text, each["pid"]), 0)
    # Isolates collect as they start, before the probe is in them.
    assert 6 <= len(events("pause_end")) <= sum(counts(found))


@FORMS
def test_a_full_heap_is_found_and_its_report_is_not_counted_again(node, flag):
    done = run(node, flag, "--max-old-space-size=16", "-e", "for (const all = [];;) all.push({at: all.length})",
               status=None)
    assert counts(of_text(done.stdout + done.stderr)) == [collections_in(done.stdout)]
    finding = of_text(done.stdout + done.stderr, "finding", "doctor")[0]
    assert (finding["finding"], finding["severity"]) == ("out-of-memory", "fatal")
    if flag == "--trace-gc":
        assert of_text(done.stderr, "finding", "doctor")[0]["finding"] == "out-of-memory"
    else:
        assert "lists no collection" in replay("-", input=done.stderr, status=1).stderr


@pytest.mark.parametrize("ending, findings", [
    ("FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n",
     ["out-of-memory", "heap-growth"]),
    ("", [])], ids=["ran out", "ran on"])
def test_a_short_rise_is_a_leak_if_the_heap_ran_out(ending, findings):
    text = "".join(line(100 * turn, kind="Mark-Compact", before=turn / 5 + 3, after=turn / 5 + 1, pause=0.1)
                   .replace("(12.0)", f"({turn // 5 + 3}.0)")
                   for turn in range(1, 51))
    found = of_text(text + ending, "finding", "doctor")
    assert [each["finding"] for each in found] == findings
    assert all("may also be data that its work needs" in each["advice"] for each in found[1:])


def test_marking_is_a_cycle_around_the_scavenges_within_it():
    output = the(dumped("-", input=PLAIN))
    cycles = [(each["type"], each["kind"], each["time"] / 1e6) for each in parse_records(output)
              if each["type"].startswith("cycle")]
    assert cycles[2:6] == [("cycle_start", "concurrent", 500), ("cycle_start", "young", 1098),
                           ("cycle_end", "young", 1100), ("cycle_end", "concurrent", 2000)]
    assert the(parse_records(output, "stall"))["duration"] == 5e6
    found = the(of_text(PLAIN))
    assert (found["stopped_ms"], found["allocated_bytes"]) == (26, (9 + 3 * 6) * MB)


@pytest.mark.parametrize("kind, heap, scavenge, cause", [
    ("Mark-Compact", 90.0, "external memory pressure", "external memory"),
    ("Mark-Compact", 9.0, "allocation failure", "external memory"),
    ("Mark-Compact", 90.0, "allocation failure", "incremental marking"),
    ("Mark-Compact (reduce)", 9.0, "external memory pressure", "incremental marking"),
])
def test_marking_a_heap_that_has_not_grown_is_for_its_buffers(kind, heap, scavenge, cause):
    def marked(time, before):
        return line(time, kind=kind, before=before, after=heap, marking=MARKING, reason="finalize incremental marking")

    text = marked(2000, heap) + line(3000, before=heap, after=heap, reason=scavenge) + marked(4000, heap + 0.5)
    causes = [each["cause"] for each in logged(text + marked(6000, heap + 8), "pause_end")[0]]
    assert causes[2:] == [cause, "incremental marking"]


def test_pauses_within_one_millisecond_all_count():
    found = the(of_text(line(100, pause=0.25) * 3))
    assert (found["pauses"]["count"], found["stopped_ms"]) == (3, 0.75)


def test_a_worker_starts_as_early_as_the_order_of_the_lines_allows():
    text = line(1000, after=8.0) + line(40, WORKER) + line(1500, after=8.0) + line(240, WORKER) + line(340, WORKER)
    assert [time for time, _ in pauses_of(text + line(30, WORKER))] == [1000, 1000, 1500, 1500, 1600, 1600]
    assert {each["heap_used_bytes"] for each in logged(text, "pause_end")[0]} == {8 * MB}


def test_pairs_find_their_stamp_when_others_write_in_between():
    other = "9000:0x1000"
    text = PAIRS + stamp(50, other) + pairs(43, 7.0) + stamp(1500) + stamp(150, other)
    for rest in pairs(397, 3.0) + pairs(95, 5.0), "own output\n" + pairs(95, 5.0) + pairs(397, 3.0):
        assert {each["pid"]: (each["pauses"]["total_ms"], each["lines_unparsed"]) for each in of_text(text + rest)} == {
            7: (7, 0), 9000: (12, 0)}


@pytest.mark.parametrize("second, expected", [
    (PLAIN, [4, 4]), (PLAIN.replace("0x55d9", "0x5611"), [4, 4]), (REPORT + PLAIN.replace(MAIN, WORKER), [4, 4]),
    (PLAIN.replace(MAIN, WORKER), [8]), (REPORT, [4]),
], ids=["same-address", "other-address", "after-death", "worker", "report"])
def test_a_restart_with_the_same_pid_is_another_process(second, expected):
    assert counts(of_text(PLAIN + second)) == expected


def test_rotated_parts_are_one_run():
    for name, times in ("b.log", [100, 200]), ("a.log", [70_000]), ("c.log", [80_000, 90_000]):
        Path(name).write_text("".join(map(line, times)))
    assert counts(summaries("a.log", "b.log", "c.log")) == [5]


@pytest.mark.parametrize("text", [PLAIN, PAIRS], ids=["plain", "pairs"])
def test_what_programs_and_tools_add_changes_nothing(text):
    lines = text.splitlines()
    noise = f"[{MAIN}] New space, used: 0 KB\n{stamp(100)}[HeapController] factor 4.0\n[12:30] 5 ms: done\n"
    for changed in ("\r\n".join(lines),
                    "".join(f"2026-01-01T00:00:00Z 0|app | \033[32m{each}\033[0m\n" for each in lines),
                    "".join(f"{noise}progress... {each}\n" for each in lines), text.replace(":0x", ":0000")):
        assert pauses_of(changed) == pauses_of(text) != []
        assert the(of_text(changed))["lines_unparsed"] == 0


@pytest.mark.parametrize("whole, last", [(PLAIN, line(4000, kind="Mark-Compact", marking=MARKING, reason="testing")),
                                         (PAIRS, stamp(1500) + pairs(398))], ids=["plain", "pairs"])
def test_a_line_that_is_cut_off_is_right_or_counted(whole, last):
    for length in range(len(stamp(0)), len(last) + 1):
        Path(f"{length}.log").write_text((whole + last[:length]).replace("[7:", f"[{2000 + length}:"))
    found = [(parse_records(each, "pause_end"), [lost["count"] for lost in parse_records(each, "lost")])
             for each in dumped(*Path().glob("*.log"))]
    right, counted = (logged(whole + last, "pause_end")[0], []), (logged(whole, "pause_end")[0], [1])
    assert len(right[0]) == len(counted[0]) + 1
    assert right in found and counted in found and [each for each in found if each not in (right, counted)] == []


@pytest.mark.parametrize("broken", [line(500, before="1e30"), line(500, after=-1), line(500, pause=501.5),
                                    line(500, before="nan"), stamp(500) + pairs(1, before=1 << 64), pairs(1)])
def test_impossible_figures_are_counted_and_never_believed(broken):
    done = replay("-", input=line(100) + broken + line(900))
    found = the(parse_records(done.stdout, "summary"))
    assert (found["pauses"]["count"], found["lines_unparsed"]) == (2, 1) and "not understood" in done.stderr


def test_a_trace_of_another_age_is_refused_with_its_first_line():
    old = f"{stamp(50)}Scavenge 2.2 (38.0) -> 2.1 (38.0) MB, 1.4 / 0 ms [allocation failure].\n"
    assert "Node 18 and later, but not: " + old in replay("-", input=old, status=1).stderr


def test_any_number_of_processes_and_isolates_is_read():
    random = Random(1)
    pids = [2000 + number // 3 + random.randrange(20) for number in range(3000)]
    text = "".join(line(10 + number, f"{pid}:0x1000") for number, pid in enumerate(pids))
    assert {each["pid"]: each["pauses"]["count"] for each in of_text(text)} == collections.Counter(pids)
    assert counts(of_text("".join(line(10, f"2000:0x7f{number:010x}") for number in range(1000)))) == [1000]
