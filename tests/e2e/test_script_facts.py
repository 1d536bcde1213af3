"""Settings, promotion, freed objects and running out of memory in Node, CPython and Boehm, and the kernel's kill."""
import contextlib
import os
import re
import signal
import time
from pathlib import Path

import pytest

from cgroups import made
from dumped import dump, events
from harness import run, the
from runtimes import BOEHM, WORKLOADS, between_markers, program, v8_log, versions

USER, RUNTIME = 1, 2
HEAP, SYSTEM = 1, 5
MB = 1 << 20


@pytest.fixture(params=versions("node", "node24", "node26"))
def node(request):
    return program(request.param, "node")


@pytest.fixture(params=versions("python", "python313"))
def python(request):
    return program(request.param, "python3")


def settings():
    return {each["name"]: (each["number"], each["chosen_by"]) for each in the(events("process_start"))["settings"]}


def test_a_process_knows_its_parent_and_the_origin_of_its_clock(python):
    began = time.monotonic_ns()
    done = dump(python, "-c", "import os, time; print(os.getppid(), time.monotonic_ns())")
    parent, now = map(int, done.stdout.split())
    start = the(events("process_start"))
    assert start["parent_pid"] == parent
    # The kernel gives the time at which a process began in hundredths of a second.
    assert began - 20_000_000 <= start["clock_origin"] <= now


def test_v8s_sizes_are_those_of_its_flags(node):
    dump(node, "--max_semi_space_size=4", "-e", "0", env={**os.environ, "NODE_OPTIONS": "--max-old-space-size=100"})
    assert settings() == {"max-old-space-size": (100 * MB, USER), "max-semi-space-size": (4 * MB, USER)}


def test_v8s_default_sizes_give_the_same_limit_as_flags(node):
    limit = "-p", "v8.getHeapStatistics().heap_size_limit"
    whole = int(dump(node, *limit).stdout)
    (old, old_by), (semi, semi_by) = settings()["max-old-space-size"], settings()["max-semi-space-size"]
    assert old_by == semi_by == RUNTIME
    assert (the(events("process_start"))["heap_max_bytes"], whole) == (old, old + 3 * semi)
    for flag in f"--max-old-space-size={old // MB}", f"--max-semi-space-size={semi // MB}":
        assert int(run(node, flag, *limit).stdout) == pytest.approx(old + 3 * semi, abs=MB)


def test_v8s_promoted_bytes_match_its_log(node):
    done = dump(node, "--expose-gc", "--trace-gc-nvp", "--max-semi-space-size=2", "--no-allocation-site-pretenuring",
                WORKLOADS / "churn.js", 400_000)
    logged = [line["promoted"] for line in v8_log(done.stdout, "main") if line["gc"] == "s"]
    young = [pause for pause in between_markers(events("pause_end"), "forced") if pause["kind"] == "young"]
    # A pause in which sweeping shrinks the old space has no figure.
    ours, theirs = map(sum, zip(*((pause["promoted_bytes"], int(promoted))
                                  for pause, promoted in zip(young, logged, strict=True) if "promoted_bytes" in pause)))
    assert ours == pytest.approx(theirs, rel=0.1) and theirs > 10 * MB


def test_a_heap_that_runs_out_is_full(node):
    dump(node, "--max-old-space-size=64", "-e", "for (const kept = []; ;) kept.push(new Array(1000))",
         status=-signal.SIGABRT)
    assert the(events("process_start"))["heap_max_bytes"] == 64 * MB
    assert events("pause_end")[-1]["heap_used_bytes"] > 0.85 * 64 * MB


def test_workers_heaps_are_not_added_up_against_the_limit_of_one(node):
    Path("main.js").write_text("""
        const {Worker} = require('worker_threads');
        const work = `global.kept = new Array(5e6).fill(0); gc(); require('worker_threads').parentPort.postMessage(0);
                      setInterval(() => {}, 1000)`;
        const ready = [1, 2, 3].map(() => new Promise((done) => new Worker(work, {eval: true}).on('message', done)));
        Promise.all(ready).then(() => { gc(); process.exit(); });""")
    dump(node, "--expose-gc", "--max-old-space-size=64", "main.js")
    assert 8 * 5e6 < events("pause_end")[-1]["heap_used_bytes"] < 64 * MB


def test_v8s_heap_limit_is_fatal_and_node_says_so_as_before(node):
    done = dump(node, "--max-old-space-size=20", "-e", "for (const kept = []; ;) kept.push(new Array(1000))",
                status=-signal.SIGABRT)
    event = the(events("out_of_memory"))
    assert (event["memory"], event["fatal"], event["thread"]) == (HEAP, 1, "main")
    assert f"FATAL ERROR: {event['message']} Allocation failed - JavaScript heap out of memory" in done.stderr


def test_cpythons_thresholds_and_freed_objects_are_its_own(python):
    *thresholds, freed = map(int, dump(python, "-c", """
import gc
gc.disable()
for _ in range(1234):
    cycle = []
    cycle.append(cycle)
print(*gc.get_threshold(), gc.collect())""").stdout.split())
    assert settings() == {f"threshold{number}": (value, RUNTIME) for number, value in enumerate(thresholds)}
    assert the([pause["freed_objects"] for pause in events("pause_end") if pause["cause"] == "gc.collect()"]) == freed
    assert freed > 1000


def test_boehms_settings_and_title():
    dump(BOEHM, env={**os.environ, "GC_MAXIMUM_HEAP_SIZE": "64M", "GC_FREE_SPACE_DIVISOR": "7"})
    assert settings() == {"GC_FREE_SPACE_DIVISOR": (7, USER), "GC_MAXIMUM_HEAP_SIZE": (64 * MB, USER)}
    assert (the(events("process_start"))["heap_max_bytes"], the(events("process_start"))["title"]) == (64 * MB, "boehm")


@pytest.fixture
def limited():
    """The words that run a command in a new cgroup, inside our own, that has 48 MB."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in own:
        parent, limit, swap = "/sys/fs/cgroup/memory" + own["memory"], "memory.limit_in_bytes", "memory.swappiness"
    else:
        parent, limit, swap = "/sys/fs/cgroup" + own[""], "memory.max", "memory.swap.max"
    folder = Path(parent) / f"gctap-test-{os.getpid()}"
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(made(folder))
            (folder / limit).write_text(str(48 * MB))
            (folder / swap).write_text("0")
        except OSError as error:
            pytest.skip(f"this user can make no cgroup with a limit on memory: {error}")
        yield "sh", "-c", 'echo $$ > "$0" && exec "$@"', folder / "cgroup.procs"


HOG = "import time; time.sleep(0.3); b'x' * (1 << 28)"


def test_the_kernels_kill_is_reported(limited):
    dump(*limited, program("system", "python3"), "-c", HOG, status=-signal.SIGKILL)
    assert the(events("process_start"))["memory_limit_bytes"] == 48 * MB
    assert [(event["memory"], event["fatal"]) for event in events("out_of_memory")] == [(SYSTEM, 1)]


def test_of_two_killed_processes_only_the_kernels_victim_ran_out_of_memory(limited):
    # The parent leaves its child unreaped, so that every kernel shows how that ended.
    done = dump(*limited, program("system", "python3"), "-c", f"""
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", {HOG!r}])
os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
print(child.pid, flush=True)
time.sleep(1)
os.kill(os.getpid(), 9)""", status=-signal.SIGKILL)
    reporting = [file.name for file in Path("events").iterdir() if '"type":"out_of_memory"' in file.read_text()]
    assert re.findall(r"\d+", the(reporting)) == done.stdout.split()
